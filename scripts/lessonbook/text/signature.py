"""Pick the line of a command's output that says what went wrong, and reduce it to a signature.

Two failures share a signature when they differ only in folders, numbers and IDs. The name of a missing
command, module, file or flag stays, since it decides what the fix is.
"""

from __future__ import annotations

import re
from functools import lru_cache

from lessonbook.text import wordlists

MAX_LINE = 240
_HEAD = 6000
_TAIL = 4000
_ENDS = 10  # lines at each end of an output

# How well a line says what went wrong.
_TRAILER, _ASIDE, _PLAIN, _FAILURE, _CAUSE, _LABELLED, _COMPLAINT = range(7)
_LOG_VIEWS = frozenset(("log", "logs", "--log", "--log-failed", "journalctl", "dmesg", "--help", "help"))
_SHELL_NAMES = ("bash", "sh", "zsh", "dash", "ksh", "(eval)", "eval", "fish", "env")
_BRIEF_LINES = 3
_FRAME = "│┃×✖✗✘❌ "  # what tools draw before an error
_EDGES = "\"'`‘’“”()[]{}<>,;:.!?"


@lru_cache(maxsize=256)
def error_line(output: str) -> str:
    """The one line that best says what went wrong; empty if the output holds nothing but an exit status."""
    lines = output_lines(output)
    best, best_rank = "", _TRAILER
    for index, line in enumerate(lines):
        lowered = line.lower()
        if lowered.startswith("traceback (most"):
            raised = _raised(lines[index + 1 :])
            if raised:
                return raised[:MAX_LINE]
        rank = _rank(lowered)
        if rank > best_rank:
            best, best_rank = line, rank
            if rank == _COMPLAINT:
                break
    return best[:MAX_LINE]


def signature(output: str) -> str:
    """The error line without what changes from run to run. `signature(error_line(x)) == signature(x)`."""
    return " ".join(stable_words(error_line(output)))


def names_cause(line: str) -> bool:
    """Whether a line of text holds a tool's complaint."""
    lowered = line.lower()
    labelled = any(label in lowered for label in ("error:", "fatal:", "panic:", "exception:", "err!", "err_"))
    return labelled or any(cause in lowered for cause in _phrases("causes"))


def is_particular(signature: str) -> bool:
    """Whether a signature names something, and is not just the stock words of many errors."""
    return any(word not in _phrases("stock") for word in signature.split())


def hidden_error(command: str, output: str) -> str:
    """What a command line printed of an error although it ended with 0, as after `| tail`; else "".

    A listing may quote any error, so the line has to come from the shell, carry the name of one of the
    line's programs, or open the way that errors do in the output of a program that is no viewer.
    """
    if not any(mark in command for mark in "|;\n`("):
        return ""
    ends = (output if len(output) < _HEAD + _TAIL else output[:_HEAD] + output[-_TAIL:]).lower()
    is_brief = "2>&1" in command and 0 < len(output) < 2 * MAX_LINE
    if not (is_brief or any(phrase in ends for phrase in _phrases("hidden"))):
        return ""
    from lessonbook.text.invocation import UTILITIES, invocations  # Most calls need no parsing.

    commands = invocations(command)
    runs = any(each.tool not in UTILITIES and _LOG_VIEWS.isdisjoint(each.words) for each in commands)
    # Tests that pass may print the errors that they provoke.
    passed = " passed" in ends and "fail" not in ends[-300:]
    # `ls` is how an agent asks whether a file exists.
    programs = {name for each in commands for name in (each.tool, each.words[0].rpartition("/")[2])} - {"ls"}
    lines = output_lines(output)
    for index, line in enumerate(lines):
        said, lowered = without_shell(line), line.lower()
        if line in command:
            continue
        if said != line and (runs or any(len(word) > 1 and word in command for word in _named_in(said))):
            return line
        speaker, _, rest = lowered.partition(": ")
        # A program may give its whole path, and git calls itself "fatal".
        speaker = "git" if speaker == "fatal" and not index else speaker.rpartition("/bin/")[2]
        if speaker in programs and not rest.startswith("warning") and names_cause(rest):
            return line if speaker in UTILITIES else output
        at_an_end = index < _ENDS or index >= len(lines) - _ENDS
        is_first = index < 2 and ("2>&1" in command or lowered.startswith(("unknown ", "unrecogni")))
        if runs and at_an_end and not passed and _opens_as_error(lowered, is_first):
            return output
    # A brief complaint may have no label at all.
    is_complaint = runs and is_brief and len(lines) <= _BRIEF_LINES and names_cause(error_line(output))
    cues = (cue for group in wordlists.groups("error_cues").values() for cue in group)
    return output if is_complaint and not passed and any(cue in ends for cue in cues) else ""


def _named_in(message: str) -> list[str]:
    """The words where a shell puts what it could not run or expand: first, last or between colons."""
    words = message.split()
    return [word.strip(_EDGES) for word in (*words[:1], *words[-1:], *message.split(": "))]


def _opens_as_error(line: str, is_first: bool) -> bool:
    """Whether the line starts with a label such as `npm error`, or is a complaint that comes first."""
    line = line.lstrip(_FRAME).replace("[error] ", "error: ", 1).replace("failure: build", "error: build", 1)
    start = line.partition(": ")[0].split()[:2] or [""]
    if not start[0][:1].isalpha() or "/" in start[0] or ":" in start[0]:
        return False  # a diff, or a file's name and line
    labelled = any(word.endswith(("error", "fatal", "err!")) or word.startswith("err_") for word in start)
    if not (labelled or is_first) or "already " in line:
        return False
    # The last group of cues, such as "usage:", also fits output that is no error.
    *groups, _ = wordlists.groups("error_cues").values()
    known = any(cue in line if labelled else line.startswith(cue) for cues in groups for cue in cues)
    return known or _rank(line) >= (_LABELLED if labelled else _COMPLAINT)


