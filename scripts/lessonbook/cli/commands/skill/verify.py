"""Check that a proposal only adds accepted lessons that came from the skill's own use.

The diff is checked against the store and the files as they are now. A failed check exits 1.

Example: learnings skill verify --proposal-file proposal.json --format json > verdict.json
"""

from argparse import ArgumentParser

from lessonbook.cli.context import Context
from lessonbook.cli.shared import skill_options
from lessonbook.cli.shared.numbers import between
from lessonbook.skills import verifier


def configure(parser: ArgumentParser) -> None:
    about = "what `skill propose --output` saved"
    parser.add_argument("--proposal-file", required=True, type=skill_options.path, metavar="FILE", help=about)
    skill_options.add_skill(parser, "the skill that it must be about")
    about = "how far back to look for evidence (default: as far as the proposal did)"
    parser.add_argument("--days", type=between(1, 10**6), metavar="N", help=about)


def run(context: Context) -> int:
    args = context.args
    verdict = verifier.verify(context.store(), args.proposal_file, args.skill, args.days)
    lines = [f"[skill] The proposal for {verdict.name} {'fails' if verdict.failures else 'passes'}"]
    for name, faults in verdict.checks.items():
        lines += [f"  FAIL  {name}: {fault}" for fault in faults] or [f"  ok    {name}"]
    context.emit(verdict.as_dict(), "\n".join(lines))
    return 1 if verdict.failures else 0
