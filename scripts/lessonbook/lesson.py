"""The lesson record, and the values that its fields may take."""

from typing import NamedTuple

from lessonbook.text.digest import digest
from lessonbook.text.tokens import folded_words

TYPES = ("COR", "LRN", "ERR", "FTR")
DOCUMENT = "DOC"  # ingested text: searched and exported, never recalled or promoted

STATUSES = ("pending", "in_progress", "resolved", "wont_fix", "promoted", "promoted_to_skill")
OPEN_STATUSES = ("pending", "in_progress")
SEALING_STATUSES = ("resolved", "promoted", "promoted_to_skill")

HOT, WARM, COLD = "hot", "warm", "cold"
RUNGS = ("recall", "rule", "pause", "block")

MAX_SUMMARY = 4_000
MAX_DETAILS = 200_000
MAX_LABEL = 500
EXPORT_MARK = "<!-- Written by Lessonbook. `learnings import` reads this file back. -->"
# The last line of an exported entry in which tags and images were escaped.
ESCAPED_MARK = "- **Escaped**: true"

# The "Source" in `extra` of what the user said, as self-improving-agent's files write it.
USER_FEEDBACK = "user_feedback"

ANY, FINISH = "any", "finish"

PERSONAL_MARK = "P"  # as in LRN-20260301-P001
TALLY_SUFFIX = ".tally"


class Check(NamedTuple):
    """What a lesson, a written rule or a guard asks of a session's calls.

    target    `events.SHELL`; for files `events.EDIT`, `events.READ` or ANY; or FINISH, the end of a turn.
    pattern   A command pattern for SHELL, and otherwise a glob. For FINISH, an empty one is any file.
    unless    Patterns or globs that spare a call.
    requires  A command that must have succeeded since the last edit. Without one, a match is forbidden.
    instead   The command to use in place of the forbidden one.
    """

    target: str
    pattern: str
    unless: tuple[str, ...] = ()
    requires: str = ""
    instead: str = ""

    @property
    def text(self) -> str:
        """The check in words."""
        what = " unless ".join(f"`{part}`" for part in (self.pattern, *self.unless))
        if self.target == FINISH:
            return f"run `{self.requires}` before finishing" + (
                f", after editing {what}" * bool(self.pattern)
            )
        if self.requires:
            return f"run `{self.requires}` before {what}"
        if self.instead:
            return f"use `{self.instead}`, not {what}"
        verb = {"shell": "run", ANY: "read or edit"}.get(self.target, self.target)
        return f"never {verb} {what}"


class Lesson:
    """One lesson: a row of the store, or a draft while `num` is 0.

    id, uid      The readable ID, and the 32 hex digits that identify it across machines.
    correct      For a correction whose summary is the mistake: what is right.
    when, globs  Words and file patterns that should bring the lesson to mind.
    wordings     Other summaries that were merged into this one.
    signature    The normalised error that it answers; `command` failed with it and `fix` worked.
    standing     Whether it is a preference that holds from now on.
    first_seen   A local date, like `last_seen`. `created_at` and `updated_at` are epoch seconds.
    promoted_to  The file that holds its rule.
    source       For ingested text, "KIND:SOURCE-ID".
    workspace    The key of the workspace where it was learned.
    origin       Who shared it; empty when it was learned here.
    extra        Imported fields that have no column of their own, such as Priority.
    rival        Not stored: set by recall to the ID of a newer lesson that seems to contradict it.
    """

    __slots__ = (
        "area", "command", "correct", "created_at", "details", "extra", "first_seen", "fix", "globs", "id",
        "last_seen", "num", "origin", "pattern", "promoted_to", "recurrence", "rival", "rung", "scope",
        "signature", "source", "standing", "status", "summary", "superseded_by", "tags", "tier", "topic",
        "type", "uid", "updated_at", "when", "wordings", "workspace",
    )  # fmt: skip

    def __init__(
        self,
        type: str,
        summary: str,
        details: str = "",
        *,
        correct: str = "",
        pattern: str = "",
        area: str = "",
        tags: "list[str] | None" = None,
        when: "list[str] | None" = None,
        globs: "list[str] | None" = None,
        wordings: "list[str] | None" = None,
        signature: str = "",
        command: str = "",
        fix: str = "",
        standing: bool = False,
        status: str = "pending",
        tier: str = HOT,
        rung: str = "recall",
        recurrence: int = 1,
        first_seen: str = "",
        last_seen: str = "",
        created_at: float = 0.0,
        updated_at: float = 0.0,
        promoted_to: str = "",
        superseded_by: str = "",
        source: str = "",
        topic: str = "",
        workspace: str = "",
        scope: str = "",
        origin: str = "",
        extra: "dict[str, str] | None" = None,
        id: str = "",
        uid: str = "",
        num: int = 0,
    ) -> None:
        self.num, self.id, self.uid, self.type = num, id, uid, type
        self.summary, self.details, self.correct = summary, details, correct
        self.pattern, self.area, self.tags = pattern, area, tags or []
        self.when, self.globs, self.wordings = when or [], globs or [], wordings or []
        self.signature, self.command, self.fix = signature, command, fix
        self.standing, self.status, self.tier, self.rung = standing, status, tier, rung
        self.recurrence, self.first_seen, self.last_seen = recurrence, first_seen, last_seen
        self.created_at, self.updated_at = created_at, updated_at
        self.promoted_to, self.superseded_by = promoted_to, superseded_by
        self.source, self.topic = source, topic
        self.workspace, self.scope, self.origin = workspace, scope, origin
        self.extra = extra or {}
        self.rival = ""

    @property
    def advice(self) -> str:
        """What to do, on one line. A correction's summary alone would state the mistake."""
        text = f"{self.correct.rstrip('.。')} (the mistake: {self.summary})" if self.correct else self.summary
        return " ".join(text.split())

    @property
    def is_users(self) -> bool:
        """Whether this user said it. What a teammate shared has not got their authority."""
        said = self.standing or self.type == "COR" or self.extra.get("Source") == USER_FEEDBACK
        return said and not self.origin

    @property
    def is_personal(self) -> bool:
        """Whether it is from the user's own store, which marks its IDs so that no project's is the same."""
        return self.scope == "global" and self.id.rpartition("-")[2].startswith(PERSONAL_MARK)

    @property
    def fingerprint(self) -> str:
        """Equal for entries that differ only in case and spacing."""
        parts = (self.type, self.summary, self.details, self.pattern, self.area, self.source)
        return digest(*(" ".join(folded_words(part)) for part in parts))

    def __repr__(self) -> str:
        return f"Lesson({self.id or self.type!r}, {self.summary!r})"


def correction_details(wrong: str, correct: str) -> str:
    return f"What I got wrong: {wrong}\nCorrect answer: {correct}"


def correct_answer(details: str) -> str:
    """The inverse of `correction_details`; empty for any other details."""
    return details.partition("\nCorrect answer: ")[2] if details.startswith("What I got wrong: ") else ""
