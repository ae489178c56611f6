-- The caches and drafts of the optional models. All are empty unless a model was asked for.

-- `probe` is the vector of a fixed sentence. It tells apart two models that are served under one name.
CREATE TABLE vector_models (
  num INTEGER PRIMARY KEY AUTOINCREMENT,
  name TEXT NOT NULL,
  probe BLOB NOT NULL
);

-- `sketch` is the signs of the vector. The index lets a search read those alone.
CREATE TABLE lesson_vectors (
  lesson INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
  model INTEGER NOT NULL REFERENCES vector_models (num) ON DELETE CASCADE,
  sketch BLOB NOT NULL,
  vector BLOB NOT NULL,
  UNIQUE (lesson, model)
);
CREATE INDEX lesson_sketches ON lesson_vectors (model, lesson, sketch);

-- The vectors of skills, by a hash of their text.
CREATE TABLE text_vectors (
  model INTEGER NOT NULL REFERENCES vector_models (num) ON DELETE CASCADE,
  digest TEXT NOT NULL,
  vector BLOB NOT NULL,
  UNIQUE (model, digest)
);

CREATE TRIGGER vectors_follow_text AFTER UPDATE OF summary, correct, details, when_words ON lessons
WHEN (old.summary, old.correct, old.details, old.when_words)
  <> (new.summary, new.correct, new.details, new.when_words)
BEGIN DELETE FROM lesson_vectors WHERE lesson = old.num; END;

-- Any skill may have quoted a forgotten lesson.
CREATE TRIGGER vectors_forget AFTER DELETE ON lessons BEGIN DELETE FROM text_vectors; END;

-- What a candidate said before `review draft` had a model word or reject it.
CREATE TABLE candidate_drafts (
  candidate INTEGER PRIMARY KEY REFERENCES candidates (num) ON DELETE CASCADE,
  summary TEXT NOT NULL,
  details TEXT NOT NULL,
  note TEXT NOT NULL,
  search_terms TEXT NOT NULL
);
