"""The search index: each lesson's terms, how common each term is, and FTS5 over them.

FTS5 only finds rows. Ranking happens in `recall`, so it is the same where SQLite lacks FTS5 and rows
are found by scanning. There are no triggers, so that such a SQLite can still write.
"""

from __future__ import annotations

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence

from lessonbook.lesson import Lesson
from lessonbook.store import connection
from lessonbook.store.connection import Store
from lessonbook.text import tokens

_TOKENS = "token_version"
_PROMPTS_READ, _BY_CHANCE = 300, 2
_FTS = "fts_is_current"
_CREATE = f"""CREATE VIRTUAL TABLE IF NOT EXISTS lesson_index USING fts5(
  head, body, content='lesson_terms', content_rowid='num', detail=none, columnsize=0,
  tokenize="ascii tokenchars '{tokens.MARKS}'")"""


def fts_is_available(store: Store) -> bool:
    try:
        store.connection.execute("SELECT fts5_source_id()").fetchall()
    except sqlite3.OperationalError:
        return False
    return True


def attach(store: Store, state: dict[str, str], write: bool) -> bool:
    """Decide whether this connection uses FTS5. Return False when `rebuild` must run first."""
    available = fts_is_available(store)
    store.has_fts = available and state.get(_FTS) == "1"
    if state.get(_TOKENS) != str(tokens.VERSION):
        return False
    return not write or available == (state.get(_FTS) == "1")


def rebuild(store: Store, every_lesson: Iterator[Lesson]) -> None:
    """Redo whatever is stale: the terms, and the FTS5 table or the note that it is not being kept."""
    store.has_fts = False
    if connection.get_meta(store, _TOKENS) != str(tokens.VERSION):
        store.execute("DELETE FROM lesson_terms")
        store.execute("DELETE FROM term_counts")
        for lesson in every_lesson:
            add(store, lesson)
        connection.set_meta(store, _TOKENS, str(tokens.VERSION))
    store.has_fts = fts_is_available(store)
    if store.has_fts:
        store.execute(_CREATE)
        store.execute("INSERT INTO lesson_index (lesson_index) VALUES ('rebuild')")
    connection.set_meta(store, _FTS, "1" if store.has_fts else "0")


def terms_of(lesson: Lesson) -> tuple[list[str], list[str]]:
    """The distinct terms that say what a lesson is about, and those found only in the rest of it."""
    about = [lesson.summary, lesson.correct, lesson.pattern, *lesson.when, *lesson.wordings]
    details = lesson.details.replace("What I got wrong: ", "", 1).replace("\nCorrect answer: ", "\n", 1)
    rest = [details, lesson.area, *lesson.tags, *lesson.globs, lesson.command, lesson.fix]
    head = dict.fromkeys(tokens.index_terms("\n".join(about)))
    body = dict.fromkeys(tokens.index_terms("\n".join(rest)))
    return list(head), [term for term in body if term not in head]


def add(store: Store, lesson: Lesson) -> None:
    from lessonbook.text.advice import refused_tools
    from lessonbook.text.commonness import occasions, weight

    head, body = terms_of(lesson)
    row = (lesson.num, " ".join(head), " ".join(body))
    named = tokens.terms(lesson.pattern.replace(".", ":").partition(":")[2])
    refused = refused_tools(lesson.summary, lesson.correct)
    marked = (" ".join(terms) for terms in (named, refused, occasions(lesson.correct or lesson.summary)))
    store.execute("INSERT INTO lesson_terms VALUES (?, ?, ?, ?, ?, ?)", (*row, *marked))
    store.many(
        "INSERT INTO term_counts (term, lessons, weight) VALUES (?, 1, ?)"
        " ON CONFLICT (term) DO UPDATE SET lessons = lessons + 1",
        [(term, weight(term)) for term in head + body],
    )
    if store.has_fts:
        store.execute("INSERT INTO lesson_index (rowid, head, body) VALUES (?, ?, ?)", row)


