"""What kind of mistake a failed or refused call is, and what stays the same when it is made again."""

from __future__ import annotations

import re
from typing import NamedTuple

from lessonbook.events import BLOCKED, EDIT, MARKER, READ, SHELL, Event
from lessonbook.text import wordlists
from lessonbook.text.digest import digest
from lessonbook.text.invocation import UTILITIES, Invocation, invocations
from lessonbook.text.shell import parse
from lessonbook.text.signature import (
    MAX_LINE,
    error_line,
    is_particular,
    names_cause,
    output_lines,
    signature,
    stable_words,
    without_shell,
)
from lessonbook.text.tokens import EDGES, bare_words

# Stored keys hash these names, so they cannot change.
PROGRAM = "program"  # the program is not there, or has another name here
USAGE = "usage"  # no such flag, subcommand, script or field; an argument is missing
SYNTAX = "syntax"  # the shell, or a tool's own little language, read the words differently
FOLDER = "folder"  # the tool must run somewhere else
MODULE = "module"  # an import fails in this environment
VARIABLE = "variable"  # a variable must be set
SETTING = "setting"  # a version, service, credential or project convention
MESSAGE = "message"  # a commit message breaks the project's convention
ROUTE = "route"  # an API has no such address
PATH = "path"  # a file is not there, which is seldom a lesson
DRIFT = "drift"  # the shell is still in the folder of an earlier `cd`
REFUSAL = "refusal"  # the host, a hook or a policy kept the call from running
TOOL = "tool"  # a tool other than the shell rejected its arguments
OTHER = "other"  # no phrase tells

# Kinds that a step before the same command can fix.
FIXED_BY_A_STEP = (PROGRAM, MODULE, VARIABLE, SETTING, FOLDER)
# Kinds that come from the machine or the project's set-up, which the next session will find unchanged.
LASTING = (*FIXED_BY_A_STEP, USAGE)

# Cues that are worked out, beside those in data/error_cues.txt.
BACKSLASHES = "backslashes"  # a POSIX shell took a Windows path apart
EQUALS = "equals"  # zsh took a word that starts with `=` for the name of a program
NO_MATCH = "no matches found"  # zsh took a word for a file pattern

# A tool says what is wrong with its call first or last, never in the middle of a long log.
_END = 1200
# The exit codes of a POSIX shell and of cmd.exe for a program that is not there, in any language.
_NO_SUCH_PROGRAM = (127, 9009)
_JUST_BUILT = ("/tmp/", "./bin/", "./build/", "./dist/", "./target/", "target/", "./out/")
# How linters and formatters point at a line: `--> a.rs:3`, `Diff in a.rs:3`, `In a.sh line 3:`, `a:3 DL3020`.
_PLACE_IN_CODE = r"(?m)^ *(?:(?:-->|diff in) \S+(?::| at line )\d|in \S+ line \d+:|\S+:\d+ [a-z]+\d{3,} )"
_GIST = 16  # words


