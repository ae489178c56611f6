"""Choosing the days that need a note, and writing each one with what the daily collector adds."""

from __future__ import annotations

import json
import os
import platform
from dataclasses import dataclass

from lessonbook import atomic, clock, git, process
from lessonbook.errors import LessonbookError, StoreBusy, StoreDamaged
from lessonbook.files import writer
from lessonbook.files.change import Change, Document, Edit, ending, inside, read
from lessonbook.files.reading import read_text
from lessonbook.hosts.instructions import Project
from lessonbook.jobs import daily_notes, day_facts, day_report, storage
from lessonbook.store import connection, events
from lessonbook.store.connection import Store
from lessonbook.store.lessons import learned_between
from lessonbook.text.decode import decode
from lessonbook.text.digest import digest
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace

SECONDS = 120

WRITTEN, UPDATED, UNCHANGED, EMPTY, KEPT = "written", "updated", "unchanged", "empty", "kept"
FIRST_DAYS, MOST_DAYS = 14, 90

_PROGRESS = "digest_progress:"
_SALT = "digest_salt"
_IGNORED = ("# Daily notes quote your requests. Delete these lines to track them.", "/????-??-??*.md")


def run_collector(workspace: Workspace, command: str, day: str, seconds: float) -> str:
    """What the collector prints, redacted."""
    variables = {"DAILY_MEMORY_DATE": day, "OPENCLAW_WORKSPACE": workspace.root}
    return redact(decode(process.collect(command, workspace.root, seconds, variables)))


def _collector_lines(workspace: Workspace, said: str) -> list[str]:
    """Its statements. If all that it printed is a file's path, that file's."""
    path = os.path.join(workspace.root, said.strip())
    if said.strip() and "\n" not in said.strip() and os.path.isfile(path):
        said = redact(read_text(path))
    found = (line.strip().removeprefix("- ").removeprefix("* ") for line in said.split("\n")[:2000])
    return [line for line in found if any(map(str.isalnum, line))]


@dataclass
class DayNote:
    """What became of one day. KEPT means that the note knows more than the store now does."""

    date: str
    path: str
    status: str
    diff: str = ""


