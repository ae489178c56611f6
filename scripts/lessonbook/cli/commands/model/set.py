"""Name the model for a role in your own configuration, in place of any before it.

  embedding  for --semantic, such as Qwen3-Embedding-0.6B
  reranker   for --rerank, such as bge-reranker-v2-m3
  chat       for `review draft` and `skill propose --draft-with-model`

Nothing is sent until a command asks for the model, and then only redacted text. A command gets the
prompt on standard input, or as the argument {prompt}.

Example: learnings model set embedding --url http://127.0.0.1:8080/v1 --model Qwen3-Embedding-0.6B
Example: learnings model set chat --command 'claude -p --tools ""'
"""

from __future__ import annotations

from argparse import ArgumentParser

from lessonbook import config
from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.shared import model_options
from lessonbook.cli.shared.numbers import count
from lessonbook.models import configure as model_configure
from lessonbook.models import endpoint


def configure(parser: ArgumentParser) -> None:
    text = output.argument
    parser.add_argument("role", choices=endpoint.ROLES)
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--url", type=text, help="an OpenAI-compatible API: its base, or the whole address")
    where.add_argument("--command", type=text, help="chat only: a shell command that prints the answer")
    parser.add_argument("--model", type=text, metavar="NAME", help="the model's name at that address")
    parser.add_argument(
        "--api-key-env", metavar="VARIABLE", help="the variable that holds the key, not the key"
    )
    parser.add_argument(
        "--timeout", type=model_options.timeout, metavar="SECONDS", help="default: 20, and for chat 180"
    )
    parser.add_argument("--here", action="store_true", help="for this workspace only")
    group = parser.add_argument_group("embedding only")
    group.add_argument("--batch-size", type=count, metavar="N", help="texts in a request (default: 32)")
    group.add_argument("--query-prefix", type=text, metavar="TEXT", help="if the model wants one: 'query: '")
    group.add_argument("--document-prefix", type=text, metavar="TEXT", help="likewise: 'passage: '")


def run(context: Context) -> int:
    args = context.args
    names = dict.fromkeys(name for settings in endpoint.SETTINGS.values() for name in settings)
    values = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    chosen = endpoint.parse(args.role, values, "these options")
    model_configure.change(context.workspace.project if args.here else "", args.role, values)
    if endpoint.find(context.workspace.project, args.role) != chosen:
        output.warn("in this workspace its own setting or a LESSONBOOK_ variable comes first")
    context.emit(
        chosen.as_dict(),
        f"[model] The {args.role} model is {chosen.place}, saved in {config.path()}\n"
        f"  `learnings model check {args.role}` tries it.",
    )
    return 0
