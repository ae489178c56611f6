-- Which store this is, and how often its lessons and guards have changed. store/mirror.py compares both
-- with the record outside the working tree. Rebuilding a table drops its triggers, so this file sorts late.
INSERT OR REPLACE INTO meta VALUES ('store_id', lower(hex(randomblob(8))));
INSERT OR REPLACE INTO meta SELECT 'revision', (SELECT count(*) FROM lessons) + (SELECT count(*) FROM guards);

CREATE TRIGGER revise_on_lessons_insert AFTER INSERT ON lessons
BEGIN UPDATE meta SET value = value + 1 WHERE name = 'revision'; END;
CREATE TRIGGER revise_on_lessons_update AFTER UPDATE ON lessons
BEGIN UPDATE meta SET value = value + 1 WHERE name = 'revision'; END;
CREATE TRIGGER revise_on_lessons_delete AFTER DELETE ON lessons
BEGIN UPDATE meta SET value = value + 1 WHERE name = 'revision'; END;
CREATE TRIGGER revise_on_guards_insert AFTER INSERT ON guards
BEGIN UPDATE meta SET value = value + 1 WHERE name = 'revision'; END;
CREATE TRIGGER revise_on_guards_update AFTER UPDATE ON guards
BEGIN UPDATE meta SET value = value + 1 WHERE name = 'revision'; END;
CREATE TRIGGER revise_on_guards_delete AFTER DELETE ON guards
BEGIN UPDATE meta SET value = value + 1 WHERE name = 'revision'; END;

-- An older copy would bring a rejected candidate back, or count a shared lesson's occurrences twice.
CREATE TRIGGER revise_on_verdict AFTER UPDATE OF status ON candidates WHEN new.status = 'rejected'
BEGIN UPDATE meta SET value = value + 1 WHERE name = 'revision'; END;
CREATE TRIGGER revise_on_shared_counts_insert AFTER INSERT ON shared_counts
BEGIN UPDATE meta SET value = value + 1 WHERE name = 'revision'; END;
CREATE TRIGGER revise_on_shared_counts_update AFTER UPDATE ON shared_counts
BEGIN UPDATE meta SET value = value + 1 WHERE name = 'revision'; END;
