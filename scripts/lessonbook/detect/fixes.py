"""Whether what the agent did after a failure is a fix for it, and wording the two as one sentence."""

from __future__ import annotations

import re

from lessonbook.detect import mistakes
from lessonbook.detect.changes import Change, bypasses, listed
from lessonbook.detect.mistakes import Mistake, names, phrase_in, phrases, route, sentences
from lessonbook.events import EDIT, READ, SHELL
from lessonbook.text.argv import without_quotes
from lessonbook.text.excerpt import one_line
from lessonbook.text.invocation import INTERPRETERS, UTILITIES, Invocation, is_flag
from lessonbook.text.signature import MAX_LINE, error_line, without_shell

_QUOTING = (mistakes.NO_MATCH, "bad pattern", "unknown file attribute")
_INSTRUCTIONS = ("run", "try", "use ", "execute", "first", "运行", "执行")
# Where an error offers names in place of an unknown one, and a sentence that says what to do.
_MEANT = (
    r"(?i)(?:did you mean(?: this| one of these)?|(?:perhaps|maybe) you meant|"
    r"most similar commands? (?:is|are)|similar \w+ exists|some candidates are)[:?]? *(.*)\n?((?:.+\n?){0,8})"
)
_QUOTED_NAME = r"[\"'`‘]([\w :@/.=-]{1,60})[\"'`’]"
_BARE_NAME = r"\W*?([\w:@/.=-]*\w(?: [\w:-]+){0,2})[?.]?(?:\s+#.*)?"
_ADVICE = (
    r"(?i)(?:\w[^`]*?[,;:] )?(?:please )?"
    r"((?:(?:use|call|pass) (?!\w+:)|run:? |try(?::| running| [`'])).+|\w[^:]* instead\b.*)"
)
_LONGEST_ERROR = 110
_LONGEST_ADVICE = 130


def explains(mistake: Mistake, change: Change, line: str, edited: bool) -> bool:
    """Whether the change, made in the command line `line`, accounts for the failure going away."""
    kind, culprit = mistake.kind, mistake.culprit
    retyped = not edited and not line.startswith(mistake.event.text.removesuffix(" 2>&1"))
    if kind == mistakes.DRIFT:
        return change.anything or retyped
    speaker = without_shell(mistake.error).partition(":")[0]
    another_complained = speaker in (*UTILITIES, "cd") and speaker != change.before.tool
    if another_complained and kind in (mistakes.USAGE, mistakes.PATH):
        return False
    if kind == mistakes.MESSAGE:
        return line != mistake.event.text
    if kind == mistakes.ROUTE:
        # Without its flags, the call is a look at the API and not another try.
        rerouted = route(change.before) != route(change.after) and not change.dropped
        return rerouted or bool(change.added and change.same_target)
    if kind == mistakes.PATH:
        return _runs_elsewhere(mistake, change)
    if mistake.finding and change.other_runner:
        return True
    if mistake.finding:
        return _only_adds(change) and (kind != mistakes.OTHER or (change.setting and not change.operands))
    if kind == mistakes.OTHER:
        return (
            _only_adds(change)
            or _wraps(change)
            or _drops_blamed(mistake, change)
            or replaces_quoted_word(mistake, change)
            or _inserts_named(mistake, change)
        )
    if kind == mistakes.USAGE and mistakes.is_just_built(change.before):
        # It is being fed a bad value and then a good one. A build in a scratch folder has no other use.
        return change.beyond_operands and not change.before.launcher.startswith("/tmp/")
    if kind in (mistakes.PROGRAM, mistakes.USAGE) and culprit and change.before.names(culprit):
        gone = not change.after.names(culprit) or _inserts_named(mistake, change)
        return gone or (change.anything if kind == mistakes.USAGE else change.beyond_operands)
    if kind in (mistakes.MODULE, mistakes.VARIABLE, mistakes.PROGRAM):
        return change.beyond_operands
    if mistake.cue == mistakes.EQUALS:
        return False  # the word is an `echo`'s as a rule, so no change to a command shows the fix
    if mistake.cue in _QUOTING:
        # A pattern that matches no file is a probe, unless it was never meant for the shell.
        requoted = without_quotes(line) == without_quotes(mistake.event.text)
        kept = mistake.culprit in without_quotes(line)
        return retyped and kept and (change.same_target or requoted) and change.before.tool != "ls"
    if mistake.cue == "permission denied":
        return change.same_target and change.anything
    # Quoting, and what is piped in, are not in the words of a command.
    return change.anything or (retyped and kind in (mistakes.SYNTAX, mistakes.USAGE))


