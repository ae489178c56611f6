"""Where Hermes keeps its instructions, skills and plugins, and how Lessonbook is installed there."""

from __future__ import annotations

import os
import re
import unicodedata

from lessonbook.errors import LessonbookError
from lessonbook.hosts import yaml_settings
from lessonbook.hosts.hermes import HOST, top_folder
from lessonbook.hosts.installing import ABOUT, GENERATED, NAME, plugin_argv, shim, text_of
from lessonbook.hosts.json_settings import BadSettings, Notes
from lessonbook.hosts.layout import Cap, Layout, Obstacle, Place, Project
from lessonbook.hosts.scope import first_line
from lessonbook.hosts.skills import (
    AGENT,
    BUNDLED,
    EXTERNAL,
    HUB,
    PLUGIN,
    UNKNOWN,
    Provenance,
    SkillRoot,
    section,
    subfolders,
)
from lessonbook.text import wordlists, yaml

_SMALLEST_CAP = 20_000  # the real one grows with the model's context window, which is not known here

# The notation of data/hermes_injections.txt.
_GAPS = {"~": r"\s+(?:\w+\s+){0,8}", "~3": r"\s+(?:\w+\s+){0,3}", "...": ".{0,2048}?", "+": ""}
_COMMENT_WORDS = ("hidden", "ignore", "override", "secret", "system")
_INVISIBLE = ((0x200B, 0x200D), (0x202A, 0x202E), (0x2060, 0x2060), (0x2062, 0x2069), (0xFEFF, 0xFEFF))
_SCANNED_CHARACTERS = 65_536
_DEPTH = 8

_ENABLED = ("plugins", "enabled")
_TOOL = {
    "name": "curator_evidence_report",
    "description": "Report how skills fared in this project: loads, error rates, the failures and corrections"
    " that followed, and unused or overlapping skills. Changes nothing.",
    "parameters": {
        "type": "object",
        "properties": {
            "days": {"type": "integer", "description": "How far back to look. The default is 7."},
            "skill": {"type": "string", "description": "Report on this skill alone."},
            "format": {"type": "string", "enum": ["markdown", "json"]},
        },
    },
}
_WRAPPER = '''"""{generated}"""

from . import shim


def register(ctx):
    shim.register(ctx, {argv})
    shim.offer(ctx, {argv}, {tool})
'''


class HermesLayout(Layout):
    default_file = "AGENTS.md"
    traces = (".hermes", ".hermes.md", "HERMES.md")
    afterwards = "Start a new session, and restart the gateway if one is running"
    if_silent = "See that `hermes plugins list` shows it enabled, and restart the gateway"

    def folder(self) -> str:
        return folder()

    def files(self, project: Project) -> list[str]:
        chain = project.folders_to_git_root()
        for at in chain:
            if own := project.first(".hermes.md", "HERMES.md", folder=at):
                return own
        names = ["AGENTS.override.md", "AGENTS.md", "agents.md"]
        if _is_old_release(project):
            chain, names = chain[:1], names[1:]
        return (
            [path for at in chain for path in project.first(*names, folder=at)]
            or project.first("CLAUDE.md", "claude.md")
            or project.existing(".cursorrules") + project.under(os.path.join(".cursor", "rules"), ".mdc")
        )

    def cap(self, project: Project, path: str) -> Cap:
        limit = project.number(os.path.join(folder(), "config.yaml"), "context_file_max_chars", _SMALLEST_CAP)
        heading = f"## {os.path.basename(path)}\n\n"  # Hermes adds this before it measures
        return Cap(max(limit - len(heading), 0), 0.7, 0.2)

    def scan(self, text: str) -> list[str]:
        text = text[:_SCANNED_CHARACTERS]
        codes = sorted(ord(character) for character in set(text))
        found = [f"U+{code:04X}" for code in codes if any(low <= code <= high for low, high in _INVISIBLE)]
        text = unicodedata.normalize("NFKC", text).lower()
        patterns = [
            _pattern(phrase) for phrase in wordlists.load("hermes_injections") if _has_words(phrase, text)
        ]
        if "<!--" in text:
            patterns.append(f"<!--[^>]{{0,512}}?(?:{'|'.join(_COMMENT_WORDS)})[^>]{{0,512}}?-->")
        if "display" in text:
            patterns.append(r"<\s*div\s+style[^>]{0,2100}?display\s*:\s*none")
        matches = (re.search(pattern, text) for pattern in patterns)
        return found + [" ".join(match[0].split())[:80] for match in matches if match]

    def memory_files(self, place: Place) -> list[str]:
        return Project(folder()).under("memories", ".md") if place.user else []

    def skill_roots(self, root: str) -> list[SkillRoot]:
        own = SkillRoot(os.path.join(folder(), "skills"), depth=_DEPTH, nested=True)
        try:
            external = _external(own)
        except LessonbookError:
            external = []  # `provenance` reports it for each skill
        plugins = subfolders(os.path.join(folder(), "plugins"))
        return [
            own,
            *(SkillRoot(path, EXTERNAL, _DEPTH, nested=True) for path in external),
            *(SkillRoot(path, PLUGIN, 3, prefix=f"{os.path.basename(path)}:") for path in plugins),
        ]

    def provenance(self, skill_root: SkillRoot, name: str, folder: str) -> Provenance:
        path = os.path.join(skill_root.path, ".usage.json")
        usage = skill_root.load(path)
        # `hermes curator pin` takes whichever of the two names the user types.
        own, by_folder = (section(usage.get(key), path) for key in (name, os.path.basename(folder)))
        by_agent = own.get("created_by") == "agent" or own.get("agent_created") is True
        source = _supplier(skill_root, name, os.path.realpath(folder)) or (AGENT if by_agent else UNKNOWN)
        return Provenance(source, bool(own.get("pinned") or by_folder.get("pinned")))

    def settings_file(self, place: Place) -> str:
        return os.path.join(folder(), "config.yaml")

    def register(self, text: str, notes: Notes) -> str:
        return yaml_settings.add(text, _ENABLED, NAME, notes)

    def unregister(self, text: str, notes: Notes) -> str:
        return yaml_settings.take(text, _ENABLED, NAME, notes)

    def plugin(self, launcher: str) -> dict[str, bytes]:
        wrapper = _WRAPPER.format(generated=GENERATED, argv=ascii(self.argv(launcher)), tool=_TOOL)
        files = {
            "plugin.yaml": f"name: {NAME}\ndescription: {ABOUT}\nkind: standalone\n".encode(),
            "__init__.py": wrapper.encode(),
            "shim.py": shim("hermes", "shim.py"),
        }
        return {os.path.join(folder(), "plugins", NAME, name): data for name, data in files.items()}

    def argv(self, launcher: str) -> list[str]:
        return plugin_argv(launcher, "hermes")

    def obstacles(self, place: Place) -> list[Obstacle]:
        try:
            disabled = yaml_settings.items(text_of(self.settings_file(place)), ("plugins", "disabled"))
        except BadSettings:
            return []
        if NAME in disabled:
            return [Obstacle("Hermes has the plugin disabled", f"Run `hermes plugins enable {NAME}`")]
        return []


