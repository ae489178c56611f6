"""Comparing a failed command with a later one: the same job or not, what changed, and a bypassed check."""

from __future__ import annotations

from lessonbook.text import wordlists
from lessonbook.text.invocation import UTILITIES, Invocation, invocations


def listed(group: str) -> tuple[str, ...]:
    """One group of data/commands.txt."""
    return wordlists.groups("commands")[group]


class Change:
    """What differs between a failed command and a later try at the same job."""

    def __init__(self, before: Invocation, after: Invocation) -> None:
        self.before = before
        self.after = after
        self.added = _new_flags(after, before)
        self.dropped = _new_flags(before, after)
        self.env = [
            word
            for name, word in after.env.items()
            if before.env.get(name) != word and name not in listed("cosmetic")
        ]
        self.folder = after.folder if after.folder != before.folder else ""
        self.prelude = [step for step in after.prelude if step not in before.prelude]

    @property
    def program(self) -> bool:
        """Whether another tool, subcommand or launcher was used."""
        before, after = self.before, self.after
        return (before.head, before.launcher) != (after.head, after.launcher)

    @property
    def same_job(self) -> bool:
        """Whether the tool and subcommand are the same, however they were launched."""
        return self.before.head == self.after.head

    @property
    def other_runner(self) -> bool:
        """Whether another test runner was given the very same files."""
        before, after = self.before, self.after
        files = [[word for word in each.operands if "." in word] for each in (before, after)]
        both_test = _purpose(before) == _purpose(after) == "test"
        return both_test and before.tool != after.tool and bool(files[0]) and files[0] == files[1]

    @property
    def setting(self) -> bool:
        """Whether the command was given another environment: a launcher, variable, folder or sourced file."""
        return bool(self.env or self.folder or self.prelude) or self.before.launcher != self.after.launcher

    @property
    def beyond_operands(self) -> bool:
        """Whether the call gained a flag, a setting or another program, and not just another target."""
        return self.setting or self.program or bool(self.added)

    @property
    def operands(self) -> bool:
        """Whether it was given other operands, or other values for the same flags."""
        return _values(self.before, self.after) != _values(self.after, self.before)

    @property
    def same_target(self) -> bool:
        """Whether all that the failed command worked on is still there."""
        return all(word in self.after.words for word in self.before.operands)

    @property
    def anything(self) -> bool:
        """Whether the two differ in any way that could matter."""
        unwrapped = set(self.before.wrappers) - set(self.after.wrappers)
        return bool(self.program or self.setting or self.added or self.dropped or self.operands or unwrapped)


def closest(suspects: list[Invocation], commands: list[Invocation], culprit: str) -> list[Change]:
    """Pair each suspect with its next try, best first: the same job, and changed rather than not."""
    changes = []
    for before in suspects:
        scores = [_likeness(before, after, culprit) for after in commands]
        if any(scores):
            changes.append(Change(before, commands[scores.index(max(scores))]))
    return sorted(changes, key=lambda change: (not change.same_job, not change.anything))


def _likeness(before: Invocation, after: Invocation, culprit: str) -> float:
    """How surely `after` is another try at the job of `before`: 0 for not at all, up to 2."""
    if after.asks_for_help or "--dry-run" in after.flags:
        return 0
    if ("--version" in after.flags) != ("--version" in before.flags):
        return 0
    old, new = _words(before), _words(after)
    shared = len(old & new) / len(old | new)
    if before.head == after.head:
        return 1 + shared if shared > 0.2 or before.tool not in UTILITIES else 0
    if after.words[:1] + after.words[2:] == before.words and after.words[1].startswith(("-", "+")):
        return 1 + shared  # an option that comes before the subcommand
    if before.tool == after.tool:
        # Another subcommand is the same job if the old one does not exist, or the arguments say so.
        same_arguments = bool(before.operands) and before.operands == after.operands
        renamed = culprit in before.head[1:] and _alike(before, after, culprit)
        # A subcommand that is broken here is often replaced by the raw API call for the same thing.
        address = "/".join(after.operands).split("/") if "api" in after.head else []
        by_api = any(word in address for word in before.operands[:1])
        return 0.5 + shared if renamed or same_arguments or by_api else 0
    purpose = _purpose(before)
    if after.tool in listed("task runners") and purpose in after.head[-1].replace("-", "").split(":"):
        return 0.4  # the project's own task for the same purpose
    unwrapped = before.tool in listed("task runners") and f"{after.tool} {purpose}" in listed("purposes")
    if unwrapped and (culprit == purpose or set(before.operands) & set(after.operands)):
        return 0.4  # the tool itself, in place of a task that is missing or runs another
    arguments = bool((old - {before.tool}) & new)
    if _related(before.tool, after.tool):
        return 0.5 + shared if arguments or culprit == before.tool else 0
    if after.tool in UTILITIES and (before.tool not in UTILITIES or culprit != before.tool):
        return 0
    wraps = before.tool in after.words or any(before.tool in part.split(":") for part in after.head)
    return 0.3 + shared if wraps or (culprit == before.tool and arguments) or shared >= 0.5 else 0


