-- A wrapper is found by the other prompts that start or end as this one does.
CREATE INDEX turns_by_start ON events (substr(text, 1, 32)) WHERE kind = 'turn' AND length(text) > 200;
CREATE INDEX turns_by_end ON events (substr(text, -32)) WHERE kind = 'turn' AND length(text) > 200;
