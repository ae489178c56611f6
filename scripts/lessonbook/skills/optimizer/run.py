"""One skill's run: its saved state together with the versions and scores that the state refers to."""

from __future__ import annotations

from dataclasses import astuple

from lessonbook import clock
from lessonbook.files import atomic
from lessonbook.files.change import Change, Edit
from lessonbook.skills import document
from lessonbook.skills.document import Skill
from lessonbook.skills.optimizer import leverage, marks, measuring, results, rubric
from lessonbook.skills.optimizer.agents import Agent
from lessonbook.skills.optimizer.marks import Mark
from lessonbook.skills.optimizer.prompts import Suite
from lessonbook.skills.optimizer.state import PLAIN, Folder, State, file_name, home
from lessonbook.workspace import Workspace

BY_ROUNDS, BY_SIZE, BY_LEVERAGE, BY_USER = "rounds", "size", "low_leverage", "rejected"


class Run:
    """`skill` is the user's own file as it was read, and `warnings` what the caller should pass on."""

    def __init__(
        self, workspace: Workspace, skill: Skill, suite: Suite, runner: Agent | None, state: State
    ) -> None:
        self.workspace, self.skill, self.suite, self.runner, self.state = (
            workspace,
            skill,
            suite,
            runner,
            state,
        )
        self.folder = Folder(workspace, skill.path)
        self.warnings: list[str] = []
        self.log_path = home(workspace, "results.tsv")
        self.keep_path = home(workspace, f"KEEP-{file_name(skill.name)}.md")
        self._scores: dict[str, list[Mark]] = {}

    def version(self, version: str) -> Skill:
        return document.parse(self.folder.get(version), self.skill.path)

    def marks(self, version: str) -> list[Mark]:
        if version not in self._scores:
            samples = self.state.samples
            measured = (
                measuring.mark(self.suite, samples[version], samples[PLAIN]) if self.state.runner else None
            )
            self._scores[version] = rubric.score(self.version(version), measured)
        return self._scores[version]

    def total(self, version: str) -> float:
        return marks.total(self.marks(version))

    @property
    def spread(self) -> float:
        return measuring.spread(self.state.samples[self.state.original]) if self.state.runner else 0.0

    @property
    def size_percent(self) -> int:
        return len(self.version(self.state.best).text) * 100 // self.state.first_size

    @property
    def target(self) -> Mark | None:
        """The dimension for the next round."""
        return leverage.choose(self.marks(self.state.best), self.state.decided)

    def due_stop(self) -> str:
        if self.size_percent >= self.state.size_limit:
            return BY_SIZE
        if len(self.state.decided) >= self.state.rounds:
            return BY_ROUNDS
        return "" if self.target else BY_LEVERAGE

    def why_stopped(self) -> str:
        return {
            BY_ROUNDS: f"{len(self.state.decided)} rounds are done",
            BY_SIZE: f"the skill has grown to {self.size_percent}% of its first size",
            BY_LEVERAGE: "only low-leverage dimensions remain",
        }.get(self.state.stop, "the changes were rejected")

    def change(self, old: str, new: str) -> Change:
        edit = Edit(self.skill.path, self.folder.get(old), self.folder.get(new))
        return Change("skill-optimize", f"Optimize the skill {self.skill.name}", [edit])

    def reset_draft(self) -> None:
        atomic.write_text(self.folder.draft, self.version(self.state.best).text, 0o600)

    def log(self, status: str, words: str, old: str, new: str, dimension: str = "", commit: str = "") -> None:
        """Queue a row about the step from version `old` to `new`. Either is "" where there is no score."""
        row = results.Row(
            timestamp=clock.minute(clock.now()).replace(" ", "T"),
            commit=commit or results.NONE,
            skill=self.skill.name,
            round=str(len(self.state.decided)),
            old_score=str(self.total(old)) if old else results.NONE,
            new_score=str(self.total(new)) if new else results.NONE,
            status=status,
            dimension=dimension or results.NONE,
            note=results.note(words, new or old, self.marks(new or old), self.spread),
            eval_mode=results.MEASURED if self.state.runner else results.UNMEASURED,
        )
        self.state.unlogged.append(list(astuple(row)))

    def save(self) -> None:
        """The state goes first and carries its rows, so that a kill neither loses nor doubles one."""
        self.folder.save(self.state)
        if self.state.unlogged:
            results.append(self.log_path, [results.Row(*row) for row in self.state.unlogged])
            self.state.unlogged = []
            self.folder.save(self.state)
