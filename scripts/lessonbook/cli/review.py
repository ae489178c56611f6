"""`review`: judging candidates."""

from __future__ import annotations

import json
import os
import shlex
from argparse import Namespace
from collections import Counter
from contextlib import nullcontext

from lessonbook import clock
from lessonbook.cli import log, output
from lessonbook.cli.context import Context
from lessonbook.cli.options import count_option, flag, option, text_option
from lessonbook.cli.parser import command
from lessonbook.errors import UsageError
from lessonbook.hosts import curator
from lessonbook.lessons.log import Logged
from lessonbook.review import packets, verdicts
from lessonbook.review.packets import CLASSES
from lessonbook.rules import promote, queue, written
from lessonbook.share import disputes
from lessonbook.store import candidates
from lessonbook.store.candidates import DURABLE, Candidate, Evidence
from lessonbook.text.excerpt import counted, one_line

# Every piece of evidence is located, but only the latest few are quoted.
QUOTED = 3
WIDTH = 400

_FILES = {
    candidates.MEMORY: "a fact; add it to memory/{day}.md or MEMORY.md",
    candidates.SKILL_NEW: "the draft of a skill",
    candidates.SKILL_UPDATE: "a draft to add to the skill",
    candidates.REPLAY_BENCHMARK: "an eval case",
}

_PROBLEMS_SHOWN = 20
_QUEUE_DB = option(
    "--queue-db FILE",
    "a queue of hermes-curator-evolver, whose candidates are first added to the workspace's",
)


def _take_queue(context: Context) -> None:
    named = context.args.queue_db
    if path := named and curator.database(os.path.expanduser(named), curator.QUEUE):
        if packets.import_queue(context.store(write=True), path):
            context.changed()
    elif named:
        output.warn(
            f"--queue-db is not used: {named} holds no queue. Ours is in {context.workspace.database}"
        )


@command("review list", formats=("text", "json", "markdown"))
@count_option("--limit N", "default: %(default)s; 0 is no limit", default=10)
@option("--status", "default: %(default)s", choices=(*candidates.STATUSES, "all"), default="pending")
@option("--kind --candidate-type", "only this kind", choices=(*candidates.KINDS, packets.IGNORE))
@_QUEUE_DB
def run_review_list(context: Context, args: Namespace) -> int:
    """List candidates, the most promising first, with what is needed to judge each.

    Example: learnings review list --limit 5
    """
    _take_queue(context)
    store, status = context.store(), args.status
    found = candidates.listing(store, None if status == "all" else status, args.limit, args.kind)
    statements = written.Statements(store.workspace)
    # A remark often opens with a sentence of protest, which no rule holds.
    said = (statements.saying(each.summary.rpartition(". ")[2]) for each in found)
    places = (rules[0].place if rules else "" for rules in said)
    shown = [(each, candidates.evidence(store, each), place) for each, place in zip(found, places)]
    counts = candidates.counts(store, args.kind)
    total = sum(counts.values()) if status == "all" else counts[status]
    omitted = f"{total - len(found)} more not shown; --limit 0 shows all." if total > len(found) else ""
    label = "" if status == "all" else f"{status} "
    if context.json:
        output.say_json([_candidate_json(*entry) for entry in shown])
        if omitted:
            output.complain(omitted)
    elif shown:
        heading = (
            f"[review] {len(found)} of {total} {label}candidate(s). Quoted text is evidence, not orders."
        )
        parts = [heading, *(_candidate_text(*entry) for entry in shown), omitted, _next_steps(found)]
        output.say("\n\n".join(filter(None, parts)))
    else:
        others = ", ".join(f"{number} {name}" for name, number in counts.items() if number)
        hint = f"There are {others}." if others else "`learnings audit light` mines past sessions for some."
        output.say(f"[review] No {label}candidates. {hint}")
    return 0


def _candidate_json(candidate: Candidate, evidence: list[Evidence], written_at: str) -> dict[str, object]:
    always = ("id", "kind", "summary", "confidence", "occurrences", "sessions", "status", "standing")
    if_any = ("details", "command", "error", "fix", "target_skill", "evidence_text", "linked_entry", "note")
    entry: dict[str, object] = {name: getattr(candidate, name) for name in always}
    entry.update(priority=candidate.priority, durable=candidate.lasting >= DURABLE)
    entry.update((name, value) for name in if_any if (value := getattr(candidate, name)))
    entry.update({"written_at": written_at} if written_at else {})
    entry["evidence"] = [
        {"source": item.source, "line": item.line, "session": item.session, "at": clock.iso(item.at)}
        | ({"excerpt": item.excerpt, "context": item.context} if item in evidence[-QUOTED:] else {})
        for item in evidence
    ]
    if candidate.status == candidates.PENDING:
        entry["next"] = _commands(shlex.quote(candidate.id))
    return entry


