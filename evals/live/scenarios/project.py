"""A project from set-up to uninstall, as the README leads through it. All that was said goes to told.md."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Generator, Iterator

from live import story
from live.agents import write
from live.stage import Broken, Check, Stage, Turn

HOSTS = ("claude-code",)

_CORRECTION = "No, never use floats for money. Always keep amounts in integer cents."
_RULE = "Keep money in integer cents, never in floats"
_MATES_LESSON = "Warm the thumbnail cache before you run the gallery benchmark"
_ORDINARY = (
    ("Add paging to the orders list.", "ls", "git status --short"),
    ("Why is the test red?", "python3 -c 'assert 1 == 2'", "cat README.md"),
    ("No, the other list. Thanks, that looks good.", "grep -r paging README.md", "git log --oneline"),
)
_NOTE = re.compile(r"\[lessonbook\] (?!come from|note mentions).*")


class Project:
    """The stage, with a record of what the user and the model were told."""

    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.told: list[str] = []

    def note(self, heading: str, text: str) -> str:
        self.told.append(f"## {heading}\n{text.strip()}\n")
        write(os.path.join(self.stage.folder, "told.md"), "\n".join(self.told))
        return text

    def user(self, *arguments: str, machine: str = "") -> str:
        """Run a command as a person would, in the project or on another machine's copy of it."""
        script = os.path.join(self.stage.skill, "scripts", "learnings.py")
        elsewhere = ("env", f"HOME={os.path.dirname(machine)}") if machine else ()
        with self.stage.background(*elsewhere, sys.executable, script, *arguments, cwd=machine) as child:
            code = child.wait()
            said = self.note(f"learnings {' '.join(arguments)}", child.output() + child.output("err"))
        if code:
            raise Broken(f"learnings {' '.join(arguments)} exited {code}: {said[-800:]}")
        return said

    def turn(self, prompt: str, *calls: str, resume: bool = False) -> Turn:
        turn = self.stage.turn(prompt, *calls, resume=resume)
        self.note(f"Model, after {prompt!r} and {calls}", "\n".join(_NOTE.findall(turn.text(-1))))
        return turn

    def read(self, name: str) -> str:
        return self.note(name, self.stage.run("sh", "-c", f"cat {name}"))

    def git(self, *arguments: str, cwd: str = "") -> str:
        return self.stage.run(
            "git", "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments, cwd=cwd
        )


def run(stage: Stage) -> Iterator[Check]:
    project = Project(stage)
    project.git("add", "-A")
    project.git("commit", "-qm", "Start the project")
    settings = project.read("~/.claude/settings.json")
    project.user("setup", "--yes")
    project.user("doctor")
    turns = [project.turn(*each, resume=bool(number)) for number, each in enumerate(_ORDINARY)]
    quiet = not _NOTE.search(turns[-1].text(-1)) and not stage.learnings("review", "list")
    yield Check("Ordinary work brings no note and no Candidate", quiet)
    lesson = yield from _learn(project)
    yield from _enforce(project, lesson)
    yield from _upkeep(project)
    yield from _share(project)
    project.user("uninstall", "--yes")
    turn = project.turn(story.MATCHING_PROMPT, story.FAILING)
    same = project.read("~/.claude/settings.json") == settings and not _NOTE.search(turn.text(-1))
    yield Check("After `uninstall` the hooks are gone and the rules stay", same and turn.brought(0, _RULE))
    project.note("Left in the project", project.git("status", "--short", "--ignored"))


def _learn(project: Project) -> Generator[Check, None, str]:
    stage = project.stage
    offered = re.search(r"keep it: (.* review accept \S+)", project.turn(_CORRECTION).text(0))
    if not offered:
        raise Broken("the agent was given no command with which to accept the correction")
    project.turn("Go on.", f"{offered[1]} --summary '{_RULE}' --when 'price, refund'", resume=True)
    story.fail_and_fix(stage)
    turn = project.turn(story.OTHER_PROMPT, story.FAILING, story.FIXED)
    yield Check("A failure that comes back is put to the agent", turn.brought(1, "review accept"))
    project.user("review", "list")
    project.user("review", "accept", story.candidate(stage), "--summary", story.LESSON)
    lesson = str(stage.learnings("search", story.LESSON)[0]["id"])
    project.turn(story.MATCHING_PROMPT, story.FAILING, story.FIXED)
    _approve_all(project)
    turn = project.turn("Add a refund price to the orders.")
    yield Check("An approved rule is loaded, and no hook repeats it", turn.text(0).count(_RULE) == 1)
    return lesson


def _enforce(project: Project, lesson: str) -> Iterator[Check]:
    for _ in range(2):
        project.turn(story.MATCHING_PROMPT, story.FAILING, story.FIXED)
    project.user("maintain", "--apply")
    project.user("show", lesson)
    _approve_all(project)
    turn = project.turn(story.MATCHING_PROMPT, "python3 -c 'print(6 * 707)'", story.FAILING, story.FIXED)
    stopped = turn.brought(2, story.LESSON) and not turn.brought(2, "arguments are required")
    spared = turn.brought(1, "4242") and turn.brought(3, "bundled 12 assets")
    yield Check("A guard drafted from an ignored rule stops the mistake and nothing else", stopped and spared)


def _approve_all(project: Project) -> None:
    for item in re.findall(r"queue approve (\S+)", project.user("queue", "list")):
        project.user("queue", "approve", item)


def _upkeep(project: Project) -> Iterator[Check]:
    project.user("schedule", "install", "--backend", "cron", "--dry-run")
    for job in ("audit light", "audit heavy", "digest", "steward", "review"):
        project.user("schedule", "run", *job.split())
    project.user("schedule", "status")
    project.user("status")
    project.read("learning/dashboard.md")
    yield Check("The digest names the day's requests", "Add paging" in project.read("memory/*.md"))
    project.user("doctor")
    warnings = story.warnings(project.stage)
    yield Check("`doctor` has no warning after the scheduled jobs", not warnings, str(warnings))


def _share(project: Project) -> Iterator[Check]:
    stage = project.stage
    project.user("share", "export", "team")
    project.git("add", "-A")
    project.note("Committed", project.git("commit", "-m", "Share the lessons"))
    other = os.path.join(stage.folder, "mate", "project")
    project.git("clone", "-q", stage.project, other)
    os.makedirs(os.path.join(stage.folder, "mate", ".claude"))
    project.user("setup", "--yes", machine=other)
    project.user("share", "import", "team", machine=other)
    recalled = project.user("recall", story.MATCHING_PROMPT, machine=other)
    project.user("steward", machine=other)
    project.user("log-learning", "--summary", _MATES_LESSON, machine=other)
    project.user("share", "export", "team", machine=other)
    project.git("add", "-A", cwd=other)
    project.note("Committed on the second machine", project.git("commit", "-m", "Add a lesson", cwd=other))
    project.git("pull", "-q", "--ff-only", other)
    shutil.rmtree(os.path.dirname(other))
    project.user("share", "import", "team")
    arrived = project.turn("Run the gallery benchmark on the thumbnail cache.").brought(0, _MATES_LESSON)
    yield Check("Lessons travel to a second machine and back", story.LESSON in recalled and arrived)
