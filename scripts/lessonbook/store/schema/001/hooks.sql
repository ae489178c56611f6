-- The spool files that were stored, so that one which outlives its commit is not stored again.
CREATE TABLE drained_files (
    name TEXT PRIMARY KEY,
    at   REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX drained_files_by_age ON drained_files (at);