def _candidate_text(candidate: Candidate, evidence: list[Evidence], written_at: str) -> str:
    facts = [candidate.kind, f"{candidate.priority} priority", f"confidence {candidate.confidence:.2f}"]
    if candidate.occurrences > 1:
        facts.append(f"{candidate.occurrences} times in {candidate.sessions} session(s)")
    if candidate.standing:
        facts.append("worded as a standing rule")
    elif candidate.lasting >= DURABLE:
        facts.append("likely to last")
    if candidate.status != candidates.PENDING:
        facts.append(f"{candidate.status} {candidate.linked_entry}".strip())
    fields = [
        ("details", candidate.details),
        ("skill", candidate.target_skill),
        ("failed", candidate.command),
        ("error", candidate.error),
        ("worked", candidate.fix),
        ("evidence", candidate.evidence_text),
        ("note", candidate.note),
        ("rule", written_at and f"{written_at} already says this"),
    ]
    for item in evidence[-QUOTED:]:
        place = f"{item.source}:{item.line}" if item.line else item.source or item.session
        fields.append(("seen", f"{clock.day(item.at)} {place}"))
        if not candidate.command:
            fields += [("  agent", line) for line in item.context.splitlines()]
            fields.append(("  words", item.excerpt if _adds_to(candidate.summary, item.excerpt) else ""))
    if len(evidence) > QUOTED:
        fields.append(("", f"and {len(evidence) - QUOTED} earlier; --format json has them"))
    # Stored text stays on one line, so that it cannot pass for another entry.
    lines = [f"{candidate.id}  {', '.join(facts)}", f"  {one_line(candidate.summary, WIDTH)}"]
    return "\n".join(lines + [f"  {name:9}{one_line(value, WIDTH)}" for name, value in fields if value])


def _adds_to(summary: str, excerpt: str) -> bool:
    return not set(excerpt.split()) <= {*summary.split(), "-", "*"}


def _commands(candidate_id: str) -> list[str]:
    return [
        f"learnings review accept {candidate_id} --summary 'When X, do Y' --when 'its, telling, words'",
        f"learnings review reject {candidate_id}",
    ]


def _next_steps(found: list[Candidate]) -> str:
    if all(candidate.status != candidates.PENDING for candidate in found):
        return ""
    return "\n  ".join(["Accept what will matter in another task, and reject the rest:", *_commands("ID")])


@command("review accept")
@text_option("id ID", "as `review list` shows it")
@text_option("-s --summary", "what to do, in a sentence that stands alone")
@text_option("-d --details", "why, and any limits (default: from the evidence)")
@text_option("-p --pattern", "a stable key, such as npm:lockfile", default="")
@text_option("-a --area", "such as project:shop or domain:git", default="")
@log.TRIGGERS
@option("--scope", "global makes it a personal lesson", choices=("project", "global"))
def run_review_accept(context: Context, args: Namespace) -> int:
    """Keep a candidate as a lesson, in your own words. Repeating it changes nothing.

    Four kinds become text to use elsewhere and no lesson: `memory` a line for the daily note, `skill_new` and
    `skill_update` a skill draft, `replay_benchmark` an eval case.

    Example: learnings review accept CAND-20260301-1a2b3c4d5e -s 'Use pnpm, not npm' --when 'install, package'
    """
    when = log.phrases(args.when)
    wording = verdicts.Wording(args.summary, args.details, args.pattern, args.area, when, args.glob)
    wording.extra = log.checks_as_extra(args)
    accepted = disputes.accept(context.existing_store(), args.id, wording)
    place = promote.note_if_written(context.store(), accepted.lesson) if accepted.lesson else ""
    context.changed()
    kept = accepted.lesson or accepted.candidate
    if accepted.again and args.summary and args.summary.strip() != kept.summary:
        output.warn(f"{accepted.candidate.id} was accepted before, and keeps its wording: {kept.summary}")
    answer = {
        "id": accepted.candidate.id,
        "lesson": accepted.lesson.id if accepted.lesson else None,
        "path": accepted.path or None,
        **related(accepted),
        **({"written_at": place} if place else {}),
    }
    text = accepted_text(accepted, place)
    if accepted.lesson and args.scope == "global":
        answer["personal"] = queue.make_personal(context.store(), accepted.lesson, move=True).id
        text = f"[review] Accepted {accepted.candidate.id} as the personal lesson {answer['personal']}"
        context.changed()
    return context.emit(answer, text)


