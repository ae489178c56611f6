"""Who is sharing, and merging other machines' versions and counts into the store.

Local changes since the last sync become a new version and a new count first, so that what arrives is
merged with them and never overwrites them. A "twin", as the shared files call it, is a lesson that two
people logged in the same words.
"""

from __future__ import annotations

import os
import platform
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property

from lessonbook import clock, config, git
from lessonbook.errors import LessonbookError
from lessonbook.lesson import DOCUMENT, Lesson
from lessonbook.lessons import edit, scope
from lessonbook.rules import queue
from lessonbook.share import disputes, lesson_file, versions
from lessonbook.share.versions import FIELDS, TEXTS, Values, Version
from lessonbook.store import connection, lessons, share
from lessonbook.store.connection import Store
from lessonbook.store.share import Count, Synced
from lessonbook.text.digest import digest

_MACHINE = "share_machine"

GUARDED = ("pause", "block")


class Identity:
    """Create it inside a transaction, since the first use stores the machine's name."""

    def __init__(self, store: Store, name: str = "") -> None:
        self._store, self._given = store, name
        # A database that was copied elsewhere must not write to the files of the original.
        place = digest(platform.node(), os.path.realpath(store.workspace.database))
        self.machine, _, known_place = connection.get_meta(store, _MACHINE).partition(" ")
        if known_place != place:
            self.machine = os.urandom(4).hex()
            connection.set_meta(store, _MACHINE, f"{self.machine} {place}")

    @cached_property
    def name(self) -> str:
        workspace = self._store.workspace
        name = self._given or str(config.get(workspace.project, "share").get("name", ""))
        with suppress(LessonbookError):
            name = name or git.run(workspace.root, "config", "user.name", seconds=5).decode(errors="replace")
        name = versions.normalised("by", versions.without_homes(name))[:60].strip()
        return name or f"machine {self.machine}"


@dataclass
class Changes:
    """What a sync did here, by uid. `disputes` are candidates' IDs; `held` are changes left to a person."""

    new: list[str] = field(default_factory=list)
    updated: set[str] = field(default_factory=set)
    superseded: list[str] = field(default_factory=list)
    disputes: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)


