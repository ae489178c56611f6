-- What happened in sessions. Numbers are never reused, so they give the order and are safe to refer to.
CREATE TABLE events (
    num       INTEGER PRIMARY KEY AUTOINCREMENT,
    key       TEXT NOT NULL UNIQUE,
    workspace TEXT NOT NULL,
    kind      TEXT NOT NULL CHECK (kind = 'turn' OR kind = 'tool' OR kind = 'skill' OR kind = 'note'),
    session   TEXT NOT NULL,
    host      TEXT NOT NULL,
    at        REAL NOT NULL,
    text      TEXT NOT NULL,
    tool      TEXT NOT NULL,
    path      TEXT NOT NULL,
    failed    INTEGER NOT NULL CHECK (failed BETWEEN 0 AND 1),
    exit_code INTEGER,
    output    TEXT NOT NULL,
    signal    TEXT NOT NULL CHECK (signal = '' OR signal = 'interrupted' OR signal = 'rejected' OR signal = 'blocked'),
    context   TEXT NOT NULL,
    cwd       TEXT NOT NULL,
    source    TEXT NOT NULL,
    line      INTEGER NOT NULL CHECK (line >= 0)
);
CREATE INDEX events_by_session ON events (session);

-- Keys that were counted but have no row of their own: pruned events, and the second key of one seen twice.
CREATE TABLE retired_event_keys (
    key TEXT PRIMARY KEY
) WITHOUT ROWID;

-- Events that only a hook has seen so far. `likeness` is a hash of what hook and transcript both know.
-- `event` is no foreign key: the row must outlive pruning, or the transcript would count the event again.
CREATE TABLE awaited_events (
    session  TEXT NOT NULL,
    likeness TEXT NOT NULL,
    event    INTEGER NOT NULL,
    PRIMARY KEY (session, likeness, event)
) WITHOUT ROWID;

-- Events that both a hook and a transcript have seen, so that neither can be matched again.
CREATE TABLE paired_events (
    event INTEGER PRIMARY KEY REFERENCES events (num) ON DELETE CASCADE
);

-- A candidate's evidence follows its event: to the transcript's line once that is known, and when it moves.
CREATE INDEX candidate_evidence_by_event ON candidate_evidence (event_key);
CREATE TRIGGER evidence_follows_event AFTER UPDATE OF key, source, line ON events
BEGIN
    UPDATE OR IGNORE candidate_evidence SET event_key = new.key, source = new.source, line = new.line
    WHERE event_key = old.key;
END;
