"""What a lesson says as a rule, and which instruction file or skill takes it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from lessonbook.errors import LessonbookError
from lessonbook.files import block, skill_file
from lessonbook.files.change import Document, display, inside
from lessonbook.files.skill_file import FILE
from lessonbook.hosts import instructions, registry
from lessonbook.hosts.instructions import Project
from lessonbook.lesson import Lesson
from lessonbook.lessons.details import instruction, labelled
from lessonbook.workspace import Workspace

CONDUCT, TOOL, PREFERENCE, FACT, PROCEDURE = "conduct", "tool fact", "preference", "fact", "procedure"

MAX_RULE = 300
MAX_SKILL_RULE = 1_500  # a skill is read only when it is needed, so it has room for the steps
_FEWEST_STEPS = 3

_STEP = r"(?:^|(?<=[\s:：;；。]))(?:step\s*)?\(?(\d{1,2})(?:[.):]\s|[、）])"
_PREFERS = (
    r"\b(?:(?:user|owner|i|he|she|they) (?:\w+ )?(?:prefers?|(?:dis)?likes?|wants?|hates?)|prefers|call me"
    r"|address (?:me|the user)|(?:reply|respond|answer|speak|talk|write) (?:to (?:me|the user) )?"
    r"in (?:english|chinese|german|french|spanish|japanese|korean|russian|portuguese|italian)"
    r"|(?:replies|answers|responses) (?:short|brief|concise)|tone|emojis?)\b"
    r"|喜欢|偏好|称呼|叫我|用.文(?:回复|回答)|语气"
)
_ORDERS = (
    r"(?:^|[.;:,] )(?:use|run|ask|check|keep|make|prefer|avoid|add|set|pass|write|read|call|put|confirm"
    r"|verify)\b|\b(?:always|never|must|should|do not|don't|before|instead)\b"
    r"|不要|必须|务必|禁止|总是|应该|先|请"
)
_TOOLING = (
    r"`|(?<!\w)--?[a-z]|\b(?:cli|command|flag|tool|api|sdk|mcp|timeout|rate limit|exit code)s?\b"
    r"|命令|工具|参数|接口"
)
_STATES = r"\b(?:is|are|lives?|runs|uses|has|have|belongs|owns|listens|expires|happens)\b|是|位于|存放"

# Where a skill that is near its size cap keeps its lessons.
SPILL = os.path.join("references", "learned-lessons.md")
_FILLERS = frozenset(
    ["a", "an", "and", "are", "for", "how", "in", "is", "of", "on", "steps", "the", "to", "when", "with"]
)

PERSONA = ("soul.md", "identity.md")
_LAYER_FILES = {TOOL: "TOOLS.md", PREFERENCE: "USER.md", FACT: "MEMORY.md"}
_NEVER_MAIN = (*PERSONA, "heartbeat.md", *(name.lower() for name in _LAYER_FILES.values()))
_MOST_WIDELY_READ = "AGENTS.md"
_MARKDOWN = (".md", ".markdown", ".mdc", ".txt", ".cursorrules", ".clinerules", ".windsurfrules")
_VIEWS = ("index.md", "dashboard.md", "heartbeat-state.md", "memory-export.md", "pipeline", "backups")


def rule_text(lesson: Lesson, in_skill: bool = False) -> str:
    """The lesson as one instruction. A long one is cut where a sentence ends, if it has several."""
    limit = MAX_SKILL_RULE if in_skill else MAX_RULE
    text = lesson.advice
    if in_skill and _has_steps(lesson.details) and not _has_steps(text):
        text = f"{text.rstrip('.:。')}: {' '.join(lesson.details.split())}"
    elif len(text) > limit and lesson.correct:
        text = " ".join(lesson.correct.split())
    if not (lesson.fix or lesson.correct):
        text = _with_remedy(text, lesson, limit)
    return text if len(text) <= limit else _shorten(text, limit)


def is_cut(text: str) -> bool:
    return text.endswith("…")


def layer_of(lesson: Lesson) -> str:
    """The kind of knowledge, which decides the file. In doubt it is conduct, which every session loads."""
    text = (lesson.correct or lesson.summary).lower()
    namespace = re.split(r"[:.]", lesson.pattern.lower())[0]
    if _has_steps(lesson.advice) or (_has_steps(lesson.details) and lesson.type == "LRN"):
        return PROCEDURE
    if namespace in ("user", "pref", "preference") or re.search(_PREFERS, text):
        return PREFERENCE
    if lesson.type in ("ERR", "FTR") or lesson.command or namespace in ("tool", "tools", "cli"):
        return TOOL
    if lesson.standing or re.search(_ORDERS, text):
        return CONDUCT
    if re.search(_TOOLING, text):
        return TOOL
    return FACT if namespace == "fact" or re.search(_STATES, text) else CONDUCT


def _with_remedy(text: str, lesson: Lesson, limit: int) -> str:
    """A summary that only tells what went wrong is no rule, so the remedy in the details joins it."""
    if re.search(_ORDERS, text.lower()) or not (lesson.type == "ERR" or labelled(lesson.details)):
        return text
    step = " ".join(instruction(lesson.details).split())
    joined = f"{text.rstrip('.。')}. Fix: {step}"
    return joined if step and step not in text and len(joined) <= limit else text


def _has_steps(text: str) -> bool:
    numbers = [int(number) for number in re.findall(_STEP, text[:10_000], re.IGNORECASE)]
    return numbers[:_FEWEST_STEPS] == list(range(1, _FEWEST_STEPS + 1))


def _shorten(text: str, limit: int) -> str:
    head = text[: limit - 2]
    for end in (max(head.rfind(mark) for mark in (". ", "。", "; ", "；")) + 1, head.rfind(" ")):
        if end > limit // 3:
            return f"{head[:end]} …"
    return f"{head} …"


def is_skill(path: str) -> bool:
    return os.path.basename(path) == FILE


def is_part_of_skill(path: str) -> bool:
    return is_skill(path) or os.path.normpath(path).endswith(os.sep + SPILL)


def choose_skill(root: str, folders: list[str], lesson: Lesson) -> str:
    """The path of the skill with the longest name that the lesson spells out, or else of a new one."""
    said = set(_words(" ".join([lesson.advice, lesson.pattern, lesson.area, *lesson.tags])))
    matching = [path for path in _existing(root, folders) if set(_words(_name(path)) or [""]) <= said]
    if matching:
        return max(matching, key=lambda path: len(_name(path)))
    words = _words(lesson.pattern.rpartition(":")[2]) or _words(lesson.correct or lesson.summary)
    name = skill_file.name_from(words[:4]) or f"procedure-{block.short_uid(lesson.uid)}"
    return os.path.join(root, *folders[0].split("/"), name, FILE)


def skill_heading(path: str, lesson: Lesson) -> bytes:
    description = block.inert_text(lesson.advice[:500])
    return skill_file.front_matter(_name(path), description, _source(lesson)).encode()


def is_only_heading(data: bytes, lesson: Lesson) -> bool:
    """Whether a file holds nothing but the front matter that was written for this lesson."""
    lines = Document(data).text.rstrip().splitlines()
    return len(lines) == 6 and lines[3:] == skill_file.front_matter("", "", _source(lesson)).splitlines()[3:]


def _source(lesson: Lesson) -> dict[str, str]:
    return {"source": f"lessonbook/{block.short_uid(lesson.uid)}"}


def _existing(root: str, folders: list[str]) -> Iterator[str]:
    for top in filter(os.path.isdir, (os.path.join(root, *folder.split("/")) for folder in folders)):
        for name in sorted(os.listdir(top)):
            path = os.path.join(top, name, FILE)
            # Lessonbook's own skill is replaced at each upgrade, and a rule there would go with it.
            is_ours = os.path.isdir(os.path.join(top, name, "scripts", "lessonbook"))
            if not is_ours and os.path.isfile(path) and inside(path, root):
                yield path


def _name(path: str) -> str:
    return os.path.basename(os.path.dirname(path))


def _words(text: str) -> list[str]:
    return [word for word in re.findall(r"[a-z][a-z0-9]*", text.lower()) if word not in _FILLERS]


class Layout:
    """A workspace's hosts and the files that they load, as they are now. Paths are real paths.

    audience  The hosts that rules are written for; empty when nothing shows which are used.
    heeded    The hosts whose objections stop a rule: all that this user runs, or all if that is unknown.
    loaded    The files that each host loads here.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.root = os.path.realpath(workspace.root)
        running, installed = registry.current_host(os.environ), instructions.installed()
        here = list(dict.fromkeys(filter(None, [running, *instructions.traced(self.root)])))
        self.audience = here or installed
        self.heeded = list(dict.fromkeys(here + installed)) or list(registry.NAMES)
        self.project = Project(self.root)
        self.loaded = {host: instructions.loaded(host, self.project) for host in registry.NAMES}
        self._hosts = self.audience or list(registry.NAMES)

    def name(self, path: str) -> str:
        return display(path, self.root)

    def suggest(self, lesson: Lesson) -> str:
        """The name of the file that the lesson would go to; "" if there is none."""
        return next(map(self.name, self.choices(lesson)), "")

    def choices(self, lesson: Lesson) -> list[str]:
        """Where the lesson may go, best first."""
        if self.workspace.is_personal:
            return self._users_files(self.audience)
        layer = layer_of(lesson)
        if layer == PROCEDURE and (folders := self._skill_folders()):
            return [os.path.realpath(choose_skill(self.root, folders, lesson))]
        paths = [self._main] if self._main else []
        if layer in _LAYER_FILES:
            path = self._path(_LAYER_FILES[layer])
            readers = set(self.readers(path))
            # A layer's own file is not worth losing a host that reads only the main one.
            if readers and readers >= set(self.readers(self._main)) & set(self.audience):
                paths.insert(0, path)
        return [path for path in paths if self._may_route_to(path)]

    def resolve(self, name: str, persona: bool) -> tuple[str, str]:
        """The file to write when `name` was asked for, and why it is another one, if it is."""
        if not name.strip() or "\0" in name:
            raise LessonbookError("the target is empty; name a Markdown file in the workspace")
        path = self._path(os.path.expanduser(name))
        if self.workspace.is_personal:
            if path not in (own := self._users_files(registry.NAMES)):
                raise LessonbookError(
                    f"a personal lesson goes only into a file of your own: {', '.join(own)}"
                )
            return path, ""
        if not inside(path, self.root):
            raise LessonbookError(f"{name} is {path}, which is not a file of the workspace {self.root}")
        if not path.lower().endswith(_MARKDOWN) and not any(path in each for each in self.loaded.values()):
            raise LessonbookError(f"{name} is not a Markdown file; name one such as {_MOST_WIDELY_READ}")
        if display(path, self.workspace.learning).partition("/")[0] in _VIEWS:
            raise LessonbookError(f"Lessonbook rewrites {name} itself; name a file that the agent loads")
        if not persona and (self._is_persona(path) or os.path.basename(name).lower() in PERSONA):
            raise LessonbookError(
                f"{name} defines the agent's persona and is never written automatically."
                " To put a rule there, use `learnings promote ID --to FILE --force`"
            )
        host, hidden = self._hidden_by(path)
        if not hidden:
            return path, ""
        why = f"creating {name} would hide {self.name(hidden)} from {instructions.title(host)}"
        if not self._may_route_to(hidden):
            raise LessonbookError(f"{why}; name another file")
        return hidden, f"{why}, so the rule went there"

    def unreached(self, path: str, data: bytes) -> list[str]:
        """The titles of the hosts here that would not load this file."""
        project = Project(self.root, {path: data})
        missing = [host for host in self.audience if path not in instructions.loaded(host, project)]
        return [instructions.title(host) for host in missing]

    def _path(self, name: str) -> str:
        return os.path.realpath(os.path.join(self.root, name))

    def _users_files(self, hosts: Sequence[str]) -> list[str]:
        """The instruction files that each host loads in every project: its usual one, or a new one."""
        found = []
        for host in hosts:
            usual = self._path(os.path.join(registry.layout(host).folder(), instructions.default_file(host)))
            new = instructions.new_file(host, self.root, user=True)
            found += [usual] * (usual in self.loaded[host])
            found += [new] * (new in instructions.loaded(host, Project(self.root, {new: b"text"})))
        return list(dict.fromkeys(found))

    def readers(self, path: str) -> list[str]:
        return [host for host in self._hosts if path in self.loaded[host]]

    def _is_persona(self, path: str) -> bool:
        linked = (self._path(name.upper().replace(".MD", ".md")) for name in PERSONA)
        return os.path.basename(path).lower() in PERSONA or path in linked

    def _may_route_to(self, path: str) -> bool:
        return inside(path, self.root) and not self._is_persona(path)

    @cached_property
    def _main(self) -> str:
        """The existing file that most hosts here load, or else the new one that most of them would."""
        firsts = [path for host in self._hosts for path in self.loaded[host] if self._is_main(host, path)]
        if firsts:
            return max(firsts, key=lambda path: len(self.readers(path)))
        names = [instructions.new_file(host, self.root) for host in self.audience] or [_MOST_WIDELY_READ]
        paths = [path for path in map(self._path, names) if not self._hidden_by(path)[1]]
        return min(paths, key=lambda path: len(self.unreached(path, b"text")), default="")

    def _is_main(self, host: str, path: str) -> bool:
        default, name = instructions.default_file(host), os.path.basename(path)
        at_top = os.path.dirname(path) == self.root and name.lower() not in _NEVER_MAIN
        named = (self._path(default), instructions.new_file(host, self.root))
        return self._may_route_to(path) and (at_top or name == default or path in named)

    def _hidden_by(self, path: str) -> tuple[str, str]:
        """A host, and the file that it would stop loading if `path` were created."""
        then = Project(self.root, {path: b"text"})
        defaults = [self._path(instructions.default_file(host)) for host in registry.NAMES]
        for host in registry.NAMES:
            for hidden in instructions.hidden_by(host, self.root, path):
                if host in self.heeded and (self.audience or hidden in defaults):
                    return host, hidden
                # A teammate's host counts too, unless one that is used here can be reached in no other way.
                needed = any(
                    path in instructions.loaded(each, then) and hidden not in self.loaded[each]
                    for each in self.audience
                )
                if hidden in defaults and not needed:
                    return host, hidden
        return "", ""

    def _skill_folders(self) -> list[str]:
        folders = [folder for host in self._hosts for folder in instructions.skill_folders(host)]
        return sorted(
            dict.fromkeys(folder for folder in folders if inside(self._path(folder), self.root)),
            key=lambda folder: (not os.path.isdir(self._path(folder)), -folders.count(folder)),
        )
