"""The policy: an allowlist of tools, with constraints on their arguments."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

from lessonbook import paths
from lessonbook.errors import LessonbookError
from lessonbook.events import SHELL
from lessonbook.files.reading import read_text
from lessonbook.guard.call import ASK, BLOCK, ToolCall
from lessonbook.guard.settings import is_words
from lessonbook.lessons.patterns import LONGEST_LINE, MOST_COMMANDS, Pattern, read, unjudged
from lessonbook.text import globs
from lessonbook.text.shell import Command

MAX_BYTES = 1024 * 1024
_CASE_KEYS = ("tool", "commands", "paths", "arguments")
# These change who runs a command, so a pattern allows them only by naming them.
_PRIVILEGED = ("sudo", "doas")


class _Allowance:
    """One allowed kind of call. Every constraint that it has must hold."""

    def __init__(self, given: object, place: str) -> None:
        fields = {"tool": given} if isinstance(given, str) else given
        if not isinstance(fields, dict):
            raise LessonbookError(f"{place} must be a tool's name or an object")
        _only_keys(fields, _CASE_KEYS, place)
        self.tools = _words(fields.get("tool"), f'"tool" of {place}')
        self.commands = _words(fields["commands"], f'"commands" of {place}') if "commands" in fields else []
        self.paths = _words(fields["paths"], f'"paths" of {place}') if "paths" in fields else []
        self.arguments: dict[str, list[object]] = fields.get("arguments", {})
        if not isinstance(self.arguments, dict) or not all(
            isinstance(values, list) and values for values in self.arguments.values()
        ):
            raise LessonbookError(f'"arguments" of {place} must map each name to a list of allowed values')
        self.patterns = [Pattern(text) for text in self.commands]

    def is_for(self, call: ToolCall) -> bool:
        return any(
            name == (call.kind or (call.command and SHELL)) or globs.fits_name(name, call.tool)
            for name in self.tools
        )

    def objection(self, call: ToolCall, root: str) -> str:
        """The first constraint that the call breaks; empty if it breaks none."""
        for name, allowed in self.arguments.items():
            value = _argument(call, name)
            items = value if isinstance(value, list) and value and value not in allowed else [value]
            if not all(any(type(item) is type(each) and item == each for each in allowed) for item in items):
                return f"its {name} must be one of {json.dumps(allowed, ensure_ascii=False)}"
        if self.commands:
            return self._objection_to_commands(call, root)
        if self.paths:
            named = call.paths or call.path_arguments()
            if not named or not all(self._in_scope(path, call, root) for path in named):
                return f"its path must be within {', '.join(self.paths)}"
        return ""

    def _objection_to_commands(self, call: ToolCall, root: str) -> str:
        if unjudged(call.command):
            return f"it is too long to check: over {LONGEST_LINE:,} characters or {MOST_COMMANDS:,} commands"
        if not read(call.command):
            return "it names no command to check"
        for command in read(call.command):
            if not self._allows(command):
                name = " ".join([*command.wrappers[:2], command.program])[:60]
                return f"this use of `{name}` is not among its commands ({', '.join(self.commands)})"
            if not all("$" not in path and self._in_scope(path, call, root) for path in command.writes):
                return "it redirects output to a file outside its paths"
        return ""

    def _allows(self, command: Command) -> bool:
        needed = [name for name in _PRIVILEGED if name in command.wrappers]
        return any(
            pattern.covers(command) and all(any(name in part for part in pattern.wrappers) for name in needed)
            for pattern in self.patterns
        )

    def _in_scope(self, path: str, call: ToolCall, root: str) -> bool:
        real = globs.spellings(path, call.cwd or root)[-1]
        return any(globs.matches_anchored(glob, real, root, anywhere=False) for glob in self.paths)


class Policy:
    def __init__(self, given: object) -> None:
        """Check a parsed policy. An unknown key is an error: a misspelt constraint would allow too much."""
        if not isinstance(given, dict) or not isinstance(given.get("allow"), list):
            raise LessonbookError('it must be an object with an "allow" list')
        _only_keys(given, ("allow", "otherwise"), "the policy")
        self.otherwise: str = given.get("otherwise", ASK)
        if self.otherwise not in (ASK, BLOCK):
            raise LessonbookError(f'"otherwise" must be "ask" or "block", not {self.otherwise!r}')
        self.given = given
        self.cases = [_Allowance(case, f"case {place}") for place, case in enumerate(given["allow"], 1)]

    def objection(self, call: ToolCall, root: str) -> str:
        """Why no case allows the call; empty if one does."""
        objections = [case.objection(call, root) for case in self.cases if case.is_for(call)]
        if "" in objections:
            return ""
        return ", or ".join(dict.fromkeys(objections)) or "the tool is not on its list"


def parse(text: str) -> Policy:
    try:
        return Policy(json.loads(text, object_pairs_hook=_without_repeats))
    except (ValueError, RecursionError) as error:
        raise LessonbookError(f"it is not JSON: {error}") from None


def load(path: str) -> Policy:
    return parse(read_text(path, MAX_BYTES))


def broken(path: str, error: Exception) -> str:
    """What to say about a policy that can no longer be applied: the file, the cause and the way out."""
    clear = "learnings guard policy clear" + " --global" * (path == paths.policy())
    return (
        f"every tool call is refused, because the policy {path} is broken: {str(error).rstrip('.')}."
        f" Fix that file, or run `{clear}` in a terminal"
    )


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise LessonbookError(f"the key {name!r} appears twice in one object")
    return dict(pairs)


def _only_keys(fields: dict[str, Any], known: tuple[str, ...], place: str) -> None:
    for name in fields:
        if name not in known:
            raise LessonbookError(f"{place} has the unknown key {name!r}; the keys are {', '.join(known)}")


def _words(value: Any, place: str) -> list[str]:
    words = [value] if isinstance(value, str) else value
    if not words or not is_words(words):
        raise LessonbookError(f"{place} must be a string or a list of strings")
    return [word.strip() for word in words]


def _argument(call: ToolCall, name: str) -> object:
    """The value of an argument, where `a.b` reaches into an object. None if it is absent."""
    if name in call.arguments:
        return call.arguments[name]
    value: object = call.arguments
    for key in name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value
