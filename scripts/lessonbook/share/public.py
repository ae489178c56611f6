"""The part of a lesson that may leave the machine, and putting shared values back into a lesson."""

from __future__ import annotations

import os
import re

from lessonbook.lesson import Lesson, correction_details
from lessonbook.share.versions import FIELDS, LISTS, STATUSES, TEXTS, Values
from lessonbook.store import lessons, share
from lessonbook.store.connection import Store
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact

_NAME = r"""[^\s/\\"'`:;,()\[\]<>]+"""
_ANY_HOME = re.compile(
    rf"(?:(?<![A-Za-z0-9_.~/-])|(?<=file://)|(?<=\s-[A-Za-z]))(?:"
    rf"(?:/mnt/[a-z]|/[a-z]|/var|/usr|/export)?/(?:home|Users)/{_NAME}|/root(?![\w.-])"
    rf"|(?i:[a-z]:[\\/]+Users[\\/]+)(?:{_NAME} {_NAME}(?=[\\/])|{_NAME}))"
)
# How accepting a candidate quotes it. These are known by their form where the candidate itself is gone.
_QUOTATION = re.compile(r"^First put as: .*|^Failed: (?s:.*?)\nError: (?s:.*?)\nWorked: .*", re.MULTILINE)


def tidy(field: str, text: str) -> str:
    """A value as every machine spells it: clean, redacted, and safe from an editor that trims lines."""
    if not text:
        return ""
    lines = redact(clean(text)).split("\n")
    if field in TEXTS:
        return "\n".join(map(str.rstrip, lines)).strip()
    items = filter(None, (" ".join(line.split()) for line in lines))
    return ("\n" if field in LISTS else " ").join(dict.fromkeys(items))


def local_values(lesson: Lesson) -> Values:
    """The fields that `share` follows, as they stand here."""
    plain = ("summary", "correct", "details", "type", "pattern", "area", "scope", "superseded_by")
    return {
        **{field: getattr(lesson, field) for field in plain},
        **{field: "\n".join(getattr(lesson, field)) for field in LISTS},
        "notes": "",
        # Whether it became a rule is each machine's own business.
        "status": lesson.status if lesson.status in STATUSES else "pending",
        "standing": "true" if lesson.standing else "",
    }


def values(store: Store, lesson: Lesson) -> Values:
    """What others may see: no quotation from a transcript, and no path that names a home."""
    found = local_values(lesson)
    found["details"] = _split_details(store, lesson)[0]
    successor = lessons.by_id(store, lesson.superseded_by) if lesson.superseded_by else None
    found["superseded_by"] = successor.uid if successor else ""
    projects = (store.workspace.root, store.workspace.project, lesson.workspace)
    return {field: tidy(field, without_homes(found[field], projects)) for field in FIELDS}


def without_homes(text: str, projects: tuple[str, ...] = ()) -> str:
    """Make paths in a project relative to it, and start those in anyone's home with `~`."""
    if "/" not in text and "\\" not in text:
        return text
    home = os.path.expanduser("~")
    short = {**dict.fromkeys(projects, "."), home: "~", os.path.realpath(home): "~"}
    for folder in sorted(short, key=len, reverse=True):
        if len(folder) > 3 and folder in text:
            # "/app" is not the project in "src/app"; a longer path is itself wherever it stands.
            start = r"(?<![\w.~-])" if len(re.findall(r"[\\/]", folder)) < 2 else ""
            text = re.sub(rf"{start}{re.escape(folder)}(?![\w-]|\.\w)", short[folder], text)
    return _ANY_HOME.sub("~", text)


def full_details(shared: Values) -> str:
    return "\n\n".join(filter(None, (shared["details"], shared["notes"])))


def put(store: Store, lesson: Lesson, shared: Values, fields: set[str]) -> None:
    """Give `lesson` these fields of `shared`, in memory. What its details quote from transcripts stays."""
    own, quoted = _split_details(store, lesson)
    rest = _without_answer(lesson)
    for field in fields & {"summary", "correct", "type", "pattern", "area", "scope"}:
        setattr(lesson, field, shared[field])
    for field in fields.intersection(LISTS):
        setattr(lesson, field, shared[field].split("\n") if shared[field] else [])
    if "standing" in fields:
        lesson.standing = bool(shared["standing"])
    if "status" in fields and (lesson.status in STATUSES or shared["status"] == "wont_fix"):
        lesson.status = shared["status"]
    if fields & {"details", "notes"} and own != full_details(shared):
        rest = f"{full_details(shared)}\n\n{quoted}".strip()
    if fields.intersection(TEXTS):
        answer = correction_details(lesson.summary, lesson.correct) if lesson.correct else ""
        lesson.details = f"{answer}\n\n{rest}".strip()


def _without_answer(lesson: Lesson) -> str:
    """The details without the two lines in which a correction repeats its summary and its answer."""
    generated = correction_details(lesson.summary, lesson.correct) if lesson.correct else ""
    return lesson.details.removeprefix(generated).strip()


def _split_details(store: Store, lesson: Lesson) -> tuple[str, str]:
    """The details that someone wrote, and those that quote a transcript."""
    details = _without_answer(lesson)
    quoted = _QUOTATION.findall(details)
    mined = share.mined_text(store, lesson) if details else ""
    if not (quoted or mined):
        return details, ""
    own: list[str] = []
    for line in _QUOTATION.sub("", details).split("\n"):
        said = (line.partition(": ")[2] or line).strip()
        (quoted if said and said in mined else own).append(line)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(own)).strip(), "\n".join(quoted)
