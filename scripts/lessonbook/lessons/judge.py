"""Judging one session's calls by a check. The gate, trials on history and `rules check` all do it here."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from lessonbook.errors import LessonbookError
from lessonbook.events import BLOCKED, EDIT, READ, REJECTED, SHELL, Event
from lessonbook.lesson import ANY, FINISH, Check
from lessonbook.lessons import patterns
from lessonbook.text import globs
from lessonbook.text.argv import without_quotes
from lessonbook.text.invocation import launched
from lessonbook.text.shell import Command, join

# A verdict. The empty one says that the check's situation did not come up.
KEPT = "kept"
FORBIDDEN = "forbidden"
MISSING = "missing"  # the required command has not been run
UNCONFIRMED = "unconfirmed"  # it was run, and failed or was not seen to succeed
STALE = "stale"  # it was run before the last edit
BROKEN = (FORBIDDEN, MISSING, UNCONFIRMED, STALE)

# What a call changes for a check that requires a command.
EDITED, PASSED, TRIED = "edited", "passed", "tried"
TURN_ENDED = "turn ended"  # its edits are not held against a later turn

# Most lines edit nothing, and need not be parsed to find that out.
MAY_EDIT = re.compile(r"\b(?:mv|g?sed|perl|tee)\b|(?<![2&])>(?!&| ?/dev/)")
_CONTAINERS, _MOST_WORDS = ("docker", "docker-compose", "podman"), 16
_MOST_BEFORE = 100  # commands searched for `set -e` and branches, so that a long line stays cheap


def _launched_part(pattern: str) -> patterns.Pattern | None:
    """`pytest` for `uv run pytest`, if a launcher starts the pattern."""
    for command in patterns.read(pattern) if "|" not in pattern else ():
        for inner in launched(command)[-1:]:
            with suppress(LessonbookError):
                return patterns.Pattern(join(inner.argv))
    return None


class Judge:
    """One check, and how far one session has met it.

    roots     The project's folders, where globs start. Edits elsewhere are not the project's.
    advice    The text behind the check. A launcher that it names is spared.
    progress  What `effects` returned for the session's earlier calls, if they are not given to `see`.
    """

    def __init__(
        self, check: Check, roots: Sequence[str], advice: str = "", progress: Sequence[str] = ()
    ) -> None:
        self.check, self.roots = check, roots
        self._required = patterns.Pattern(check.requires) if check.requires else None
        self._tool = _launched_part(check.requires)
        self._instead = patterns.Pattern(check.instead) if check.instead else None
        self._matcher = None
        if check.target == SHELL:
            self._matcher = patterns.Matcher(check.pattern, check.unless, f"{advice} {check.instead}")
        named = (self._required, self._tool, self._instead, self._matcher.pattern if self._matcher else None)
        self.programs = {name for pattern in named if pattern for name in pattern.programs}
        self.programs.update(_CONTAINERS if self._required else ())
        self._state, self._edited = MISSING, False
        self.advance(progress)

    def see(self, event: Event) -> str:
        """Take the session's next event, and return the verdict on it."""
        if event.signal in (BLOCKED, REJECTED):
            return ""
        verdict = self.verdict(event)
        self.advance(self.effects(event))
        return verdict

    def verdict(self, call: Event) -> str:
        """The verdict on a call that is about to run."""
        if self._matcher:
            return self._on_line(call, self._matcher) if call.tool == SHELL else ""
        if self.check.target == FINISH:
            return ""
        paths = [call.path] if self.check.target in (ANY, call.tool) and call.path else []
        if call.tool == SHELL and self.check.target != READ and MAY_EDIT.search(call.text):
            paths = [path for _, edited in _with_edits(call.text) for path in edited]
        if any(self._covers(path, call.cwd, self.check.pattern) for path in paths):
            return FORBIDDEN
        return KEPT if paths else ""

    def at_end(self) -> str:
        """The verdict on ending a turn now."""
        return self._state if self.check.target == FINISH and self._edited else ""

    def effects(self, event: Event) -> list[str]:
        """What a call that has run changes, in order. The words hold none of its text."""
        if not self._required or event.signal in (BLOCKED, REJECTED):
            return []
        if event.tool == EDIT:
            return [EDITED] if not event.failed and self._is_edit([event.path], event.cwd) else []
        found = []
        is_named = any(name in event.text for name in (self._tool or self._required).programs)
        may_matter = event.tool == SHELL and (is_named or MAY_EDIT.search(event.text))
        steps = list(_with_edits(event.text)) if may_matter else []
        for at, (command, edited) in enumerate(steps):
            if self._is_edit(edited, event.cwd):
                found.append(EDITED)
            if self._is_required(command):
                is_handled = _is_handled([each for each, _ in steps[at : at + 20]])
                found.append(TRIED if event.failed or event.signal or is_handled else PASSED)
        return found

    def advance(self, effects: Sequence[str]) -> None:
        """Take what `effects` returned, or TURN_ENDED."""
        for effect in effects:
            if effect == TURN_ENDED:
                self._edited = False
            elif effect == EDITED:
                self._state, self._edited = MISSING if self._state == MISSING else STALE, True
            elif self._state != KEPT:
                self._state = KEPT if effect == PASSED else UNCONFIRMED

    def _on_line(self, call: Event, matcher: patterns.Matcher) -> str:
        names = matcher.pattern.programs | (self._instead.programs if self._instead else frozenset())
        line = without_quotes(call.text)
        if not any(name in line for name in names):
            return ""
        verdict, state, reach = "", self._state, 0
        for at, (command, edited) in enumerate(_with_edits(call.text)):
            if self._is_required(command):
                reach = reach if at < reach else _reach(patterns.read(call.text), at)
                state = state if state == KEPT else UNCONFIRMED
            elif matcher.fits(command) and not self._is_the_advice(command, matcher):
                if not self._required:
                    return FORBIDDEN
                if not (at < reach or state == KEPT):
                    return state
                verdict = KEPT
            elif not self._required and any(
                pattern and pattern.is_about(each)
                for pattern in (matcher.pattern, self._instead)
                for each in (command, *launched(command))
            ):
                verdict = KEPT
            if self._required and self._is_edit(edited, call.cwd):
                reach, state = 0, MISSING if state == MISSING else STALE
        return verdict

    def _is_the_advice(self, command: Command, matcher: patterns.Matcher) -> bool:
        """`go test -tags it` keeps "Use `go test -tags it`, not `go test`"."""
        is_narrower = self._instead and matcher.matches(patterns.read(self.check.instead))
        return bool(is_narrower and self._instead and self._instead.matches(command))

    def _is_required(self, command: Command) -> bool:
        """Whether it takes the step, as written, through another launcher or in a container."""
        if not self._required:
            return False
        started, words = launched(command), command.argv[:_MOST_WORDS]
        if command.program in _CONTAINERS and {"exec", "run"}.intersection(words):
            started += [each for at in range(3, len(words)) for each in patterns.read(join(words[at:]))]
        forms = [self._required, self._tool or self._required]
        return self._required.is_done_by(command) or any(
            form.is_done_by(each) for form in forms for each in started
        )

    def _is_edit(self, paths: list[str], cwd: str) -> bool:
        glob = self.check.pattern if self.check.target == FINISH else ""
        return any(self._covers(path, cwd, glob or "**") for path in paths)

    def _covers(self, path: str, cwd: str, glob: str) -> bool:
        spared = () if self._matcher else self.check.unless
        return any(
            globs.matches_anchored(glob, spelling, root)
            and not any(globs.matches_anchored(each, spelling, root) for each in spared)
            for spelling in globs.spellings(path, cwd or self.roots[0])
            for root in self.roots
        )


