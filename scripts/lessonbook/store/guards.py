"""Learned guards, the sessions in which each fired, and the last scan of each tool's description."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence

from lessonbook.store.connection import Store

PAUSE = "pause"
MODES = (PAUSE, "block")
ANY = "any"
REFUSED, OVERRIDDEN = FIRINGS = ("refused", "overridden")


class Guard:
    """One guard: a row of the store, or a draft while `num` is 0.

    target  `events.SHELL` for a command pattern. For a path glob, `events.EDIT`, `events.READ` or ANY.
    unless  Patterns or globs that spare a call.
    lesson  The num of the lesson behind it, if any, and `lesson_id` that lesson's ID.
    """

    __slots__ = ("lesson", "lesson_id", "mode", "num", "pattern", "reason", "target", "unless")

    def __init__(
        self,
        target: str,
        pattern: str,
        unless: Sequence[str] = (),
        reason: str = "",
        mode: str = PAUSE,
        lesson: int | None = None,
        lesson_id: str = "",
        num: int = 0,
    ) -> None:
        self.target, self.pattern, self.unless = target, pattern, list(unless)
        self.reason, self.mode = reason, mode
        self.lesson, self.lesson_id, self.num = lesson, lesson_id, num

    @property
    def id(self) -> str:
        return f"GRD-{self.num:03d}"

    @property
    def rule(self) -> str:
        """What it matches, for a person to read."""
        return " unless ".join(f"`{part}`" for part in (self.pattern, *self.unless))


def any_exist(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM guards WHERE workspace = ?", (store.workspace.key,)))


def everything(store: Store) -> list[Guard]:
    """This workspace's guards, oldest first."""
    return _select(store, "1", ())


def for_programs(store: Store, programs: set[str]) -> list[Guard]:
    """The command guards that name one of the programs."""
    sql = "SELECT num, programs FROM guards WHERE workspace = ? AND target = 'shell'"
    rows = store.rows(sql, (store.workspace.key,))
    nums = ",".join(str(num) for num, names in rows if not programs.isdisjoint(names.split("\n")))
    return _select(store, f"guards.num IN ({nums})", ()) if nums else []


def for_files(store: Store) -> list[Guard]:
    return _select(store, "target <> 'shell'", ())


def modes_of(store: Store, lesson: int) -> set[str]:
    """The modes of a lesson's guards, in every workspace that shares the store."""
    return {row[0] for row in store.rows("SELECT mode FROM guards WHERE lesson = ?", (lesson,))}


def save(store: Store, guard: Guard, programs: Iterable[str], at: float) -> None:
    """Insert a draft and number it, or write the mode, reason and lesson of a stored guard."""
    if guard.num:
        sql = "UPDATE guards SET mode = ?, reason = ?, lesson = ? WHERE num = ?"
        store.execute(sql, (guard.mode, guard.reason, guard.lesson, guard.num))
        return
    row = (
        store.workspace.key, guard.lesson, guard.mode, guard.target, guard.pattern,
        "\n".join(sorted(programs)), "\n".join(guard.unless), guard.reason, at,
    )  # fmt: skip
    with store.together():
        sql = "INSERT INTO guards VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, '', '')"
        guard.num = store.execute(sql, row).lastrowid or 0
        label_file(store)


def label_file(store: Store) -> None:
    """Say in the file's header whether any workspace has a guard in it, for hooks/before-tool.sh to read.

    Whatever adds a guard must call this in the same transaction.
    """

    def label() -> int:
        return int.from_bytes(b"Lb1\n" if store.value("SELECT 1 FROM guards") else b"Lb0\n", "big")

    if store.value("PRAGMA application_id") != label():
        with store.together():
            store.execute(f"PRAGMA application_id = {label()}")


def hand_over(store: Store, lesson: int, successor: int) -> None:
    store.execute("UPDATE guards SET lesson = ? WHERE lesson = ?", (successor, lesson))


def delete(store: Store, guard: Guard) -> None:
    store.execute("DELETE FROM guards WHERE num = ?", (guard.num,))
    label_file(store)


def add_firings(store: Store, firings: Iterable[tuple[int, str, str]]) -> None:
    """Record each (guard, session, kind) once. Those of a guard that is gone are dropped."""
    sql = "INSERT OR IGNORE INTO guard_firings SELECT num, ?, ? FROM guards WHERE num = ?"
    store.many(sql, [(session, kind, guard) for guard, session, kind in firings])


def firings(store: Store) -> set[tuple[int, str, str]]:
    return {(row[0], row[1], row[2]) for row in store.rows("SELECT guard, session, kind FROM guard_firings")}


def _select(store: Store, where: str, parameters: Sequence[object]) -> list[Guard]:
    rows = store.rows(
        "SELECT target, guards.pattern, exceptions, reason, mode, lesson, coalesce(id, ''), guards.num"
        " FROM guards LEFT JOIN lessons ON lessons.num = lesson"
        f" WHERE guards.workspace = ? AND {where} ORDER BY guards.num",
        (store.workspace.key, *parameters),
    )
    return [Guard(row[0], row[1], row[2].split("\n") if row[2] else (), *row[3:]) for row in rows]


class Scan:
    """One tool's result.

    digest    Identifies the description as last scanned; `baseline` the one approved, or else first seen.
    approved  Whether a person accepted the baseline, with its findings.
    findings  Objects with `rule_id`, `severity`, `field`, `message` and more.
    """

    __slots__ = ("approved", "baseline", "digest", "findings", "server", "tool")

    def __init__(
        self,
        server: str,
        tool: str,
        digest: str,
        baseline: str,
        approved: bool,
        findings: list[dict[str, str]],
    ) -> None:
        self.server, self.tool, self.digest, self.baseline = server, tool, digest, baseline
        self.approved, self.findings = approved, findings

    @property
    def open_findings(self) -> list[dict[str, str]]:
        """The findings that no person has accepted."""
        return [] if self.approved and self.digest == self.baseline else self.findings


def save_scans(store: Store, scan: Scan) -> None:
    row = (scan.server, scan.tool, scan.digest, scan.baseline, scan.approved, json.dumps(scan.findings))
    store.execute(
        "INSERT OR REPLACE INTO tool_scans VALUES (?, ?, ?, ?, ?, ?, ?)", (store.workspace.key, *row)
    )


def all_scans(store: Store) -> list[Scan]:
    return _select_scans(store, "1")


def scans_with_findings(store: Store) -> list[Scan]:
    return _select_scans(store, "findings <> '[]'")


def _select_scans(store: Store, where: str) -> list[Scan]:
    sql = f"SELECT * FROM tool_scans WHERE workspace = ? AND {where} ORDER BY server, tool"
    return [
        Scan(row[1], row[2], row[3], row[4], bool(row[5]), json.loads(row[6]))
        for row in store.rows(sql, (store.workspace.key,))
    ]
