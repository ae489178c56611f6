-- The lines that this store has placed in instruction files.

-- `path` is relative to the workspace. `line` is what was written, to tell a person's rewording from ours.
-- It is empty when a person gave the words.
CREATE TABLE rules (
  lesson INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
  workspace TEXT NOT NULL,
  path TEXT NOT NULL,
  line TEXT NOT NULL,
  automatic INTEGER NOT NULL,
  placed_at REAL NOT NULL,
  PRIMARY KEY (lesson, workspace, path)
) WITHOUT ROWID;