def _is_handled(commands: Sequence[Command]) -> bool:
    """Whether `||`, `if` or `!` takes the first command's failure, so that the line's status hides it."""
    for each in commands[1:]:
        if each.joiner == "||":
            return each.program != "exit" or each.argv[1:] == ["0"]
        if each.keywords[:1] in (["then"], ["do"]):
            return True
        if (each.joiner == ";" and not each.nested) or (each.keywords and not each.wrappers):
            break
    return "!" in commands[0].keywords


def _reach(commands: Sequence[Command], at: int) -> int:
    """The end of the commands after this one that are certain to run only if it succeeded."""
    step, last = commands[at], min(len(commands), patterns.MOST_COMMANDS)
    if step.joiner == "||" or "!" in step.keywords:
        return 0
    end = at + 1
    while end < last and (commands[end].nested or commands[end].joiner in ("&&", "|")):
        end += 1
    if end == last or step.nested or end > _MOST_BEFORE:
        return end
    after, keywords = commands[end], [word for each in commands[:end] for word in each.keywords]
    if keywords == ["if"] and after.keywords == ["then"]:
        return next((n for n in range(end + 1, last) if commands[n].keywords), last)
    if after.joiner == "||":
        stops = after.program == "exit" and not after.keywords
    else:  # `set -e` overlooks a failure in an `&&` chain.
        settings = "".join(join(each.argv) for each in commands[:at] if each.program == "set")
        is_strict = re.search(r" -(?:[a-z]*e|o errexit)", settings) and "+" not in settings
        stops = bool(is_strict) and all(each.joiner != "&&" for each in commands[at:end])
    return last if stops and not keywords else end


def _with_edits(line: str) -> Iterator[tuple[Command, list[str]]]:
    """Each command of a line, with the files that it edits by hand or moves."""
    folder, typed = "", False
    for command in patterns.read(line)[: patterns.MOST_COMMANDS]:
        name, paths = command.program, []
        # What a tool prints into a file is generated, or a log.
        typed = name in ("cat", "echo", "printf") or (name == "tee" and (typed or command.joiner != "|"))
        if name in ("cd", "pushd"):
            folder = os.path.join(folder, command.argv[-1] if command.argv[1:] else "~")
        elif name in ("mv", "tee", "sed", "gsed", "perl") or command.argv[:2] == ["git", "mv"]:
            arguments = patterns.Arguments(name, command.argv[1:])
            paths = [word for word, _ in arguments.operands if word][name == "git" :]
            if name in ("sed", "gsed", "perl"):
                paths = paths[arguments.flags.isdisjoint(("-e", "-f")) :] if "-i" in arguments.flags else []
            paths = paths if typed or name != "tee" else []
        paths = [os.path.join(folder, path) for path in (*paths, *(command.writes if typed else ()))]
        yield command, [path for path in paths if "$" not in path and not path.startswith("/dev/")]
