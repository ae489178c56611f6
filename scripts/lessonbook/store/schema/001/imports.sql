-- Each version of an outside entry that `import` has met, so that meeting it again changes nothing.
-- There is no text here, and no foreign key: a row outlives its lesson, which therefore stays forgotten.
CREATE TABLE imports (
  version TEXT PRIMARY KEY,
  -- Equal for the versions of one entry.
  entry TEXT NOT NULL,
  uid TEXT NOT NULL,
  -- The fingerprint, count and stage of status that the source last gave.
  fingerprint TEXT NOT NULL,
  recurrence INTEGER NOT NULL,
  stage INTEGER NOT NULL,
  at REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX imports_by_entry ON imports (entry, at);
