"""What a user can see of the importable `lessonbook`, as data that `lost` compares with a snapshot.

Each observer takes a `User`. Nothing here may import an internal module, since it also runs on old releases.
"""

import inspect
import io
import json
import os
import re
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import lessonbook
from hook_calls import HOSTS, Session
from lessonbook.cli.main import main
from transcript_builders import START, claude_code, edit, shell, skill, turn, write

HERE = Path(__file__).resolve().parent
DATA = HERE.parents[2] / "evals" / "data"
SKILL = Path(lessonbook.__file__).resolve().parents[2]
CRONTAB = """#!/bin/sh
case $1 in -l) cat "$0.txt" ;; -r) : > "$0.txt" ;; *) cat "$1" > "$0.txt" ;; esac
"""


class User:
    """A home and a project under `folder`. Inside `with`, they are this process's, with a fixed clock."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self.home, self.root, tools = (self.folder / name for name in ("home", "project", "bin"))
        for each in (self.home, self.root, tools):
            each.mkdir(parents=True, exist_ok=True)
        (tools / "python3").symlink_to(sys.executable)
        (tools / "crontab.txt").touch()
        (tools / "crontab").write_text(CRONTAB)
        (tools / "crontab").chmod(0o755)
        variables = {"HOME": str(self.home), "PATH": f"{tools}:{os.defpath}", "LANG": "C.UTF-8", "TZ": "UTC"}
        variables.update(TMPDIR=str(self.folder), SOURCE_DATE_EPOCH=str(START + 3600))
        self._environment = mock.patch.dict(os.environ, variables, clear=True)

    def __enter__(self):
        self._environment.start()
        self._before = os.getcwd()
        os.chdir(self.root)
        return self

    def __exit__(self, *_):
        os.chdir(self._before)
        self._environment.stop()

    def run(self, *arguments, stdin=""):
        """`learnings`, in this process."""
        given, out, err = (io.TextIOWrapper(io.BytesIO(data), "utf-8") for data in (stdin.encode(), b"", b""))
        with mock.patch("sys.stdin", given), redirect_stdout(out), redirect_stderr(err):
            code = main([str(each) for each in arguments])
        out.flush()
        err.flush()
        return _result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def json(self, line):
        result = self.run(*shlex.split(line), "--format", "json")
        assert result.code == 0, result
        return result.json

    def spawn(self, *command, stdin=""):
        done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=120)
        return _result(done.returncode, done.stdout, done.stderr)

    def script(self, path, *arguments, stdin=""):
        return self.spawn("sh" if path.endswith(".sh") else "python3", SKILL / path, *arguments, stdin=stdin)

    def query(self, sql):
        with closing(sqlite3.connect(self.root / "learning/memory_tree/chunks.db")) as database:
            return database.execute(sql).fetchall()


def _result(code, out, err):
    assert "a bug in Lessonbook" not in err, err
    parsed = json.loads(out) if re.match(r'\s*(\{|\[\s*[\]{"])', out) else None
    return SimpleNamespace(code=code, out=out, err=err, json=parsed)


def cases(name):
    return [json.loads(line) for line in (DATA / name).read_text("utf-8").splitlines()]


def shape(*values):
    """The keys and types that the values have between them. Keys that are data, such as paths, become `*`."""
    present = [value for value in values if value is not None]
    if not present:
        return None
    if isinstance(present[0], list):
        return {"[]": shape(*(item for value in present if isinstance(value, list) for item in value))}
    if isinstance(present[0], dict):
        members = {}
        for key, item in (pair for value in present if isinstance(value, dict) for pair in value.items()):
            members.setdefault(key if re.fullmatch(r"[a-zA-Z_]\w*", key) else "*", []).append(item)
        return {key: shape(*items) for key, items in members.items()}
    return {str: "text", bool: "bool"}.get(type(present[0]), "number")


def lost(then, now, path=""):
    """What `then` has and `now` lacks. Objects and lists may grow, and null may become anything."""
    if isinstance(then, dict) and isinstance(now, dict):
        found = [f"{path}/{key} is gone" for key in then if key not in now]
        return found + [
            each for key in then if key in now for each in lost(then[key], now[key], f"{path}/{key}")
        ]
    if isinstance(then, list) and isinstance(now, list):
        return [f"{path} has lost {item!r}" for item in then if item not in now]
    return [] if then is None or then == now else [f"{path} was {then!r} and is {now!r}"]


def flags(user):
    """Each command's flags. One that takes a value maps to its choices, and a switch to false."""
    commands = [line.strip() for line in (HERE / "commands.txt").read_text().splitlines()]
    found = {}
    for command in commands:
        result = _run_line(user, [*command.split(), "--help"])
        assert result.code == 0, result
        found[command] = options = {}
        for listed in re.findall(r"^  ([-{]\S*(?: \S+)*)", result.out, re.MULTILINE):
            value = re.search(r"(?<!,) \S|^\{", listed)
            choices = re.search(r"\{(.*?)\}", listed)
            for name in re.findall(r"(?:^|, )(--?[\w-]+)", listed) or ["positional"]:
                options[name] = bool(value) and (choices[1].split(",") if choices else [])
    return found


def _run_line(user, words):
    return user.script(*words) if "/" in words[0] else user.run(*words)


