-- Lessons, what is derived from them, and the job queue.

CREATE TABLE meta (
  name TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;

-- tags, when_words, globs and wordings hold one item a line.
CREATE TABLE lessons (
  num INTEGER PRIMARY KEY AUTOINCREMENT,
  id TEXT NOT NULL UNIQUE,
  uid TEXT NOT NULL UNIQUE,
  type TEXT NOT NULL CHECK (type IN ('COR', 'LRN', 'ERR', 'FTR', 'DOC')),
  status TEXT NOT NULL
    CHECK (status IN ('pending', 'in_progress', 'resolved', 'wont_fix', 'promoted', 'promoted_to_skill')),
  tier TEXT NOT NULL CHECK (tier IN ('hot', 'warm', 'cold')),
  rung TEXT NOT NULL CHECK (rung IN ('recall', 'rule', 'pause', 'block')),
  standing INTEGER NOT NULL,
  recurrence INTEGER NOT NULL CHECK (recurrence >= 0),
  first_seen TEXT NOT NULL,
  last_seen TEXT NOT NULL,
  created_at REAL NOT NULL,
  updated_at REAL NOT NULL,
  superseded_by TEXT NOT NULL,
  promoted_to TEXT NOT NULL,
  workspace TEXT NOT NULL,
  scope TEXT NOT NULL CHECK (scope IN ('', 'project', 'domain', 'global')),
  origin TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  gist TEXT NOT NULL,
  topic TEXT NOT NULL,
  pattern TEXT NOT NULL,
  area TEXT NOT NULL,
  source TEXT NOT NULL,
  signature TEXT NOT NULL,
  command TEXT NOT NULL,
  fix TEXT NOT NULL,
  tags TEXT NOT NULL,
  when_words TEXT NOT NULL,
  globs TEXT NOT NULL,
  wordings TEXT NOT NULL,
  summary TEXT NOT NULL CHECK (summary <> ''),
  correct TEXT NOT NULL,
  extra TEXT NOT NULL,
  details TEXT NOT NULL
);
CREATE INDEX lessons_by_fingerprint ON lessons (fingerprint);
CREATE INDEX lessons_by_gist ON lessons (gist);
CREATE INDEX lessons_by_topic ON lessons (topic, recurrence, last_seen);
CREATE INDEX lessons_by_age ON lessons (tier, last_seen);
CREATE INDEX lessons_by_signature ON lessons (signature) WHERE signature <> '';
CREATE INDEX lessons_recurring ON lessons (recurrence, last_seen) WHERE recurrence > 1;
CREATE INDEX lessons_standing ON lessons (last_seen) WHERE standing;

-- The highest number given out for each TYPE-YYYYMMDD, so that a forgotten lesson's ID is not reused.
CREATE TABLE id_counters (
  prefix TEXT PRIMARY KEY,
  highest INTEGER NOT NULL
) WITHOUT ROWID;

-- Each time that the world raised a lesson. The key makes the same evidence count once.
CREATE TABLE occurrences (
  lesson INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
  key TEXT NOT NULL,
  at REAL NOT NULL,
  day TEXT NOT NULL,
  session TEXT NOT NULL,
  PRIMARY KEY (lesson, key)
) WITHOUT ROWID;

-- Running counts of lessons, so that writing index.md does not scan them.
CREATE TABLE tallies (
  type TEXT NOT NULL,
  tier TEXT NOT NULL,
  count INTEGER NOT NULL,
  PRIMARY KEY (type, tier)
) WITHOUT ROWID;

-- The text that the FTS5 table lesson_index covers. That table is made only where SQLite has FTS5.
CREATE TABLE lesson_terms (
  num INTEGER PRIMARY KEY REFERENCES lessons (num) ON DELETE CASCADE,
  head TEXT NOT NULL,
  body TEXT NOT NULL,
  named TEXT NOT NULL, -- the terms of the name in its key
  refused TEXT NOT NULL, -- the tools that it speaks against
  occasions TEXT NOT NULL -- the actions on which it applies
);

-- How many lessons hold each term. FTS5 would have to read a term's whole list to say.
CREATE TABLE term_counts (
  term TEXT PRIMARY KEY,
  lessons INTEGER NOT NULL,
  weight REAL NOT NULL -- from text/commonness.py, saved so that a hook need not load its lists
) WITHOUT ROWID;

CREATE TABLE mentions (
  entity TEXT NOT NULL,
  lesson INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
  PRIMARY KEY (entity, lesson)
) WITHOUT ROWID;
CREATE INDEX mentions_by_lesson ON mentions (lesson);

-- heat is log2 of the hotness, measured at the epoch. Decay therefore never changes the order.
CREATE TABLE entities (
  id TEXT PRIMARY KEY,
  kind TEXT NOT NULL,
  heat REAL NOT NULL
) WITHOUT ROWID;
CREATE INDEX entities_by_heat ON entities (kind, heat);

CREATE TABLE topics (
  id TEXT PRIMARY KEY,
  parent TEXT NOT NULL,
  lessons INTEGER NOT NULL,
  keywords TEXT NOT NULL,
  summary TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX topics_by_parent ON topics (parent, lessons);

CREATE TABLE jobs (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  kind TEXT NOT NULL,
  payload TEXT NOT NULL,
  dedupe_key TEXT NOT NULL,
  status TEXT NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'running', 'completed', 'failed')),
  priority INTEGER NOT NULL,
  attempts INTEGER NOT NULL DEFAULT 0,
  max_attempts INTEGER NOT NULL,
  due_at REAL NOT NULL,
  finished_at REAL,
  error TEXT NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX jobs_waiting_once ON jobs (dedupe_key) WHERE status = 'pending' AND attempts = 0;
CREATE INDEX jobs_open ON jobs (priority DESC, id) WHERE status IN ('pending', 'running');

-- Pairs that seem to contradict each other, until one is superseded or both are confirmed.
CREATE TABLE conflicts (
  newer INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
  older INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
  dismissed INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (newer, older),
  CHECK (newer > older)
) WITHOUT ROWID;
CREATE INDEX conflicts_by_older ON conflicts (older);
