-- The checks that were stated with `rules set` for rules in the user's own files.

-- `key` is a digest of the rule's words, so the check follows a rule that moves and ends when it is reworded.
-- `checks` is a JSON list. An empty one says that the rule cannot be checked.
CREATE TABLE stated_checks (
  workspace TEXT NOT NULL,
  key TEXT NOT NULL,
  checks TEXT NOT NULL,
  PRIMARY KEY (workspace, key)
) WITHOUT ROWID;
