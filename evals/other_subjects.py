"""Synthetic lessons on subjects other than software, for filling a store to any size."""

from __future__ import annotations

import random
from collections.abc import Iterator

_SUBJECTS = {
    "garden": "compost seedling trellis mulch greenhouse orchard hedge sprinkler rootstock bulb frost aphid",
    "kitchen": "sourdough brine skillet custard marinade oven stockpot yeast pastry garnish broth caramel",
    "sailing": "halyard keel mooring jib rudder bilge anchor tide winch mast harbour spinnaker",
    "music": "reed metronome cello bow tuning chorus rehearsal mute score pedal tempo soloist",
    "clinic": "dosage gauze triage ward splint syringe pulse bandage stretcher vaccine chart swab",
    "workshop": "chisel lathe dovetail varnish clamp plywood mortise sandpaper router bevel glue vice",
    "lab": "pipette centrifuge reagent titration beaker buffer culture solvent assay sample flask filter",
    "farm": "tractor silage paddock lambing harrow barley trough fence pasture baler manure herd",
}
_VERBS = "check clean replace measure store label inspect cover move test record open close tighten order"
_MOMENTS = ("before", "after", "when you", "every time you", "unless you")
_OUTCOMES = (
    "It failed on the first run and the user had to start again.",
    "The team lost a day because nobody had updated the list.",
    "An old note said otherwise, but that was wrong for the new setup.",
    "The error showed up only at the end, so check it early.",
    "This came up in review, and the fix took two minutes.",
)
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]


def lessons(count: int, seed: int = 1) -> Iterator[dict[str, str]]:
    """Rows in the JSONL form that `import` reads. Made-up names give the vocabulary a long tail."""
    rng = random.Random(seed)
    for number in range(count):
        subject = rng.choice(list(_SUBJECTS))
        first, second, third = rng.sample(_SUBJECTS[subject].split(), 3)
        verb, other = rng.sample(_VERBS.split(), 2)
        name, place = (_name(int(rng.paretovariate(0.25))) for _ in range(2))
        yield {
            "type": rng.choice(("LRN", "ERR", "COR")),
            "summary": f"{verb.title()} the {name} {first} {rng.choice(_MOMENTS)} {other} the {second}"
            f" in {place}, lot {number}.",
            "details": f"The {third} was left as it was. {rng.choice(_OUTCOMES)}",
            "pattern": f"{subject}:{first}-{number}",
        }


def _name(rank: int) -> str:
    size = len(_SYLLABLES)
    return "".join(_SYLLABLES[(rank // size**place + 17 * place) % size] for place in range(3)) + "x"
