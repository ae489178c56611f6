-- A wrapper is found by the other prompts that start or end as this one does.
CREATE INDEX turns_by_start ON events (substr(text, 1, 32)) WHERE kind = 'turn' AND length(text) > 200;
CREATE INDEX turns_by_end ON events (substr(text, -32)) WHERE kind = 'turn' AND length(text) > 200;

-- Checksums of neighbouring words in a turn, by which another turn that says the same is found.
CREATE TABLE turn_pairs (
    pair  INTEGER NOT NULL,
    event INTEGER NOT NULL REFERENCES events (num) ON DELETE CASCADE,
    PRIMARY KEY (pair, event)
) WITHOUT ROWID;
CREATE INDEX turn_pairs_by_event ON turn_pairs (event);
-- A turn's text changes only when part of it is forgotten.
CREATE TRIGGER pairs_follow_text AFTER UPDATE OF text ON events WHEN new.text <> old.text
BEGIN
    DELETE FROM turn_pairs WHERE event = old.num;
END;