class Digest:
    """One run. `problems` gathers what went wrong without stopping it."""

    def __init__(self, store: Store, collector: str, collector_seconds: float, dry_run: bool) -> None:
        self._store, self._workspace = store, store.workspace
        self._collector, self._seconds, self._dry_run = collector, collector_seconds, dry_run
        self._commits: list[git.Commit] = []
        self._milestones: list[git.Commit] = []
        self.problems: list[str] = []

    def run(self, day: str) -> list[DayNote]:
        """Write one day's note, or with no `day` all that are due."""
        return self._write_all([day], {day}) if day else self._catch_up()

    def _catch_up(self) -> list[DayNote]:
        """Today, each day since the last complete run, and older days whose events arrived since."""
        name, today = _PROGRESS + self._workspace.key, clock.today()
        saved = json.loads(connection.get_meta(self._store, name) or "{}")
        floor = saved.get("floor") or clock.add_days(today, -FIRST_DAYS)
        start = min(max(saved.get("day", floor), clock.add_days(today, -MOST_DAYS)), today)
        since = {clock.add_days(start, ahead) for ahead in range(clock.days_between(start, today) + 1)}
        newest = events.newest(self._store)
        arrived = map(clock.day, events.times_after(self._store, saved.get("event", 0)))
        days = sorted(since.union(day for day in arrived if floor <= day <= today))
        # The days before the first run were not missed, so the collector is not asked about them.
        found = self._write_all(days, since if saved else {today})
        if not self._dry_run:
            done = {"day": start if saved else today} if self.problems else {"day": today, "event": newest}
            connection.set_meta(self._store, name, json.dumps({**saved, "floor": floor, **done}))
        return found

    def _write_all(self, days: list[str], collected: set[str]) -> list[DayNote]:
        # A folder that leads out is refused once, not for each day.
        daily_notes.path(self._workspace, "YYYY-MM-DD")
        try:
            self._commits = git.commits(self._workspace.project, clock.start_of(days[0]))
            self._milestones = git.milestones(self._workspace.project, clock.start_of(days[0]))
        except LessonbookError as error:
            self.problems.append(str(error))
        found, has_commits = [], not self.problems
        for day in days:
            try:
                found.append(self._write(day, day in collected, has_commits))
            except (StoreBusy, StoreDamaged):
                raise
            except LessonbookError as error:
                self.problems.append(f"{day}: {error}")
        return found

    def _write(self, day: str, collect: bool, has_commits: bool) -> DayNote:
        path, salt = daily_notes.path(self._workspace, day), self._salt()
        start, end = clock.start_of(day), clock.start_of(clock.add_days(day, 1))
        had_digest = daily_notes.has_digest(read(path), salt)
        collected = self._collect(day) if self._collector and (collect or had_digest) else []
        lessons, more_lessons = learned_between(self._store, start, end, day_report.MOST_LINES)
        facts = day_report.Day(
            day_facts.sessions(self._store, start, end),
            [commit for commit in self._commits if start <= commit.at < end],
            [each for each in self._milestones if start <= each.at < end],
            lessons,
            more_lessons,
            collected or [],
            self._workspace.project,
        )
        lines = day_report.render(facts)
        is_partial = collected is None or not has_commits or start < storage.pruned_before(self._store)
        if had_digest and (is_partial or not lines):
            return DayNote(day, path, KEPT)
        if not lines:
            return DayNote(day, path, EMPTY)
        return writer.retrying(lambda: self._save(day, path, lines, salt))

    def _collect(self, day: str) -> list[str] | None:
        """None if it fails. It is not tried again in this run, since each try may hang."""
        if any(problem.startswith("BLOCKED") for problem in self.problems):
            return None
        try:
            said = run_collector(self._workspace, self._collector, day, self._seconds)
            return _collector_lines(self._workspace, said)
        except LessonbookError as error:
            self.problems.append(f"BLOCKED: collector_unavailable: {error}")
            return None

    def _save(self, day: str, path: str, lines: list[str], salt: str) -> DayNote:
        before = read(path)
        after = daily_notes.renewed(before, day, lines, salt)
        if before == after:
            return DayNote(day, path, UNCHANGED)
        edits = [*self._keep_out_of_git(), Edit(path, before, after, atomic.PRIVATE)]
        change = Change("digest", f"Wrote the digest of {day}", edits)
        if not self._dry_run:
            # Not kept in the journal, or `undo` would always take back last night's note.
            writer.apply(self._workspace, change, keep=False)
        status = UPDATED if daily_notes.has_digest(before, salt) else WRITTEN
        return DayNote(day, path, status, change.diff(self._workspace.project))

    def _keep_out_of_git(self) -> list[Edit]:
        folder, project = daily_notes.folder(self._workspace), self._workspace.project
        path = os.path.join(folder, ".gitignore")
        top = Project(project).folders_to_git_root()[-1]
        if not os.path.exists(os.path.join(top, ".git")) or not inside(path, top):
            return []
        if git.ask(project, "ls-files", "--", os.path.join(os.path.realpath(folder), "*.md")):
            return []
        before = read(path)
        document = Document(before or b"")
        if _IGNORED[1] in document.text:
            return []
        gap = [] if not document.lines or ending(document.lines[-1]) else [""]
        own = ["/.gitignore"] if before is None else []
        document.lines += [line + document.newline for line in (*gap, *_IGNORED, *own)]
        return [Edit(path, before, document.encode())]

    def _salt(self) -> str:
        """The salt of our lines' hashes. It is the same after a restore, and differs from a teammate's."""
        if salt := connection.get_meta(self._store, _SALT):
            return salt
        salt = digest(self._workspace.database, os.path.expanduser("~"), platform.node(), length=8)
        if not self._dry_run:
            connection.set_meta(self._store, _SALT, salt)
        return salt
