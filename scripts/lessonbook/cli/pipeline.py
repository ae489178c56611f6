"""Candidate and promotion queues for an agent that reads the conversation itself.

Every answer is JSON. Exit codes: 0 for ok and duplicate; 2 for blocked, not_found and wrong usage.

Example: memory-pipeline.py add-candidate --summary "Run migrations before the seed script"
"""

from __future__ import annotations

import json
import os
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.cli.main import guarded
from lessonbook.cli.options import ROOTS, count_option, declared_for, flag, option, text_option, together
from lessonbook.compat import unread, views
from lessonbook.compat.unread import CONTEXT_NAME, Selection
from lessonbook.compat.views import CANDIDATES, PROMOTIONS
from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text
from lessonbook.hosts.rows import Row, embedded, mapping
from lessonbook.store import candidates, promotions
from lessonbook.text.decode import clean
from lessonbook.text.redact import redact
from lessonbook.workspace import Workspace

_ADDING = together(
    option("--confidence N", "from 0 to 1 (default: 0.5)"),
    flag("--json-stdin", "read the fields as one JSON object"),
)
_MARKING = together(
    text_option("id ID"), text_option("--status TEXT", "any word", required=True), text_option("--note TEXT")
)


def main(arguments: list[str] | None = None) -> int:
    return guarded(lambda: _run(_parser().parse_args(arguments)))


@option("--base DIR", "where the files go (default: learning/pipeline)")
@option("--sessions-dir DIR", "the folder that holds sessions.json")
@option("--session-key KEY", "default: the newest direct chat")
@ROOTS
def _run(args: Namespace) -> int:
    context = Context(args)
    try:
        _locate(context, args)
        if notes := views.take_over(context.store(write=True), args.base):
            output.warn("; ".join(notes))
            _changed(context)
        answer = args.action(context, args)
    except (LessonbookError, OSError) as error:
        answer = {"status": "blocked", "error": redact(clean(str(error)))}
    finally:
        context.close()
    output.say_json(answer)
    return 2 if answer.get("status") in ("blocked", "not_found") else 0


def _locate(context: Context, args: Namespace) -> None:
    """A base that lies in a learning root names that root, as it did when the files were the store."""
    if args.base:
        args.base = os.path.abspath(os.path.expanduser(args.base))
        parent = os.path.dirname(args.base)
        if not (args.root or args.learning_root):
            if args.base.endswith(os.path.join(os.sep, "learning", "pipeline")):
                args.root = os.path.dirname(parent)
            elif os.path.exists(Workspace("", parent).database):
                args.learning_root = parent
    args.base = args.base or context.workspace.path("pipeline")


def _selection(args: Namespace) -> Selection:
    key = args.session_key or os.environ.get("SELF_IMPROVING_MAIN_SESSION_KEY", "")
    return Selection(args.sessions_dir or unread.default_folder(os.environ), key)


def _context_folder(args: Namespace) -> str:
    named = getattr(args, "context_dir", "") or os.environ.get("SELF_IMPROVING_PIPELINE_CONTEXT_DIR")
    return os.path.abspath(os.path.expanduser(named or os.path.join(args.base, "context")))


def _changed(context: Context) -> None:
    """Rewrite the views in the learning root, and those in a --base that lies elsewhere."""
    context.changed()
    try:
        views.refresh(context.store(), context.args.base)
    except (LessonbookError, OSError) as error:
        output.warn(f"the change is saved, but the files in {context.args.base} are stale: {error}")


@option("--context-dir DIR", "default: context/ in the base")
@count_option("--limit N", "default: 200; 0 is no limit", default=200)
@count_option("--max-chars-per-message N", "in the Markdown (default: 5000)", default=5000)
def _collect(context: Context, args: Namespace) -> Row:
    folder, limits = _context_folder(args), (args.limit, args.max_chars_per_message)
    return unread.collect(context.store(), _selection(args), folder, args.base, *limits)


