"""Have your chat model word or reject waiting candidates. It accepts none.

A worded candidate still waits for `review accept`. A rejected one can be accepted all the same, and
--undo puts either back as it was. `learnings model set chat` names the model.

Example: learnings review draft --limit 5
"""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import model_options
from lessonbook.cli.shared.numbers import count
from lessonbook.errors import UsageError
from lessonbook.models import endpoint, review


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "ids", metavar="ID", nargs="*", type=output.argument, help="default: those that no model has judged"
    )
    parser.add_argument("--limit", type=count, default=10, metavar="N", help="default: 10; 0 is no limit")
    parser.add_argument("--dry-run", action="store_true", help="ask the model, and change nothing")
    parser.add_argument("--undo", action="store_true", help="take back the drafts of these, or of all")
    model_options.add_timeout(parser, 180)


def run(context: Context) -> int:
    args = context.args
    if args.undo:
        return _undo(context)
    model = endpoint.require(context.workspace.project, endpoint.CHAT, args.model_timeout)
    store = context.store() if args.dry_run else context.existing_store()
    waiting = review.waiting(store, args.ids)
    chosen = waiting if args.ids else waiting[: args.limit or None]
    drafts = []
    for draft in review.draft(store, model, chosen, not args.dry_run, output.warn):
        drafts.append(draft)
        if not context.json:  # a model can take a minute for each
            output.say(_as_text(draft))
    done = [draft for draft in drafts if draft.outcome != review.SKIPPED]
    if done and not args.dry_run:
        context.changed(dashboard=True)
    if len(done) < len(drafts):
        output.warn(f"{len(drafts) - len(done)} candidate(s) got no usable draft and are as they were")
    left = len(waiting) - len(done)
    answer = {"dry_run": args.dry_run, "drafts": [draft.as_dict() for draft in drafts], "left": left}
    context.emit(answer, _closing(done, left, args.dry_run))
    return 0


def _undo(context: Context) -> int:
    if context.args.dry_run:
        raise UsageError("--undo asks no model, so it takes no --dry-run")
    restored = review.undo(context.existing_store(), context.args.ids)
    if restored:
        context.changed(dashboard=True)
    ids = [candidate.id for candidate in restored]
    context.emit({"restored": ids}, f"[review] {len(ids)} candidate(s) wait in their own words again.")
    return 0


def _as_text(draft: review.Draft) -> str:
    fields = (
        ("was", " ".join(draft.candidate.summary.split())[:400]),
        ("now", draft.summary),
        ("when", ", ".join(draft.when)),
        ("why", draft.reason),
    )
    lines = [f"  {name:6}{value}" for name, value in fields if value]
    return "\n".join([f"{draft.candidate.id}  {draft.outcome}", *lines, ""])


def _closing(done: Sequence[review.Draft], left: int, dry_run: bool) -> str:
    if not done:
        return f"[review] Nothing was drafted; {left} candidate(s) wait for a draft."
    outcomes = [draft.outcome for draft in done]
    counts = ", ".join(f"{outcomes.count(name)} {name}" for name in review.OUTCOMES if name in outcomes)
    if dry_run:
        return f"[review] Dry run: {counts}. Nothing was changed."
    return (
        f"[review] {counts}; {left} left to draft. These are a model's proposals:\n"
        "  learnings review accept ID        keeps one as it is worded now, even a rejected one\n"
        "  learnings review draft --undo ID  puts one back as it was"
    )
