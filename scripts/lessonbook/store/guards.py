"""Learned guards, the sessions in which each fired, and the last scan of each tool's description."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Optional

from lessonbook.lesson import FINISH, Check
from lessonbook.store.connection import Store, marks

PAUSE = "pause"
MODES = (PAUSE, "block")
REFUSED, OVERRIDDEN = FIRINGS = ("refused", "overridden")


class Guard(NamedTuple):
    """A check that is enforced: a row of the store, or a draft while `num` is 0.

    `lesson` is the num of the lesson behind it, if any, and `lesson_id` that lesson's ID.
    """

    check: Check
    reason: str = ""
    mode: str = PAUSE
    lesson: Optional[int] = None
    lesson_id: str = ""
    num: int = 0

    @property
    def id(self) -> str:
        return f"GRD-{self.num:03d}"

    @property
    def text(self) -> str:
        """What it stops, for a person to read."""
        target, pattern, unless, requires, _ = self.check
        what = " unless ".join(f"`{part}`" for part in (pattern, *unless))
        if target == FINISH:
            what = "the end of a turn that edited " + (what if pattern else "a file")
        return f"{what} until `{requires}` has succeeded" if requires else what


def any_exist(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM guards WHERE workspace = ?", (store.workspace.key,)))


def everything(store: Store) -> list[Guard]:
    """This workspace's guards, oldest first."""
    return _select(store, "1", ())


def for_line(store: Store, line: str) -> list[Guard]:
    """The guards that may apply to a call: those on files, and those whose program its shell line names."""
    sql = "SELECT num, programs FROM guards WHERE workspace = ? AND target <> 'finish'"
    rows = store.rows(sql, (store.workspace.key,))
    nums = ",".join(str(num) for num, names in rows if any(name in line for name in names.split("\n")))
    return _select(store, f"guards.num IN ({nums})", ()) if nums else []


def requiring(store: Store) -> list[Guard]:
    """The guards that require a command, and so must follow a session's calls."""
    return _select(store, "requires <> ''", ())


def modes_of(store: Store, lesson: int) -> set[str]:
    """The modes of a lesson's guards, in every workspace that shares the store."""
    return set(store.column("SELECT mode FROM guards WHERE lesson = ?", (lesson,)))


def save(store: Store, guard: Guard, programs: Iterable[str], at: float) -> Guard:
    """Insert a draft and return it numbered, or write what may change of a stored guard."""
    target, pattern, unless, requires, instead = guard.check
    if guard.num:
        sql = "UPDATE guards SET mode = ?, reason = ?, lesson = ?, instead = ? WHERE num = ?"
        store.execute(sql, (guard.mode, guard.reason, guard.lesson, instead, guard.num))
        return guard
    row = (
        store.workspace.key, guard.lesson, guard.mode, target, pattern, "\n".join(sorted(programs)),
        "\n".join(unless), guard.reason, at, requires, instead,
    )  # fmt: skip
    with store.together():
        inserted = store.execute(f"INSERT INTO guards VALUES (NULL, {marks(row)})", row)
        label_file(store)
    return guard._replace(num=inserted.lastrowid or 0)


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
    return set(store.tuples("SELECT guard, session, kind FROM guard_firings"))


def _select(store: Store, where: str, parameters: Sequence[object]) -> list[Guard]:
    rows = store.rows(
        "SELECT target, guards.pattern, exceptions, requires, instead,"
        " reason, mode, lesson, coalesce(id, ''), guards.num"
        " FROM guards LEFT JOIN lessons ON lessons.num = lesson"
        f" WHERE guards.workspace = ? AND {where} ORDER BY guards.num",
        (store.workspace.key, *parameters),
    )
    return [Guard(Check(row[0], row[1], tuple(row[2].splitlines()), *row[3:5]), *row[5:]) for row in rows]


class Scan(NamedTuple):
    """One tool's result.

    digest    Identifies the description as last scanned; `baseline` the one approved, or else first seen.
    approved  Whether a person accepted the baseline, with its findings.
    findings  Objects with `rule_id`, `severity`, `field`, `message` and more.
    """

    server: str
    tool: str
    digest: str
    baseline: str
    approved: bool
    findings: list[dict[str, str]]

    @property
    def open_findings(self) -> list[dict[str, str]]:
        """The findings that no person has accepted."""
        return [] if self.approved and self.digest == self.baseline else self.findings


def save_scans(store: Store, scan: Scan) -> None:
    row = (store.workspace.key, *scan[:-1], json.dumps(scan.findings))
    store.execute(f"INSERT OR REPLACE INTO tool_scans VALUES ({marks(row)})", row)


def scans(store: Store, with_findings: bool = False) -> list[Scan]:
    """This workspace's results: all, or only those with findings."""
    sql = "SELECT * FROM tool_scans WHERE workspace = ? AND (findings <> '[]' OR NOT ?) ORDER BY server, tool"
    rows = store.rows(sql, (store.workspace.key, with_findings))
    return [Scan(row[1], row[2], row[3], row[4], bool(row[5]), json.loads(row[6])) for row in rows]
