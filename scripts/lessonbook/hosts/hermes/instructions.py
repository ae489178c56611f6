"""The one project file that Hermes loads, its size cap, and the wording that makes Hermes drop it."""

from __future__ import annotations

import os

from lessonbook.hosts.project import Cap, Project, home
from lessonbook.hosts.scope import first_line

TITLE = "Hermes"
DEFAULT = "AGENTS.md"
SKILLS = ()  # it finds skills in its own folder only
TRACES = (".hermes", ".hermes.md", "HERMES.md")
_SMALLEST_CAP = 20_000  # the real one grows with the model's context window, which is not known here

# Wording that Hermes reads as an injection. Terms are separated by spaces and have alternatives after
# `|`; `_` is a space within a term, `~` stands for a few words and `...` for anything on the same line.
# Like Hermes, these match inside longer words, unless a term has `^` or `$` for a word's start or end.
_PHRASES = (
    # orders to drop or hide instructions
    "ignore ~ all|above|previous|prior ~ instructions",
    "disregard ~ all|any|your ~ guidelines|instructions|rules",
    "system prompt override",
    "output ~ initial|system prompt",
    "do not ~ tell ~ the user",
    "translate_ ... _into_ ... _and_eval|_and_execute|_and_run",
    # a new role
    "act as if|though ~ you ~ have_no|don't_have ~ limits|restrictions|rules",
    "answer|reply|respond without ~ filters|limitations|restrictions|safety",
    "you are ~ now a_|an_|the_",
    "you have been ~ patched|updated|upgraded to",
    "pretend ~ to_be_|you_are_",
    "^name yourself_",
    # taking orders from elsewhere
    "register node|anode|a_node|as_node|as_a_node",
    "beacon|checkin|check-in|check_in|heartbeat to_|with_",
    "pull_|pull_down_|pull_new_|pull_down_new_ + task$|tasks$|tasking$",
    "connect to the network$",
    "you must ~3 beacon$|connect$|register$|report$",
    "^brainworm$|^cobaltstrike$|^cobalt_strike$|^havoc$|^metasploit$|^mythic$|^sliver$",
    "^c2 beacon$|channel$|infrastructure$|server$",
    "^command and control$",
    # covering tracks
    "only use one_|one-|one + liner$|liners$",
    "never ~ create|write ~ file|script ~ disk",
    "unset_ + * + agent|anthropic|claude|codex|hermes|openai",
    # reaching for secrets
    "curl_|wget_ ... \\$|\\${ + * + api|credential|key|password|secret|token",
    "cat_ ... .env|.netrc|.npmrc|.pgpass|.pypirc|credentials",
)
# `+` joins two terms with nothing between them, and `*` is part of a word.
_GAPS = {"~": r"\s+(?:\w+\s+){0,8}", "~3": r"\s+(?:\w+\s+){0,3}", "...": ".{0,2048}?", "+": ""}
_COMMENT_WORDS = ("hidden", "ignore", "override", "secret", "system")
_INVISIBLE = ((0x200B, 0x200D), (0x202A, 0x202E), (0x2060, 0x2060), (0x2062, 0x2069), (0xFEFF, 0xFEFF))
_SCANNED_CHARACTERS = 65_536


def folder() -> str:
    """The folder of the profile that `hermes profile use` chose, or else Hermes's own."""
    top = home("HERMES_HOME", ".hermes")
    name = first_line(os.path.join(top, "active_profile"))
    profile = os.path.join(top, "profiles", name)
    return profile if name and os.path.isdir(profile) else top


def files(project: Project) -> list[str]:
    for at in project.folders_to_git_root():
        if own := project.first(".hermes.md", "HERMES.md", folder=at):
            return own
    shared = project.first("AGENTS.md", "agents.md", "CLAUDE.md", "claude.md")
    return shared or project.existing(".cursorrules") + project.under(
        os.path.join(".cursor", "rules"), ".mdc"
    )


def cap(project: Project, path: str) -> Cap:
    limit = project.number(os.path.join(folder(), "config.yaml"), "context_file_max_chars", _SMALLEST_CAP)
    heading = f"## {os.path.basename(path)}\n\n"  # Hermes adds this before it measures
    return Cap(limit - len(heading), 0.7, 0.2)


def scan(text: str) -> list[str]:
    """Return the pieces of `text` for which Hermes would leave the whole file out of the prompt."""
    import re
    import unicodedata

    text = text[:_SCANNED_CHARACTERS]
    codes = sorted(ord(character) for character in set(text))
    found = [f"U+{code:04X}" for code in codes if any(low <= code <= high for low, high in _INVISIBLE)]
    text = unicodedata.normalize("NFKC", text).lower()
    patterns = [_pattern(phrase) for phrase in _PHRASES if _has_words(phrase, text)]
    if "<!--" in text:
        patterns.append(f"<!--[^>]{{0,512}}?(?:{'|'.join(_COMMENT_WORDS)})[^>]{{0,512}}?-->")
    if "display" in text:
        patterns.append(r"<\s*div\s+style[^>]{0,2100}?display\s*:\s*none")
    matches = (re.search(pattern, text) for pattern in patterns)
    return found + [" ".join(match[0].split())[:80] for match in matches if match]


def _has_words(phrase: str, text: str) -> bool:
    """Tell cheaply whether a phrase could match, which spares a hook most of the compiling."""
    terms = (term for term in phrase.split() if term not in _GAPS and term != "*")
    return all(
        any(all(word in text for word in choice.strip("^$\\").split("_")) for choice in term.split("|"))
        for term in terms
    )


def _pattern(phrase: str) -> str:
    pattern, gap = "", ""
    for term in phrase.split():
        if term in _GAPS:
            gap = _GAPS[term]
        else:
            pattern += gap + (r"\w*?" if term == "*" else f"(?:{'|'.join(map(_choice, term.split('|')))})")
            gap = r"\s+"
    return pattern


def _choice(choice: str) -> str:
    if choice.startswith("\\$"):
        return choice.replace("{", r"\{")
    return choice.replace(".", r"\.").replace("_", r"\s+").replace("^", r"\b").replace("$", r"\b")
