-- What the miner proposes. Nothing here is recalled or promoted until it is accepted.
CREATE TABLE candidates (
    num INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE CHECK (id <> ''),
    workspace TEXT NOT NULL,
    -- The point that it makes, whatever the date or session.
    key TEXT NOT NULL CHECK (key <> ''),
    -- Not IN: SQLite would build a table of the list for each row that it checks.
    kind TEXT NOT NULL CHECK (
        kind = 'correction' OR kind = 'preference' OR kind = 'failure_fix' OR kind = 'memory'
        OR kind = 'skill_update' OR kind = 'skill_new' OR kind = 'replay_benchmark'
    ),
    status TEXT NOT NULL DEFAULT 'pending' CHECK (
        status = 'pending' OR status = 'accepted' OR status = 'rejected' OR status = 'expired'
    ),
    summary TEXT NOT NULL CHECK (summary <> ''),
    details TEXT NOT NULL,
    confidence REAL NOT NULL CHECK (confidence BETWEEN 0 AND 1),
    -- How likely it is to matter beyond the task in which it came up.
    lasting REAL NOT NULL CHECK (lasting BETWEEN 0 AND 1),
    standing INTEGER NOT NULL DEFAULT 0 CHECK (standing IN (0, 1)),
    target_skill TEXT NOT NULL,
    signature TEXT NOT NULL DEFAULT '',
    command TEXT NOT NULL DEFAULT '',
    error TEXT NOT NULL DEFAULT '',
    fix TEXT NOT NULL DEFAULT '',
    -- The free-text fields of memory-pipeline.py.
    status_text TEXT NOT NULL DEFAULT '',
    kind_text TEXT NOT NULL DEFAULT '',
    evidence_text TEXT NOT NULL,
    note TEXT NOT NULL,
    source TEXT NOT NULL,
    promotion_target TEXT NOT NULL DEFAULT '',
    search_terms TEXT NOT NULL DEFAULT '[]',
    linked_entry TEXT NOT NULL DEFAULT '',
    lesson INTEGER REFERENCES lessons(num) ON DELETE CASCADE,
    created_at REAL NOT NULL,
    queued_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    UNIQUE (workspace, key)
);
CREATE INDEX candidates_by_status ON candidates (workspace, status, queued_at);
CREATE INDEX candidates_by_lesson ON candidates (lesson) WHERE lesson IS NOT NULL;
CREATE INDEX candidates_by_signature ON candidates (signature) WHERE signature <> '';

CREATE TABLE candidate_evidence (
    candidate INTEGER NOT NULL REFERENCES candidates(num) ON DELETE CASCADE,
    event_key TEXT NOT NULL CHECK (event_key <> ''),
    session TEXT NOT NULL,
    at REAL NOT NULL,
    source TEXT NOT NULL,
    line INTEGER NOT NULL CHECK (line >= 0),
    excerpt TEXT NOT NULL DEFAULT '',
    context TEXT NOT NULL DEFAULT '',
    -- No foreign key: evidence outlives the pruning of events.
    event INTEGER,
    PRIMARY KEY (candidate, event_key),
    UNIQUE (candidate, event)
);

-- The telling words of a candidate, by which the same point is found in other words.
CREATE TABLE candidate_terms (
    term TEXT NOT NULL,
    candidate INTEGER NOT NULL REFERENCES candidates(num) ON DELETE CASCADE,
    PRIMARY KEY (term, candidate)
) WITHOUT ROWID;
CREATE INDEX candidate_terms_by_candidate ON candidate_terms (candidate);
