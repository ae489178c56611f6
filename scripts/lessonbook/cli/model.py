"""`model`: the optional models."""

from __future__ import annotations

from argparse import ArgumentParser
from contextlib import closing
from dataclasses import replace

from lessonbook import config
from lessonbook.cli import output
from lessonbook.cli.context import Context, count, seconds
from lessonbook.cli.parser import command, flag, option, options
from lessonbook.llm import endpoint, search
from lessonbook.llm.client import Client
from lessonbook.llm.endpoint import ModelError
from lessonbook.llm.search import Space
from lessonbook.store import vectors

timeout = seconds(endpoint.LONGEST_TIMEOUT)


def add_timeout(parser: ArgumentParser, default: int) -> None:
    about = f"how long to wait for a model (default: its own setting, or {default})"
    parser.add_argument("--model-timeout", type=timeout, metavar="SECONDS", help=about)


def wanted(context: Context, semantic: bool, rerank: bool) -> search.Models:
    return search.Models(context.workspace.project, semantic, rerank, context.args.model_timeout, output.warn)


def _model_set_options(parser: ArgumentParser) -> None:
    text = output.argument
    parser.add_argument("role", choices=endpoint.ROLES)
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--url", type=text, help="an OpenAI-compatible API: its base, or the whole address")
    where.add_argument("--command", type=text, help="chat only: a shell command that prints the answer")
    parser.add_argument("--model", type=text, metavar="NAME", help="the model's name at that address")
    parser.add_argument(
        "--api-key-env", metavar="VARIABLE", help="the variable that holds the key, not the key"
    )
    parser.add_argument("--timeout", type=timeout, metavar="SECONDS", help="default: 20, and for chat 180")
    parser.add_argument("--here", action="store_true", help="for this workspace only")
    group = parser.add_argument_group("embedding only")
    group.add_argument("--batch-size", type=count, metavar="N", help="texts in a request (default: 32)")
    group.add_argument("--query-prefix", type=text, metavar="TEXT", help="if the model wants one: 'query: '")
    group.add_argument("--document-prefix", type=text, metavar="TEXT", help="likewise: 'passage: '")


@command("model set")
@options(_model_set_options)
def run_model_set(context: Context) -> int:
    """Name the model for a role in your own configuration, in place of any before it.

      embedding  for --semantic, such as Qwen3-Embedding-0.6B
      reranker   for --rerank, such as bge-reranker-v2-m3
      chat       for `review draft`, `skill propose --draft-with-model` and grading a skill's answers

    Nothing is sent until a command asks for the model, and then only redacted text. A command gets the
    prompt on standard input, or as the argument {prompt}.

    Example: learnings model set embedding --url http://127.0.0.1:8080/v1 --model Qwen3-Embedding-0.6B
    Example: learnings model set chat --command 'claude -p --tools ""'
    """
    args = context.args
    names = dict.fromkeys(name for settings in endpoint.SETTINGS.values() for name in settings)
    values = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    chosen = endpoint.parse(args.role, values, "these options")
    endpoint.change(context.workspace.project if args.here else "", args.role, values)
    if endpoint.find(context.workspace.project, args.role) != chosen:
        output.warn("in this workspace its own setting or a LESSONBOOK_ variable comes first")
    context.emit(
        chosen.as_dict(),
        f"[model] The {args.role} model is {chosen.place}, saved in {config.path()}\n"
        f"  `learnings model check {args.role}` tries it.",
    )
    return 0


@command("model off")
@option("role", choices=endpoint.ROLES)
@flag("--here", help="for this workspace only")
def run_model_off(context: Context) -> int:
    """Switch a role's model off. With --here it is off in this workspace whatever is set for all.

    Example: learnings model off chat --here
    """
    role, project = context.args.role, context.workspace.project
    endpoint.change(project if context.args.here else "", role, None)
    if left := endpoint.find(project, role):
        output.warn(f"this workspace still uses {left.place}, by its own setting or a LESSONBOOK_ variable")
    where = " in this workspace" if context.args.here else ""
    context.emit({"role": role, "status": "off"}, f"[model] The {role} model is off{where}.")
    return 0


@command("model check")
@option("role", nargs="?", choices=endpoint.ROLES, help="default: all")
@options(add_timeout, 20)
def run_model_check(context: Context) -> int:
    """Show the models that are set, and try each on a sentence of ours. Exits 1 if one fails.

    Example: learnings model check
    """
    rows = [_tried(context, role) for role in endpoint.ROLES if context.args.role in (None, role)]
    context.emit(rows, "\n".join(f"{row['role']:11}{row['status']:8}{row['message']}" for row in rows))
    return int(any(row["status"] == "failed" for row in rows))


def _tried(context: Context, role: str) -> dict[str, object]:
    row: dict[str, object] = {"role": role}
    try:
        found = endpoint.find(context.workspace.project, role)
        if found is None:
            return {
                **row,
                "status": "off",
                "message": f"`learnings model set {role} --help` shows how to set it",
            }
        row = found.as_dict()
        outcome = search.self_test(replace(found, timeout=context.args.model_timeout or found.timeout))
    except ModelError as error:
        return {**row, "status": "failed", "message": str(error)}
    name = f"{found.model} at " if found.model else ""
    return {**row, "status": "ok", "message": f"{name}{found.place} {outcome}"}


@command("model index")
@flag("--everywhere", help="include other projects' own lessons")
@flag("--clear", help="delete all cached vectors instead")
@options(add_timeout, 20)
def run_model_index(context: Context) -> int:
    """Embed every lesson that has no vector yet, so that `search --semantic` covers them all.

    A search does this itself for a few seconds, which is enough for a small store. An interrupted run
    keeps its work.

    Example: learnings model index
    """
    args = context.args
    if args.clear:
        cleared = vectors.clear(context.existing_store())
        context.emit({"cleared": cleared}, f"[model] Deleted the vectors of {cleared:,} lesson(s).")
        return 0
    client = Client(endpoint.require(context.workspace.project, endpoint.EMBEDDING, args.model_timeout))
    space = Space(context.store(), client, everywhere=args.everywhere)
    with closing(space), output.Progress("Embedding lessons") as progress:
        added = search.index(space, progress)
    context.emit({"embedded": added}, f"[model] Embedded {added:,} lesson(s). None is left without a vector.")
    return 0
