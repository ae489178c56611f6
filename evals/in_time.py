"""How many repeated mistakes had their lesson in the agent's context beforehand.

    python3 evals/in_time.py [HISTORY...] [--kind failure|person] [--misses] [--verdicts]

A history is a folder with `sessions/*.jsonl` (Claude Code transcripts) and two tab-separated tables.
`repeats.tsv` has a row for each occurrence of something that came back: group, kind (failure or person),
grade (only "sure" is scored), role (first or repeat), session, line and lesson. `worth.tsv` gives the
session and line of other rows that deserve a lesson. The default is evals/data/history, which a model
wrote to hold one case of each kind: it catches a regression, and predicts nothing.

Sessions are played in order of their start, in a throw-away home. Before each, `audit light` reads what
had been written by then, and a scripted reviewer takes the first three candidates and skips those of low
priority. It accepts a candidate whose evidence is a labelled row, with the label's wording, and rejects
any other. The session's start and prompts then go through the hook. A repeat is in time when its lesson
was in an instruction file or in a note from an earlier line; a note on the error itself comes too late.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Any
from unittest import mock

from harness import EVALS, Case, bare_environment
from lessonbook.cli.main import main as run_command
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text
from lessonbook.hosts.rows import embedded, epoch, mapping, text_of

SAMPLE = EVALS / "data" / "history"
KINDS = ("failure", "person")
_REVIEWED = 3
# A note may shorten a lesson, so only this many of its first letters and digits have to be there.
_RECOGNISED = 40
_CHARACTERS_A_TOKEN = 4
_NOT_A_PROMPT = ("<local-command", "<bash-", "[Request interrupted")
_LABEL_COLUMNS = ("group", "kind", "grade", "role", "session", "line", "lesson")


@dataclass
class Score:
    """The counts of one or more histories. Each Counter is by kind; the lists are lines to print."""

    sessions: int = 0
    tokens: int = 0
    judged: int = 0
    kept: int = 0
    repeats: Counter[str] = field(default_factory=Counter)
    in_time: Counter[str] = field(default_factory=Counter)
    had_lesson: Counter[str] = field(default_factory=Counter)
    misses: list[str] = field(default_factory=list)
    verdicts: list[str] = field(default_factory=list)

    def __add__(self, other: Score) -> Score:
        return Score(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def __str__(self) -> str:
        kinds = [
            f"{kind} {self.in_time[kind]}/{self.repeats[kind]} in time ({self.had_lesson[kind]} had a lesson)"
            for kind in KINDS
            if self.repeats[kind]
        ]
        judged = (
            f"{100 * self.judged // self.sessions} judged in 100 sessions, {self.kept}/{self.judged} kept"
        )
        return "; ".join([*kinds, judged, f"{round(self.tokens / self.sessions)} tokens a session"])


class Transcript:
    """A recorded session, which can be copied out as far as it had been written at some moment."""

    def __init__(self, path: Path) -> None:
        self.name = path.stem
        self.lines = [line + b"\n" for line in path.read_bytes().rstrip(b"\n").split(b"\n")]
        rows = [mapping(embedded(line.decode("utf-8", "replace"))) for line in self.lines]
        self.times = list(accumulate((epoch(row.get("timestamp")) for row in rows), max))
        if not self.times[-1]:
            raise LessonbookError(f"{path} has no row with a timestamp")
        self.start = next(filter(None, self.times))
        self.prompts = {line: text for line, text in enumerate(map(_prompt, rows), 1) if text}
        self.copied = 0

    def copy(self, folder: Path, before: float) -> None:
        end = bisect_left(self.times, before)
        if self.start < before and end > self.copied:
            with (folder / f"{self.name}.jsonl").open("ab") as file:
                file.writelines(self.lines[self.copied : end])
            self.copied = end


class Replay:
    """One history, played into a new project under `home`. With a `kind`, the other is left unjudged."""

    def __init__(self, history: Path, home: Path, kind: str | None) -> None:
        self.project, self.copies, self.kind = home / "project", home / "sessions", kind
        self.transcripts = sorted(map(Transcript, history.glob("sessions/*.jsonl")), key=lambda it: it.start)
        if not self.transcripts:
            raise LessonbookError(f"{history} has no sessions/*.jsonl")
        self.labels = _table(history / "repeats.tsv", _LABEL_COLUMNS)
        self.wordings = {(row["session"], row["line"]): row["lesson"] for row in self.labels}
        worth = _table(history / "worth.tsv", ("session", "line"))
        self.worth = {(row["session"], row["line"]) for row in worth}
        self.accepted: set[str] = set()
        self.score = Score(sessions=len(self.transcripts))

    def run(self) -> Score:
        self.copies.mkdir()
        _set_clock(self.transcripts[0].start - 60)
        subprocess.run(["git", "init", "--quiet"], capture_output=True, check=True)
        _learnings("setup", "--host", "claude-code", "--yes", "--no-history")
        for transcript in self.transcripts:
            _set_clock(transcript.start)
            for other in self.transcripts:
                other.copy(self.copies, transcript.start)
            if any(other.copied for other in self.transcripts):
                _learnings("audit", "light", "--transcripts", str(self.copies))
                for candidate in self._queue():
                    self._judge(candidate)
            self._count(transcript, self._play(transcript))
        return self.score

    def _queue(self) -> list[Case]:
        listed = _learnings("review", "list", "--limit", str(0 if self.kind else _REVIEWED))
        wanted = [each for each in listed if self.kind in (None, _kind_of(each))]
        return [each for each in wanted[:_REVIEWED] if each.get("priority") != "low"]

    def _judge(self, candidate: Case) -> None:
        places = [(Path(item["source"] or "").stem, item["line"]) for item in candidate["evidence"]]
        wordings = [self.wordings[place] for place in places if place in self.wordings]
        keep = bool(wordings) or not self.worth.isdisjoint(places)
        options = []
        if wordings:
            wording = max(wordings, key=wordings.count)
            self.accepted.add(wording)
            options = [f"--summary={wording}"]
        _learnings("review", "accept" if keep else "reject", candidate["id"], *options)
        self.score.judged += 1
        self.score.kept += keep
        cited = " ".join(f"{session}:{line}" for session, line in places[:3])
        self.score.verdicts.append(f"{'kept' if keep else 'rejected'} {candidate['summary']} [{cited}]")

    def _play(self, transcript: Transcript) -> dict[int, str]:
        """Return what the agent was given, by the line that it came with. Line 0 is the session's start."""
        rules = [*self.project.glob("*.md"), *self.project.glob(".claude/rules/**/*.md")]
        loaded = "".join(path.read_text(encoding="utf-8") for path in rules)
        given = {0: loaded + self._hook(transcript, "SessionStart", source="startup")}
        for line, text in transcript.prompts.items():
            _set_clock(transcript.times[line - 1])
            given[line] = self._hook(transcript, "UserPromptSubmit", prompt=text)
        return given

    def _hook(self, transcript: Transcript, event: str, **fields: str) -> str:
        fields.update(hook_event_name=event, session_id=transcript.name, cwd=str(self.project))
        fields.update(transcript_path=str(self.copies / f"{transcript.name}.jsonl"))
        reply = _run(["hook", "claude-code"], json.dumps(fields))
        return str(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))

    def _count(self, transcript: Transcript, given: dict[int, str]) -> None:
        score = self.score
        score.tokens += sum(map(len, given.values())) // _CHARACTERS_A_TOKEN
        for label in self.labels:
            scored = label["role"] == "repeat" and label["grade"] == "sure"
            if label["session"] != transcript.name or not scored or self.kind not in (None, label["kind"]):
                continue
            earlier = _squeeze("".join(text for line, text in given.items() if line < label["line"]))
            known = label["lesson"] in self.accepted
            score.repeats[label["kind"]] += 1
            score.had_lesson[label["kind"]] += known
            if _squeeze(label["lesson"])[:_RECOGNISED] in earlier:
                score.in_time[label["kind"]] += 1
            else:
                cause = "not shown" if known else "no lesson"
                score.misses.append(f"missed {label['group']} {transcript.name}:{label['line']} ({cause})")


