-- A lesson's stated checks are in `extra`, and decide which commands bear on it.
CREATE TRIGGER watch_stated_checks AFTER UPDATE ON lessons
WHEN new.type IN ('COR', 'LRN', 'ERR') AND new.extra <> old.extra
BEGIN
    INSERT OR IGNORE INTO stale_watches VALUES (new.num);
END;

-- The first release read the wording differently.
INSERT OR IGNORE INTO stale_watches SELECT num FROM lessons WHERE type IN ('COR', 'LRN', 'ERR');

-- A guard may require a command, and may hold the end of a turn. A CHECK can only change with its table.
CREATE TABLE new_guards (
  num INTEGER PRIMARY KEY AUTOINCREMENT,
  workspace TEXT NOT NULL,
  lesson INTEGER REFERENCES lessons (num) ON DELETE CASCADE,
  mode TEXT NOT NULL CHECK (mode IN ('pause', 'block')),
  target TEXT NOT NULL CHECK (target IN ('shell', 'edit', 'read', 'any', 'finish')),
  pattern TEXT NOT NULL CHECK (pattern <> '' OR target = 'finish'),
  programs TEXT NOT NULL,
  exceptions TEXT NOT NULL,
  reason TEXT NOT NULL CHECK (reason <> ''),
  created_at REAL NOT NULL,
  requires TEXT NOT NULL DEFAULT '',
  instead TEXT NOT NULL DEFAULT ''
);
INSERT INTO sqlite_sequence SELECT 'new_guards', seq FROM sqlite_sequence WHERE name = 'guards';
INSERT INTO new_guards SELECT *, '', '' FROM guards;
CREATE TEMP TABLE kept_firings AS SELECT * FROM guard_firings;
DROP TRIGGER guards_follow_lesson;
DROP TABLE guards;
ALTER TABLE new_guards RENAME TO guards;
INSERT OR IGNORE INTO guard_firings SELECT * FROM kept_firings;
DROP TABLE kept_firings;
CREATE INDEX guards_by_lesson ON guards (lesson) WHERE lesson IS NOT NULL;

-- Whatever takes a lesson off the two top rungs takes its guards too.
CREATE TRIGGER guards_follow_lesson AFTER UPDATE OF rung, superseded_by ON lessons
WHEN new.superseded_by <> '' OR (old.rung IN ('pause', 'block') AND new.rung IN ('recall', 'rule'))
BEGIN
  DELETE FROM guards WHERE lesson = new.num;
END;
