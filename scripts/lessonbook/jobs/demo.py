"""The whole loop on the bundled sample history, in a workspace of its own."""

from __future__ import annotations

import json
import os
import tempfile
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from lessonbook import clock, paths
from lessonbook.events import TURN
from lessonbook.hosts import transcripts
from lessonbook.lesson import Lesson
from lessonbook.outcomes import record
from lessonbook.recall import notes
from lessonbook.reports import dashboard
from lessonbook.review import verdicts as review_verdicts
from lessonbook.review.verdicts import Wording
from lessonbook.rules import planning, promote, queue
from lessonbook.session import audit
from lessonbook.store import candidates, lessons
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.store.outcomes import add_showing
from lessonbook.workspace import Workspace

PROMPT = "Add a loyalty_points column to customers"
_INSTRUCTIONS = "# Shop\n\nA small web shop. The code is in src/shop.\n"
_DAYS = 40  # from the sample's first session to the day after its last
_FIRST_DAY = datetime(2026, 1, 5, tzinfo=timezone.utc).timestamp()


@dataclass
class Tour:
    """What each step of the loop gave."""

    workspace: Workspace
    sessions: int
    events: int
    mined: list[candidates.Candidate]
    accepted: list[Lesson]
    recalled: list[Lesson]
    promoted: list[planning.Plan]
    later_sessions: int
    records: list[tuple[Lesson, record.Record]]


def run() -> Tour:
    workspace = Workspace(os.path.realpath(tempfile.mkdtemp(prefix="lessonbook-demo-")))
    workspace.is_temporary = True
    Path(workspace.root, "AGENTS.md").write_text(_INSTRUCTIONS, "utf-8")
    with open_store(workspace, write=True) as store:
        first = audit.light(store, [_recent_copy(workspace, "before")])
        mined = candidates.listing(store)
        accepted = _review(store, mined)
        recalled = notes.choose(store, PROMPT)
        request = planning.Request(to="AGENTS.md", automatic=True)
        promoted = [promote.promote(store, lesson, request) for lesson in queue.refresh(store, apply=True)]
        after = _recent_copy(workspace, "after")
        _show_lessons(store, after, [plan.lesson for plan in promoted])
        later = audit.light(store, [after])
        accepted = lessons.by_nums(store, [lesson.num for lesson in accepted])
        records = [(lesson, record.record(store, lesson)) for lesson in accepted]
        dashboard.refresh(store)
    return Tour(
        workspace, first.sessions, first.events, mined, accepted, recalled, promoted, later.sessions, records
    )


def _recent_copy(workspace: Workspace, part: str) -> str:
    """Copy some sessions into the workspace, moved in time so that the history has just ended."""
    source, target = Path(paths.bundled("evals", "sample", part)), Path(workspace.root, "history", part)
    shift = (clock.now() - _FIRST_DAY) // clock.DAY * clock.DAY - _DAYS * clock.DAY
    target.mkdir(parents=True)
    for file in source.iterdir():
        rows = [json.loads(line) for line in file.read_bytes().splitlines()]
        for row in rows:
            written = datetime.fromisoformat(row["timestamp"].replace("Z", "+00:00"))
            row["timestamp"] = clock.iso(written.timestamp() + shift)
        (target / file.name).write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return str(target)


def _review(store: Store, mined: list[candidates.Candidate]) -> list[Lesson]:
    """Play the agent, which words each candidate that it accepts."""
    with open(paths.bundled("evals", "sample", "review.json"), encoding="utf-8") as file:
        verdicts = {verdict.pop("about"): Wording(**verdict) for verdict in json.load(file)}
    accepted = [
        review_verdicts.accept(store, candidate.id, wording).lesson
        for candidate in mined
        for about, wording in verdicts.items()
        if about in candidate.summary
    ]
    return [lesson for lesson in accepted if lesson]


def _show_lessons(store: Store, folder: str, promoted: list[Lesson]) -> None:
    """Play the host, which loads the rules at a session's start and runs the prompt hook."""
    for event in transcripts.events([folder], []):
        if event.kind == TURN:
            shown = notes.choose(store, event.text)
            for lesson in promoted:
                add_showing(store, lesson.num, event.session, event.at, 0, None, in_context=True)
            record.record_shown(store, shown, event.session, event.at, len(notes.render(shown)))