def measure(history: Path, kind: str | None = None) -> Score:
    """Replay one history in this process, which sees only a throw-away home meanwhile."""
    history = history.resolve()
    with _throw_away_home() as home:
        return Replay(history, home, kind).run()


@contextmanager
def _throw_away_home() -> Iterator[Path]:
    folder = Path.cwd()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        (home / "project").mkdir()
        variables = {**bare_environment(home), "TZ": "UTC", "CLAUDE_PROJECT_DIR": str(home / "project")}
        try:
            with mock.patch.dict(os.environ, variables, clear=True):
                time.tzset()
                os.chdir(home / "project")
                yield home
        finally:
            os.chdir(folder)
            time.tzset()


def _set_clock(moment: float) -> None:
    os.environ["SOURCE_DATE_EPOCH"] = str(int(moment))


def _learnings(*arguments: str) -> Any:
    return _run([*arguments, "--format", "json"])


def _run(arguments: list[str], given: str = "") -> Any:
    """Run a command as the command line would, and return the JSON that it printed."""
    out, err = io.BytesIO(), io.BytesIO()
    stdin, stdout, stderr = (
        io.TextIOWrapper(each, "utf-8") for each in (io.BytesIO(given.encode()), out, err)
    )
    with mock.patch.multiple(sys, stdin=stdin, stdout=stdout, stderr=stderr):
        run_command(arguments)
    if not out.getvalue():
        raise LessonbookError(f"`{' '.join(arguments[:2])}` failed: {err.getvalue().decode().strip()}")
    return json.loads(out.getvalue())


