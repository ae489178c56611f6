"""Decide whether what the agent did next is the kind of thing that cures the kind of failure it met."""

from __future__ import annotations

from lessonbook.capture import error_cues as cues
from lessonbook.capture.fixes.changes import Change
from lessonbook.capture.mistakes import Mistake, names, route
from lessonbook.text.invocation import UTILITIES, Invocation

# Kinds of failure that a step before the same command can cure, and words that mark such a step.
_CURED_BY_A_STEP = (cues.PROGRAM, cues.MODULE, cues.VARIABLE, cues.SETTING, cues.FOLDER)
_STEPS = frozenset((
    "install", "i", "ci", "sync", "build", "generate", "codegen", "migrate", "up", "start", "init", "tidy",
    "vendor", "download", "restore", "enable", "login", "switch", "refresh", "config", "set-default", "chmod",
    "rebuild", "trust", "setup", "bootstrap", "create", "prepare", "configure", "deps", "gen",
))  # fmt: skip
# Flags that repair the code, narrow the run or move on, so that success says nothing about the call.
_ORDINARY_FLAGS = frozenset((
    "--fix", "--write", "-w", "-u", "--update", "--updateSnapshot", "--unsafe", "-run", "-k", "-t", "--grep",
    "--lf", "--amend", "--continue", "--abort", "--allow-empty", "--watch", "--json", "--format", "--output",
    "-o",
))  # fmt: skip
_PLACES = frozenset(("-C", "--prefix", "--cwd", "--dir", "--filter", "--manifest-path", "--config"))
_INTERPRETERS = ("python", "node", "ruby", "perl", "bash", "sh", "zsh", "bun", "deno", "php", "tsx")
_JUST_BUILT = ("./bin/", "./build/", "./dist/", "./target/", "target/", "./out/")
_QUOTING = ("no matches found", "bad pattern", "unknown file attribute")
_INSTRUCTIONS = ("run", "try", "use ", "execute", "first", "运行", "执行")


def explains(mistake: Mistake, change: Change, line: str, edited: bool) -> bool:
    """Whether the change, made in the command line `line`, accounts for the failure going away."""
    kind, culprit = mistake.kind, mistake.culprit
    retyped = not edited and not line.startswith(mistake.event.text.removesuffix(" 2>&1"))
    if kind == cues.DRIFT:
        return change.anything or not line.startswith(mistake.event.text[:12])
    if kind == cues.MESSAGE:
        return line != mistake.event.text
    if kind == cues.ROUTE:
        # Without its flags, the call is a look at the API and not another try.
        rerouted = route(change.before) != route(change.after) and not change.dropped
        return rerouted or bool(change.added and change.same_target)
    if kind == cues.PATH:
        return _runs_elsewhere(mistake, change)
    if mistake.finding and change.other_runner:
        return True
    if mistake.finding:
        return _only_adds(change) and (kind != cues.OTHER or (change.setting and not change.operands))
    if kind == cues.OTHER:
        return (
            _only_adds(change)
            or _wraps(change)
            or _drops_blamed(mistake, change)
            or replaces_quoted_word(mistake, change)
            or _inserts_named(mistake, change)
        )
    if kind == cues.USAGE and change.before.launcher.startswith(_JUST_BUILT) and not change.beyond_operands:
        return False  # the program under development is being fed a bad value and then a good one
    if kind in (cues.PROGRAM, cues.USAGE) and culprit and change.before.names(culprit):
        gone = not change.after.names(culprit) or _inserts_named(mistake, change)
        return gone or (change.anything if kind == cues.USAGE else change.beyond_operands)
    if kind in (cues.MODULE, cues.VARIABLE, cues.PROGRAM):
        return change.beyond_operands
    if mistake.cue in _QUOTING:
        # A pattern that matches no file is a probe, unless it was never meant for the shell.
        requoted = _unquoted(line) == _unquoted(mistake.event.text)
        return retyped and (change.same_target or requoted) and change.before.tool != "ls"
    if mistake.cue == "permission denied":
        return change.same_target and change.anything
    # Quoting, and what is piped in, are not in the words of a command.
    return change.anything or (retyped and kind in (cues.SYNTAX, cues.USAGE))


def replaces_quoted_word(mistake: Mistake, change: Change) -> bool:
    """Whether the error repeats a name from the command, and a try much like it does without that name.

    This is how an unfamiliar tool shows a wrong owner, field, profile or option. File names and IDs do not
    count, since getting one wrong teaches nothing about the next.
    """
    before, after = change.before, change.after
    is_script = before.tool.rstrip("0123456789.") in _INTERPRETERS and {"-c", "-e"}.intersection(before.flags)
    if not change.same_job or before.tool in UTILITIES or is_script:
        return False
    old = set(names(" ".join(word for word in before.words[1:] if not _is_file(word))))
    new = set(names(" ".join(after.words[1:])))
    blamed = (old - new).intersection(names(mistake.error))
    return 2 * len(old & new) >= len(old) and any(
        len(name) > 2 and sum(char.isdigit() for char in name) < 3 for name in blamed
    )