def _purpose(command: Invocation) -> str:
    return dict(entry.split() for entry in listed("purposes")).get(command.tool, command.head[-1])


def _alike(before: Invocation, after: Invocation, culprit: str) -> bool:
    """Whether a subcommand could be the real name of one that does not exist."""
    if set(before.operands) & set(after.operands) or culprit in after.words:
        return True
    name = after.head[-1]
    if name in ("install", "i", "ci", "add", "run", "ls", "list", "status", "tasks") or len(after.head) == 1:
        return False
    stems = (culprit[:4], culprit[-4:])
    return (
        any(stem in name for stem in stems) or name in ("check", "verify", "validate") or len(before.head) > 2
    )


def _related(one: str, other: str) -> bool:
    one, other = one.rstrip("0123456789."), other.rstrip("0123456789.")
    return other in (one, "g" + one) or any(
        {one, other} <= set(each.split()) for each in listed("substitutes")
    )


def _words(command: Invocation) -> set[str]:
    return {*command.head, *command.flags, *(word.removeprefix("./") for word in command.operands)}


def _new_flags(one: Invocation, other: Invocation) -> list[str]:
    return [
        flag
        for flag in dict.fromkeys(one.flags)
        if flag not in other.flags and flag not in listed("cosmetic")
    ]


def _values(one: Invocation, other: Invocation) -> list[str]:
    shared = [word for word in one.words if "=" in word and word.partition("=")[0] in other.flags]
    return sorted(one.operands + shared)


def bypasses(line: str) -> set[str]:
    """The ways in which a command line switches off a check, raises its rights or hides a failure."""
    found = {way for command in invocations(line) for way in _ways(command)}
    squeezed = line.replace(" ", "")
    if "||true" in squeezed or "||exit0" in squeezed or "||:" in squeezed:
        found.add("|| true")
    lowered = line.lower()
    if lowered.startswith("export ") or "$env:" in lowered:
        found.update(setting for setting in listed("bypass settings") if setting in lowered)
    return found


def _ways(command: Invocation) -> list[str]:
    ways = [name for name in (*command.wrappers, command.tool) if name in ("sudo", "doas", "su", "runas")]
    flags = {flag.lower() for flag in command.flags}.difference(listed("harmless"))
    ways += flags.intersection(listed("bypass flags"))
    ways += [flag for flag in flags if flag.startswith(listed("bypass prefixes"))]
    for *start, flag in map(str.split, listed("short bypasses")):
        if list(command.head[: len(start)]) == start and command.names(flag):
            ways.append(flag)
    configured = [word for word in command.words if "=" in word or "config" in command.head]
    settings = [word.lower() for word in (*command.env.values(), *configured) if " " not in word]
    ways += [each for each in listed("bypass settings") if any(each in word for word in settings)]
    words = command.words
    if command.tool == "chmod" and any(word.endswith(("777", "666", "a+rwx")) for word in words):
        ways.append("chmod 777")
    if command.tool == "pytest" and any(word.startswith("not ") or " not " in word for word in words):
        ways.append("deselected tests")
    if command.head == ("git", "push") and any(word.startswith("+") for word in words):
        ways.append("--force")
    removes = command.tool in ("rm", "mv", "chmod") and "+x" not in words
    removes_hook = removes and ("hooks/" in words[-1] or ".husky" in words[-1])
    if removes_hook or command.tool.lower() in ("set-executionpolicy", "setenforce"):
        ways.append("disabled check")
    return ways