def remove(store: Store, num: int) -> None:
    row = store.row("SELECT num, head, body FROM lesson_terms WHERE num = ?", (num,))
    if row is None:
        return
    if store.has_fts:
        sql = "INSERT INTO lesson_index (lesson_index, rowid, head, body) VALUES ('delete', ?, ?, ?)"
        store.execute(sql, tuple(row))
    held = [(term,) for term in f"{row[1]} {row[2]}".split()]
    store.many("UPDATE term_counts SET lessons = lessons - 1 WHERE term = ?", held)
    store.many("DELETE FROM term_counts WHERE term = ? AND lessons <= 0", held)
    store.execute("DELETE FROM lesson_terms WHERE num = ?", (num,))


def count_prompts(store: Store) -> None:
    """Note in what share of the latest different prompts each indexed term stands.

    What a person says all the time is their filler or their project's name, in whatever language. Only
    terms of lessons are counted, so nothing more of a prompt is stored.
    """
    sql = "SELECT substr(text, 1, 400) FROM events WHERE kind = 'turn' ORDER BY num DESC LIMIT ?"
    prompts = set(store.column(sql, (_PROMPTS_READ,)))
    counts = Counter(term for prompt in prompts for term in set(tokens.terms(prompt)))
    # A few prompts on one task must not make its subject filler.
    whole = max(len(prompts), _PROMPTS_READ // 3)
    shares = [((count - _BY_CHANCE) / whole, term) for term, count in counts.items() if count > _BY_CHANCE]
    with store.transaction():
        store.execute("UPDATE term_counts SET prompt_share = 0 WHERE prompt_share")
        store.many("UPDATE term_counts SET prompt_share = ? WHERE term = ?", shares)


def known(store: Store, terms: Sequence[str]) -> list[sqlite3.Row]:
    """Each term that some lesson holds, with how many do, and its weight."""
    return list(store.among("SELECT * FROM term_counts WHERE term IN ({})", terms))


def completions(store: Store, prefix: str, limit: int) -> list[str]:
    """Known terms that start with `prefix`."""
    sql = "SELECT term FROM term_counts WHERE term > ? AND term < ? LIMIT ?"
    return store.column(sql, (prefix, prefix + "\U0010ffff", limit))


def holding(store: Store, terms: Sequence[str], limit: int) -> list[int]:
    """The newest lessons that hold every one of the terms."""
    if store.has_fts:
        sql = "SELECT rowid FROM lesson_index WHERE lesson_index MATCH ? ORDER BY rowid DESC LIMIT ?"
        # Each term is quoted, so none is ever syntax.
        parameters = [" AND ".join('"' + term.replace('"', '""') + '"' for term in terms)]
    else:
        tests = " AND ".join("instr(' ' || head || ' ' || body || ' ', ?)" for _ in terms)
        sql = f"SELECT num FROM lesson_terms WHERE {tests} ORDER BY num DESC LIMIT ?"
        parameters = [f" {term} " for term in terms]
    return store.column(sql, (*parameters, limit))


def profiles(store: Store, nums: Sequence[int]) -> list[sqlite3.Row]:
    """What ranking needs to know of each lesson, without its text."""
    sql = (
        "SELECT num, head, body, type, status, tier, recurrence, superseded_by, topic, workspace, scope,"
        " area, named, refused, occasions, when_words FROM lesson_terms JOIN lessons USING (num)"
    )
    return list(store.among(sql + " WHERE num IN ({})", nums))


def containing(store: Store, text: str, limit: int) -> list[int]:
    """The newest lessons whose text holds `text` as written. It scans, so it is the last resort."""
    sql = """SELECT num FROM lessons WHERE instr(lower(summary || ' ' || details || ' ' || pattern), lower(?))
             ORDER BY num DESC LIMIT ?"""
    return store.column(sql, (text, limit))
