-- In what share of the user's recent prompts a term stands.
ALTER TABLE term_counts ADD COLUMN prompt_share REAL NOT NULL DEFAULT 0;