def story(user):
    """The exit code and the shape of the JSON of each line of story.txt."""
    found, names = {}, {"skill": SKILL}
    used = [
        skill("postgres"),
        shell("pgcli app", 127, "bash: pgcli: command not found"),
        shell("uvx pgcli app"),
    ]
    write(user.folder / "skill-use.jsonl", claude_code(used, cwd=str(user.root)))
    for line in (HERE / "story.txt").read_text().splitlines():
        if not line or line.startswith("#"):
            continue
        command, _, kept = line.partition(" => ")
        filled = re.sub(r"<(\w+)>", lambda name: str(names[name[1]]), command)
        if filled.startswith("$ "):
            assert user.spawn("sh", "-c", filled[2:]).code == 0, line
            continue
        words = shlex.split(filled)
        result = _run_line(user, words if "/" in words[0] else [*words, "--format", "json"])
        assert command not in found, f"{command} is in the story twice"
        found[command] = {"exit": result.code, "json": shape(result.json)}
        if kept:
            name, pattern = kept.split(" ", 1)
            match = re.search(pattern, result.out)
            assert match, (line, result)
            names[name] = match[0]
    return found


def hooks(user):
    """The shape of each host's replies, with the values that a host acts on."""
    user.json("init")
    user.json("log-learning -s 'Keep answers short' --standing")
    user.json("guard add --command 'git push --force' --reason 'Use a lease' --mode block --approve")
    user.json("guard add --command 'make deploy' --reason 'Ask the owner' --mode pause --approve")
    found = {}
    for host in HOSTS:
        replies = []

        def send(*arguments, stdin, replies=replies):
            replies.append(user.run(*arguments, stdin=stdin))
            return SimpleNamespace(**{**vars(replies[-1]), "json": json.loads(replies[-1].out)})

        def note(name, replies=replies, host=host):
            said = next((each.json for each in replies if each.json), {})
            found[f"{host} {name}"] = _with_decisions(said) or "silent"
            replies.clear()

        agent = Session(send, host, user.root, host)
        agent.start()
        note("start")
        # Logged after the start, so that no briefing has held them.
        user.json(f"log-learning -s 'Regenerate the {host} client' -w '{host} endpoint' --separate")
        agent.say(f"Add a {host} endpoint")
        note("prompt")
        error = f"Error: pg_config executable not found for {host}"
        user.json(f"log-error -s 'Install libpq-dev for {host}' -d '{error}' --separate")
        agent.run("pip install psycopg2", error, 1)
        note("failure")
        for name, command in (
            ("block", "git push --force"),
            ("pause", "make deploy"),
            ("allow", "git status"),
        ):
            agent.ask_to_run(command)
            note(name)
        agent.say(f"No, that's wrong. Always use pnpm-{host} here, not npm.")
        replies.clear()
        with mock.patch.dict(os.environ, LESSONBOOK_REMIND="1"):
            agent.finish()
        note("reminder")
        agent.end()
        note("end")
        found[f"{host} bad payload"] = {"exit": user.run("hook", host, stdin="[").code}
    return found


def _with_decisions(reply):
    """Keep the values that are one word, such as "deny" or an event's name, and hide the prose."""
    if isinstance(reply, dict):
        return {key: _with_decisions(value) for key, value in reply.items()}
    return "text" if isinstance(reply, str) and " " in reply else reply


def api(user):
    """The exported names, the parameters of each call, and the shapes of the results."""
    found = {"names": [name for name in lessonbook.__all__ if getattr(lessonbook, name)]}
    calls = {name: getattr(lessonbook.Book, name) for name in ("log", "search", "recall", "close")}
    for name, call in {"open": lessonbook.open, **calls}.items():
        found[f"{name} parameters"] = {
            each.name: {
                "default": repr(each.default),
                "position": None if each.kind is each.KEYWORD_ONLY else index,
            }
            for index, each in enumerate(inspect.signature(call).parameters.values())
        }
    with lessonbook.open(user.root) as book:
        found["log"] = shape(book.log("Regenerate the client after editing the schema", when=["endpoint"]))
        found["search"] = shape(book.search("schema"))
        found["recall"] = shape(book.recall("add an endpoint"))
    return found


def mine(user, scripts):
    """Audit one Claude Code session for each script, in a file named for its key."""
    for name, script in scripts.items():
        rows = claude_code(script, name, str(user.root))
        if said := script[0].get("after"):
            message = {"role": "assistant", "content": [{"type": "text", "text": said}]}
            rows.insert(0, {"type": "assistant", "uuid": f"{name}-0", "sessionId": name, "message": message})
        write(user.folder / "history" / f"{name}.jsonl", rows)
    user.json("audit light --transcripts ../history")


def remark_script(case):
    """A labelled turn, after what the agent had said."""
    return [{**turn(case["text"]), "after": case.get("previous_assistant")}]


def failure_script(case):
    """A labelled failure and the calls that followed it."""
    return [shell(case["command"], 1, case["output"])] + [
        shell(call["command"], int(call["ok"] is False), call.get("output", ""))
        if "command" in call
        else edit(call["path"])
        for call in case["next"]
    ]


def keys(user):
    """The stored keys of the candidates that each labelled failure and remark gives."""
    scripts = {f"turn-{number}": remark_script(case) for number, case in enumerate(cases("turns.jsonl"), 1)}
    for case in cases("failures.jsonl") + cases("failures-held-out.jsonl"):
        scripts[case["id"]] = failure_script(case)
    mine(user, scripts)
    stored = dict(user.query("SELECT id, key FROM candidates"))
    found = {}
    for candidate in user.json("review list --limit 0"):
        for item in candidate["evidence"]:
            found.setdefault(Path(item["source"]).stem, []).append(stored[candidate["id"]])
    return dict(sorted(found.items()))


OBSERVERS = {each.__name__: each for each in (flags, story, hooks, api, keys)}
