"""Pick the line of a command's output that says what went wrong, and reduce it to a signature.

Two failures share a signature when they differ only in folders, numbers and IDs. The name of a missing
command, module, file or flag stays, since it decides what the fix is. Hooks call this, so it uses plain
string operations and no regular expression.
"""

from __future__ import annotations

from functools import lru_cache

MAX_LINE = 240
_HEAD = 6000
_TAIL = 4000

# Phrases that name a cause. The first line that holds one wins over any line that only reports failure.
_CAUSES = (
    "not found", "no such ", "not recognized", "unrecognized", "unrecognised", "unknown ", "invalid ",
    "illegal ", "no module named", "cannot ", "can't ", "could not ", "couldn't ", "unable to ", "denied",
    "not permitted", "does not ", "doesn't ", "did not match", "is not ", "are not ", "missing ", "must ",
    "requires ", "required", "unexpected ", "unsupported", "not supported", "no matches found", "refused",
    "already ", "not defined", "undefined", "not set", "not installed", "no rule to make", "ambiguous",
    "externally-managed", "bad ", "deprecated", "timed out", "out of memory", "has no ", "no tests ",
    "no test files", "not allowed", " needed", "exclude all", "ignored by", "would be overwritten",
    "[rejected]", "eresolve", "未找到", "找不到", "不是内部或外部命令", "没有那个文件", "无法", "权限不够",
)  # fmt: skip
_LABELS = ("error", "fatal", "panic:", "exception", "err!", "err_", "错误")
_FAILURES = ("fail", "abort", "killed", "usage:", "segmentation fault", "失败")
# Lines that a host or a task runner adds to every failure.
_TRAILERS = (
    "exit code", "exit status", "command exited with", "command failed with exit", "process exited with",
    "error: exit code", "error: script ", "error command failed", "traceback (most", "elifecycle",
    "npm error code", "npm err! code", "npm error a complete log", "npm err! a complete log",
    "failure: build failed", "(no output)", "shell cwd was reset", "(command exited",
)  # fmt: skip
_ASIDES = (
    "warning", "warn ", "npm warn", "hint:", "note:", "info ", "at ", 'file "', "raise ", "throw ", "✓", "✔",
    "ok ", "pass", "(pass)", "--- pass", "=== run", "//", "$ ", "> ", "(use ", "or: ", "? ",
    "testing: warning",
)  # fmt: skip
_ALL_CLEAR = (" 0 error", " 0 fail", " no error", "errors: 0", "failed: 0", "failures: 0")
_STOCK = frozenset((
    "#", "a", "argument", "as", "be", "can't", "cannot", "code", "command", "connection", "could", "denied",
    "directory", "does", "enoent", "error", "exist", "exit", "failed", "fatal", "file", "find", "flag",
    "found", "http", "invalid", "is", "module", "modulenotfounderror", "named", "no", "not", "open",
    "operation", "option", "or", "out", "permission", "permitted", "recognized", "refused", "such", "the",
    "timed", "to", "unknown", "unrecognized", "with",
))  # fmt: skip
_SHELL_NAMES = ("bash", "sh", "zsh", "dash", "ksh", "(eval)", "eval", "fish", "env")
_EDGES = "\"'`‘’“”()[]{}<>,;:.!?"


def error_line(output: str) -> str:
    """The one line that best says what went wrong; empty if the output holds nothing but an exit status."""
    return _best_line(output)


@lru_cache(maxsize=256)
def _best_line(output: str) -> str:
    lines = output_lines(output)
    best, best_rank = "", 0
    for index, line in enumerate(lines):
        lowered = line.lower()
        if lowered.startswith("traceback (most"):
            raised = _raised(lines[index + 1 :])
            if raised:
                return raised[:MAX_LINE]
        rank = _rank(lowered)
        if rank > best_rank:
            best, best_rank = line, rank
            if rank == 6:
                break
    return best[:MAX_LINE]


def signature(output: str) -> str:
    """The error line without what changes from run to run. `signature(error_line(x)) == signature(x)`."""
    return " ".join(stable_words(error_line(output)))


def names_cause(line: str) -> bool:
    """Whether a line of text holds a tool's complaint."""
    lowered = line.lower()
    labelled = any(label in lowered for label in ("error:", "fatal:", "panic:", "exception:", "err!", "err_"))
    return labelled or any(cause in lowered for cause in _CAUSES)


def is_particular(signature: str) -> bool:
    """Whether a signature names something, and is not just the stock words of many errors."""
    return any(word not in _STOCK for word in signature.split())


def stable_words(line: str) -> list[str]:
    """The words of a line in lower case, without the shell's name, folders, numbers and IDs."""
    line = _without_shell(line.lower())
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
        if (
            last.isidentifier()
            and " " not in name
            and last[0].isupper()
            and last != "Error"
            and ("." in name or last.endswith(("Error", "Exception", "Interrupt", "Exit")))
        ):
            return line
    return ""


def _rank(line: str) -> int:
    if line.lstrip("[ ").startswith(_TRAILERS) or line.endswith(("error task failed", "command failed")):
        return 0
    line = " " + line[:MAX_LINE]
    if line.startswith(_ASIDES, 1) or not any(map(str.isalpha, line)):
        return 1
    if any(phrase in line for phrase in _ALL_CLEAR):
        return 2
    labelled = any(label in line for label in _LABELS)
    if any(cause in line for cause in _CAUSES):
        # `tool: complaint` is how programs speak; without it the phrase may be part of a listing.
        return 6 if labelled or ": " in line else 4
    if labelled and ("error:" in line or "fatal:" in line or "panic:" in line or "error[" in line):
        return 5
    return 3 if labelled or any(word in line for word in _FAILURES) else 2


def _without_shell(line: str) -> str:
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
    pieces, start = [], 0
    for at, char in enumerate(word + "."):
        if not char.isalnum():
            piece = word[start:at]
            digits = sum(each.isdigit() for each in piece)
            is_hex = len(piece) >= 7 and not piece.strip("0123456789abcdef")
            is_random = digits > 4 or (digits > 1 and len(piece) > 7 and not piece[-digits:].isdigit())
            changes = digits and (piece.lstrip("v")[0].isdigit() or is_hex or is_random)
            pieces.append(("#" if changes else piece) + char)
            start = at + 1
    masked = "".join(pieces)[:-1]
    is_uuid = word.count("-") == 4 and not word.strip("0123456789abcdef-")
    return masked if not is_uuid and any(char.isalpha() for char in masked) else "#"