def replaces_quoted_word(mistake: Mistake, change: Change) -> bool:
    """Whether the error repeats a name from the command, and a try much like it does without that name.

    This is how an unfamiliar tool shows a wrong owner, field, profile or option. File names and IDs do not
    count, since getting one wrong teaches nothing about the next.
    """
    before, after = change.before, change.after
    is_script = before.tool.rstrip("0123456789.") in INTERPRETERS and {"-c", "-e"}.intersection(before.flags)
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
    if (
        mistake.finding
        or mistake.kind not in (*mistakes.FIXED_BY_A_STEP, mistakes.OTHER)
        or not mistake.suspects
    ):
        return False
    # `mix deps.get` has a subcommand too, though it does not look like one.
    named = len(command.head) + ("run" in command.words[:2]) if len(command.head) > 1 else len(command.words)
    if named < 2 or command.tool in ("git", *UTILITIES) or command.asks_for_help:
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
    if mistake.kind not in mistakes.FIXED_BY_A_STEP:
        # With no telling error, making or adding one named thing is the task itself.
        is_task = command.tool in ("git", "gh", "glab") or (command.operands and "install" in command.head)
        if is_task or mistake.finding or mistake.kind not in (mistakes.OTHER, mistakes.USAGE):
            return False
    if command.tool == "git":
        sets = command.head[1:] == ("config",) and len(command.operands) > 1
        return sets or "submodule" in command.head or ("push" in command.head and "push" in mistake.error)
    parts = {piece for part in command.head for piece in part.split(":")}
    return not parts.isdisjoint(listed("steps")) or ("add" in parts and mistake.kind == mistakes.MODULE)


def prepares_shell(mistake: Mistake, line: str) -> bool:
    """Whether a line that runs no program leaves the shell in a state that could fix the failure."""
    if mistake.kind not in mistakes.FIXED_BY_A_STEP or "\n" in line or "&&" in line:
        return False
    starts = ("cd ",) if mistake.kind == mistakes.FOLDER else ("export ", "unset ", "source ", ". ", "nvm ")
    return line.startswith(starts)


def _only_adds(change: Change) -> bool:
    """Whether this is the same job on the same target, with a flag or a setting more."""
    if change.before.tool in UTILITIES or not change.same_job or change.dropped:
        return False
    ordinary = set(change.added).intersection(listed("ordinary flags"))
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
    moved = change.setting or set(change.added).intersection(listed("folder flags"))
    if not (moved and change.same_target and change.same_job):
        return False
    typed = [word for word in (*before.operands, before.folder) if word]
    return before.tool not in UTILITIES and not any(word in mistake.event.output for word in typed)


def _is_file(word: str) -> bool:
    word = word.partition("::")[0]  # a test within a file
    extension = word.rpartition("/")[2].rpartition(".")[2] if "." in word else ""
    is_path = word.startswith(("./", "../", "/", "~")) or 0 < len(extension) <= 4
    return is_path and " " not in word and "..." not in word.strip("./")


def describe(mistake: Mistake, change: Change, step: str, line: str) -> str:
    """The lesson as "When X fails with Y, do Z"; "" if Z would be X. `line` is the line that worked."""
    if mistake.kind == mistakes.DRIFT or mistake.cue in (mistakes.NO_MATCH, mistakes.BACKSLASHES):
        return describe_unfixed(mistake)
    failed, remedy = _call(mistake, change.before), _remedy(mistake, change, step)
    if remedy == f"run {_code(change.before.brief())} instead":
        # The two look alike in brief, so show the lines in full, or the first words that differ.
        was, now = one_line(mistake.event.text), one_line(line)
        if max(len(was), len(now)) <= _LONGEST_ADVICE and was != now:
            failed, remedy = was, f"run {_code(now)} instead"
        elif not (remedy := _edit(change.before, change.after)):
            return ""
    return f'When {_code(failed)} fails with "{_quoted(mistake)}", {remedy}'


