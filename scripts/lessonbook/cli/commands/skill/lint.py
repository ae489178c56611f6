"""Check skills against the Agent Skills specification.

An error breaks a rule of the specification, and makes the exit code 1. A warning goes against its advice.

Example: learnings skill lint .claude/skills/deploy
"""

from __future__ import annotations

from argparse import ArgumentParser
from dataclasses import asdict

from lessonbook.cli.context import Context
from lessonbook.cli.shared import optimizer_options
from lessonbook.errors import LessonbookError
from lessonbook.files.change import display
from lessonbook.skills import discovery
from lessonbook.skills.discovery import Found
from lessonbook.skills.optimizer import lint
from lessonbook.skills.optimizer.lint import ERROR, WARNING, Finding


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "skills",
        nargs="*",
        metavar="PATH",
        help="a skill's folder, file or name, or a folder of skills (default: all that the hosts find)",
    )
    parser.add_argument("--strict", action="store_true", help="exit 1 for warnings too")


def run(context: Context) -> int:
    root = context.workspace.root
    named = [found for wanted in context.args.skills for found in _find(context, wanted)]
    skills = {found.path: found for found in named or discovery.discover(root)}
    findings = [(path, finding) for path, found in skills.items() for finding in _findings(found)]
    errors, warnings = (
        [{"file": path, **asdict(finding)} for path, finding in findings if finding.severity == severity]
        for severity in (ERROR, WARNING)
    )
    failed = bool(errors or (context.args.strict and warnings))
    lines = [f"{display(path, root)}:{f.line}: {f.severity}: {f.message} [{f.rule}]" for path, f in findings]
    lines.append(f"{len(skills)} skill(s) checked: {len(errors)} error(s), {len(warnings)} warning(s)")
    answer = {"ok": not failed, "checked": list(skills), "errors": errors, "warnings": warnings}
    context.emit(answer, "\n".join(lines))
    return int(failed)


def _find(context: Context, wanted: str) -> list[Found]:
    try:
        return optimizer_options.find(context, wanted)
    except LessonbookError as error:
        return [Found(wanted, wanted, problems=[str(error)])]


def _findings(found: Found) -> list[Finding]:
    if found.skill is None:
        return [Finding(1, ERROR, "unreadable", problem) for problem in found.problems]
    findings = lint.check(found.skill)
    if found.duplicates:
        message = f"the name {found.name!r} is also used by {', '.join(found.duplicates)}"
        findings.append(Finding(found.skill.line_of("name"), WARNING, "duplicate-name", message))
    return findings
