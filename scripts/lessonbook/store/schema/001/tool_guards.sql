-- Learned guards, how they fared, and what the scan found in tool descriptions.

-- `target` is 'shell' for a command pattern; for a path glob it is the file tools that it applies to.
-- `programs` holds the pattern's program names, so that a hook compiles only the patterns that can match.
-- `programs` and `exceptions` hold one item a line.
CREATE TABLE guards (
  num INTEGER PRIMARY KEY AUTOINCREMENT,
  workspace TEXT NOT NULL,
  lesson INTEGER REFERENCES lessons (num) ON DELETE CASCADE,
  mode TEXT NOT NULL CHECK (mode IN ('pause', 'block')),
  target TEXT NOT NULL CHECK (target IN ('shell', 'edit', 'read', 'any')),
  pattern TEXT NOT NULL CHECK (pattern <> ''),
  programs TEXT NOT NULL,
  exceptions TEXT NOT NULL,
  reason TEXT NOT NULL CHECK (reason <> ''),
  created_at REAL NOT NULL
);
CREATE INDEX guards_by_lesson ON guards (lesson) WHERE lesson IS NOT NULL;

-- Whatever takes a lesson off the two top rungs takes its guards too.
CREATE TRIGGER guards_follow_lesson AFTER UPDATE OF rung, superseded_by ON lessons
WHEN new.superseded_by <> '' OR (old.rung IN ('pause', 'block') AND new.rung IN ('recall', 'rule'))
BEGIN
  DELETE FROM guards WHERE lesson = new.num;
END;

-- The sessions in which a guard refused a call, and those in which the agent then went ahead anyway.
CREATE TABLE guard_firings (
  guard INTEGER NOT NULL REFERENCES guards (num) ON DELETE CASCADE,
  session TEXT NOT NULL,
  kind TEXT NOT NULL CHECK (kind IN ('refused', 'overridden')),
  PRIMARY KEY (guard, session, kind)
) WITHOUT ROWID;

-- `baseline` is the digest that was approved, or else first seen. `findings` is a JSON list.
CREATE TABLE tool_scans (
  workspace TEXT NOT NULL,
  server TEXT NOT NULL,
  tool TEXT NOT NULL,
  digest TEXT NOT NULL,
  baseline TEXT NOT NULL,
  approved INTEGER NOT NULL,
  findings TEXT NOT NULL,
  PRIMARY KEY (workspace, server, tool)
) WITHOUT ROWID;
