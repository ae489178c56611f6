-- How far memory-pipeline.py's caller has worked through each session. A row stays when the session
-- changes, so that the old one's unread tail is still delivered.
CREATE TABLE pipeline_cursors (
    workspace    TEXT NOT NULL,
    session_file TEXT NOT NULL,
    session_key  TEXT NOT NULL,
    session_id   TEXT NOT NULL,
    last_line    INTEGER NOT NULL CHECK (last_line >= 0),
    line_check   TEXT NOT NULL,  -- a hash of that line, by which a rewritten file is noticed, or ''
    context_json TEXT NOT NULL,
    updated_at   REAL NOT NULL,
    UNIQUE (workspace, session_file)
);
