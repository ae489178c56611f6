"""Work out, from a failed command alone, what kind of mistake it may be and which word is to blame."""

from __future__ import annotations

from functools import lru_cache

from lessonbook.capture import error_cues as cues
from lessonbook.events import MARKER, Event
from lessonbook.text.digest import digest
from lessonbook.text.invocation import Invocation, invocations
from lessonbook.text.signature import MAX_LINE, error_line, output_lines, signature

# A tool says what is wrong with its call first or last, never in the middle of a long log.
_END = 1200
_EDGES = "\"'`‘’“”()[]{}<>,;:.!?\\"


class Mistake:
    """A failed command, read.

    kind      One of the kinds in `error_cues`, and `cue` the phrase that showed it.
    error     The line of output that says so.
    culprit   The flag, program, module or variable that the error names, if it names one.
    suspects  The commands of the line that may have caused it, likeliest first.
    finding   Whether a test, compiler or linter reported on the code as well.
    """

    __slots__ = ("cue", "culprit", "error", "event", "finding", "kind", "suspects")

    def __init__(self, event: Event, kind: str, cue: str, error: str, rest: str) -> None:
        self.event = event
        self.kind = kind
        self.cue = cue
        self.error = error
        commands = invocations(event.text)
        self.culprit = _culprit(kind, cue, error, commands)
        if kind == cues.MESSAGE:
            commands = [command for command in commands if "commit" in command.head]
        self.suspects = _suspects(self.culprit, error, commands)
        if kind == cues.MODULE and cue == "no module named":
            # An inline script that cannot import has no fault of its own: the interpreter is the wrong one.
            rest = rest.replace('file "<string>"', "").replace('file "<stdin>"', "")
        # An error that names a word of the command is about the command, whatever else was printed.
        blames_call = kind == cues.MESSAGE or (
            kind in (cues.PROGRAM, cues.USAGE)
            and any(each.names(self.culprit) for each in commands if self.culprit)
        )
        self.finding = not blames_call and (
            any(phrase in rest for phrase in cues.FINDINGS)
            or (kind in (cues.OTHER, cues.USAGE) and _reports_on_code(rest))
        )

    def key(self, suspect: Invocation) -> str:
        """What is the same when this mistake is made again with other arguments, in another session."""
        kind, culprit = self.kind, self.culprit
        if kind == cues.DRIFT:
            return digest(kind)
        if culprit and kind in (cues.PROGRAM, cues.VARIABLE):
            return digest(kind, culprit)
        if kind in (cues.SYNTAX, cues.MESSAGE):
            # A shell has a few traps, but every slip in a query language is its own.
            return digest(kind, self.cue, signature(self.error) if self.cue in cues.IN_A_QUERY else "")
        if kind == cues.ROUTE:
            return digest(kind, *suspect.head, route(suspect))
        if kind == cues.USAGE:
            where = suspect.head[: suspect.head.index(culprit)] if culprit in suspect.head else suspect.head
            return digest(kind, *where, culprit or signature(self.error))
        if kind in (cues.FOLDER, cues.SETTING, cues.MODULE) and self.cue != "permission denied":
            return digest(kind, suspect.tool, self.cue, culprit)
        # One message comes with different labels and notes: `gh: ...` and `GraphQL: ... (repository)`.
        label, _, message = self.error.partition(": ")
        core = message if message and label.isalpha() else self.error
        return digest(
            kind,
            suspect.tool,
            signature(core.rpartition(" (")[0] if core.endswith(")") and ". (" in core else core),
        )

    @property
    def family(self) -> str:
        """What is the same when a person would say "this again", though the fix may differ a little."""
        if not self.suspects:
            return digest(self.kind, "" if self.kind == cues.DRIFT else signature(self.error))
        suspect = self.suspects[0]
        if self.kind == cues.FOLDER:
            return digest(self.kind, *suspect.head)
        if self.kind == cues.ROUTE:
            # The resource, wherever its IDs were put and whatever was to be done with it.
            address = route(suspect)
            resource = [part for part in (address.rpartition("/#")[0] or address).split("/") if part != "#"]
            return digest(self.kind, *suspect.head, *resource)
        return self.key(suspect)

    def possible_keys(self) -> list[str]:
        """The key for each suspect, for looking up a mistake whose fix has not been seen."""
        own = list(dict.fromkeys(self.key(suspect) for suspect in self.suspects))
        return own or ([digest(self.kind)] if self.kind == cues.DRIFT else [])


