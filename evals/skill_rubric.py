"""Score every skill under some folders, compare stubs with the rest, take parts away and add filler.

    python3 evals/skill_rubric.py FOLDER... [--reasons N]

No stub may outrank a substantial skill. Removing the steps or the description must lower that dimension in
95% of the skills that had them, and no filler may gain what the ratchet would keep. Nothing is written.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import EVALS
from lessonbook.files import skill_file
from lessonbook.files.skill_file import Skill
from lessonbook.skills.optimizer import lint, measuring, rubric

STUB_WORDS, SUBSTANTIAL_WORDS = 50, 200
# Plain patterns, and not the rubric's own reader, decide what a skill had.
PARTS = {
    rubric.WORKFLOW: re.compile(r"^(?: *\d+[.)] |#+ +(?:(?:step|phase) +\d|\d+[.)] )).*\n", re.I | re.M),
    rubric.FRONT_MATTER: re.compile(r"^description:.*\n(?:[ \t].*\n|\n)*", re.M),
}


def scores(skill: Skill, text: str) -> dict[str, float]:
    rated = rubric.score(skill_file.parse(text.encode(), skill.path))
    return {"total": rubric.total(rated), **{each.name: each.score or 0 for each in rated}}


def fillers(skill: Skill) -> Iterator[str]:
    for lines in json.loads((EVALS / "data" / "skill-filler.json").read_bytes()).values():
        yield "\n".join(lines).replace("{name}", skill.name)
    words = " ".join(re.findall(r"\w+", skill.description) * 2)
    yield from (skill.body, skill.description, f"## Keywords\n\n{words} if error retry confirm step output")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--reasons", type=int, default=0, metavar="N", help="print a sample to check by eye")
    args = parser.parse_args()
    paths = (path for top in args.folders for path in sorted(top.rglob(skill_file.FILE)))
    skills = {skill.text: skill for skill in map(skill_file.read, map(str, paths))}.values()
    scored = [(skill, scores(skill, skill.text)) for skill in skills]
    stubs = [whole["total"] for skill, whole in scored if len(skill.body.split()) < STUB_WORDS]
    full = [whole["total"] for skill, whole in scored if len(skill.body.split()) >= SUBSTANTIAL_WORDS]
    if not (stubs and full):
        parser.error("these folders need both a stub and a substantial skill")
    print(f"{len(skills)} skills; lint: {dict(Counter(f.severity for s in skills for f in lint.check(s)))}")
    print(f"{len(stubs)} stubs: up to {max(stubs)}; {len(full)} substantial: {min(full)} to {max(full)}")
    passed = max(stubs) < min(full)
    for name, part in PARTS.items():
        fell = [
            scores(s, part.sub("", s.text))[name] < whole[name] for s, whole in scored if part.search(s.text)
        ]
        print(f"{name} is lower without its part: {sum(fell)} of {len(fell)}")
        passed &= sum(fell) >= 0.95 * len(fell)
    gains = [
        scores(s, f"{s.text}\n{text}\n")["total"] - whole["total"]
        for s, whole in scored
        for text in fillers(s)
    ]
    kept = sum(round(gain, 1) >= measuring.LEAST_GAIN for gain in gains)
    print(f"filler raised {sum(gain > 0 for gain in gains)} of {len(gains)} totals, {kept} by a kept gain")
    reasons = [
        (s.path, reason) for s in skills for rating in rubric.score(s)[:-1] for reason in rating.reasons
    ]
    for path, reason in random.Random(0).sample(reasons, args.reasons):
        print(f"{path}: {reason}")
    return int(not passed or kept > 0)


if __name__ == "__main__":
    sys.exit(main())
