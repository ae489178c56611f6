"""What a scenario works with: a throw-away home, a git project, a copy of the skill and a scripted model."""

from __future__ import annotations

import json
import os
import shutil
import sys
from dataclasses import dataclass
from typing import Any

from live import installation
from live.agents import AGENTS, Agent, write
from live.child import Broken as Broken
from live.child import Child
from live.model import Call, Json, Model, strings

REPOSITORY = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


@dataclass(frozen=True)
class Check:
    """One cell of the table. `detail` is shown when the claim does not hold."""

    claim: str
    holds: bool
    detail: str = ""


class Turn:
    """What the model received during one turn. Request 0 is the prompt; request n follows the n-th call."""

    def __init__(self, requests: list[Json]) -> None:
        self.requests = requests

    def text(self, number: int) -> str:
        return "\n".join(strings({k: v for k, v in self.requests[number].items() if k != "tools"}))

    def brought(self, number: int, words: str) -> bool:
        """Tell whether this request holds the words more often than the one before it."""
        return self.text(number).count(words) > (self.text(number - 1).count(words) if number else 0)


class Stage:
    """`host` is the host under test, and `skill` a copy of this repository that a scenario may delete."""

    def __init__(self, scratch: str, folder: str, host: str, others: list[str]) -> None:
        self.scratch, self.folder, self.host, self.others = scratch, folder, host, others
        self.home = os.path.join(folder, "home")
        self.project = os.path.join(self.home, "project")
        self.skill = os.path.join(self.home, "my skills", "lessonbook")
        self.model = Model()
        self._agents: dict[str, tuple[Agent, dict[str, str]]] = {}
        self._turns = self._children = 0
        _copy_skill(self.skill)
        self.write("README.md", "A project.\n")
        self.run("git", "init", "-q")
        self.agent(host)

    def agent(self, host: str = "") -> Agent:
        """Return a host's driver, configuring the host in this home on first use."""
        host = host or self.host
        if host not in self._agents:
            agent = AGENTS[host](self.scratch, self.home, self.project, self.model.url)
            self._agents[host] = agent, agent.configure()
        return self._agents[host][0]

    def environment(self, host: str = "") -> dict[str, str]:
        """The whole environment of a command, with what a host needs if one is named."""
        folders = [os.path.dirname(sys.executable), installation.node_folder(self.scratch)]
        folders += [os.path.dirname(self.program(name)) for name in self._agents]
        temporary = os.path.join(self.folder, "tmp")
        os.makedirs(temporary, exist_ok=True)
        return {
            "HOME": self.home,
            "PATH": os.pathsep.join([*folders, "/usr/bin", "/bin"]),
            "TMPDIR": temporary,
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "NODE_COMPILE_CACHE": os.path.join(self.scratch, "node-cache"),
            **(self._agents[host][1] if host else {}),
        }

    def write(self, name: str, text: str) -> None:
        write(os.path.join(self.project, name), text)

    def exists(self, name: str) -> bool:
        return os.path.exists(os.path.join(self.project, name))

    def run(self, *argv: str, cwd: str = "", host: str = "", check: bool = True) -> str:
        """Run a command in the project and return its output. Whatever it leaves running is ended."""
        with self.background(*argv, cwd=cwd, host=host) as child:
            code = child.wait()
            if code and check:
                said = child.output() + child.output("err")
                raise Broken(f"{' '.join(argv)[-200:]} exited {code}: {said[-800:]}")
            return child.output()

    def background(self, *argv: str, cwd: str = "", host: str = "", stdin: str = "") -> Child:
        """Start a command for the length of a `with`. Given `stdin`, its input stays open after that text."""
        self._children += 1
        log = os.path.join(self.folder, f"command-{self._children}")
        return Child(argv, cwd or self.project, self.environment(host), log, stdin)

    def program(self, host: str = "") -> str:
        return installation.program(self.scratch, host or self.host)

    def learnings(self, *arguments: str, cwd: str = "", check: bool = True) -> Any:
        """Run one of Lessonbook's commands and return its JSON."""
        script = os.path.join(self.skill, "scripts", "learnings.py")
        said = self.run(sys.executable, script, *arguments, "--format", "json", cwd=cwd, check=check)
        return json.loads(said)

    def set_up(self, *hosts: str, scope: str = "project") -> Any:
        flags = []
        for host in hosts or (self.host,):
            self.agent(host)
            flags += ["--host", host]
        return self.learnings("setup", *flags, "--scope", scope, "--yes")

    def turn(
        self, prompt: str, *calls: str | Call, resume: bool = False, cwd: str = "", host: str = ""
    ) -> Turn:
        """Give a host one prompt, in a new session unless `resume`. The model makes `calls`, then stops.

        A string is a shell command.
        """
        host = host or self.host
        agent = self.agent(host)
        self.model.play([agent.shell(call) if isinstance(call, str) else call for call in calls])
        self._turns += 1
        try:
            self.run(self.program(host), *agent.arguments(prompt, resume), cwd=cwd, host=host)
        finally:
            kept = os.path.join(self.folder, f"requests-{self._turns}.json")
            write(kept, json.dumps(self.model.requests, indent=1))
        if len(self.model.requests) <= len(calls):
            raise Broken(f"{host} sent {len(self.model.requests)} requests for a turn of {len(calls)} calls")
        return Turn(self.model.requests)


def _copy_skill(target: str) -> None:
    """Copy the skill as a registry delivers it: without dot-files or exec bits."""
    left_out = shutil.ignore_patterns(".*", "__pycache__", "tests", "dist", "learning")
    shutil.copytree(REPOSITORY, target, ignore=left_out, copy_function=shutil.copyfile)
