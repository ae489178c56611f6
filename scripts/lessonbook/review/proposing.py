"""Put what was mined into the review queue, where one point is one candidate however often it is made."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from lessonbook.events import Event
from lessonbook.store import candidates, lessons, sightings
from lessonbook.store.candidates import Candidate, Evidence
from lessonbook.store.connection import Store

if TYPE_CHECKING:
    from lessonbook.detect.failures import Fix
    from lessonbook.detect.mistakes import Mistake

MAX_SUMMARY = 300


class Proposed(NamedTuple):
    """The candidate that holds a point: whether it was `created` just now, or was `seen_again`."""

    candidate: Candidate
    created: bool
    seen_again: bool

    @property
    def waits(self) -> bool:
        return self.candidate.status == candidates.PENDING


def propose(store: Store, draft: Candidate, item: Evidence, terms: Iterable[str] = ()) -> Proposed:
    """Queue a draft, or add its evidence to the candidate that already makes its point."""
    with store.together():
        known = candidates.by_key(store, draft.key, counted=False)
        candidate, created = (known, False) if known else candidates.add(store, draft, terms)
        again = candidates.add_evidence(store, candidate, item) and not created
        if again:
            candidates.strengthen(store, candidate, draft)
            if candidate.lesson is not None:
                _count_recurrence(store, candidate.lesson, item)
    return Proposed(candidate, created, again and candidate.status != candidates.REJECTED)


def _count_recurrence(store: Store, num: int, item: Evidence) -> None:
    from lessonbook.rules import queue  # Rarely needed, and too heavy for every hook.

    lesson = lessons.get(store, num)
    if lesson and lessons.recur(store, lesson, item.event_key, item.at, item.session):
        queue.consider(store, lesson)


def propose_failure(store: Store, mistake: "Mistake") -> "Proposed | None":
    """Queue a mistake with no fix, if it plainly lasts or another session has made it too."""
    from lessonbook.detect.failures import without_fix  # A prompt hook has no use for it.

    family = mistake.family
    if mistake.is_work or not sightings.add(store, family, mistake.event):
        return None
    fix = without_fix(mistake)
    is_due = (
        fix.lasts
        or sightings.has_recurred(store, family)
        or sightings.known(store, family, mistake.possible_keys())
    )
    return propose_fix(store, fix) if is_due else None


def propose_fix(store: Store, fix: "Fix") -> "Proposed | None":
    """Queue a mistake and what fixed it. A new candidate cites each session in which the mistake was made."""
    mistake, family = fix.mistake, fix.mistake.family
    key, known = sightings.candidate_key(fix.key), sightings.known(store, family, mistake.possible_keys())
    if not fix.fixed_by and any(known.values()):
        return None  # It is a lesson already, and outcomes decide whether this repeats it.
    # Even a sure fix ranks below a rule that a person stated, until it comes back in another session.
    lasting = round(0.8 * fix.confidence, 2)
    draft = Candidate(
        candidates.FAILURE_FIX,
        fix.summary,
        key=key if key in known else next(iter(known), key),
        confidence=fix.confidence,
        lasting=max(lasting, candidates.DURABLE) if fix.lasts else min(lasting, 0.5),
        signature=fix.signature,
        command=mistake.event.text,
        error=mistake.error,
        fix=fix.fixed_by.text if fix.fixed_by else "",
        source=mistake.event.host,
    )
    proposed = propose(store, draft, _evidence(mistake.event))
    sightings.link(store, family, proposed.candidate)
    if proposed.created:
        for event in sightings.of_family(store, family):
            candidates.add_evidence(store, proposed.candidate, _evidence(event))
    elif fix.fixed_by and sightings.add_fix(store, proposed.candidate, draft, key):
        return Proposed(proposed.candidate, False, True)
    return proposed


def _evidence(event: Event) -> Evidence:
    return Evidence(event.key, event.session, event.at, event.source, event.line, event.text, event=event.num)