class Mistake(NamedTuple):
    """A failed or refused call, read.

    kind      One of the kinds above, and `cue` the phrase that showed it.
    error     The line of output that says so.
    culprit   The flag, program, module, variable, pattern or path that the error names, if it names one.
    suspects  The commands of the line that may have caused it, likeliest first.
    finding   Whether a test, compiler or linter reported on the code as well.
    """

    event: Event
    kind: str
    cue: str
    error: str
    culprit: str
    suspects: list[Invocation]
    finding: bool = False

    @property
    def family(self) -> str:
        """What is the same when a person would say "this again", whatever the arguments and the fix."""
        kind, head = self.kind, self.suspects[0].head if self.suspects else ()
        if kind == DRIFT:
            return digest(kind)
        if kind in (PROGRAM, VARIABLE, MODULE) and self.culprit:
            return digest(kind, self.culprit)
        if kind == PATH and self.culprit:
            return digest(kind, *self.culprit.replace("\\", "/").rstrip("/").split("/")[-2:])
        if kind in (SYNTAX, MESSAGE):
            return digest(kind, self.cue, self.trap or ("pattern" if self.cue == NO_MATCH else ""))
        if kind == ROUTE and self.suspects:
            # The resource, wherever its IDs were put and whatever was to be done with it.
            address = route(self.suspects[0])
            resource = [part for part in (address.rpartition("/#")[0] or address).split("/") if part != "#"]
            return digest(kind, *head, *resource)
        if kind == USAGE and self.suspects:
            return self.key(self.suspects[0])
        if kind == REFUSAL and self.cue in phrases("bare refusals"):
            return digest(kind, self.event.tool, self.culprit)
        if kind == TOOL:
            # The tools of one MCP server fail alike when it is the server that is not ready.
            return digest(kind, self.event.tool.rpartition("__")[0] or self.event.tool, self._gist())
        gist = self._gist()
        return digest(kind, gist, *(() if is_particular(gist) else head))

    @property
    def trap(self) -> str:
        """Which of the mistakes with one SYNTAX cue this is. It is "" for a pattern that was meant as one."""
        if self.cue == NO_MATCH:
            if self.culprit.startswith("-"):
                return "option"
            return "query" if "?" in self.culprit else "brackets" if set("[(") & set(self.culprit) else ""
        return signature(self.error) if self.cue in phrases("query errors") else ""

    @property
    def is_work(self) -> bool:
        """Whether it is ordinary work or exploration, so that coming back does not make it a lesson."""
        kind, tools = self.kind, {each.tool for each in self.suspects}
        if kind == PATH:
            is_scratch = self.culprit.removeprefix(self.event.cwd).startswith(("/tmp/", "/var/", "/private/"))
            return tools == {"ls"} or is_scratch
        if kind == TOOL:
            return not is_particular(self._gist())
        if kind == USAGE and any(map(is_just_built, self.suspects)):
            return True
        if self.cue == NO_MATCH:
            return not self.trap
        if self.finding:
            # Tests that cannot start lack a setting; the code is to blame only for its own imports.
            asserted = "assert" in self.error.lower() or "expect" in self.error.lower()
            is_own = kind == MODULE and self.culprit.startswith((".", "/"))
            return asserted or is_own or kind not in (MODULE, VARIABLE, SETTING, PROGRAM)
        if kind != OTHER:
            return False
        if names_cause(self.error):
            return self.is_check and "fail" in self.error.lower()
        # In a language that no phrase knows, an error is a few lines, where a listing or a report is many.
        is_brief = len(set(output_lines(self.event.output))) <= 3
        names_option = re.search(r" -- \W?\w\W?$|\W--\w", self.error)  # as getopt does in every language
        return self.is_check or (tools <= UTILITIES and not names_option) or not is_brief

    def key(self, suspect: Invocation) -> str:
        """The key of the candidate that a fix to this command gives. It is stored, so it cannot change."""
        kind, culprit = self.kind, self.culprit
        if kind in (DRIFT, SYNTAX, MESSAGE, REFUSAL) or (culprit and kind in (PROGRAM, VARIABLE)):
            return self.family
        if kind == ROUTE:
            return digest(kind, *suspect.head, route(suspect))
        if kind == USAGE:
            where = suspect.head[: suspect.head.index(culprit)] if culprit in suspect.head else suspect.head
            return digest(kind, *where, culprit or signature(self.error))
        if kind in (FOLDER, SETTING, MODULE) and self.cue != "permission denied":
            return digest(kind, suspect.tool, self.cue, culprit)
        return _key_by_error(kind, suspect, self.error)

    def possible_keys(self) -> list[str]:
        """Every key under which this mistake may be stored, those that release 1.0 gave it included."""
        keys = [self.family, *map(self.key, self.suspects)]
        if self.cue == NO_MATCH:
            keys.append(digest(SYNTAX, NO_MATCH, ""))
        line = error_line(self.event.output)
        return list(dict.fromkeys(keys + [_key_by_error(OTHER, each, line) for each in self.suspects]))

    def _gist(self) -> str:
        """The error's stable words, without the names that this call gave it."""
        # A refusal first repeats the call, and ends with what holds for all calls like it.
        said = sentences(self.event.output)[-1] if self.kind == REFUSAL else sentences(self.error)[0]
        given = {name for each in self.suspects for name in names(" ".join(each.operands))}
        *words, last = said.split() or ["."]
        words += [last] * (last.strip(EDGES) not in given)
        # Another tool's arguments are not stored, so whatever its error quotes is taken for one.
        quoted = (
            word for word in words if word[0] in "\"'" and (self.kind == TOOL or given >= set(names(word)))
        )
        dropped = {*quoted, *(word for word in words if "/" in word)}
        gist = " ".join(stable_words(" ".join(word for word in words if word not in dropped))[:_GIST])
        return gist if is_particular(gist) or self.kind != TOOL else signature(said)

    @property
    def is_check(self) -> bool:
        """Whether the command runs tests, a build or a linter."""
        words = {word for each in self.suspects for part in each.head for word in re.split("[:-]", part)}
        return not words.isdisjoint(phrases("checks"))


