-- What became of each lesson. Nothing here refers to a row of `events`, so pruning those changes no figure.

-- `after_event` is the last event stored by then, which orders a showing and an attempt of the same second.
-- `in_context` ends when the host compacts the session; the showing still happened.
CREATE TABLE showings (
    lesson      INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
    workspace   TEXT NOT NULL,
    session     TEXT NOT NULL,
    at          REAL NOT NULL,
    after_event INTEGER NOT NULL,
    characters  INTEGER NOT NULL CHECK (characters >= 0),
    in_context  INTEGER NOT NULL CHECK (in_context IN (0, 1))
);
CREATE INDEX showings_by_session ON showings (session, lesson);
CREATE INDEX showings_by_lesson ON showings (lesson, at);

-- A lesson's situation came up. `mended` says that a later call got it right, so another failure is a new one.
CREATE TABLE attempts (
    lesson    INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
    event     INTEGER NOT NULL,
    workspace TEXT NOT NULL,
    session   TEXT NOT NULL,
    at        REAL NOT NULL,
    repeated  INTEGER NOT NULL CHECK (repeated IN (0, 1)),
    shown     INTEGER NOT NULL CHECK (shown IN (0, 1)),
    command   INTEGER NOT NULL CHECK (command IN (0, 1)),
    mended    INTEGER NOT NULL DEFAULT 0 CHECK (mended IN (0, 1)),
    PRIMARY KEY (lesson, event)
) WITHOUT ROWID;
CREATE INDEX attempts_by_session ON attempts (session, lesson);

CREATE TABLE feedback (
    num     INTEGER PRIMARY KEY,
    lesson  INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
    helpful INTEGER NOT NULL CHECK (helpful IN (0, 1)),
    at      REAL NOT NULL
);
CREATE INDEX feedback_by_lesson ON feedback (lesson);

CREATE TABLE daily_commands (
    workspace TEXT NOT NULL,
    day       TEXT NOT NULL,
    commands  INTEGER NOT NULL,
    PRIMARY KEY (workspace, day)
) WITHOUT ROWID;

-- Words that a command line must hold to bear on a lesson, so that most calls are dismissed without parsing.
CREATE TABLE watches (
    sign   TEXT NOT NULL,
    lesson INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
    PRIMARY KEY (sign, lesson)
) WITHOUT ROWID;
CREATE INDEX watches_by_lesson ON watches (lesson);

-- Lessons whose signs are still to be worked out. Triggers fill it, so no writer of lessons can forget to.
CREATE TABLE stale_watches (
    lesson INTEGER PRIMARY KEY REFERENCES lessons (num) ON DELETE CASCADE
);
CREATE TRIGGER watch_new_lesson AFTER INSERT ON lessons
WHEN new.type IN ('COR', 'LRN', 'ERR')
BEGIN
    INSERT OR IGNORE INTO stale_watches VALUES (new.num);
END;
CREATE TRIGGER watch_changed_lesson AFTER UPDATE ON lessons
WHEN new.type IN ('COR', 'LRN', 'ERR') AND (new.summary, new.details, new.correct, new.command, new.fix)
    <> (old.summary, old.details, old.correct, old.command, old.fix)
BEGIN
    INSERT OR IGNORE INTO stale_watches VALUES (new.num);
END;

-- A hook's event takes the transcript's key later. Its occurrence follows, or it could be counted under both.
CREATE INDEX occurrences_by_key ON occurrences (key);
CREATE TRIGGER occurrence_follows_event AFTER UPDATE OF key ON events WHEN new.key <> old.key
BEGIN
    UPDATE OR IGNORE occurrences SET key = new.key WHERE key = old.key;
END;
