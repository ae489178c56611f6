-- Everything that waits for a person's approval, and what became of it.

-- `key` makes one matter one row. `status` is free text, because memory-pipeline.py accepts any.
-- `evidence` is the count that the item rests on; a closed item reopens only on much more of it.
CREATE TABLE promotions (
  num INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL,
  workspace TEXT NOT NULL,
  kind TEXT NOT NULL CHECK (kind IN ('rule', 'trigger', 'pause', 'guard_removal', 'edit', 'proposal')),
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
CREATE INDEX promotions_by_lesson ON promotions (lesson) WHERE lesson IS NOT NULL;
CREATE INDEX promotions_by_status ON promotions (workspace, status);