def describe_unfixed(mistake: Mistake) -> str:
    """The lesson of a mistake whose fix was not seen: with the remedy that the error implies, if any."""
    if mistake.kind == mistakes.DRIFT:
        return (
            f'When a relative path fails with "{mistake.cue}", use an absolute path: '
            "the shell is still in the folder of an earlier `cd`"
        )
    remedy, failure = implied_fix(mistake), _name_failure(mistake)
    is_quoted_already = remedy[1:].replace("`", "'").replace('"', "'") in failure
    return failure[0].upper() + failure[1:] if is_quoted_already else f"When {failure}, {remedy}"


def _name_failure(mistake: Mistake) -> str:
    """The first half of a lesson: what was called, and what it said."""
    event = mistake.event
    is_misread = mistake.cue in (mistakes.BACKSLASHES, mistakes.EQUALS) or "(" in mistake.culprit
    if event.tool not in ("", SHELL):
        what = {READ: "a file read", EDIT: "a file edit"}.get(event.tool, f"the {event.tool} tool")
        if mistake.kind == mistakes.PATH:
            what += f" on {_code(_short_paths(mistake.culprit))}"
    elif mistake.kind == mistakes.REFUSAL and mistake.culprit:
        what = _code(mistake.culprit)
    elif is_misread or not mistake.suspects:
        # The shell's reading of the line is not what was typed.
        pieces = re.split(r"&&|[;|\n]", event.text)
        what = _code(one_line(next((each for each in pieces if mistake.culprit in each), event.text), 70))
    else:
        what = _code(_call(mistake, mistake.suspects[0]))
    verb = "is refused" if mistake.kind == mistakes.REFUSAL else "fails"
    return f'{what} {verb} with "{_quoted(mistake)}"'


def implied_fix(mistake: Mistake) -> str:
    """The remedy that needs no later call to show it: quoting, or what the error itself says to do."""
    if mistake.cue == mistakes.BACKSLASHES:
        return "write the path with forward slashes, or quote it"
    if mistake.cue in (mistakes.NO_MATCH, mistakes.EQUALS):
        return f"quote the argument: `'{_short_paths(mistake.culprit)}'`"
    if mistake.finding or mistake.kind == mistakes.PATH or mistake.cue in phrases("bare refusals"):
        return ""
    if (meant := _meant(mistake)) and _is_safe(mistake, meant):
        return f"use {_code(meant)}"
    said = sentences(mistake.event.output)
    for sentence, following in zip(said, [*said[1:], ""]):
        whole = f"{sentence} {following}" if sentence.endswith(":") else sentence
        told = re.fullmatch(_ADVICE, whole[:MAX_LINE].partition(" (")[0])
        if told and _is_safe(mistake, told[0]):
            advice = one_line(_short_paths(told[1]).rstrip(".: "), _LONGEST_ADVICE)
            return advice[0].lower() + advice[1:]
    return ""


def _meant(mistake: Mistake) -> str:
    """Of the names that the error offers, the one that starts most like the unknown one."""
    offer = re.search(_MEANT, re.sub(r"(?m)^npm (?:error|ERR!) *", "", mistake.event.output))
    lines = (offer[1] or offer[2]).splitlines() if offer else []
    quoted = [name for line in lines for name in re.findall(_QUOTED_NAME, line)]
    offered = quoted or [found[1] for line in lines if (found := re.fullmatch(_BARE_NAME, line.strip()))]
    unknown = mistake.culprit
    if mistake.kind == mistakes.PROGRAM and len(lines) > 1:
        # A system lists any program that is spelled alike and could be installed: `rust` for `just`.
        offered = [name for name in offered if name.startswith(unknown)]
    others = (name for name in offered if name.strip() not in ("", unknown))
    return max(others, key=lambda name: sum(a == b for a, b in zip(name.split()[-1], unknown)), default="")


def _is_safe(mistake: Mistake, advice: str) -> bool:
    """Whether an error's advice is a fix, and not a retry, a look at the help or a way round a check."""
    words = " ".join(word.strip("\"'`,.()") for word in advice.split())
    lines = [f"{' '.join(each.head)} {words}" for each in mistake.suspects]
    return not (phrase_in(advice.lower(), "not advice") or any(map(bypasses, [words, *lines])))