@option("--context-json FILE", "default: the one that was written last")
def _commit(context: Context, args: Namespace) -> Row:
    path = args.context_json or os.path.join(_context_folder(args), f"{CONTEXT_NAME}.json")
    try:
        text = read_text(os.path.expanduser(path), 2**30)
    except LessonbookError as error:
        raise LessonbookError(f"context_not_ok: {error}") from error
    cursor = unread.commit(context.store(), {**mapping(embedded(text)), "out_json": path})
    _changed(context)
    return {"status": "ok", "cursor": cursor.as_dict()}


def _fields(args: Namespace) -> Row:
    """Return the flags, named as the fields are, overridden by the JSON object on standard input."""
    row = vars(args)
    if not args.json_stdin:
        return row
    try:
        given = json.loads(output.read_stdin("JSON object"), strict=False)
    except (ValueError, RecursionError) as error:
        raise LessonbookError(f"invalid_json: {error}") from error
    if not isinstance(given, dict):
        raise LessonbookError("invalid_json: standard input must hold one object")
    return {**row, **given}


@text_option("--summary TEXT", "what is worth keeping")
@text_option("--kind TEXT", "any word (default: learning)")
@text_option("--details TEXT", "more about it")
@text_option("--evidence TEXT", "where it was seen; with the summary, it tells duplicates")
@text_option("--source TEXT", "who found it (default: unknown)")
@text_option("--promotion-target TEXT", "the file that it may end in")
@_ADDING
@text_option("--search-terms TERM", nargs="*")
def _add_candidate(context: Context, args: Namespace) -> Row:
    candidate, new = views.add_candidate(context.store(), _fields(args))
    return _added(context, candidate.id, new, CANDIDATES)


@text_option("--source TEXT", "a lesson's or a candidate's ID")
@text_option("--target TEXT", "the file to change")
@text_option("--reason TEXT", "why")
@text_option("--patch-summary TEXT", "the change, in words")
@_ADDING
def _add_promotion(context: Context, args: Namespace) -> Row:
    item, new = views.add_promotion(context.store(), _fields(args))
    return _added(context, item.id, new, PROMOTIONS)


def _added(context: Context, id: str, new: bool, view: str) -> Row:
    _changed(context)
    if not new:
        return {"status": "duplicate", "id": id}
    return {"status": "ok", "id": id, "path": os.path.join(context.args.base, view)}


@_MARKING
@text_option("--linked-entry ID", "the lesson that it became")
def _mark_candidate(context: Context, args: Namespace) -> Row:
    store = context.store()
    with store.transaction():
        candidate = candidates.find(store, clean(args.id))
        if candidate is None:
            return {"status": "not_found", "id": clean(args.id)}
        views.mark_candidate(store, candidate, _status(args), args.linked_entry, args.note)
    _changed(context)
    return {"status": "ok", "id": candidate.id}


@_MARKING
def _mark_promotion(context: Context, args: Namespace) -> Row:
    store = context.store()
    with store.transaction():
        item = promotions.by_id(store, args.id)
        if item is None:
            return {"status": "not_found", "id": clean(args.id)}
        promotions.mark(store, item, _status(args), args.note or "")
    _changed(context)
    return {"status": "ok", "id": item.id}


def _status(args: Namespace) -> str:
    if not (status := clean(args.status).strip()):
        raise LessonbookError("missing_status")
    return status


def _dashboard(context: Context, args: Namespace) -> Row:
    context.changed()
    return views.rewrite(context.store(), args.base, _selection(args))


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "memory-pipeline.py", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    declared_for(_run).add_to(parser)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, action, help in (
        ("collect-incremental", _collect, "write the oldest unread messages to files"),
        ("commit-cursor", _commit, "move the cursor past the messages that were collected"),
        ("add-candidate", _add_candidate, "queue a candidate"),
        ("mark-candidate", _mark_candidate, "set a candidate's status"),
        ("add-promotion", _add_promotion, "queue a proposed change"),
        ("mark-promotion", _mark_promotion, "set a promotion's status"),
        ("dashboard", _dashboard, "rewrite the dashboards and print the status"),
    ):
        added = commands.add_parser(name, help=help, description=help)
        added.set_defaults(action=action)
        declared_for(action).add_to(added)
    return parser
