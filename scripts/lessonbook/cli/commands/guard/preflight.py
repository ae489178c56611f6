"""Check a request for contradictions, and resolve its dates, referents and quantities.

It exits 0 whatever it finds. `learnings guard config preflight advise` does the same on every prompt.

Example: learnings guard preflight 'Send the report tomorrow, and do not send the report'
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.parser import parse_with_text
from lessonbook.guard import session, settings
from lessonbook.guard.preflight.report import Report

parse = parse_with_text


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("text", nargs="*", metavar="TEXT", help="the request (default: standard input)")


def run(context: Context) -> int:
    words = context.args.text
    text = output.read_stdin("request") if words in ([], ["-"]) else " ".join(map(output.argument, words))
    chosen = settings.load(context.workspace.project)
    for fault in chosen.faults:
        output.warn(fault)
    report = Report(text, chosen)
    if context.workspace.is_set_up():
        session.record(context.workspace, "", chosen, text, report, "reported")
    lines = [
        f"Contradiction: {report.contradiction.question}" if report.contradiction else "No contradiction."
    ]
    lines += [f'  "{each.text}" = {each.value} ({each.kind})' for each in report.resolved]
    context.emit(report.as_dict(), "\n".join(lines))
    return 0