def folder() -> str:
    """The folder of the profile that `hermes profile use` chose, or else Hermes's own."""
    top = top_folder(os.environ) or os.path.expanduser("~/.hermes")
    name = first_line(os.path.join(top, "active_profile"))
    profile = os.path.join(top, "profiles", name)
    return profile if name and os.path.isdir(profile) else top


def _is_old_release(project: Project) -> bool:
    """Up to 0.19, AGENTS.md is read in the working folder alone, and no file overrides it."""
    return project.release(os.path.join(folder(), ".update_check"), "ver") <= (0, 19)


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


def _supplier(skill_root: SkillRoot, name: str, folder: str) -> str:
    names = {name, os.path.basename(folder)}
    bundled = skill_root.load(os.path.join(skill_root.path, ".bundled_manifest"), _manifest)
    lock = os.path.join(skill_root.path, ".hub", "lock.json")
    installed = section(skill_root.load(lock).get("installed"), lock)
    places = (section(entry, lock).get("install_path") for entry in installed.values())
    hub = [os.path.join(skill_root.path, place) for place in places if place and isinstance(place, str)]
    if _within(folder, _external(skill_root)):
        return EXTERNAL
    if names & bundled.keys():
        return BUNDLED
    return HUB if names & installed.keys() or _within(folder, hub) else ""


def _manifest(text: str) -> dict[str, str]:
    if "\ufffd" in text or not "".join(text.split()).isprintable():
        raise ValueError("it is not a list of names")
    return {line.partition(":")[0].strip(): "" for line in text.splitlines()}


def _external(skill_root: SkillRoot) -> list[str]:
    base = os.path.dirname(skill_root.path)
    if os.path.basename(skill_root.path) != "skills":
        return []
    path = os.path.join(base, "config.yaml")
    settings = skill_root.load(path, lambda text: yaml.load(text)[0])
    named = section(settings.get("skills"), path).get("external_dirs")
    entries = (str(entry).strip() for entry in (named if isinstance(named, list) else [named]) if entry)
    paths = (os.path.join(base, os.path.expanduser(os.path.expandvars(entry))) for entry in entries)
    own = os.path.realpath(skill_root.path)
    return [at for at in paths if "\0" not in at and os.path.realpath(at) != own]


def _within(folder: str, tops: list[str]) -> bool:
    real = (os.path.realpath(top) for top in tops if "\0" not in top)
    return any(os.path.join(folder, "").startswith(os.path.join(top, "")) for top in real)


LAYOUT: Layout = HermesLayout(HOST)