def phrases(group: str) -> tuple[str, ...]:
    """One group of data/failures.txt."""
    return wordlists.groups("failures")[group]


def phrase_in(text: str, group: str) -> str:
    """The first phrase of a group that a lower-case text holds, or ""."""
    return next((phrase for phrase in phrases(group) if phrase in text), "")


def sentences(text: str) -> list[str]:
    """The sentences of a message; at least one."""
    return [part for line in output_lines(text) for part in re.split(r"(?<=[^.][.。]) ", line)] or [""]


def is_just_built(command: Invocation) -> bool:
    """Whether it is the program under development, which is fed bad input to see what it says."""
    return command.launcher.startswith(_JUST_BUILT)


def read_mistake(event: Event) -> Mistake | None:
    """Read a call's output. None if it says nothing, or describes a temporary state or a routine slip."""
    output = event.output.partition(MARKER)[0]
    if len(output) > 2 * _END:
        output = output[:_END] + "\n" + output[-_END:]
    lines, opening = output_lines(output), output[:200].lower()
    # A command that ran has an exit code, and may print any words.
    refusal = event.exit_code is None and (
        phrase_in(opening, "bare refusals") or phrase_in(opening, "refusals")
    )
    if refusal or event.signal == BLOCKED:
        return _read_message(event, lines, REFUSAL, refusal or "")
    if event.tool not in ("", SHELL):
        return _read_message(event, lines, TOOL, "")
    commands = invocations(event.text)
    kind, cue, error = _shell_trap(lines) or _cause(output, lines)
    if kind == OTHER and error and (missing := _missing_program(event, lines, commands)):
        kind, error = PROGRAM, missing
    if not error:
        return None
    if cue == "is deprecated" and _reports_on_code(error.lower()):
        kind, cue = OTHER, ""  # It is the code that uses the old thing, and not the command.
    if (kind == PATH or cue == "unknown revision") and _drifted(event, output):
        kind = DRIFT
    elif kind in (PATH, PROGRAM) and _lost_backslashes(event.text, error):
        kind, cue = SYNTAX, BACKSLASHES
    culprit = _culprit(kind, cue, error, commands)
    if kind == MESSAGE:
        commands = [command for command in commands if "commit" in command.head]
    mistake = Mistake(event, kind, cue, error, culprit, _suspects(kind, culprit, error, commands))
    return mistake._replace(finding=_is_finding(mistake, output.lower()))


def _read_message(event: Event, lines: list[str], kind: str, cue: str) -> Mistake | None:
    """Read what a host or a tool other than the shell said, which is prose and not a log."""
    said = " ".join(lines)
    lowered = said.lower()
    if not said or phrase_in(lowered, "temporary"):
        return None
    if kind == TOOL and event.path and phrase_in(lowered[:60], "missing file"):
        return Mistake(event, PATH, "", sentences(said)[0][:MAX_LINE], event.path, [])
    if kind == TOOL and event.tool in (READ, EDIT) and phrase_in(lowered, "editing"):
        return None
    if message := re.search(r'"message": ?"([^"]+)', said):
        said = message[1]  # of a validator's JSON
    suspects = invocations(event.text) if event.tool == SHELL else []
    first = next((each.argv for each in parse(event.text) if not each.nested and each.program != "cd"), [""])
    called = next((each.head for each in suspects if each.words == first), first[:1])
    return Mistake(event, kind, cue, said[:MAX_LINE], " ".join(called), suspects)


