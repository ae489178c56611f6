"""Cached vectors, as bytes. Triggers and foreign keys remove one when its text changes or is forgotten."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from sqlite3 import Row

from lessonbook.lesson import Lesson
from lessonbook.store.connection import Store

# Room for trying another model, or for projects with different ones in a shared learning root.
KEPT_MODELS = 3
KEPT_TEXTS = 5_000


def models_named(store: Store, name: str) -> list[tuple[int, bytes]]:
    """The number and the probe of each model that was served under this name."""
    return store.tuples("SELECT num, probe FROM vector_models WHERE name = ?", (name,))


def add_model(store: Store, name: str, probe: bytes) -> int:
    """Record a model, and drop the oldest ones with their vectors."""
    num = store.execute("INSERT INTO vector_models (name, probe) VALUES (?, ?)", (name, probe)).lastrowid or 0
    store.execute("DELETE FROM vector_models WHERE num <= ?", (num - KEPT_MODELS,))
    return num


def lacking(store: Store, model: int) -> Iterator[Row]:
    """The num, workspace, scope and area of each lesson with no vector of this model, newest first."""
    return store.stream(
        "SELECT num, workspace, scope, area FROM lessons WHERE num IN (SELECT num FROM lessons"
        " EXCEPT SELECT lesson FROM lesson_vectors WHERE model = ?) ORDER BY num DESC",
        (model,),
    )


def sketches(store: Store, model: int) -> Iterator[Row]:
    return store.stream("SELECT lesson, sketch FROM lesson_vectors WHERE model = ?", (model,))


def of_lessons(store: Store, model: int, nums: Sequence[int]) -> Iterator[Row]:
    """The num, workspace, scope, area and vector of each of these lessons that has one."""
    sql = "SELECT num, workspace, scope, area, vector FROM lessons CROSS JOIN lesson_vectors"
    return store.among(sql + " ON lesson = num AND model = ? WHERE num IN ({})", nums, model)


def put(store: Store, model: int, rows: Iterable[tuple[Lesson, bytes, bytes]]) -> None:
    """Keep each sketch and vector, unless the lesson was changed or forgotten while the model worked."""
    for lesson, sketch, vector in rows:
        text = (lesson.summary, lesson.correct, lesson.details, "\n".join(lesson.when))
        store.execute(
            "INSERT OR REPLACE INTO lesson_vectors SELECT l.num, m.num, ?, ? FROM lessons l, vector_models m"
            " WHERE (m.num, l.num, summary, correct, details, when_words) = (?, ?, ?, ?, ?, ?)",
            (sketch, vector, model, lesson.num, *text),
        )


def of_text(store: Store, model: int, digest: str) -> bytes:
    """The vector of the text with this hash; empty if there is none."""
    sql = "SELECT vector FROM text_vectors WHERE model = ? AND digest = ?"
    return bytes(store.value(sql, (model, digest)) or b"")


def put_texts(store: Store, model: int, vectors: Mapping[str, bytes]) -> None:
    store.many(
        "INSERT OR REPLACE INTO text_vectors SELECT num, ?, ? FROM vector_models WHERE num = ?",
        [(digest, vector, model) for digest, vector in vectors.items()],
    )
    store.execute(
        "DELETE FROM text_vectors WHERE rowid <= (SELECT max(rowid) FROM text_vectors) - ?", (KEPT_TEXTS,)
    )


def clear(store: Store) -> int:
    """Drop every vector, and return how many lessons had one."""
    count = int(store.value("SELECT count(DISTINCT lesson) FROM lesson_vectors"))
    store.execute("DELETE FROM vector_models")
    return count
