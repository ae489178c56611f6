"""Check the store, fire each installed hook with a harmless payload, and give the fix for each problem.

It exits 1 if something is broken. Warnings alone leave it at 0.

Example: learnings doctor
"""

from argparse import ArgumentParser
from dataclasses import asdict

from lessonbook import clock
from lessonbook.cli.context import UPKEEP, Context
from lessonbook.hooks import health
from lessonbook.upkeep.doctor import checks
from lessonbook.upkeep.doctor.case import PROBLEM, WARNING, Finding

GROUP = UPKEEP


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--clear-faults", action="store_true", help="first forget the faults of past hooks")


def run(context: Context) -> int:
    workspace = context.workspace
    if context.args.clear_faults:
        health.clear_faults(workspace)
    findings = checks.examine(workspace)
    problems, warnings = (sum(each.status == status for each in findings) for status in (PROBLEM, WARNING))
    fired = {
        host: {event: clock.iso(at) for event, at in times.items()}
        for host, times in health.fired(workspace).items()
    }
    verdict = f"Problems: {problems}. Warnings: {warnings}." if problems or warnings else "All is well."
    context.emit(
        {"ok": not problems, "checks": list(map(asdict, findings)), "fired": fired},
        "\n".join([*_lines(findings), "", verdict]),
    )
    return 1 if problems else 0


def _lines(findings: list[Finding]) -> list[str]:
    width = max(len(each.topic) for each in findings)
    lines = []
    for each in findings:
        lines.append(f"{each.status:7}  {each.topic:{width}}  {each.message}")
        lines += [f"{'':{width + 11}}Fix: {each.fix}"] if each.fix else []
    return lines
