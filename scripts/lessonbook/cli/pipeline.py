"""Candidate and promotion queues for an agent that reads the conversation itself.

Every answer is JSON. Exit codes: 0 for ok and duplicate; 2 for blocked, not_found and wrong usage.

Example: memory-pipeline.py add-candidate --summary "Run migrations before the seed script"
"""

from __future__ import annotations

import json
import os
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable

from lessonbook.cli import output
from lessonbook.cli.context import Context, count
from lessonbook.cli.main import guarded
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

_CANDIDATE_FIELDS = {
    "summary": "what is worth keeping",
    "kind": "any word (default: learning)",
    "details": "more about it",
    "evidence": "where it was seen; with the summary, it tells duplicates",
    "source": "who found it (default: unknown)",
    "promotion-target": "the file that it may end in",
}
_PROMOTION_FIELDS = {
    "source": "a lesson's or a candidate's ID",
    "target": "the file to change",
    "reason": "why",
    "patch-summary": "the change, in words",
}


def main(arguments: list[str] | None = None) -> int:
    return guarded(lambda: _run(_parser().parse_args(sys.argv[1:] if arguments is None else arguments)))


def _run(args: Namespace) -> int:
    context = Context(args)
    try:
        _locate(context)
        if notes := views.take_over(context.store(write=True), args.base):
            output.warn("; ".join(notes))
            _changed(context)
        answer = args.action(context)
    except (LessonbookError, OSError) as error:
        answer = {"status": "blocked", "error": redact(clean(str(error)))}
    finally:
        context.close()
    output.say_json(answer)
    return 2 if answer.get("status") in ("blocked", "not_found") else 0


def _locate(context: Context) -> None:
    """A base that lies in a learning root names that root, as it did when the files were the store."""
    args = context.args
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
    context.changed(dashboard=True)
    try:
        views.refresh(context.store(), context.args.base)
    except (LessonbookError, OSError) as error:
        output.warn(f"the change is saved, but the files in {context.args.base} are stale: {error}")


def _collect(context: Context) -> Row:
    args = context.args
    folder, limits = _context_folder(args), (args.limit, args.max_chars_per_message)
    return unread.collect(context.store(), _selection(args), folder, args.base, *limits)


def _commit(context: Context) -> Row:
    path = context.args.context_json or os.path.join(_context_folder(context.args), f"{CONTEXT_NAME}.json")
    try:
        text = read_text(os.path.expanduser(path), 2**30)
    except LessonbookError as error:
        raise LessonbookError(f"context_not_ok: {error}") from error
    cursor = unread.commit(context.store(), {**mapping(embedded(text)), "out_json": path})
    _changed(context)
    return {"status": "ok", "cursor": cursor.as_dict()}


def _fields(args: Namespace, names: list[str]) -> Row:
    """Return the row that the flags give, overridden by the JSON object on standard input."""
    row = {name.replace("-", "_"): getattr(args, name.replace("-", "_")) for name in names}
    if not args.json_stdin:
        return row
    try:
        given = json.loads(output.read_stdin("JSON object"), strict=False)
    except (ValueError, RecursionError) as error:
        raise LessonbookError(f"invalid_json: {error}") from error
    if not isinstance(given, dict):
        raise LessonbookError("invalid_json: standard input must hold one object")
    return {**row, **given}


def _add_candidate(context: Context) -> Row:
    row = _fields(context.args, [*_CANDIDATE_FIELDS, "confidence", "search-terms"])
    candidate, new = views.add_candidate(context.store(), row)
    return _added(context, candidate.id, new, CANDIDATES)


def _add_promotion(context: Context) -> Row:
    row = _fields(context.args, [*_PROMOTION_FIELDS, "confidence"])
    item, new = views.add_promotion(context.store(), row)
    return _added(context, item.id, new, PROMOTIONS)


def _added(context: Context, id: str, new: bool, view: str) -> Row:
    _changed(context)
    if not new:
        return {"status": "duplicate", "id": id}
    return {"status": "ok", "id": id, "path": os.path.join(context.args.base, view)}


def _mark_candidate(context: Context) -> Row:
    args, store = context.args, context.store()
    with store.transaction():
        candidate = candidates.find(store, clean(args.id))
        if candidate is None:
            return {"status": "not_found", "id": clean(args.id)}
        views.mark_candidate(store, candidate, _status(args), args.linked_entry, args.note)
    _changed(context)
    return {"status": "ok", "id": candidate.id}


def _mark_promotion(context: Context) -> Row:
    args, store = context.args, context.store()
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


def _dashboard(context: Context) -> Row:
    context.changed(dashboard=True)
    return views.rewrite(context.store(), context.args.base, _selection(context.args))


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        "memory-pipeline.py", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("--base", metavar="DIR", help="where the files go (default: learning/pipeline)")
    parser.add_argument("--sessions-dir", metavar="DIR", help="the folder that holds sessions.json")
    parser.add_argument("--session-key", metavar="KEY", help="default: the newest direct chat")
    parser.add_argument("--root", metavar="DIR", help="the workspace (default: the enclosing project)")
    parser.add_argument("--learning-root", metavar="DIR", help="the store's folder (default: ROOT/learning)")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, action: Callable[[Context], Row], help: str) -> ArgumentParser:
        added = commands.add_parser(name, help=help, description=help)
        added.set_defaults(action=action)
        return added

    _configure_collect(command("collect-incremental", _collect, "write the oldest unread messages to files"))
    commit = command("commit-cursor", _commit, "move the cursor past the messages that were collected")
    commit.add_argument("--context-json", metavar="FILE", help="default: the one that was written last")
    candidate = command("add-candidate", _add_candidate, "queue a candidate")
    _configure_add(candidate, _CANDIDATE_FIELDS)
    candidate.add_argument("--search-terms", nargs="*", type=output.argument, metavar="TERM")
    mark = command("mark-candidate", _mark_candidate, "set a candidate's status")
    _configure_mark(mark)
    mark.add_argument("--linked-entry", type=output.argument, metavar="ID", help="the lesson that it became")
    _configure_add(command("add-promotion", _add_promotion, "queue a proposed change"), _PROMOTION_FIELDS)
    _configure_mark(command("mark-promotion", _mark_promotion, "set a promotion's status"))
    command("dashboard", _dashboard, "rewrite the dashboards and print the status")
    return parser


def _configure_collect(parser: ArgumentParser) -> None:
    parser.add_argument("--context-dir", metavar="DIR", help="default: context/ in the base")
    parser.add_argument("--limit", type=count, default=200, metavar="N", help="default: 200; 0 is no limit")
    parser.add_argument(
        "--max-chars-per-message",
        type=count,
        default=5000,
        metavar="N",
        help="in the Markdown (default: 5000)",
    )


def _configure_add(parser: ArgumentParser, fields: dict[str, str]) -> None:
    for name, help in fields.items():
        parser.add_argument(f"--{name}", type=output.argument, metavar="TEXT", help=help)
    parser.add_argument("--confidence", metavar="N", help="from 0 to 1 (default: 0.5)")
    parser.add_argument("--json-stdin", action="store_true", help="read the fields as one JSON object")


def _configure_mark(parser: ArgumentParser) -> None:
    parser.add_argument("id", type=output.argument, metavar="ID")
    parser.add_argument("--status", type=output.argument, required=True, metavar="TEXT", help="any word")
    parser.add_argument("--note", type=output.argument, metavar="TEXT")
