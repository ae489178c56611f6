"""Simulate a year of use, and check that the managed block stays within budget and no rule flaps.

    python3 scripts/tests/simulated_year.py [--lessons 500] [--days 365] [--seed 1]

The history is synthetic. Lessons arrive throughout the year and recur at rates that follow a power law,
each for a season of its own. A lesson that is a rule recurs a fifth as often. Now and then a person
places a rule, marks one unhelpful or supersedes one, and `maintain --apply --auto-promote` runs nightly.
"""

from __future__ import annotations

import argparse
import os
import random
import sys
import tempfile
from dataclasses import dataclass, field
from itertools import groupby

sys.path.insert(0, os.path.join(os.path.dirname(os.path.abspath(__file__)), os.pardir))

from lessonbook import clock
from lessonbook.files import block
from lessonbook.files.block import BEGIN, END, Block
from lessonbook.files.change import read
from lessonbook.lesson import Lesson
from lessonbook.lessons import log
from lessonbook.outcomes import record
from lessonbook.rules import maintenance, planning, promote, queue
from lessonbook.store import lessons, rules
from lessonbook.store.connection import Store
from lessonbook.store.database import open_store
from lessonbook.workspace import Workspace

START = 1_767_268_800  # noon on 1 January 2026
TEAMMATES = [f"- A teammate's rule {n}. (LRN-20250101-00{n}, 0000000{n})" for n in (1, 2)]
MOST_PLACED_BY_HAND = 6
FLAP_DAYS = 90


@dataclass
class Year:
    """What was seen. A rule flaps if it returns within 90 days of leaving, or leaves on the day it came."""

    lessons: int = 0
    occurrences: int = 0
    most_rules: int = 0
    most_characters: int = 0
    days_over_budget: int = 0
    days_with_a_line_lost: int = 0
    promotions: int = 0
    steps_down: int = 0
    returns: int = 0
    flaps: int = 0
    kept: list[str] = field(default_factory=lambda: list(TEAMMATES))

    @property
    def passed(self) -> bool:
        return not (self.days_over_budget or self.days_with_a_line_lost or self.flaps)


def simulate(root: str, count: int, days: int, seed: int) -> Year:
    """Run the simulation in an empty folder. It sets SOURCE_DATE_EPOCH."""
    chance, year, path = random.Random(seed), Year(lessons=count), os.path.join(root, "AGENTS.md")
    with open(path, "w", encoding="utf-8") as file:
        file.write("\n".join(["# Project", "", BEGIN, *TEAMMATES, END, ""]))
    arrivals = sorted(chance.randrange(days) for _ in range(count))
    seasons: dict[int, tuple[float, float]] = {}
    with open_store(Workspace(root), write=True) as store:
        for day in range(days):
            os.environ["SOURCE_DATE_EPOCH"] = str(START + day * clock.DAY)
            for _ in range(arrivals.count(day)):
                rate = min(0.01 * chance.paretovariate(1.0), 0.8)
                seasons[_learn(store, chance, len(seasons)).num] = (rate, day + chance.expovariate(1 / 150))
            year.occurrences += _live(
                store, chance, {n: rate for n, (rate, end) in seasons.items() if day < end}
            )
            _intervene(store, chance, year)
            maintenance.run(store, apply=True, auto_promote=True)
            _inspect(year, Block(read(path) or b"", path).lines(), planning.load_budget(store))
        for lesson in lessons.each(store):
            _count_moves(year, rules.moves_of(store, lesson))
    return year


def _learn(store: Store, chance: random.Random, number: int) -> Lesson:
    words = " ".join(f"w{chance.randrange(10**6)}" for _ in range(chance.randint(3, 20)))
    draft = Lesson("LRN", f"Check item {number} before {words}", standing=chance.random() < 0.04)
    return log.log(store, draft, separate=True).lesson


def _live(store: Store, chance: random.Random, rates: dict[int, float]) -> int:
    drawn = lessons.by_nums(store, [num for num, rate in rates.items() if chance.random() < rate])
    recurring = [lesson for lesson in drawn if lesson.rung == "recall" or chance.random() < 0.2]
    with store.transaction():
        for lesson in recurring:
            lessons.recur(store, lesson)
            queue.consider(store, lesson)
    return len(recurring)


def _intervene(store: Store, chance: random.Random, year: Year) -> None:
    roll = chance.random()
    if roll >= 0.1:
        return
    current = [lesson for lesson in lessons.each(store) if not lesson.superseded_by]
    recalled = [each for each in current if each.rung == "recall" and not rules.moves_of(store, each)]
    ruled = [
        each for each in current if each.rung == "rule" and not any(each.id in line for line in year.kept)
    ]
    if roll < 0.03 and recalled and len(year.kept) < len(TEAMMATES) + MOST_PLACED_BY_HAND:
        year.kept.append(promote.promote(store, chance.choice(recalled)).line)
    elif 0.03 <= roll < 0.07 and ruled:
        record.mark(store, chance.choice(ruled), helpful=False)
    elif roll >= 0.07 and ruled and recalled:
        promote.supersede(store, chance.choice(ruled).id, recalled[-1].id)


def _inspect(year: Year, lines: list[str], allowed: planning.Budget) -> None:
    count, characters = sum(bool(block.line_owner(line)) for line in lines), len("\n".join(lines))
    year.most_rules, year.most_characters = max(year.most_rules, count), max(year.most_characters, characters)
    year.days_over_budget += count > allowed.rules or characters > allowed.characters
    year.days_with_a_line_lost += not set(year.kept) <= set(lines)


def _count_moves(year: Year, history: list[rules.Move]) -> None:
    changes = [next(run) for _, run in groupby(history, key=lambda move: move.rung)]
    changes = changes[1:] if changes and changes[0].rung == "recall" else changes
    year.promotions += len(changes[::2])
    year.steps_down += len(changes[1::2])
    year.returns += len(changes[2::2])
    for earlier, later in zip(changes, changes[1:]):
        year.flaps += later.at - earlier.at < (FLAP_DAYS if later.rung == "rule" else 1) * clock.DAY


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name, default in (("lessons", 500), ("days", 365), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = os.path.join(os.path.realpath(scratch), "project")
        os.mkdir(root)
        os.environ.clear()
        os.environ["HOME"] = os.path.join(scratch, "home")
        year = simulate(root, args.lessons, args.days, args.seed)
    for name, value in vars(year).items():
        if name != "kept":
            print(f"{name.replace('_', ' '):24}{value:>7,}")
    print("Passed" if year.passed else "FAILED")
    return 0 if year.passed else 1


if __name__ == "__main__":
    sys.exit(main())
