"""Sort evidence packets into five classes, and queue those worth a review.

Each line of the file is an object with `text`, and optionally `evidence_ref` or `evidence_refs`,
`tool_name`, `is_error`, `target_skill`, `skill_md_size` and `session_id`. The classes are memory,
skill_update, skill_new, replay_benchmark and ignore. A bad line is reported and the rest are kept.

Example: learnings review mine --input-jsonl packets.jsonl
"""

from __future__ import annotations

import argparse
import json
import os
from collections import Counter

from lessonbook.capture import packets
from lessonbook.capture.packet_classes import CLASSES
from lessonbook.cli import output
from lessonbook.cli.context import Context

FORMATS = ("text", "json", "markdown")
_PROBLEMS_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--input-jsonl", required=True, metavar="FILE", help="one packet on each line")
    parser.add_argument("--queue-db", metavar="FILE", help="not used: the workspace has one review queue")


def run(context: Context) -> int:
    reading = packets.read(os.path.abspath(context.args.input_jsonl))
    if reading.warning:
        output.warn(reading.warning)
    if context.args.queue_db:
        output.warn(f"--queue-db is not used; the queue is in {context.workspace.database}")
    if reading.worth_review:
        packets.enqueue(context.store(write=True), reading)
        context.changed(dashboard=True)
    if context.json:
        # Indenting takes Python's slow encoder, which would be a quarter of a large run.
        output.say(json.dumps(_as_json(reading, context.workspace.database), ensure_ascii=False))
    else:
        output.say(_as_text(reading))
    for line, reason in reading.skipped[:_PROBLEMS_SHOWN]:
        output.complain(f"{reading.path}:{line}: skipped: {reason}")
    if len(reading.skipped) > _PROBLEMS_SHOWN:
        output.complain(f"{len(reading.skipped) - _PROBLEMS_SHOWN} more; --format json lists them all")
    return 1 if reading.skipped else 0


def _totals(reading: packets.Reading) -> dict[str, int]:
    count, kept = len(reading.findings), len(reading.worth_review)
    inserted = sum(finding.enqueued for finding in reading.findings)
    return {"count": count, "inserted": inserted, "duplicates": kept - inserted, "ignored": count - kept}


def _as_json(reading: packets.Reading, database: str) -> dict[str, object]:
    return {
        "schema_version": "0.1",
        "queue_db": database,
        "input_jsonl": reading.path,
        **_totals(reading),
        "skipped": [{"file": reading.path, "line": line, "reason": why} for line, why in reading.skipped],
        "candidates": [_finding(finding) for finding in reading.findings],
    }


def _finding(finding: packets.Finding) -> dict[str, object]:
    packet, verdict = finding.packet, finding.verdict
    return {
        "id": finding.id,
        "line": packet.line,
        "kind": verdict.kind,
        "candidate_type": verdict.kind,
        "summary": finding.summary,
        "confidence": verdict.confidence,
        "evidence_refs": packet.refs,
        "target_skill": packet.target_skill or None,
        "metadata": verdict.metadata,
        "auto_apply_allowed": False,
        "requires_human_review": True,
        "enqueued": finding.enqueued,
    }


def _as_text(reading: packets.Reading) -> str:
    totals = _totals(reading)
    kinds = Counter(finding.verdict.kind for finding in reading.findings)
    heading = "[review] {count} packet(s): {inserted} queued, {duplicates} known, {ignored} ignored"
    lines = [heading.format(**totals), *(f"- {kind}: {kinds[kind]}" for kind in CLASSES if kinds[kind])]
    return "\n".join(lines + (["", "`learnings review list` shows them."] if totals["inserted"] else []))
