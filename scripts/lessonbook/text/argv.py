"""Read the words of one simple command: its program, and what a wrapper such as `sudo` really starts."""

from __future__ import annotations

_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "ksh", "ash", "fish"))

# For each wrapper: its short options that take a value, its long ones, and its operands before the command.
_WRAPPERS = {
    "builtin": ("", "", 0),
    "caffeinate": ("tw", "", 0),
    "command": ("", "", 0),
    "doas": ("uC", "", 0),
    "env": ("uCP", "--unset --chdir", 0),
    "exec": ("a", "", 0),
    "gtimeout": ("sk", "--signal --kill-after", 1),
    "ionice": ("cn", "--class --classdata", 0),
    "nice": ("n", "--adjustment", 0),
    "nohup": ("", "", 0),
    "setsid": ("", "", 0),
    "stdbuf": ("ioe", "--input --output --error", 0),
    "sudo": ("ugpCDhRTUrt", "--user --group --prompt --chdir --host --role --type --close-from", 0),
    "time": ("fo", "--format --output", 0),
    "timeout": ("sk", "--signal --kill-after", 1),
    "xargs": ("adEIJLnPRSs", "--arg-file --delimiter --max-args --max-procs --max-chars", 0),
}

# With these options the wrapper describes the command and does not run it.
_QUERIES = {"command": ("-v", "-V", "-pv"), "sudo": ("-l", "--list", "-e", "--edit")}


def program(word: str) -> str:
    """The base name of a program: `git` for `/usr/bin/git` and for `git.exe`."""
    name = word.rpartition("/")[2].rpartition("\\")[2]
    return name[:-4] if name.lower().endswith((".exe", ".cmd")) else name


def is_assignment(word: str) -> bool:
    """Whether the word has the form `NAME=value` or `NAME+=value`."""
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isascii() and name.rstrip("+").partition("[")[0].isidentifier()


def is_wrapper(name: str) -> bool:
    """Whether the program starts the command that follows it."""
    return name in _WRAPPERS


def unwrap(
    words: list[str], env: list[str], wrappers: list[str], launches: list[list[str]]
) -> tuple[list[str], str | None]:
    """Strip the wrappers from a command, adding each to `wrappers` and, with its options, to `launches`.

    Their assignments go to `env`.
    Returns the command that is left, and the script that it hands to a shell, if it does.
    """
    at = 0
    while True:
        name = program(words[at])
        start = _wrapped_at(name, words, at + 1) if name in _WRAPPERS else len(words)
        if start >= len(words):
            argv = words[at:]
            return argv, _script(name, argv)
        wrappers.append(name)
        launches.append(words[at:start])
        env.extend(word for word in words[at + 1 : start] if is_assignment(word))
        at = start


def _wrapped_at(name: str, words: list[str], at: int) -> int:
    """Where the command that a wrapper starts begins; the end of `words` if there is none."""
    short, long, operands = _WRAPPERS[name]
    while at < len(words):
        word = words[at]
        if word in _QUERIES.get(name, ()) or (name == "env" and word == "-S"):
            return len(words)
        if word.startswith("--"):
            at += word in long.split()
        elif word.startswith("-"):
            first_with_value = next((index for index, char in enumerate(word) if char in short), -1)
            at += first_with_value == len(word) - 1
        elif operands:
            operands -= 1
        elif not is_assignment(word):
            break
        at += 1
    return at


def _script(name: str, argv: list[str]) -> str | None:
    if name == "eval" and len(argv) > 1:
        return " ".join(argv[1:])
    if name == "env" and "-S" in argv[:-1]:
        return " ".join(argv[argv.index("-S") + 1 :])
    if name == "mise" and argv[1:2] in (["exec"], ["x"]) and "--" not in argv:
        return next((script for flag, script in zip(argv, argv[1:]) if flag in ("-c", "--command")), None)
    if name not in _SHELLS:
        return None
    at, inline = 1, False
    while at < len(argv) and argv[at].startswith(("-", "+")):
        option = argv[at]
        if not option.startswith("--"):
            inline = inline or "c" in option
            at += option.endswith(("o", "O"))
        at += 1 + (option in ("--rcfile", "--init-file"))
    return argv[at] if inline and at < len(argv) else None


def without_quotes(line: str) -> str:
    """A line in which each program's name is in one piece, to look for it without parsing."""
    return line.replace("'", "").replace('"', "").replace("\\\n", "").replace("\\", "")
