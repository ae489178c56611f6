-- What `share` knows of lessons that travel. The first two tables hold no text and outlive a lesson.

CREATE TABLE shared_lessons (
  uid TEXT PRIMARY KEY,
  -- A hash of each field, the count and the dates as the last sync left them: the rest is local change.
  seen TEXT NOT NULL,
  recurrence INTEGER NOT NULL,
  first_seen TEXT NOT NULL,
  last_seen TEXT NOT NULL,
  -- The lesson with the same text that this one was folded into.
  twin TEXT NOT NULL,
  forgotten INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE shared_counts (
  uid TEXT NOT NULL,
  machine TEXT NOT NULL,
  serial INTEGER NOT NULL,
  brought INTEGER NOT NULL,
  imported INTEGER NOT NULL,
  added INTEGER NOT NULL,
  first_seen TEXT NOT NULL,
  last_seen TEXT NOT NULL,
  PRIMARY KEY (uid, machine)
) WITHOUT ROWID;

-- JSON as BLOB here and below, so that forgetting another lesson never rewrites it.
CREATE TABLE shared_versions (
  lesson INTEGER PRIMARY KEY REFERENCES lessons (num) ON DELETE CASCADE,
  versions BLOB NOT NULL
);

-- A candidate that stands for a disagreement: over `changes` to a lesson, or between it and `other`.
CREATE TABLE shared_disputes (
  candidate INTEGER PRIMARY KEY REFERENCES candidates (num) ON DELETE CASCADE,
  lesson INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
  other INTEGER REFERENCES lessons (num) ON DELETE CASCADE,
  changes BLOB NOT NULL
);
CREATE INDEX shared_disputes_by_lesson ON shared_disputes (lesson);
CREATE INDEX shared_disputes_by_other ON shared_disputes (other) WHERE other IS NOT NULL;
-- The candidate quotes the lesson, so it goes when the lesson is forgotten.
CREATE TRIGGER shared_dispute_ends AFTER DELETE ON shared_disputes BEGIN
  DELETE FROM candidates WHERE num = old.candidate;
END;
