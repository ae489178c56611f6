"""Show each job's times and last result, and whether its scheduler still holds it.

It exits 0 whatever it finds; `learnings doctor` exits 1 for the same problems.

Example: learnings schedule status
"""

from argparse import ArgumentParser

from lessonbook import clock
from lessonbook.cli.context import Context
from lessonbook.upkeep.schedule import backends, health, install, record


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--backend", choices=backends.NAMES, default="", help="default: the installed one")


def run(context: Context) -> int:
    workspace = context.workspace
    saved = record.load(workspace.project)
    backend = context.args.backend or (saved.backend if saved else "")
    found = health.check(context.store())
    problems = [f"{each.problem}. {each.fix}." for each in install.obstacles(workspace)]
    problems += [f"{each.problem.rstrip('.')}. {each.fix}." for each in found if each.problem]
    installed = bool(saved and saved.backend == backend)
    if saved and installed:
        heading = f"Installed in {backend}, with times in {saved.zone or 'the local time zone'}."
    elif backend and backends.load(backend).present(record.group(workspace.project)):
        heading = f"{backend} holds jobs that are not on record. `learnings schedule install` renews them."
    elif saved:
        heading = f"Not installed in {backend}, but in {saved.backend}."
    else:
        heading = "Not installed. `learnings schedule install` installs it."
    value = {
        "installed": installed,
        "backend": backend or None,
        "zone": (saved.zone or None) if saved else None,
        "jobs": [each.as_dict() for each in found],
        "problems": problems,
    }
    context.emit(value, "\n".join([f"[schedule] {heading}", *map(_row, found), *problems]))
    return 0


def _row(each: health.JobHealth) -> str:
    cells = [f"{each.job:14}", f"{each.state:9}"]
    cells.append(f"last {clock.minute(each.last.started) if each.last else '-':16}")
    cells += [f"next {clock.minute(each.next)}", f"({each.cron})"] if each.cron else []
    return "  " + "  ".join(cells).rstrip()
