-- Finds the lessons that were logged while a skill was in use.
CREATE INDEX occurrences_by_session ON occurrences (session) WHERE session <> '';
