"""Finding the things that a lesson is about: paths, commands, packages and error codes."""

from __future__ import annotations

import re

from lessonbook.text import wordlists

MAX_ENTITIES = 40
_MAX_TEXT = 8_000

_WORDS = wordlists.sets("entities")
_PROGRAMS = wordlists.sets("programs")
_PUNCTUATION = str.maketrans(dict.fromkeys("`'\"()[]{}<>,;，。；：（）、", " "))


def extract(text: str) -> dict[str, str]:
    """Map each entity's ID, `kind:lower-cased name`, to its kind, in order of appearance."""
    text = text[:_MAX_TEXT]
    found: dict[str, str] = {}
    for span in text.split("`")[1::2]:
        program = span.partition(" ")[0]
        if any(program in group for group in _PROGRAMS.values()):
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


def telling_errors(text: str) -> set[str]:
    """The error codes and exceptions in a text whose names alone say what went wrong."""
    names = (name.partition(":")[2] for name, kind in extract(text).items() if kind == "error")
    return {name.rpartition(".")[2] for name in names} - _WORDS["broad errors"]


def _kind(word: str, before: list[str]) -> str:
    if not 1 < len(word) <= 200 or not word.isascii():
        return ""
    if len(before) == 2 and word[0] != "-" and _names_package(*before):
        return "package"
    if word in _PROGRAMS["plain"] or word in _PROGRAMS["mentioned"]:
        return "command"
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
    if (name and extension in _WORDS["extensions"]) or (word.count("/") > 1 and word[0] in "/.~"):
        return "path"
    return "label" if ":" in word and re.fullmatch(r"[A-Za-z][\w-]+:[A-Za-z][\w:.-]*", word) else ""


def _names_package(first: str, second: str) -> bool:
    installs = first in _WORDS["installers"] and second in ("install", "add")
    return installs or (first, second) == ("module", "named")


def _is_error_code(word: str) -> bool:
    is_named = word in _WORDS["errors"] or word.startswith("ERR_") or word.endswith(("Error", "Exception"))
    return is_named or bool(word[-1].isdigit() and re.fullmatch(r"[A-Z]{1,4}\d{3,5}", word))