def _key_by_error(kind: str, suspect: Invocation, error: str) -> str:
    # One message comes with different labels and notes: `gh: ...` and `GraphQL: ... (repository)`.
    label, _, message = error.partition(": ")
    core = message if message and label.isalpha() else error
    core = core.rpartition(" (")[0] if core.endswith(")") and ". (" in core else core
    return digest(kind, suspect.tool, signature(core))


def _is_finding(mistake: Mistake, output: str) -> bool:
    kind, culprit = mistake.kind, mistake.culprit
    # An error that names a word of the command is about the command, whatever else was printed.
    named = culprit and any(each.names(culprit) for each in mistake.suspects)
    if kind == MESSAGE or mistake.cue in (NO_MATCH, EQUALS) or (kind in (PROGRAM, USAGE) and named):
        return False
    if kind == OTHER and mistake.event.exit_code == 0 and mistake.is_check:
        # Tests print errors as they pass. A tool that could not start says so first.
        first = next((line for line in output_lines(output) if line[0] not in ">$"), "")
        return not first.startswith(("error", "fatal")) or bool(phrase_in(output, "findings"))
    if kind == SETTING:
        # `TypeError: Unknown file extension` is a wrong call, though it starts as a bug in the code does.
        output = output.replace(mistake.error.lower(), "")
    elif mistake.cue == "no module named":
        # An inline script that cannot import has no fault of its own: the interpreter is the wrong one.
        output = output.replace('file "<string>"', "").replace('file "<stdin>"', "")
    return bool(phrase_in(output, "findings")) or (kind in (OTHER, USAGE) and _reports_on_code(output))


def route(command: Invocation) -> str:
    """The API address that a command calls, without its IDs and query."""
    address = next((word for word in command.operands if "/" in word and " " not in word), "")
    parts = address.partition("?")[0].strip("/").split("/")
    return "/".join(
        "#" if any(char.isdigit() for char in part) and part[0] != "v" else part for part in parts
    )


def names(text: str) -> list[str]:
    """The identifiers in a command or an error, in order, whatever quotes or brackets surround them."""
    return [word.strip("-") for word in re.findall(r"[\w-]+", text[:3000])]


def _shell_trap(lines: list[str]) -> tuple[str, str, str] | None:
    """The kind, cue and line where zsh gave up on a word, whatever earlier commands had printed."""
    for line in lines:
        said = without_shell(line)
        if said != line and said.startswith("=") and said.endswith(" not found"):
            return SYNTAX, EQUALS, line[:MAX_LINE]
        if said != line and said.startswith(NO_MATCH):
            return SYNTAX, NO_MATCH, line[:MAX_LINE]
    return None


def _missing_program(event: Event, lines: list[str], commands: list[Invocation]) -> str:
    """The line that says, in a language that no cue knows, that a program is not there."""
    by_shell = [line for line in lines if without_shell(line) != line]
    if event.exit_code in _NO_SUCH_PROGRAM:
        return (by_shell or lines)[-1][:MAX_LINE]
    # Behind a pipe the code is lost, so the shell has to name one of the line's programs.
    programs = {each.words[0] for each in commands if event.exit_code == 0}
    return next((line[:MAX_LINE] for line in by_shell if programs.intersection(_single_words(line))), "")


def _single_words(line: str) -> list[str]:
    """The parts between a shell's colons that could be a program's name."""
    parts = map(str.strip, re.split("[:：]", without_shell(line)))
    return [part for part in parts if re.fullmatch(r"[A-Za-z.][\w./+-]*", part, re.ASCII)]


def _cause(output: str, lines: list[str]) -> tuple[str, str, str]:
    """The kind of mistake, its cue, and the line that shows it: none if the state is a temporary one."""
    lowered = output.lower()
    if phrase_in(lowered, "temporary"):
        return OTHER, "", ""
    for line in lines:
        if _names_missing_program(line.lower()):
            return PROGRAM, "not found", line[:MAX_LINE]
    for group, cues in wordlists.groups("error_cues").items():
        for cue in filter(lowered.__contains__, cues):
            line = next((line for line in lines if _complains(line.lower(), cue)), "")
            if line and (group != VARIABLE or _variable(line)):
                return group.split()[0], cue, _complaint(lines, line, cue)
    return OTHER, "", error_line(output)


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
    return bool(re.search(_PLACE_IN_CODE, output))


