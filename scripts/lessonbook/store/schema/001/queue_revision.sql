-- Counts changes to the two queues, so that their views are written again only when they would differ.
CREATE TABLE queue_revision (
    revision INTEGER NOT NULL
);
INSERT INTO queue_revision VALUES (0);

CREATE TRIGGER revise_on_candidates_insert AFTER INSERT ON candidates
BEGIN UPDATE queue_revision SET revision = revision + 1; END;
CREATE TRIGGER revise_on_candidates_update AFTER UPDATE ON candidates
BEGIN UPDATE queue_revision SET revision = revision + 1; END;
CREATE TRIGGER revise_on_candidates_delete AFTER DELETE ON candidates
BEGIN UPDATE queue_revision SET revision = revision + 1; END;
CREATE TRIGGER revise_on_promotions_insert AFTER INSERT ON promotions
BEGIN UPDATE queue_revision SET revision = revision + 1; END;
CREATE TRIGGER revise_on_promotions_update AFTER UPDATE ON promotions
BEGIN UPDATE queue_revision SET revision = revision + 1; END;
CREATE TRIGGER revise_on_promotions_delete AFTER DELETE ON promotions
BEGIN UPDATE queue_revision SET revision = revision + 1; END;