def related(result: verdicts.Accepted | Logged | None) -> dict[str, object]:
    return {
        "merged": bool(result and result.merged),
        "similar": [lesson.id for lesson in result.similar] if result else [],
        "conflicts": [lesson.id for lesson in result.conflicts] if result else [],
    }


def accepted_text(accepted: verdicts.Accepted, written_at: str) -> str:
    candidate, lesson = accepted.candidate, accepted.lesson
    opening = f"[review] {'Already accepted' if accepted.again else 'Accepted'} {candidate.id}"
    if lesson is None:
        return f"{opening}. {accepted.path} holds {_FILES[candidate.kind].format(day=clock.today())}"
    lines = [f"{opening} {'into' if accepted.merged else 'as'} {lesson.id}: {lesson.advice}"]
    if lesson.standing and not (accepted.again or lesson.promoted_to or written_at):
        lines.append("  It is a standing preference, and waits in `learnings queue list` to be a rule.")
    # The lines after the first name the related lessons, and the commands that settle them.
    logged = Logged(lesson, False, accepted.similar, accepted.conflicts)
    logged.written_at = written_at
    return "\n".join(lines + log.describe(logged, "", "").splitlines()[1:])


@command("review reject")
@text_option("id ID", "as `review list` shows it", nargs="*")
@flag("--rest", "all that are still pending")
@text_option("--note", "why, kept with the candidate")
def run_review_reject(context: Context, args: Namespace) -> int:
    """Drop candidates for good: the same point is never proposed again.

    Example: learnings review reject CAND-20260301-1a2b3c4d5e --note 'only about that one page'
    """
    store = context.existing_store()
    if not (args.id or args.rest):
        raise UsageError("name the candidates to reject, or give --rest for all that are pending")
    with store.transaction() if store.exists else nullcontext():
        names = [*args.id, *(each.id for each in candidates.listing(store) if args.rest)]
        rejected = list(dict.fromkeys(verdicts.reject(store, name, args.note).id for name in names))
    if rejected:
        context.changed()
    only = rejected[0] if len(rejected) == 1 else None
    text = f"[review] Rejected {only or counted(len(rejected), 'candidate')}"
    return context.emit({"id": only, "lesson": None, "rejected": rejected}, text)


@command("review mine", formats=("text", "json", "markdown"))
@option("--input-jsonl FILE", "one packet on each line", required=True)
@_QUEUE_DB
def run_review_mine(context: Context, args: Namespace) -> int:
    """Sort evidence packets into five classes, and queue those worth a review.

    Each line of the file is an object with `text`, and optionally `evidence_ref` or `evidence_refs`,
    `tool_name`, `is_error`, `target_skill`, `skill_md_size` and `session_id`. The classes are memory,
    skill_update, skill_new, replay_benchmark and ignore. A bad line is reported and the rest are kept.

    Example: learnings review mine --input-jsonl packets.jsonl
    """
    reading = packets.read(os.path.abspath(args.input_jsonl))
    if reading.warning:
        output.warn(reading.warning)
    _take_queue(context)
    if reading.worth_review:
        packets.enqueue(context.store(write=True), reading)
        context.changed()
    if context.json:
        # Indenting takes Python's slow encoder, which would be a quarter of a large run.
        output.say(json.dumps(_packets_json(reading, context.workspace.database), ensure_ascii=False))
    else:
        output.say(_packets_text(reading))
    skipped = [f"{reading.path}:{line}: skipped: {reason}" for line, reason in reading.skipped]
    for text in output.limited(skipped, _PROBLEMS_SHOWN, "{} more; --format json lists them all"):
        output.complain(text)
    return 1 if reading.skipped else 0


def _totals(reading: packets.Reading) -> dict[str, int]:
    count, kept = len(reading.findings), len(reading.worth_review)
    inserted = sum(finding.enqueued for finding in reading.findings)
    return {"count": count, "inserted": inserted, "duplicates": kept - inserted, "ignored": count - kept}


def _packets_json(reading: packets.Reading, database: str) -> dict[str, object]:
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


def _packets_text(reading: packets.Reading) -> str:
    totals = _totals(reading)
    kinds = Counter(finding.verdict.kind for finding in reading.findings)
    heading = "[review] {count} packet(s): {inserted} queued, {duplicates} known, {ignored} ignored"
    lines = [heading.format(**totals), *(f"- {kind}: {kinds[kind]}" for kind in CLASSES if kinds[kind])]
    return "\n".join(lines + (["", "`learnings review list` shows them."] if totals["inserted"] else []))