def _prompt(row: Case) -> str:
    """The text for which the host would have run its prompt hook, if this row is one."""
    from_host = row.get("isMeta") or row.get("isSidechain") or row.get("isCompactSummary")
    text = text_of(mapping(row.get("message")).get("content")) if row.get("type") == "user" else ""
    return "" if from_host or text.isspace() or text.lstrip().startswith(_NOT_A_PROMPT) else text


def _table(path: Path, columns: tuple[str, ...]) -> list[Case]:
    header, *lines = read_text(str(path)).replace("\r\n", "\n").split("\n")
    rows: list[Case] = []
    for number, line in enumerate(lines, 2):
        if line.strip():
            row = dict(zip(header.split("\t"), line.split("\t")))
            if not (row.keys() >= set(columns) and row["line"].isdecimal()):
                raise LessonbookError(f"{path}:{number}: expected {', '.join(columns)}, with a line number")
            rows.append({**row, "line": int(row["line"])})
    return rows


def _kind_of(candidate: Case) -> str:
    return "failure" if candidate["kind"] == "failure_fix" else "person"


def _squeeze(text: str) -> str:
    return "".join(re.findall(r"\w", text.lower()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", nargs="*", type=Path, default=[SAMPLE], metavar="HISTORY")
    parser.add_argument("--kind", choices=KINDS, help="judge and score only this kind")
    parser.add_argument("--misses", action="store_true", help="list the repeats that were not in time")
    parser.add_argument("--verdicts", action="store_true", help="list the candidates kept and rejected")
    arguments = parser.parse_args()
    total = Score()
    for history in arguments.histories:
        try:
            score = measure(history, arguments.kind)
        except (LessonbookError, OSError) as error:
            parser.exit(1, f"in_time: {error}\n")
        details = (score.misses if arguments.misses else []) + (score.verdicts if arguments.verdicts else [])
        print("\n  ".join([f"{history.name}: {score}", *details]), flush=True)
        total += score
    print(f"all: {total}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
