"""The unattended pass over all skills, and which it may write. A dry run takes the same path."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from lessonbook.errors import LessonbookError
from lessonbook.files import writer
from lessonbook.files.change import Edit, sha256
from lessonbook.files.skill_file import HARD_CAP
from lessonbook.hosts.skills import AGENT, LOCAL, UNREADABLE
from lessonbook.lesson import Lesson
from lessonbook.skills import applying, discovery, evidence, proposal, rollback
from lessonbook.skills.applying import Options
from lessonbook.skills.discovery import Found
from lessonbook.skills.evidence import Use
from lessonbook.store.connection import Store
from lessonbook.text import shell, wordlists

PLANNED, APPLIED, SKIPPED, FAILED = STATUSES = ("planned", "applied", "skipped", "failed")


@dataclass(frozen=True)
class SkillFilter:
    """`allowed` and `blocked` are globs of names. To allow a skill is also to vouch for a local one."""

    allowed: Sequence[str] = ()
    blocked: Sequence[str] = ()
    protect_core: bool = True

    def refusal(self, found: Found | None) -> tuple[str, str] | None:
        """The reason to skip a skill, as a name and in words."""
        if found is None:
            return "skill-file-not-found", "it was loaded, but is in none of the folders searched"
        if found.skill is None or found.skill.problem:
            return "skill-invalid", found.problems[0]
        if found.pinned:
            return "pinned-skill", "it is pinned"
        if found.source == UNREADABLE:
            return UNREADABLE, found.problems[0]
        is_named = _matches(found.name, self.allowed)
        if found.source != AGENT and not (found.source == LOCAL and is_named):
            flag = shell.join(["--allow-auto-apply-skill", found.name])
            hint = f"; if it is yours, pass {flag}" if found.source == LOCAL else ""
            return "source-not-agent-created", f"its source is {found.source}{hint}"
        if found.duplicates:
            return "duplicate-name", f"{found.duplicates[0]} has the same name, so the evidence may be its"
        if _matches(found.name, self.blocked):
            return "auto-apply-blocklisted", "--block-auto-apply-skill names it"
        if self.allowed and not is_named:
            return "auto-apply-not-allowlisted", "--allow-auto-apply-skill does not name it"
        if self.protect_core and not is_named and _matches(found.name, wordlists.load("core_skills")):
            return "core-skill-auto-apply-protected", "it is a core skill; --allow-auto-apply-skill overrides"
        return None


def _matches(name: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(name.casefold(), glob.casefold()) for glob in globs)


@dataclass(frozen=True)
class Settings:
    write: bool = False
    days: int = 7
    folders: Sequence[str] = ()
    max_skills: int = 3
    min_evidence: int = 2
    variants: int = 1
    policy: SkillFilter = field(default_factory=SkillFilter)
    options: Options = field(default_factory=Options)


@dataclass
class Step:
    """What became of one skill. `details` are further keys of its JSON."""

    use: Use
    status: str = PLANNED
    reason: str = ""
    message: str = ""
    edits: list[Edit] = field(default_factory=list)
    outcome: applying.Outcome | None = None
    held: list[tuple[Lesson, str]] = field(default_factory=list)
    details: dict[str, object] = field(default_factory=dict)

    def skip(self, reason: str, message: str) -> None:
        self.status, self.reason, self.message = SKIPPED, reason, message

    def as_dict(self) -> dict[str, object]:
        found = self.use.found
        return {
            "skill_name": self.use.name,
            "status": self.status,
            "source": found.source if found else None,
            "target_path": found.path if found else None,
            "evidence_count": self.use.evidence,
            **({"reason": self.reason, "message": self.message} if self.reason else {}),
            **self.details,
            **({"apply_result": self.outcome.as_dict()} if self.outcome else {}),
        }


@dataclass
class AutoRun:
    steps: list[Step]
    skills: list[Found]
    drill: rollback.DrillState

    def count(self, status: str) -> int:
        return sum(step.status == status for step in self.steps)


def run(store: Store, settings: Settings, order: Callable[[list[Use]], list[Use]] = list) -> AutoRun:
    """`order` may rearrange the skills that passed every check, which decides those within --max-skills."""
    if settings.write:
        # A run that was killed during its check left lines that would pass for added ones.
        writer.recover(store.workspace)
    skills = discovery.discover(store.workspace.root, settings.folders)
    drill = rollback.drill_state(store.workspace, settings.options.drill_state)
    steps = [Step(use) for use in evidence.gather(store, skills, settings.days) if use.loads or use.evidence]
    for step in steps:
        try:
            if refusal := settings.policy.refusal(step.use.found) or _plan(store, step, settings):
                step.skip(*refusal)
        except LessonbookError as error:
            step.skip("skill-invalid", str(error))
    planned = {step.use: step for step in steps if step.status == PLANNED}
    ready = [planned[use] for use in order(list(planned))]
    in_turn = iter(ready)
    steps = [next(in_turn) if step.use in planned else step for step in steps]
    # Skipped skills do not count toward the limit, or a few busy bundled ones would shut out the rest.
    for position, step in enumerate(ready):
        if position >= settings.max_skills:
            step.skip("max-skills-reached", f"--max-skills is {settings.max_skills}; the next run takes it")
        elif settings.options.require_drill and not drill.allows_write:
            step.skip(applying.DRILL_REQUIRED, drill.remedy)
        elif settings.options.require_drill and position:
            step.skip(
                applying.DRILL_REQUIRED, f"the change to {ready[0].use.name} must pass a restore drill first"
            )
        elif settings.write:
            _write(store, step, settings.options)
    return AutoRun(steps, skills, drill)


def _plan(store: Store, step: Step, settings: Settings) -> tuple[str, str] | None:
    """Give the step its edits, or return the reason to skip it."""
    use = step.use
    assert use.found, "the filter refuses a skill that was not found"
    skill = use.found.readable()
    made = proposal.offer(store, use, skill, automatic=True)
    step.held = made.held
    step.details.update(current_sha256=sha256(skill.data), held_back=made.held_back())
    if not made.lessons:
        return "no-new-evidence", made.why_nothing()
    if use.evidence < settings.min_evidence:
        return "below-min-evidence", f"it has {use.evidence} of {settings.min_evidence} pieces of evidence"
    made.variants = proposal.variants(skill, made.lessons, settings.variants)
    step.details.update(variants=[each.as_dict() for each in made.variants], size_strategy=made.best.strategy)
    if made.best.strategy == proposal.TOO_LARGE:
        return "skill-content-hard-cap", f"it would have over {HARD_CAP:,} characters"
    if (inspected := applying.inspect(made.edits)).message:
        return inspected.reason, inspected.message
    step.edits = made.edits
    step.details.update(selected_variant=made.best.name, new_sha256=sha256(made.content))
    step.details.update(proposed_actions=made.actions(), diff=proposal.diff(skill, made.edits))
    return None


def _write(store: Store, step: Step, options: Options) -> None:
    try:
        outcome = applying.apply(store, step.use.name, step.edits, options)
    except LessonbookError as error:
        outcome = applying.Outcome("write-failed", str(error))
    step.outcome, step.status = outcome, APPLIED if outcome.entry else FAILED
    if not outcome.entry:
        step.reason, step.message = outcome.reason, outcome.message
