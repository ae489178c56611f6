"""Finding the things that a lesson is about: paths, commands, packages and error codes."""

from __future__ import annotations

import re

MAX_ENTITIES = 40
_MAX_TEXT = 8_000

PROGRAMS = frozenset(
    """
    alembic ansible apt apt-get aws az bash black brew bun bundle cargo chmod cmake composer conda curl deno
    docker docker-compose dotnet eslint ffmpeg flutter gcc gcloud gh git go gofmt golangci-lint gradle grep
    helm java jest jq just kubectl make mise mix mvn mypy mysql node npm npx pip pip3 pipx playwright pnpm
    poetry pre-commit prettier prisma psql pytest python python3 rails rake rg rsync ruby ruff rustc rustup
    sed sqlite3 ssh swift systemctl tar terraform tox tsc uv vite vitest wget xcodebuild yarn
    """.split()  # noqa: SIM905
)
_ALSO_ENGLISH = frozenset(("black", "bundle", "go", "just", "make", "mix", "node", "prettier", "swift"))
_INSTALLERS = frozenset("apt apt-get brew bun cargo conda gem npm pip pip3 pnpm poetry uv yarn".split())  # noqa: SIM905
_EXTENSIONS = frozenset(
    """
    c cfg conf cpp cs css csv env go h html ini java js json jsonl jsx kt lock md mjs mod php prisma ps1 py
    rb rs scss sh sql swift tf toml ts tsx txt vue xml yaml yml
    """.split()  # noqa: SIM905
)
_ERRNO = frozenset(
    """
    EACCES EADDRINUSE EAGAIN EBUSY ECONNREFUSED ECONNRESET EEXIST EINVAL EISDIR ELIFECYCLE EMFILE ENOENT
    ENOMEM ENOSPC ENOTDIR ENOTEMPTY ENOTFOUND EPERM EPIPE ERESOLVE EROFS ETIMEDOUT SIGKILL SIGSEGV
    """.split()  # noqa: SIM905
)
_PUNCTUATION = str.maketrans(dict.fromkeys("`'\"()[]{}<>,;，。；：（）、", " "))


def extract(text: str) -> dict[str, str]:
    """Map each entity's ID, `kind:lower-cased name`, to its kind, in order of appearance."""
    text = text[:_MAX_TEXT]
    found: dict[str, str] = {}
    for span in text.split("`")[1::2]:
        program = span.partition(" ")[0]
        if program in PROGRAMS:
            found[f"command:{program}"] = "command"
    words = [word.rstrip(".:!?") for word in text.translate(_PUNCTUATION).split()]
    for index, word in enumerate(words):
        kind = _kind(word, words[max(0, index - 2) : index])
        if kind == "label":
            found[word.lower()] = word.partition(":")[0].lower()
        elif kind:
            found[f"{kind}:{word.lower()}"] = kind
        if len(found) >= MAX_ENTITIES:
            break
    return found


def _kind(word: str, before: list[str]) -> str:
    if not 1 < len(word) <= 200 or not word.isascii():
        return ""
    if len(before) == 2 and word[0] != "-" and _names_package(*before):
        return "package"
    if word in PROGRAMS:
        return "" if word in _ALSO_ENGLISH else "command"
    if word.isalpha() and word[1:].islower():
        return ""
    if _is_error_code(word):
        return "error"
    if "://" in word or word.startswith(("/tmp/", "mailto:")):
        return ""
    if "@" in word:
        if word[0] == "@":
            return "package" if "/" in word else ""
        return "email" if re.fullmatch(r"[\w.+-]+@[\w-]+\.[A-Za-z.]+", word) else ""
    name, _, extension = word.rpartition(".")
    if (name and extension in _EXTENSIONS) or (word.count("/") > 1 and word[0] in "/.~"):
        return "path"
    return "label" if ":" in word and re.fullmatch(r"[A-Za-z][\w-]+:[A-Za-z][\w:.-]*", word) else ""


def _names_package(first: str, second: str) -> bool:
    return (first in _INSTALLERS and second in ("install", "add")) or (first, second) == ("module", "named")


def _is_error_code(word: str) -> bool:
    if word in _ERRNO or word.startswith("ERR_") or word.endswith(("Error", "Exception")):
        return True
    letters = word.rstrip("0123456789")
    return (
        letters.isalpha() and letters.isupper() and len(letters) <= 4 and 3 <= len(word) - len(letters) <= 5
    )
