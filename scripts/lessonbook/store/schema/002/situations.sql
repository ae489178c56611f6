-- How a command line follows or repeats a lesson, as JSON. It is derived, together with the lesson's keywords.
-- A release that reads lessons differently lists them all in stale_watches.
CREATE TABLE situations (
    lesson INTEGER PRIMARY KEY REFERENCES lessons (num) ON DELETE CASCADE,
    forms  TEXT NOT NULL
);
CREATE TRIGGER drop_stale_situation AFTER INSERT ON stale_watches
BEGIN
    DELETE FROM situations WHERE lesson = new.lesson;
END;
CREATE TRIGGER watch_changed_setting AFTER UPDATE ON lessons
WHEN new.type IN ('COR', 'LRN', 'ERR')
    AND (new.type, new.globs, new.signature) <> (old.type, old.globs, old.signature)
BEGIN
    INSERT OR IGNORE INTO stale_watches VALUES (new.num);
END;
