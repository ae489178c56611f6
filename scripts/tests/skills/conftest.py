"""Skills in a throw-away Hermes home, and sessions in which they are used."""

import json
import time
from itertools import count

import pytest

import transcript_builders as builders
from lessonbook.events import SKILL, TOOL, TURN, Event
from lessonbook.session import intake
from transcript_builders import shell, skill, turn


class Shelf:
    """`~/.hermes/skills`, with the records that Hermes keeps there."""

    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)

    def add(self, name, description="Deploy the storefront.", body="1. Run the build.\n", **usage):
        file = self.path / "ops" / name / "SKILL.md"
        file.parent.mkdir(parents=True)
        file.write_text(f"---\nname: {name}\ndescription: {description}\n---\n\n{body}", encoding="utf-8")
        records = self.path / ".usage.json"
        known = json.loads(records.read_text()) if records.exists() else {}
        records.write_text(json.dumps({**known, name: {"created_by": "agent", "pinned": False, **usage}}))
        return file

    def snapshot(self):
        return {path: path.is_file() and path.read_bytes() for path in self.path.rglob("*")}


@pytest.fixture
def shelf(home, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")  # or an installed host would add its bundled skills
    return Shelf(home.resolve() / ".hermes" / "skills")


@pytest.fixture
def session(store):
    """Store one session from the steps of `transcript_builders`, and mine it."""
    numbers = count(1)

    def play(*steps, days_ago=0, host="hermes"):
        name, start = f"s{next(numbers)}", time.time() - 300 - days_ago * 86_400
        events = []
        for line, step in enumerate(steps, 1):
            place = {"session": name, "host": host, "at": start + line, "source": f"/t/{name}", "line": line}
            kind = {"turn": TURN, "skill": SKILL, "shell": TOOL}[step["do"]]
            event = Event(kind, f"{name}-{line}", text=step.get("text") or step.get("name", ""), **place)
            if kind == TOOL:
                event.tool, event.text, event.exit_code = "shell", step["command"], step["code"]
                event.failed, event.output = bool(step["code"]), step["output"]
            events.append(event)
        intake.take(store, events)
        return name

    return play


@pytest.fixture
def accept(cli):
    """Accept the one waiting candidate, and return the lesson's ID."""

    def run(summary=None):
        (waiting,) = cli("review", "list", "--format", "json").json
        worded = ["--summary", summary] if summary else []
        return cli("review", "accept", waiting["id"], *worded, "--format", "json").json["lesson"]

    return run


@pytest.fixture
def teach(cli):
    """Log a lesson that names its skill, and return its ID."""

    def run(name, summary, *more):
        arguments = ("--summary", summary, "--area", f"skill:{name}", "--force", *more)
        return cli("log-learning", *arguments, "--format", "json").json["id"]

    return run


@pytest.fixture
def deploy(shelf, session, accept):
    """The file of a skill whose command failed and was fixed, with the lesson accepted."""
    file = shelf.add("deploy")
    fixed = (shell("python build.py", 127, builders.NOT_FOUND), shell("python3 build.py"))
    session(turn("Deploy the storefront"), skill("deploy"), *fixed)
    accept("Run the build with python3, since python is not installed")
    return file


@pytest.fixture
def skills(cli):
    """Run a `skill` subcommand for its JSON."""
    return lambda *arguments: cli("skill", *arguments, "--format", "json")


@pytest.fixture
def auto_apply(skills):
    return lambda *arguments: skills("auto-run", "--apply-low-risk", "--approve-auto-apply", *arguments)
