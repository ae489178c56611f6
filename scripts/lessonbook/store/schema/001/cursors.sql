-- How far each transcript has been read. `part` is the session inside a host's database, or ''.
-- Deleting a row is always safe: the transcript is read again and its events are recognised by key.
CREATE TABLE transcript_cursors (
    source   TEXT NOT NULL,
    part     TEXT NOT NULL,
    cwd      TEXT NOT NULL,
    stamp    TEXT NOT NULL,  -- the source's size and time when it was read to its end, or ''
    position TEXT NOT NULL,  -- JSON that only the host's reader understands, or ''
    PRIMARY KEY (source, part)
) WITHOUT ROWID;
