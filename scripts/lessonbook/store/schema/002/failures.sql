-- A family is a hash of what stays the same when a mistake is made again.

-- A mistake's first occurrence in each session, so that the second session can make it a candidate.
CREATE TABLE sightings (
    family    TEXT NOT NULL,
    workspace TEXT NOT NULL,
    session   TEXT NOT NULL,
    event     INTEGER NOT NULL REFERENCES events (num) ON DELETE CASCADE,
    PRIMARY KEY (family, workspace, session)
) WITHOUT ROWID;
CREATE INDEX sightings_by_event ON sightings (event);

-- A candidate's key depends on its fix. Its families find it from a failure alone.
CREATE TABLE candidate_families (
    family    TEXT NOT NULL,
    candidate INTEGER NOT NULL REFERENCES candidates (num) ON DELETE CASCADE,
    PRIMARY KEY (family, candidate)
) WITHOUT ROWID;
CREATE INDEX candidate_families_by_candidate ON candidate_families (candidate);

-- Whether the next try after a repeat was right, with the lesson shown; NULL until there is such a try.
ALTER TABLE attempts ADD COLUMN fixed_at_once INTEGER CHECK (fixed_at_once IN (0, 1));

-- Sessions in which a command worked although a lesson says that it fails.
CREATE TABLE successes (
    lesson  INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
    session TEXT NOT NULL,
    at      REAL NOT NULL,
    PRIMARY KEY (lesson, session)
) WITHOUT ROWID;
-- The failing command is now watched for too.
INSERT OR IGNORE INTO stale_watches SELECT num FROM lessons WHERE type = 'ERR' AND command <> '';

-- The approval queue gains the kinds 'retire' and 'personal'. SQLite cannot change a CHECK in place.
CREATE TABLE new_promotions (
  num INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL,
  workspace TEXT NOT NULL,
  kind TEXT NOT NULL CHECK (
    kind IN ('rule', 'trigger', 'pause', 'guard_removal', 'edit', 'proposal', 'retire', 'personal')
  ),
  key TEXT NOT NULL,
  lesson INTEGER REFERENCES lessons (num) ON DELETE CASCADE,
  status TEXT NOT NULL,
  source TEXT NOT NULL,
  target TEXT NOT NULL,
  reason TEXT NOT NULL,
  patch_summary TEXT NOT NULL,
  note TEXT NOT NULL,
  confidence REAL NOT NULL,
  evidence INTEGER NOT NULL,
  payload TEXT NOT NULL,
  created_at REAL NOT NULL,
  updated_at REAL NOT NULL,
  UNIQUE (workspace, id),
  UNIQUE (workspace, kind, key)
);
INSERT INTO new_promotions SELECT * FROM promotions;
DROP TABLE promotions;
ALTER TABLE new_promotions RENAME TO promotions;
CREATE INDEX promotions_by_lesson ON promotions (lesson) WHERE lesson IS NOT NULL;
CREATE INDEX promotions_by_status ON promotions (workspace, status);
CREATE TRIGGER revise_on_promotions_insert AFTER INSERT ON promotions
BEGIN UPDATE queue_revision SET revision = revision + 1; END;
CREATE TRIGGER revise_on_promotions_update AFTER UPDATE ON promotions
BEGIN UPDATE queue_revision SET revision = revision + 1; END;
CREATE TRIGGER revise_on_promotions_delete AFTER DELETE ON promotions
BEGIN UPDATE queue_revision SET revision = revision + 1; END;