def read_mistake(event: Event) -> Mistake | None:
    """Read a failure. None if it says nothing, describes a passing state, or was provoked on purpose."""
    output = event.output
    if MARKER in output:
        output = output.partition(MARKER)[0]
    if len(output) > 2 * _END:
        output = output[:_END] + "\n" + output[-_END:]
    lowered = output.lower()
    kind, cue, error = _cause(output)
    # A program that was just built into a scratch folder is fed bad input to see what it says.
    if not error or (kind == cues.USAGE and (event.text.startswith("/tmp/") or "&& /tmp/" in event.text)):
        return None
    if (kind == cues.PATH or cue == "unknown revision") and _drifted(event, output):
        kind = cues.DRIFT
    elif kind in (cues.PATH, cues.PROGRAM) and _lost_backslashes(event.text, error):
        kind, cue = cues.SYNTAX, cues.BACKSLASHES
    # `TypeError: Unknown file extension` is a wrong call, though it starts as a bug in the code does.
    return Mistake(
        event, kind, cue, error, lowered.replace(error.lower(), "") if kind == cues.SETTING else lowered
    )


def route(command: Invocation) -> str:
    """The API address that a command calls, without its IDs and query."""
    address = next((word for word in command.operands if "/" in word and " " not in word), "")
    parts = address.partition("?")[0].strip("/").split("/")
    return "/".join(
        "#" if any(char.isdigit() for char in part) and part[0] != "v" else part for part in parts
    )


def names(text: str) -> list[str]:
    """The identifiers in a command or an error, in order, whatever quotes or brackets surround them."""
    spaced = "".join(char if char.isalnum() or char in "-_" else " " for char in text[:3000])
    return [word.strip("-") for word in spaced.split()]


# Mining and outcomes both read each failure.
@lru_cache(maxsize=256)
def _cause(output: str) -> tuple[str, str, str]:
    """The kind of mistake, its cue, and the line that shows it: none if the state is a passing one."""
    lowered = output.lower()
    if any(phrase in lowered for phrase in cues.PASSING):
        return cues.OTHER, "", ""
    lines = output_lines(output)
    if "not found" in lowered or "env: " in lowered:
        for line in lines:
            if _names_missing_program(line.lower()):
                return cues.PROGRAM, "not found", line[:MAX_LINE]
    for kind, phrases in cues.CUES:
        for phrase in phrases:
            if phrase in lowered:
                line = next((line for line in lines if _complains(line.lower(), phrase)), "")
                if line and (kind != cues.VARIABLE or _variable(line)):
                    return kind, phrase, _complaint(lines, line, phrase)
    return cues.OTHER, "", error_line(output)


def _complaint(lines: list[str], line: str, phrase: str) -> str:
    """The line with the cue, unless that only says what to do and another what is wrong."""
    if phrase in ("usage:", "--help"):
        return error_line("\n".join(lines))
    if line.lower() == phrase and lines.index(line):
        return lines[lines.index(line) - 1][:MAX_LINE]
    return line[:MAX_LINE]


def _reports_on_code(output: str) -> bool:
    """Whether a line starts as a compiler's or a test runner's does: `src/a.go:12:5: ...`, `FAIL\\tpkg`."""
    for line in output.splitlines():
        parts = line.lstrip().split(":", 3)
        placed = len(parts) > 2 and parts[1].isdigit() and "." in parts[0] and " " not in parts[0]
        if (placed and not parts[0].endswith(".sh")) or line.startswith(("fail\t", "fail ", "not ok ")):
            return True
    return False


