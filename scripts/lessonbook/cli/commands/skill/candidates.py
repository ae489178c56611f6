"""Find the skills that are about a query, such as the one that a lesson belongs in.

Example: learnings skill candidates --query 'docker build cache'
"""

from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import model_options, skill_options
from lessonbook.skills import discovery, search


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--query", required=True, type=output.argument, metavar="TEXT", help="plain words")
    skill_options.add_folders(parser)
    skill_options.add_limit(parser, 10, "skills to show")
    about = "also by meaning, with your embedding model"
    parser.add_argument("--semantic", "--execute-semantic", action="store_true", help=about)
    parser.add_argument("--rerank", action="store_true", help="reorder the best 20 with your reranker")
    model_options.add_timeout(parser, 20)


def run(context: Context) -> int:
    args = context.args
    skills = discovery.discover(context.workspace.root, args.skills_dir)
    if args.semantic or args.rerank:
        from lessonbook.models import skill_order
        from lessonbook.models.search import Wanted

        wanted = Wanted(args.semantic, args.rerank, args.model_timeout)
        matches = skill_order.rank(context.store(), skills, args.query, wanted, output.warn)
    else:
        matches = search.rank(skills, args.query)
    shown, problems = matches[: args.limit or None], discovery.problems(skills)
    lines = [f"[skill] {len(matches)} of {len(skills)} skill(s) match"]
    for match in shown:
        lines += [
            f"  {match.score:.2f}  {match.found.name}  {match.found.path}",
            f"        {'; '.join(match.reasons)}",
        ]
    if len(shown) < len(matches):
        lines.append(f"  {len(matches) - len(shown)} more; --limit 0 shows all")
    rows = [match.as_dict() for match in shown]
    context.emit(
        {"query": args.query, "count": len(matches), "candidates": rows, "problems": problems},
        "\n".join(lines),
    )
    for row in () if context.json else problems:
        output.warn(f"{row['skill_name']}: {row['problem']}")
    return 0