def _remedy(mistake: Mistake, change: Change, step: str) -> str:
    before, after = change.before, change.after
    if step:
        return f"run {_code(step)} first"
    if mistake.kind == mistakes.MESSAGE:
        return "reword the commit message to keep that rule"
    if mistake.kind == mistakes.SYNTAX and len(after.brief()) > 60 and (edit := _edit(before, after)):
        return edit
    if after.piped and not before.piped and not change.program:
        return f"pipe the input in: {_code('... | ' + after.brief())}"
    if change.folder and before.words == after.words and not (change.env or change.prelude):
        return f"run it from {_code(_short_paths(change.folder))}"
    if mistake.kind == mistakes.ROUTE and route(before) != route(after):
        return f"call {_code(route(after).replace('#', 'ID'))} instead"
    if change.program or change.setting:
        return _run(change)
    if mistake.kind == mistakes.OTHER and not change.added and (swap := _swap(mistake, change)):
        return swap
    example = f": {_code(after.brief())}" if len(after.brief()) <= 40 else ""
    if change.dropped and not change.added and mistake.culprit in change.dropped:
        return f"drop {_code(mistake.culprit)}{example}"
    if change.added and not change.dropped:
        return f"add {_code(' '.join(_added_words(change)))}{example}"
    left_out = [word for word in before.operands if word not in after.operands]
    if left_out and not change.added and set(after.operands) < set(before.operands):
        return f"leave out {_code(_short_paths(left_out[0]))}"
    return _run(change)


def _swap(mistake: Mistake, change: Change) -> str:
    """Name the one word that changed, which may sit deep in a query too long to show."""
    old, new = (dict.fromkeys(names(" ".join(each.words))) for each in (change.before, change.after))
    blamed = [name for name in names(mistake.error) if name in old and name not in new][-1:]
    added = [name for name in new if name not in old and not name.isdigit()]
    if not blamed:
        return ""
    if not added:
        return f"leave out {_code(blamed[0])}"
    return f"use {_code(added[0])} instead of {_code(blamed[0])}"


def _edit(before: Invocation, after: Invocation) -> str:
    """Show the first place where two long arguments differ."""
    old, new = (" ".join(each.words[1:]).split() for each in (before, after))
    at = next((at for at, pair in enumerate(zip(old, new)) if pair[0] != pair[1]), None)
    if at is None:
        return ""
    was, now = (" ".join(words[max(0, at - 1) : at + 3])[:80] for words in (old, new))
    return f"write {_code(now)} instead of {_code(was)}"


def _run(change: Change) -> str:
    steps = [f"cd {_short_paths(change.folder)}"] if change.folder else []
    steps += change.prelude + [f"unset {word}" for word in change.env if "=" not in word]
    steps.append(" ".join([*(word for word in change.env if "=" in word), change.after.brief()]))
    return f"run {_code(' && '.join(steps))} instead"


def _added_words(change: Change) -> list[str]:
    """The new flags as they were typed, each with its value unless that is long."""
    words = change.after.words
    return [
        word if len(word) < 40 else word.partition("=")[0] if is_flag(word) else "..."
        for previous, word in zip(["", *words], words)
        if word.partition("=")[0] in change.added
        or (previous in change.added and word not in change.before.words)
    ]


def _call(mistake: Mistake, command: Invocation) -> str:
    """The failed command in brief. Of an API call, it is the address that matters."""
    if mistake.kind == mistakes.ROUTE and route(command):
        return " ".join([*command.head, route(command).replace("#", "ID")])
    brief, culprit = command.brief(70), mistake.culprit
    if culprit in command.words[len(command.head) :] and (culprit not in brief or len(brief) > 50):
        return " ".join([*command.head, "...", _short_paths(culprit)])
    return brief


def _quoted(mistake: Mistake) -> str:
    """The error in brief, without the shell's line number or this machine's folders."""
    error = mistake.error
    if mistake.kind in (mistakes.REFUSAL, mistakes.TOOL):
        error = sentences(error)[0]
    elif error.lower().startswith("did you mean"):
        error = error_line(mistake.event.output.partition(error)[0]) or error
    said = without_shell(error) if error.startswith("(eval):") or ": line " in error else error
    return one_line(_short_paths(said).replace('"', "'").replace("`", "'").rstrip(".:"), _LONGEST_ERROR)


def _short_paths(text: str) -> str:
    words = text.split(" ")
    return " ".join(
        ".../" + word.rstrip("/").rpartition("/")[2] if word.startswith("/") and word.count("/") > 2 else word
        for word in words
    )


def _code(text: str) -> str:
    return "`" + text.replace("`", "'") + "`"