def _names_missing_program(line: str) -> bool:
    if line.startswith(("env: ", "/usr/bin/env: ")):
        return line.endswith("no such file or directory")
    by_shell = line.endswith(": not found") and line.partition(":")[0].endswith("sh")
    return by_shell or ('command "' in line and '" not found' in line)


def _complains(line: str, phrase: str) -> bool:
    """Whether the phrase is the tool's complaint, and not part of a warning or of a passing test's name."""
    return phrase in line and not line.startswith(
        ("warn", "npm warn", "✓", "✔", "(pass)", "--- pass", "=== run")
    )


def _variable(line: str) -> str:
    words = (word.strip(_EDGES + "$") for word in line.split())
    capitals = [word for word in words if len(word) > 3 and word.isupper() and word.isidentifier()]
    return next((name for name in capitals if name not in ("ERROR", "FATAL", "FAILED")), "")


def _culprit(kind: str, cue: str, error: str, commands: list[Invocation]) -> str:
    at = error.lower().find(cue)
    after = [word.strip(_EDGES) for word in error[at + len(cue) :].split()] if at >= 0 else []
    before = [word.strip(_EDGES) for word in error[: max(at, 0)].split()]
    if kind == cues.VARIABLE:
        return _variable(error)
    if kind == cues.MODULE:
        return next((word for word in after if word), "")
    if kind == cues.PROGRAM:
        beside = [word for word in (*after[:2], *reversed(before)) if word]
        named = (word for word in beside if any(command.names(word) for command in commands))
        # A script may call a missing program that the line itself never names.
        fallback = signature(error).partition(" ")[0] if cue.endswith("not found") else ""
        return next(named, fallback)
    if kind != cues.USAGE:
        return ""
    if after[:1] == ["--"] and len(after) > 1:
        after = [("-" if len(after[1]) == 1 else "--") + after[1], "--"]  # getopt: `illegal option -- P`
    for word in (word.partition("=")[0] for word in (*after[:4], *reversed(before)) if word):
        for spelling in (word, "--" + word.lstrip("-"), "-" + word):
            if any(each.names(spelling) and spelling not in (each.tool, each.words[0]) for each in commands):
                return spelling
    return ""


def _suspects(culprit: str, error: str, commands: list[Invocation]) -> list[Invocation]:
    blamed = [command for command in commands if culprit and command.names(culprit)]
    speaker = error.partition(":")[0].rpartition("/")[2]
    speaking = [command for command in blamed or commands if command.tool == speaker]
    return (speaking or blamed or [command for command in commands if not command.piped] or commands)[:6]


def _lost_backslashes(line: str, error: str) -> bool:
    return any(
        word.count("\\") > 1 and word.replace("\\", "") in error
        for word in line.split()[:60]
        if len(word) > 5
    )


def _drifted(event: Event, output: str) -> bool:
    """Whether a missing relative path starts with folders that the shell is already in."""
    here = event.cwd.replace("\\", "/").rstrip("/")
    if not here or event.text.startswith(("cd /", "cd ~")):
        return False
    parts = here.split("/")
    tails = ["/".join(parts[start:]) + "/" for start in range(max(2, len(parts) - 8), len(parts))]
    for word in event.text.split()[:60]:
        path = word.strip("\"';").removeprefix("./").removesuffix("...").rstrip("/")
        if (
            path
            and path in output
            and any((path + "/").startswith(tail) or _forks(path, tail) for tail in tails)
        ):
            return True
    return False


def _forks(path: str, tail: str) -> bool:
    """Whether both start with the same two folders, as a path to a sibling of the current folder does."""
    return tail.count("/") > 1 and path.split("/")[:2] == tail.split("/")[:2]
