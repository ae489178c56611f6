"""Find lessons by words, a sentence, pk:KEY, entity:ID or topic:ID.

The query is plain text, with no operators. Example: learnings search "regenerate the api client"
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from lessonbook.cli import output
from lessonbook.cli.context import EVERYDAY, Context
from lessonbook.cli.parser import parse_with_text
from lessonbook.cli.shared import model_options
from lessonbook.cli.shared.numbers import count
from lessonbook.hosts import registry
from lessonbook.recall import search

GROUP = EVERYDAY


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="QUERY", nargs="*", help="what to look for")
    parser.add_argument("-l", "--limit", type=count, default=20, help="default: 20; 0 is no limit")
    parser.add_argument("--everywhere", action="store_true", help="include other projects' own lessons")
    parser.add_argument("--touch", action="store_true", help="count the best hit as recurring, once a day")
    parser.add_argument("--semantic", action="store_true", help="also by meaning, with your embedding model")
    parser.add_argument("--rerank", action="store_true", help="reorder the best 20 with your reranker")
    model_options.add_timeout(parser, 20)


def parse(parser: ArgumentParser, arguments: list[str]) -> Namespace:
    args = parse_with_text(parser, arguments)
    if not args.text:
        parser.error("the following arguments are required: QUERY")
    return args


def run(context: Context) -> int:
    args = context.args
    query = output.argument(" ".join(args.text))
    store = context.existing_store() if args.touch else context.store()
    if args.semantic or args.rerank:
        from lessonbook.models import search as aided

        wanted = aided.Wanted(args.semantic, args.rerank, args.model_timeout)
        hits = aided.search(store, query, args.limit, args.everywhere, wanted, output.warn)
    else:
        hits = search.search(store, query, args.limit, args.everywhere)
    touched = bool(hits) and args.touch and search.touch(store, hits[0], registry.current_session(os.environ))
    if touched:
        from lessonbook.promotion import queue

        queue.consider(store, hits[0].lesson)
        context.changed()
    context.emit([hit.as_dict() for hit in hits], _describe(query, hits, args, touched))
    return 0


def _describe(query: str, hits: list[search.Hit], args: Namespace, touched: bool) -> str:
    if not hits:
        return f"[search] No results for '{query}'"
    lines = [f"[search] Found {len(hits)} result(s) for '{query}':"]
    for hit in hits:
        lesson = hit.lesson
        summary = " ".join(lesson.summary.split())[:80]
        replaced = f" (superseded by {lesson.superseded_by})" if lesson.superseded_by else ""
        lines.append(
            f"  [{hit.score:.2f}] {lesson.last_seen} {lesson.type} {lesson.id} | {summary}{replaced}"
        )
    if len(hits) == args.limit:
        lines.append("There may be more; raise --limit.")
    topic = hits[0].topic
    if topic and topic.lessons > len(hits) and not topic.id.startswith(("type:", "source:")):
        lines.append(f"The best hit's topic has {topic.lessons} lessons: search 'topic:{topic.id}'")
    if args.touch:
        outcome = (
            f"its count is now {hits[0].lesson.recurrence}" if touched else "it was already counted today"
        )
        lines.append(f"Touched {hits[0].lesson.id}: {outcome}.")
    return "\n".join(lines)