def was_asked_for(mistake: Mistake, command: Invocation) -> bool:
    """Whether the failure's own output told the agent to run this command first."""
    if mistake.finding or mistake.kind not in (*_CURED_BY_A_STEP, cues.OTHER) or not mistake.suspects:
        return False
    # `mix deps.get` has a subcommand too, though it does not look like one.
    named = len(command.head) + ("run" in command.words[:2]) if len(command.head) > 1 else len(command.words)
    if (
        named < 2
        or command.tool in ("git", *UTILITIES)
        or "--help" in command.flags
        or "help" in command.head
    ):
        return False
    if any(command.words[:named] == suspect.words[:named] for suspect in mistake.suspects):
        return False
    output = mistake.event.output.lower()
    at = output.find(" ".join(command.words[:named]).lower())
    # Task runners echo each command that they start, which is no instruction.
    echoed = output[max(0, at - 3) : at].endswith(("$ ", "> ", "&& "))
    before = output[max(0, at - 60) : at].replace(f"{command.tool} run ", "")
    return at > 0 and not echoed and any(word in before for word in _INSTRUCTIONS)


def is_step(mistake: Mistake, command: Invocation) -> bool:
    """Whether the command installs, builds, starts or configures what the failed one may have lacked."""
    if any(command.words == each.words for each in mistake.suspects):
        return False
    if mistake.kind not in _CURED_BY_A_STEP:
        # With no telling error, making or adding one named thing is the task itself.
        is_task = command.tool in ("git", "gh", "glab") or (command.operands and "install" in command.head)
        if is_task or mistake.finding or mistake.kind not in (cues.OTHER, cues.USAGE):
            return False
    if command.tool == "cmake":
        return "--build" not in command.flags
    if command.tool == "git":
        sets = command.head[1:] == ("config",) and len(command.operands) > 1
        return sets or "submodule" in command.head or ("push" in command.head and "push" in mistake.error)
    parts = {piece for part in command.head for piece in part.split(":")}
    return bool(parts & _STEPS) or ("add" in parts and mistake.kind == cues.MODULE)


def prepares_shell(mistake: Mistake, line: str) -> bool:
    """Whether a line that runs no program leaves the shell in a state that could cure the failure."""
    if mistake.kind not in _CURED_BY_A_STEP or "\n" in line or "&&" in line:
        return False
    starts = ("cd ",) if mistake.kind == cues.FOLDER else ("export ", "unset ", "source ", ". ", "nvm ")
    return line.startswith(starts)


def _only_adds(change: Change) -> bool:
    """Whether this is the same job on the same target, with a flag or a setting more."""
    if change.before.tool in UTILITIES or not change.same_job or change.dropped:
        return False
    ordinary = _ORDINARY_FLAGS.intersection(change.added)
    return change.same_target and not ordinary and (change.setting or bool(change.added))


def _wraps(change: Change) -> bool:
    """Whether the very same command was handed to another, as to a container."""
    before, after = change.before.words, change.after.words
    return len(after) > len(before) > 1 and after[-len(before) :] == before


def _drops_blamed(mistake: Mistake, change: Change) -> bool:
    """Whether all that changed is that a flag went, which the error speaks of."""
    if change.before.tool in UTILITIES or change.beyond_operands or change.operands:
        return False
    stems = [
        flag.lstrip("-") for flag in change.dropped if flag not in ("--check", "--strict", "--exit-code")
    ]
    return any(word.startswith(stem) for stem in stems if len(stem) > 2 for word in names(mistake.error))


def _inserts_named(mistake: Mistake, change: Change) -> bool:
    """Whether the command only gained a subcommand, which the failure's output puts right after the tool."""
    before, after = change.before.words, change.after.words
    if len(after) != len(before) + 1 or after[:1] + after[2:] != before:
        return False
    return " ".join(after[:3]) in mistake.event.output


def _runs_elsewhere(mistake: Mistake, change: Change) -> bool:
    """Whether a tool missed a file of its own, and not a path that the agent guessed, until it was moved."""
    before = change.before
    if not (
        change.same_target and change.same_job and (change.setting or _PLACES.intersection(change.added))
    ):
        return False
    if before.launcher != change.after.launcher:
        return True
    typed = [word for word in (*before.operands, before.folder) if word]
    return before.tool not in UTILITIES and not any(word in mistake.event.output for word in typed)


def _unquoted(line: str) -> str:
    return line.replace("\\", "").replace('"', "").replace("'", "")


def _is_file(word: str) -> bool:
    word = word.partition("::")[0]  # a test within a file
    extension = word.rpartition("/")[2].rpartition(".")[2] if "." in word else ""
    return (
        " " not in word
        and "..." not in word.strip("./")
        and (word.startswith(("./", "../", "/", "~")) or 0 < len(extension) <= 4)
    )
