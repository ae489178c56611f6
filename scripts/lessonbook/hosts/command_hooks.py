"""Hooks that are shell commands, in the nested JSON that Claude Code, Codex and Gemini CLI share."""

from __future__ import annotations

import json
import os

from lessonbook.hosts import registry
from lessonbook.hosts.installing import LAUNCHER, NAME, Obstacle, Place, listed, text_of
from lessonbook.hosts.project import Project
from lessonbook.hosts.settings.syntax import JSONC, BadSettings
from lessonbook.hosts.settings.tree import Notes, Tree

_SECONDS = {"SessionEnd": 3}  # the most that Codex allows there
_USUAL_SECONDS = 10


def command(host: str) -> str:
    """The line to register. It names no path of this machine, and exits 0 whatever is missing or broken.

    Hosts read exit status 2 as "block", and Codex asks for approval again whenever the line changes.
    """
    launcher = f"${{XDG_CONFIG_HOME:-$HOME/.config}}/{NAME}/{LAUNCHER}"
    return f'set -- {host} "{launcher}"; [ -r "$2" ] && command . "$2"; exit 0'


def register(text: str, notes: Notes, host: str, line: str, per_second: int = 1, **labels: str) -> str:
    """Give each of the host's events our handler. Groups go last, since Codex approves by position."""
    tree, adapter = Tree(text, JSONC, notes), registry.part(host, "hooks")
    for event in _events(tree):
        kept = _positions(tree, event, line)[:1] if event in adapter.EVENTS else []
        _take(tree, event, [position for position in _positions(tree, event) if position not in kept])
    for event in adapter.EVENTS:
        if not _positions(tree, event):
            timeout = _SECONDS.get(event, _USUAL_SECONDS) * per_second
            matcher = getattr(adapter, "MATCHERS", {}).get(event)
            handler = {**labels, "type": "command", "command": line, "timeout": timeout}
            tree.append(["hooks", event], {**({"matcher": matcher} if matcher else {}), "hooks": [handler]})
    return tree.text


def unregister(text: str, notes: Notes) -> str:
    tree = Tree(text, JSONC, notes)
    for event in reversed(_events(tree)):
        _take(tree, event, _positions(tree, event))
    return tree.text


def registered(path: str) -> list[tuple[str, int, int]]:
    """Return the event, group and place in the group of each of our handlers in a file."""
    try:
        tree = Tree(text_of(path), JSONC, {})
    except BadSettings:
        return []
    return [(event, *position) for event in _events(tree) for position in _positions(tree, event)]


def unless_plain_json(path: str, title: str, byte_order_mark: bool) -> list[Obstacle]:
    """For a host that reads no comments, and perhaps no byte order mark. It skips such a file unasked."""
    data = Project("").data(path)
    try:
        json.loads(data.decode("utf-8-sig" if byte_order_mark else "utf-8") or "{}")
    except (ValueError, RecursionError):
        fix = "Remove its comments and save it as plain UTF-8"
        return [Obstacle(f"{title} ignores {path}, because it is not plain JSON", fix)]
    return []


def unless_in_worktree(place: Place, path: str, title: str) -> list[Obstacle]:
    """For a host that runs a project's hooks in a linked worktree only if that has the settings too."""
    if not place.main or os.path.exists(path):
        return []
    fix = "Run `learnings setup` here, or commit that file, or set up with --user"
    return [Obstacle(f"{title} runs no hooks in this linked worktree without {path}", fix)]


def _events(tree: Tree) -> list[str]:
    hooks = tree.get("hooks")
    return list(hooks) if isinstance(hooks, dict) else []


def _positions(tree: Tree, event: str, line: str = f"/{NAME}/{LAUNCHER}") -> list[tuple[int, int]]:
    return [
        (at, place)
        for at, group in enumerate(listed(tree.get("hooks", event)))
        for place, handler in enumerate(listed(group.get("hooks")) if isinstance(group, dict) else [])
        if isinstance(handler, dict) and line in str(handler.get("command"))
    ]


def _take(tree: Tree, event: str, positions: list[tuple[int, int]]) -> None:
    for at, place in reversed(positions):
        shared = len(tree.get("hooks", event, at, "hooks")) > 1
        tree.take(["hooks", event, at, "hooks", place] if shared else ["hooks", event, at])