class Sync:
    """One pass over the shared lessons, inside the caller's transaction."""

    def __init__(self, store: Store, identity: Identity, forgotten: set[str]) -> None:
        self._store, self._identity, self._forgotten = store, identity, forgotten
        self._synced = share.synced(store)
        self._counts: dict[str, dict[str, Count]] = defaultdict(dict)
        for count in share.counts(store):
            self._counts[count.uid][count.machine] = count
        self._links: dict[str, tuple[str, bool]] = {}  # for each lesson met: its successor, and if a twin
        self._changes = Changes()

    def run(self, arrived: Mapping[str, Sequence[Version]], stated: Iterable[Count]) -> Changes:
        """Merge what arrived. A uid with no versions starts following a lesson of our own."""
        for count in stated:
            self._take_count(count)
        for uid in dict.fromkeys([*self._synced, *arrived]):
            if uid not in self._forgotten:
                self._merge(uid, arrived.get(uid, ()))
        for uid in self._changes.new:
            self._link_twins(uid)
        self._break_cycles()
        twins = self._twins()
        for uid in self._links:
            self._finish(share.lesson(self._store, uid), twins.get(uid, []))
        for uid in self._links:  # only now is it known which lessons are still in force
            self._changes.disputes += disputes.refresh(self._store, share.lesson(self._store, uid))
        self._changes.updated.difference_update(self._changes.new)
        return self._changes

    def _take_count(self, count: Count) -> None:
        known = self._counts[count.uid].get(count.machine)
        if known is None or count > known:
            self._counts[count.uid][count.machine] = count
            share.save_counts(self._store, [count])

    def _merge(self, uid: str, arrived: Sequence[Version]) -> None:
        store = self._store
        lesson = lessons.by_uid(store, uid)
        if (lesson is None and not arrived) or (lesson and lesson.type == DOCUMENT):
            return
        stored = versions.held(store, lesson) if lesson else []
        ours = self._with_local_edit(lesson, stored) if lesson else []
        held = versions.current([*ours, *arrived])
        if lesson is None:
            lesson = self._insert(held)
        else:
            self._count_local(lesson)
            self._apply(lesson, versions.merged(ours), held)
        self._keep(lesson, held, stored)

    def _keep(self, lesson: Lesson, held: list[Version], stored: list[Version]) -> None:
        if held != stored:
            share.save_versions(self._store, lesson, list(map(asdict, held)))
        shared = versions.merged(held)
        successor, _, text = shared["superseded_by"].partition(" twin ")
        # A twin that its author has reworded meanwhile is a lesson of its own again.
        self._links[lesson.uid] = (successor, bool(text)) if text in ("", _text_hash(shared)) else ("", False)

    def _with_local_edit(self, lesson: Lesson, held: list[Version]) -> list[Version]:
        store, state = self._store, self._synced.get(lesson.uid)
        if not (held and state):
            by = lesson.origin or self._identity.name
            return [Version(lesson.uid, lesson.id, by, versions.shared_values(store, lesson), {})]
        touched = [name for name, old, new in zip(FIELDS, state.seen.split(), _hashes(lesson)) if old != new]
        shared = versions.merged(held)
        changes = {name: shared[name] for name in disputes.decided_fields(store, held)}
        if touched:
            changes.update(_differences(shared, versions.shared_values(store, lesson), touched))
        successor = shared["superseded_by"].partition(" ")[0]
        if changes.get("superseded_by") == "" and successor in self._forgotten:
            del changes["superseded_by"]  # every machine sees that for itself
        return self._revised(held, changes) if changes else held

    def _revised(self, held: list[Version], changes: Values) -> list[Version]:
        revised = versions.revised(held, changes, self._identity.machine, self._identity.name)
        return versions.current([*held, revised])

    def _count_local(self, lesson: Lesson) -> None:
        uid, machine, state = lesson.uid, self._identity.machine, self._synced.get(lesson.uid)
        own = self._counts[uid].get(machine) or Count(uid, machine, 0, 0, 0, 0, "", "")
        if state is None:
            imported = max(lesson.recurrence - lessons.count_occurrences(self._store, lesson), 0)
            own = own if own.serial else own._replace(brought=lesson.recurrence, imported=imported)
        elif (state.recurrence, state.first_seen, state.last_seen) == _tallied(lesson):
            return
        else:
            own = own._replace(added=own.added + lesson.recurrence - state.recurrence)
        own = own._replace(serial=own.serial + 1, first_seen=lesson.first_seen, last_seen=lesson.last_seen)
        self._take_count(own)

    def _insert(self, held: list[Version]) -> Lesson:
        lesson = Lesson("", "", uid=held[0].uid, id=min(one.id for one in held), origin=versions.author(held))
        versions.put_shared(self._store, lesson, versions.merged(held), set(FIELDS))
        self._put_counts(lesson, [])
        lesson.created_at = min(clock.start_of(lesson.first_seen), clock.now()) if lesson.first_seen else 0.0
        edit.update_tier(lesson)
        self._changes.new.append(lesson.uid)
        return lessons.insert(self._store, lesson)

    def _apply(self, lesson: Lesson, before: Values, held: list[Version]) -> None:
        shared = versions.merged(held)
        changed = {name for name in FIELDS if shared[name] != before[name]} - {"superseded_by"}
        if not changed:
            return
        versions.put_shared(self._store, lesson, shared, changed)
        if reworded := [name for name in TEXTS if name in changed]:
            # Someone else's words must not become a rule unasked, even in a lesson that was ours.
            lesson.origin = versions.author(held, reworded[0])
        self._save(lesson)

    def _save(self, lesson: Lesson) -> None:
        edit.update_tier(lesson)
        lessons.update(self._store, lesson)
        self._changes.updated.add(lesson.uid)

    def _link_twins(self, uid: str) -> None:
        """Two people logged the same words: the lower uid stands for both, on every machine alike."""
        store, lesson = self._store, share.lesson(self._store, uid)
        alike = [
            other for other in lessons.by_gist(store, lesson)
            if not other.superseded_by and other.type != DOCUMENT and other.uid not in self._forgotten
            and not self._links.get(other.uid, ("",))[0]
            and scope.belongs(store.workspace, other)
        ]  # fmt: skip
        marks = {one.uid: _text_hash(versions.shared_values(store, one)) for one in alike if len(alike) > 1}
        own = _text_hash(versions.shared_values(store, lesson)) if marks else ""
        group = sorted(other for other in marks if marks[other] == own)
        for twin in group if len(group) > 1 else ():
            if twin not in self._links:
                self._merge(twin, ())
            other = share.lesson(self._store, twin)
            held = versions.held(store, other)
            was_linked = any(one.edits_of("superseded_by") for one in held)
            if twin != group[0] and other.rung == "recall" and not was_linked:
                link = f"{group[0]} twin {_text_hash(versions.merged(held))}"
                self._keep(other, self._revised(held, {"superseded_by": link}), held)

    def _break_cycles(self) -> None:
        """Where two people superseded each other's lessons, one of them must stay in force."""
        cleared: set[str] = set()
        for uid in sorted(self._links):
            path: dict[str, None] = {}
            while uid in self._links and uid not in cleared and uid not in path:
                path[uid] = None
                uid = self._links[uid][0]
            if uid in path:
                self._links[min(list(path)[list(path).index(uid) :])] = ("", False)
            cleared.update(path)

    def _twins(self) -> dict[str, list[str]]:
        """The twins whose counts go to each lesson, which is the last of a chain of twins."""
        found = defaultdict(list)
        for uid in self._links:
            last = uid
            while self._links[last][1] and self._links[last][0] in self._links:
                last = self._links[last][0]
            if last != uid:
                found[last].append(uid)
        return found

    def _put_counts(self, lesson: Lesson, twins: list[str]) -> None:
        stated = [list(self._counts[uid].values()) for uid in (lesson.uid, *twins) if self._counts[uid]]
        if stated:
            # A file that arrived without its counts still stands for one occurrence.
            unstated = not any(count.brought for count in self._counts[lesson.uid].values())
            lesson.recurrence = lesson_file.total_count(stated) + unstated
            lesson.first_seen = min(count.first_seen for each in stated for count in each)
            lesson.last_seen = max(lesson.first_seen, *(count.last_seen for each in stated for count in each))

    def _finish(self, lesson: Lesson, twins: list[str]) -> None:
        """Set what depends on other lessons, and remember how this one was left."""
        before = (*_tallied(lesson), lesson.superseded_by)
        self._put_counts(lesson, twins)
        uid, is_twin = self._links[lesson.uid]
        successor = lessons.by_uid(self._store, uid) if uid else None
        if successor is None or successor.type == DOCUMENT:
            lesson.superseded_by = ""
        elif successor.id != lesson.superseded_by and lesson.rung in GUARDED:
            self._changes.held.append(
                f"{lesson.id} was superseded elsewhere but has a guard here;"
                f" to agree: learnings supersede {lesson.id} --by {successor.id}"
            )
        elif successor.id != lesson.superseded_by and not (is_twin and lesson.rung != "recall"):
            lesson.superseded_by = successor.id
            self._changes.superseded.append(lesson.uid)
        if before != (*_tallied(lesson), lesson.superseded_by):
            self._save(lesson)
        if lesson.uid in self._changes.updated or lesson.uid not in self._synced:
            queue.consider(self._store, lesson)
        state = Synced(lesson.uid, " ".join(_hashes(lesson)), *_tallied(lesson), twin=uid if is_twin else "")
        if state != self._synced.get(lesson.uid):
            share.save_synced(self._store, state)


def _tallied(lesson: Lesson) -> tuple[int, str, str]:
    return lesson.recurrence, lesson.first_seen, lesson.last_seen


def _hashes(lesson: Lesson) -> list[str]:
    values = versions.local_values(lesson)
    return [digest(values[name], length=8) for name in FIELDS]


def _text_hash(values: Values) -> str:
    """Equal for lessons that say the same, whatever the case and spacing."""
    parts = [values[name] for name in ("type", "summary", "correct", "pattern", "area")]
    parts.append(versions.full_details(values))
    return digest(*(" ".join(part.casefold().split()) for part in parts), length=8)


def _differences(shared: Values, local: Values, touched: list[str]) -> Values:
    changes = {name: local[name] for name in touched if name != "details" and local[name] != shared[name]}
    old, new = versions.full_details(shared), local["details"]
    if "details" not in touched or new == old:
        return changes
    if new and (not old or new.startswith(f"{old}\n\n")):
        return {**changes, "notes": versions.normalised("notes", new.removeprefix(shared["details"]))}
    return {**changes, "details": new, **({"notes": ""} if shared["notes"] else {})}
