-- Each step that a lesson took on the ladder, or was kept from taking, and why.

CREATE TABLE moves (
  num INTEGER PRIMARY KEY AUTOINCREMENT,
  lesson INTEGER NOT NULL REFERENCES lessons (num) ON DELETE CASCADE,
  at REAL NOT NULL,
  rung TEXT NOT NULL CHECK (rung IN ('recall', 'rule', 'pause', 'block')),
  reason TEXT NOT NULL CHECK (reason <> '')
);
CREATE INDEX moves_by_lesson ON moves (lesson, num);