def stable_words(line: str) -> list[str]:
    """The words of a line in lower case, without the shell's name, folders, numbers and IDs."""
    line = without_shell(line.lower())
    if "command not found: " in line:
        line = line.rpartition("command not found: ")[2] + ": command not found"
    elif line.endswith(": not found") and " " not in line[: -len(": not found")]:
        line = line[: -len("not found")] + "command not found"
    # A package's path is its name, where a file's folders are an accident of the machine.
    whole_names = "module" in line or "package" in line
    words: list[str] = []
    for word in line.split():
        stable = _stable(word.strip(_EDGES), whole_names)
        if stable and not (stable == "#" and words[-1:] == ["#"]):
            words.append(stable)
    return words


def output_lines(output: str) -> list[str]:
    """The lines at both ends of an output, without colours, blank lines or runs of spaces."""
    if len(output) > _HEAD + _TAIL:
        output = output[:_HEAD] + "\n" + output[-_TAIL:].partition("\n")[2]
    if "\x1b" in output:
        first, *rest = output.split("\x1b")
        output = first + "".join(part.lstrip("[0123456789;?")[1:] for part in rest)
    return [line for line in (_message(" ".join(raw.split())) for raw in output.splitlines()) if line]


def _message(line: str) -> str:
    """The message of an API's JSON error, which is all of that line that a person would read."""
    if line.startswith("{") and '"message":' in line:
        message = line.partition('"message":')[2].lstrip(' "').replace('\\"', "'").partition('"')[0]
        return f"error: {message}".strip()
    return line


def _raised(lines: list[str]) -> str:
    """The exception that ends a Python traceback."""
    for line in reversed(lines):
        name = line.partition(":")[0]
        last = name.rpartition(".")[2]
        is_class = last.isidentifier() and " " not in name and last[0].isupper() and last != "Error"
        if is_class and ("." in name or last.endswith(("Error", "Exception", "Interrupt", "Exit"))):
            return line
    return ""


def _phrases(group: str) -> tuple[str, ...]:
    return wordlists.groups("error_lines")[group]


def _rank(line: str) -> int:
    if line.lstrip("[ ").startswith(_phrases("trailers")) or line.endswith(
        ("error task failed", "command failed")
    ):
        return _TRAILER
    line = " " + line[:MAX_LINE]
    if line.startswith(_phrases("asides"), 1) or not any(map(str.isalpha, line)):
        return _ASIDE
    if any(phrase in line for phrase in _phrases("all clear")):
        return _PLAIN
    labelled = any(label in line for label in _phrases("labels"))
    if any(cause in line for cause in _phrases("causes")):
        # Programs write `tool: complaint`; without that the phrase may be part of a listing.
        return _COMPLAINT if labelled or ": " in line else _CAUSE
    if labelled and ("error:" in line or "fatal:" in line or "panic:" in line or "error[" in line):
        return _LABELLED
    return _FAILURE if labelled or any(word in line for word in _phrases("failures")) else _PLAIN


def without_shell(line: str) -> str:
    """Drop the `bash: line 3:` that names the shell and not the fault."""
    head, colon, rest = line.partition(":")
    if not colon or head.rpartition("/")[2].lstrip("-") not in _SHELL_NAMES:
        return line
    parts = rest.split(":")
    while len(parts) > 1 and parts[0].replace("line", "").strip().lstrip("0123456789") in ("", "-c", "eval"):
        del parts[0]
    return ":".join(parts).strip()


def _stable(word: str, whole_names: bool) -> str:
    if "://" in word:
        return _stable(word.partition("://")[2].partition("/")[0].rpartition("@")[2], False)
    if word.startswith("-") and word.lstrip("-")[:1].isalpha():
        return word.partition("=")[0].strip(_EDGES)
    rooted = word.startswith(("/", "~")) or word[1:2] == ":"
    if ("/" in word or "\\" in word) and (rooted or not whole_names):
        word = word.replace("\\", "/").rstrip("/").rpartition("/")[2]
    if word.isalpha() or not any(map(str.isdigit, word)):
        return word
    for mark in ":(":
        head, found, tail = word.partition(mark)
        if found and head and tail[:1].isdigit():
            word = head  # a line and column, or a port
    return _without_numbers(word)


def _without_numbers(word: str) -> str:
    """Mask numbers and IDs, and keep names and codes that hold digits: `python3`, `ts2307`, `boto3`."""
    masked = re.sub(r"[^\W_]+", lambda piece: "#" if _is_number_or_id(piece[0]) else piece[0], word)
    is_uuid = word.count("-") == 4 and not word.strip("0123456789abcdef-")
    return masked if not is_uuid and any(char.isalpha() for char in masked) else "#"


def _is_number_or_id(piece: str) -> bool:
    digits = sum(each.isdigit() for each in piece)
    is_hex = len(piece) >= 7 and not piece.strip("0123456789abcdef")
    is_random = digits > 4 or (digits > 1 and len(piece) > 7 and not piece[-digits:].isdigit())
    return bool(digits) and (piece.lstrip("v")[0].isdigit() or is_hex or is_random)
