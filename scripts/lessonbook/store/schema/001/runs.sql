-- Each run of a recurring job. A run that was killed stays 'running'.
CREATE TABLE runs (
    num       INTEGER PRIMARY KEY,
    workspace TEXT NOT NULL,
    job       TEXT NOT NULL,
    started   REAL NOT NULL,
    finished  REAL,
    status    TEXT NOT NULL CHECK (status IN ('running', 'ok', 'failed')),
    detail    TEXT NOT NULL DEFAULT '',
    CHECK ((status = 'running') = (finished IS NULL))
);
CREATE INDEX runs_by_job ON runs (workspace, job);
