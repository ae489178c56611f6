"""`model`, which sets up the optional models, and `review draft`, which asks one."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from lessonbook import config
from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.options import (
    count_option,
    flag,
    model_timeout,
    one_of,
    option,
    seconds,
    section,
    text_option,
)
from lessonbook.cli.parser import command
from lessonbook.errors import UsageError
from lessonbook.llm import LONGEST_TIMEOUT, endpoint, review, search
from lessonbook.llm.client import Client
from lessonbook.llm.endpoint import ModelError
from lessonbook.llm.search import Space
from lessonbook.store import vectors
from lessonbook.text.excerpt import one_line


def wanted(context: Context, semantic: bool, rerank: bool) -> search.Models:
    return search.Models(context.workspace.project, semantic, rerank, context.args.model_timeout, output.warn)


@command("model set")
@option("role", choices=endpoint.ROLES)
@one_of(
    text_option("--url", "an OpenAI-compatible API: its base, or the whole address"),
    text_option("--command", "chat only: a shell command that prints the answer"),
    required=True,
)
@text_option("--model NAME", "the model's name at that address")
@option("--api-key-env VARIABLE", "the variable that holds the key, not the key")
@option("--timeout SECONDS", "default: 20, and for chat 180", type=seconds(LONGEST_TIMEOUT))
@flag("--here", "for this workspace only")
@section(
    "embedding only",
    count_option("--batch-size N", "texts in a request (default: 32)"),
    text_option("--query-prefix TEXT", "if the model wants one: 'query: '"),
    text_option("--document-prefix TEXT", "likewise: 'passage: '"),
)
def run_model_set(context: Context, args: Namespace) -> int:
    """Name the model for a role in your own configuration, in place of any before it.

      embedding  for --semantic, such as Qwen3-Embedding-0.6B
      reranker   for --rerank, such as bge-reranker-v2-m3
      chat       for `review draft`, `skill propose --draft-with-model` and grading a skill's answers

    Nothing is sent until a command asks for the model, and then only redacted text. A command gets the
    prompt on standard input, or as the argument {prompt}.

    Example: learnings model set embedding --url http://127.0.0.1:8080/v1 --model Qwen3-Embedding-0.6B
    Example: learnings model set chat --command 'claude -p --tools ""'
    """
    names = dict.fromkeys(name for settings in endpoint.SETTINGS.values() for name in settings)
    values = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    chosen = endpoint.parse(args.role, values, "these options")
    endpoint.change(context.workspace.project if args.here else "", args.role, values)
    if endpoint.find(context.workspace.project, args.role) != chosen:
        output.warn("in this workspace its own setting or a LESSONBOOK_ variable comes first")
    return context.emit(
        chosen.as_dict(),
        f"[model] The {args.role} model is {chosen.place}, saved in {config.path()}\n"
        f"  `learnings model check {args.role}` tries it.",
    )


@command("model off")
@option("role", choices=endpoint.ROLES)
@flag("--here", "for this workspace only")
def run_model_off(context: Context, args: Namespace) -> int:
    """Switch a role's model off. With --here it is off in this workspace whatever is set for all.

    Example: learnings model off chat --here
    """
    role, project = args.role, context.workspace.project
    endpoint.change(project if args.here else "", role, None)
    if left := endpoint.find(project, role):
        output.warn(f"this workspace still uses {left.place}, by its own setting or a LESSONBOOK_ variable")
    where = " in this workspace" if args.here else ""
    return context.emit({"role": role, "status": "off"}, f"[model] The {role} model is off{where}.")


@command("model check")
@option("role", "default: all", nargs="?", choices=endpoint.ROLES)
@model_timeout(20)
def run_model_check(context: Context, args: Namespace) -> int:
    """Show the models that are set, and try each on a sentence of ours. Exits 1 if one fails.

    Example: learnings model check
    """
    rows = [_tried(context, role) for role in endpoint.ROLES if args.role in (None, role)]
    lines = [f"{row['role']:11}{row['status']:8}{row['message']}" for row in rows]
    return context.emit(rows, *lines, failed=any(row["status"] == "failed" for row in rows))


def _tried(context: Context, role: str) -> dict[str, object]:
    row: dict[str, object] = {"role": role}
    try:
        found = endpoint.find(context.workspace.project, role)
        if found is None:
            how = f"`learnings model set {role} --help` shows how to set it"
            return {**row, "status": "off", "message": how}
        row = found.as_dict()
        outcome = search.self_test(replace(found, timeout=context.args.model_timeout or found.timeout))
    except ModelError as error:
        return {**row, "status": "failed", "message": str(error)}
    name = f"{found.model} at " if found.model else ""
    return {**row, "status": "ok", "message": f"{name}{found.place} {outcome}"}


@command("model index")
@flag("--everywhere", "include other projects' own lessons")
@flag("--clear", "delete all cached vectors instead")
@model_timeout(20)
def run_model_index(context: Context, args: Namespace) -> int:
    """Embed every lesson that has no vector yet, so that `search --semantic` covers them all.

    A search does this itself for a few seconds, which is enough for a small store. An interrupted run
    keeps its work.

    Example: learnings model index
    """
    if args.clear:
        cleared = vectors.clear(context.existing_store())
        return context.emit({"cleared": cleared}, f"[model] Deleted the vectors of {cleared:,} lesson(s).")
    client = Client(endpoint.require(context.workspace.project, endpoint.EMBEDDING, args.model_timeout))
    space = Space(context.store(), client, everywhere=args.everywhere)
    with closing(space), output.Progress("Embedding lessons") as progress:
        added = search.index(space, progress)
    text = f"[model] Embedded {added:,} lesson(s). None is left without a vector."
    return context.emit({"embedded": added}, text)


@command("review draft")
@text_option("ids ID", "default: those that no model has judged", nargs="*")
@count_option("--limit N", "default: 10; 0 is no limit", default=10)
@flag("--dry-run", "ask the model, and change nothing")
@flag("--undo", "take back the drafts of these, or of all")
@model_timeout(180)
def run_review_draft(context: Context, args: Namespace) -> int:
    """Have your chat model word or reject waiting candidates. It accepts none.

    A worded candidate still waits for `review accept`. A rejected one can be accepted all the same, and
    --undo puts either back as it was. `learnings model set chat` names the model.

    Example: learnings review draft --limit 5
    """
    if args.undo:
        return _undo(context)
    model = endpoint.require(context.workspace.project, endpoint.CHAT, args.model_timeout)
    store = context.store_for_change()
    waiting = review.waiting(store, args.ids)
    chosen = waiting if args.ids else waiting[: args.limit or None]
    drafts = []
    for draft in review.draft(store, model, chosen, not args.dry_run, output.warn):
        drafts.append(draft)
        if not context.json:  # a model can take a minute for each
            output.say(_drafts_text(draft))
    done = [draft for draft in drafts if draft.outcome != review.SKIPPED]
    if done and not args.dry_run:
        context.changed()
    if len(done) < len(drafts):
        output.warn(f"{len(drafts) - len(done)} candidate(s) got no usable draft and are as they were")
    left = len(waiting) - len(done)
    answer = {"dry_run": args.dry_run, "drafts": [draft.as_dict() for draft in drafts], "left": left}
    return context.emit(answer, _closing(done, left, args.dry_run))


def _undo(context: Context) -> int:
    if context.args.dry_run:
        raise UsageError("--undo asks no model, so it takes no --dry-run")
    restored = review.undo(context.existing_store(), context.args.ids)
    if restored:
        context.changed()
    ids = [candidate.id for candidate in restored]
    return context.emit({"restored": ids}, f"[review] {len(ids)} candidate(s) wait in their own words again.")


def _drafts_text(draft: review.Draft) -> str:
    fields = (
        ("was", one_line(draft.candidate.summary)[:400]),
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
