"""Which skills may be written without a person's approval of the diff."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from lessonbook.hosts.skills import AGENT, LOCAL, UNREADABLE
from lessonbook.skills.discovery import Found
from lessonbook.text import shell

# Skills that steer the agent's everyday work, where a wrong line costs most.
CORE = (
    "hermes-*", "gsd-*", "github-*", "mcp-*", "native-mcp", "claude-code", "codex", "opencode", "subagent-*",
    "systematic-debugging", "test-driven-development", "debugging-hermes-*", "requesting-code-review", "plan",
)  # fmt: skip


@dataclass(frozen=True)
class Policy:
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
        if self.protect_core and not is_named and _matches(found.name, CORE):
            return "core-skill-auto-apply-protected", "it is a core skill; --allow-auto-apply-skill overrides"
        return None


def _matches(name: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(name.casefold(), glob.casefold()) for glob in globs)