def _names_missing_program(line: str) -> bool:
    if line.startswith(("env: ", "/usr/bin/env: ")):
        return line.endswith("no such file or directory")
    by_shell = line.endswith(": not found") and line.partition(":")[0].endswith("sh")
    return by_shell or any(f"command {quote}" in line and f"{quote} not found" in line for quote in "\"'")


def _complains(line: str, phrase: str) -> bool:
    """Whether the phrase is the tool's complaint, and not part of a warning or of a passing test's name."""
    return phrase in line and not line.startswith(
        ("warn", "npm warn", "✓", "✔", "(pass)", "--- pass", "=== run")
    )


def _variable(line: str) -> str:
    words = (word.strip(EDGES + "$") for word in line.split())
    capitals = [word for word in words if len(word) > 3 and word.isupper() and word.isidentifier()]
    return next((name for name in capitals if name not in ("ERROR", "FATAL", "FAILED")), "")


def _culprit(kind: str, cue: str, error: str, commands: list[Invocation]) -> str:
    at = error.lower().find(cue)
    after = bare_words(error[at + len(cue) :]) if at >= 0 else []
    before = bare_words(error[: max(at, 0)])
    if kind == VARIABLE:
        return _variable(error)
    if kind == MODULE:
        return next((word for word in after if word), "")
    if cue in (NO_MATCH, EQUALS):
        said = without_shell(error)
        return said.partition(": ")[2] if cue == NO_MATCH else "=" + said.removesuffix(" not found")
    if kind == PATH:
        words = [word.strip("\"'`:,") for word in error.split()]
        return next(
            (word for word in words if any(word in (*each.operands, each.folder) for each in commands)), ""
        )
    if kind == PROGRAM and not cue:
        named = (each.words[0] for each in commands if each.words[0] in names(error))
        return next(iter(_single_words(error)), "") or next(named, "")
    if kind == PROGRAM:
        beside = [word for word in (*after[:2], *reversed(before)) if word]
        named = (word for word in beside if any(command.names(word) for command in commands))
        # A script may call a missing program that the line itself never names.
        fallback = signature(error).partition(" ")[0] if cue.endswith("not found") else ""
        return next(named, fallback)
    if kind != USAGE:
        return ""
    if after[:1] == ["--"] and len(after) > 1:
        after = [("-" if len(after[1]) == 1 else "--") + after[1], "--"]  # getopt: `illegal option -- P`
    for word in (word.partition("=")[0] for word in (*after[:4], *reversed(before)) if word):
        for spelling in (word, "--" + word.lstrip("-"), "-" + word):
            if any(each.names(spelling) and spelling not in (each.tool, each.words[0]) for each in commands):
                return spelling
    return ""


def _suspects(kind: str, culprit: str, error: str, commands: list[Invocation]) -> list[Invocation]:
    blamed = [command for command in commands if culprit and kind != PATH and command.names(culprit)]
    speaker = error.partition(":")[0].rpartition("/")[2]
    speaking = [command for command in blamed or commands if command.tool == speaker]
    likely = speaking or blamed or [command for command in commands if not command.piped] or commands
    return sorted(likely[:6], key=lambda command: command.tool in UTILITIES)


def _lost_backslashes(line: str, error: str) -> bool:
    paths = (word for word in line.split()[:60] if len(word) > 5 and word.count("\\") > 1)
    return any(path.replace("\\", "") in error for path in paths)


def _drifted(event: Event, output: str) -> bool:
    """Whether a missing relative path starts with folders that the shell is already in."""
    here = event.cwd.replace("\\", "/").rstrip("/")
    if not here or event.text.startswith(("cd /", "cd ~")):
        return False
    parts = here.split("/")
    tails = ["/".join(parts[start:]) + "/" for start in range(max(2, len(parts) - 8), len(parts))]
    for word in event.text.split()[:60]:
        path = word.strip("\"';").removeprefix("./").removesuffix("...").rstrip("/")
        overlaps = (f"{path}/".startswith(tail) or _forks(path, tail) for tail in tails)
        if path and path in output and any(overlaps):
            return True
    return False


def _forks(path: str, tail: str) -> bool:
    """Whether both start with the same two folders, as a path to a sibling of the current folder does."""
    return tail.count("/") > 1 and path.split("/")[:2] == tail.split("/")[:2]
