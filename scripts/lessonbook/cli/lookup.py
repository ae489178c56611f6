"""The commands that look lessons up."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.options import count_option, flag, model_timeout, option, text_option
from lessonbook.cli.parser import command, parse_with_text
from lessonbook.hosts import registry
from lessonbook.lesson import Lesson
from lessonbook.lessons import checks, scope
from lessonbook.outcomes import record
from lessonbook.recall import notes, search
from lessonbook.reports.export import status
from lessonbook.rules import queue
from lessonbook.store import lessons, promotions, rules
from lessonbook.store.connection import Store
from lessonbook.store.lessons import TIER_NAMES
from lessonbook.text.excerpt import one_line

_FIELDS = (
    "id", "uid", "type", "summary", "details", "correct", "pattern", "area", "tags", "when", "globs",
    "wordings", "command", "fix", "signature", "status", "tier", "rung", "standing", "recurrence",
    "first_seen", "last_seen", "promoted_to", "superseded_by", "origin", "extra",
)  # fmt: skip
_LABELS = {
    "correct": "Correct", "details": "Details", "command": "Failed", "fix": "Worked", "wordings": "Also said",
    "pattern": "Pattern-Key", "area": "Area", "tags": "Tags", "when": "When", "globs": "Files",
    "origin": "Shared by", "superseded_by": "Superseded by", "conflicts": "Conflicts with",
}  # fmt: skip


@command("recall", parse=parse_with_text)
@option("text TEXT", "the request, or the error output", nargs="*")
@flag("--error", "the text is a failed command's output")
@text_option("--command", "with --error, the command line", default="")
def run_recall(context: Context, args: Namespace) -> int:
    """Show the lessons that bear on a request or an error: at most three, or nothing.

    It is what a hook would show, and it writes nothing. The text is an argument or standard input.
    Example: npm test 2>&1 | learnings recall --error
    """
    text, store = output.words_or_stdin(args.text, "text"), context.store()
    found = notes.choose_with_personal(store, context.personal_store, text, args.error, args.command)
    return context.emit([notes.as_dict(lesson) for lesson in found], notes.render(found))


def _parse_query(parser: ArgumentParser, arguments: list[str]) -> Namespace:
    args = parse_with_text(parser, arguments)
    if not args.text:
        parser.error("the following arguments are required: QUERY")
    return args


@command("search", parse=_parse_query)
@option("text QUERY", "what to look for", nargs="*")
@count_option("-l --limit", "default: 20; 0 is no limit", default=20)
@flag("--everywhere", "include other projects' own lessons")
@flag("--touch", "count the best hit as recurring, once a day")
@flag("--semantic", "also by meaning, with your embedding model")
@flag("--rerank", "reorder the best 20 with your reranker")
@model_timeout(20)
def run_search(context: Context, args: Namespace) -> int:
    """Find lessons by words, a sentence, pk:KEY, entity:ID or topic:ID.

    The query is plain text, with no operators. Example: learnings search "regenerate the api client"
    """
    query = output.argument(" ".join(args.text))
    store = context.existing_store() if args.touch else context.store()
    if args.semantic or args.rerank:
        from lessonbook.cli import model  # With the HTTP client, a plain search would take a third longer.
        from lessonbook.llm import search as llm_search

        models = model.wanted(context, args.semantic, args.rerank)
        hits = llm_search.search(store, query, args.limit, args.everywhere, models)
    else:
        hits = search.search(store, query, args.limit, args.everywhere)
    hits = search.with_personal(hits, context.personal_store, query, args.limit)
    if args.touch and hits and hits[0].lesson.is_personal and context.personal_store:
        context = context.for_personal()
        store = context.store(write=True)
    touched = bool(hits) and args.touch and search.touch(store, hits[0], registry.current_session(os.environ))
    if touched:
        queue.consider(store, hits[0].lesson)
        context.changed(dashboard=False)
    return context.emit([hit.as_dict() for hit in hits], _describe_hits(query, hits, args, touched))


def _describe_hits(query: str, hits: list[search.Hit], args: Namespace, touched: bool) -> str:
    if not hits:
        return f"[search] No results for '{query}'"
    lines = [f"[search] Found {len(hits)} result(s) for '{query}':"]
    for hit in hits:
        lesson = hit.lesson
        replaced = f" (superseded by {lesson.superseded_by})" if lesson.superseded_by else ""
        summary = ("Mistake: " if lesson.correct else "") + one_line(lesson.summary)[:80] + replaced
        lines.append(f"  [{hit.score:.2f}] {lesson.last_seen} {lesson.type} {lesson.id} | {summary}")
    if len(hits) == args.limit:
        lines.append("There may be more; raise --limit.")
    topic = hits[0].topic
    if topic and topic.lessons > len(hits) and not topic.id.startswith(("type:", "source:")):
        lines.append(f"The best hit's topic has {topic.lessons} lessons: search 'topic:{topic.id}'")
    if args.touch:
        best = hits[0].lesson
        outcome = f"its count is now {best.recurrence}" if touched else "it was already counted today"
        lines.append(f"Touched {best.id}: {outcome}.")
    return "\n".join(lines)


@command("show")
@option("id ID", "an ID, or the start of a uid")
def run_show(context: Context, args: Namespace) -> int:
    """Show one lesson: its text, its rung and why, and whether it was followed.

    Example: learnings show ERR-20260410-001
    """
    store = context.store()
    facts = _sheet(store, lessons.find(store, args.id))
    return context.emit(facts, _describe_sheet(facts))


def _sheet(store: Store, lesson: Lesson) -> dict[str, Any]:
    items = (promotions.of_lesson(store, lesson, kind) for kind in promotions.KINDS)
    return {
        **{name: getattr(lesson, name) for name in _FIELDS},
        "scope": scope.declared(lesson.scope, lesson.area) or scope.PROJECT,
        "sessions_or_days": lessons.spread(store, lesson),
        **record.record(store, lesson).as_dict(),
        "moves": [move.as_dict() for move in rules.moves_of(store, lesson)],
        "conflicts": [other.id for other in lessons.opposing(store, lesson)],
        "waiting": [item.as_dict() for item in items if item and item.is_open],
        "checks": [check.text for check in checks.of_lesson(lesson)],
    }


def _describe_sheet(facts: dict[str, Any]) -> str:
    rows = [(label, facts[name]) for name, label in _LABELS.items() if facts[name]]
    if facts["correct"] and facts["details"].endswith(facts["correct"]):
        rows.remove(("Details", facts["details"]))
    rows += [(name, value) for name, value in facts["extra"].items() if name != checks.STATED]
    rows += [("Check", text) for text in facts["checks"]]
    place = f", in {facts['promoted_to']}" if facts["promoted_to"] else ""
    dates = " to ".join(dict.fromkeys((facts["first_seen"], facts["last_seen"])))
    rows += [
        ("Status", f"{facts['status']}, {facts['tier'].upper()}"),
        ("Came up", f"{facts['recurrence']} time(s), {dates}"),
        ("Rung", f"{facts['rung']}{place}"),
        ("Record", _record(facts)),
    ]
    rows += [("Move", f"{move['at'][:10]} {move['rung']}: {move['reason']}") for move in facts["moves"]]
    for item in facts["waiting"]:
        rows.append(("Waiting", f"{item['reason']} (learnings queue approve {item['id']})"))
    return "\n".join([f"[show] {facts['id']}: {facts['summary']}", *(_row(*row) for row in rows)])


def _record(facts: dict[str, Any]) -> str:
    counts = f"shown {facts['shown']}"
    if facts["observable"]:
        counts += (
            f", followed {facts['followed']}, repeated {facts['repeated_shown']} after being shown"
            f" and {facts['repeated_unshown']} without"
        )
    if facts["unhelpful"]:
        counts += f", marked unhelpful {facts['unhelpful']}"
    return f"{counts}. {facts['caveat']}".strip()


def _row(label: str, value: object) -> str:
    text = "; ".join(value) if isinstance(value, list) else str(value)
    return f"  {label + ':':15} " + text.replace("\n", "\n" + " " * 18)


@command("status")
def run_status(context: Context, args: Namespace) -> int:
    """Count what the store holds."""
    store = context.store()
    report = status(store)
    tiers = {name: report["lifecycle"].get(stored, 0) for name, stored in TIER_NAMES.items()}
    hot = {entity["entity_id"]: f"{entity['score']:.2f}" for entity in report["hot_entities"]}
    lines = [
        f"[status] {report['total_chunks']} entries in {report['learning_root']}",
        f"  Types: {_listed(report['entries_by_type'])}",
        f"  Tiers: {_listed(tiers)}",
        f"  With a pattern key: {report['pattern_keys']}",
        f"  Areas: {_listed(report['areas'])}",
        f"  Hottest: {_listed(hot)}",
        f"  Pending jobs: {report['pending_jobs']}",
    ]
    if not store.has_fts:
        lines.append("  Search scans every entry, because this Python's SQLite has no FTS5.")
    absent = f"[status] There is no store in {report['learning_root']} yet; `learnings init` creates it"
    return context.emit(report, "\n".join(lines) if store.exists else absent)


def _listed(counts: Mapping[str, object], most: int = 8) -> str:
    items = [f"{name} {count}" for name, count in counts.items()]
    more = f", and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more or "none"
