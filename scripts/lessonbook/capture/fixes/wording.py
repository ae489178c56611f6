"""Word a failure and its fix as one sentence."""

from __future__ import annotations

from lessonbook.capture import error_cues as cues
from lessonbook.capture.fixes.changes import Change
from lessonbook.capture.mistakes import Mistake, names, route
from lessonbook.text.invocation import Invocation


def describe(mistake: Mistake, change: Change, step: str, line: str) -> str:
    """The lesson as "When X fails with Y, do Z". `line` is the command line that worked."""
    if mistake.kind == cues.DRIFT:
        return (
            f'When a relative path fails with "{mistake.cue}", run `pwd` or use an absolute path: '
            "the shell is still in the folder of an earlier `cd`"
        )
    error = _plain(mistake.error)
    failed, remedy = _call(mistake, change.before), _remedy(mistake, change, step)
    if mistake.cue == cues.BACKSLASHES or (mistake.cue == "no matches found" and "(" in mistake.error):
        failed = " ".join(mistake.event.text.split())[
            :120
        ]  # The shell's reading of it is not what was typed.
    elif mistake.kind == cues.SYNTAX and change.before.typed == change.after.typed and len(line) < 120:
        # What was wrong lies between the commands, so only the whole line shows it.
        failed, remedy = (
            " ".join(mistake.event.text.split())[:120],
            f"run {_code(' '.join(line.split()))} instead",
        )
    return f'When {_code(failed)} fails with "{error}", {remedy}'


def name_failure(mistake: Mistake) -> str:
    """The first half of a lesson, for a mistake whose fix has not been seen."""
    what = _code(_call(mistake, mistake.suspects[0])) if mistake.suspects else "A command"
    return f'{what} fails with "{_plain(mistake.error)}"'


def _remedy(mistake: Mistake, change: Change, step: str) -> str:
    before, after = change.before, change.after
    if step:
        return f"run {_code(step)} first"
    if mistake.kind == cues.MESSAGE:
        return "reword the commit message to keep that rule"
    if mistake.cue == cues.BACKSLASHES:
        return "write the path with forward slashes, or quote it"
    if not change.anything and mistake.cue in ("no matches found", "bad pattern", "event not found"):
        return f"quote the argument: {_code(after.brief())}"
    if mistake.kind == cues.SYNTAX and before.brief() == after.brief() and (edit := _edit(before, after)):
        return edit
    if after.piped and not before.piped and not change.program:
        return f"pipe the input in: {_code('... | ' + after.brief())}"
    if change.folder and before.words == after.words and not (change.env or change.prelude):
        return f"run it from {_code(_short_paths(change.folder))}"
    if mistake.kind == cues.ROUTE and route(before) != route(after):
        return f"call {_code(route(after).replace('#', 'ID'))} instead"
    if change.program or change.setting:
        return _run(change)
    if mistake.kind == cues.OTHER and not change.added and (swap := _swap(mistake, change)):
        return swap
    if change.dropped and not change.added and mistake.culprit in change.dropped:
        return f"drop {_code(mistake.culprit)}: {_code(after.brief())}"
    if change.added and not change.dropped:
        return f"add {_code(' '.join(_as_typed(after, change.added)))}: {_code(after.brief())}"
    left_out = [word for word in before.operands if word not in after.operands]
    if left_out and not change.added and set(after.operands) < set(before.operands):
        return f"leave out {_code(_short_paths(' '.join(left_out[:3])))}"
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


def _as_typed(command: Invocation, flags: list[str]) -> list[str]:
    return [
        word if len(word) < 40 else word.partition("=")[0]
        for word in command.words
        if word.partition("=")[0] in flags
    ]


def _call(mistake: Mistake, command: Invocation) -> str:
    """The failed command in brief. Of an API call, it is the address that matters."""
    if mistake.kind == cues.ROUTE and route(command):
        return " ".join([*command.head, route(command).replace("#", "ID")])
    return command.brief(70)


def _plain(error: str) -> str:
    """The error without the shell's prefix or this machine's folders, cut between words."""
    if error.startswith("(eval):"):
        error = error.partition(" ")[2]
    elif error.partition(": line ")[0].endswith(("/bash", "/sh")) or error.startswith("bash: line "):
        error = error.partition(": line ")[2].partition(": ")[2] or error
    words = _short_paths(error).replace('"', "'").replace("`", "'").split()
    kept = next((count for count in range(len(words)) if len(" ".join(words[: count + 1])) > 130), len(words))
    return " ".join(words[:kept] + ["..."] * (kept < len(words)))


def _short_paths(text: str) -> str:
    words = text.split(" ")
    return " ".join(
        ".../" + word.rstrip("/").rpartition("/")[2] if word.startswith("/") and word.count("/") > 2 else word
        for word in words
    )


def _code(text: str) -> str:
    return "`" + text.replace("`", "'") + "`"
