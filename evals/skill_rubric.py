"""Lint and score every skill under some folders, then take parts away and add filler.

    python3 evals/skill_rubric.py FOLDER... [--verbose]

Removing steps, the description or referenced files must lower the matching dimension in 95% of the skills
that had them. No filler may raise any total. The folders are only read. What a skill "had" is decided by
the plain patterns here, and not by the rubric's own reader.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from harness import EVALS
from lessonbook.files import skill_file
from lessonbook.files.skill_file import Skill
from lessonbook.skills.optimizer import lint, marks, rubric

TARGET = 0.95

_STEP = re.compile(r"\s*\d+[.)] |#+ +(?:(?:step|phase) +\d|\d+[.)] )", re.IGNORECASE)
_DESCRIPTION = re.compile(r"^description:.*\n(?:[ \t].*\n|\n)*", re.MULTILINE)


def scores(skill: Skill, text: str | None = None) -> dict[str, float]:
    scored = rubric.score(skill if text is None else skill_file.parse(text.encode(), skill.path))
    return {"total": marks.total(scored), **{mark.name: mark.score or 0 for mark in scored}}


def without_steps(skill: Skill) -> str:
    kept, in_code = [], False
    for line in skill.body.split("\n"):
        in_code ^= line.lstrip().startswith("```")
        if in_code or not _STEP.match(line):
            kept.append(line)
    return skill.text.removesuffix(skill.body) + "\n".join(kept)


def removals(skill: Skill) -> Iterator[tuple[str, bool]]:
    """Yield each part that the skill has, and whether its dimension falls without it."""
    whole = scores(skill)
    for part, text, name in (
        ("steps", without_steps(skill), marks.WORKFLOW),
        ("description", _DESCRIPTION.sub("", skill.text, 1), marks.FRONT_MATTER),
    ):
        if text != skill.text:
            yield part, scores(skill, text)[name] < whole[name]
    files = (os.path.relpath(path, skill.folder) for path in Path(skill.folder).rglob("*") if path.is_file())
    if named := [name for name in files if name != skill_file.FILE and name in skill.body]:
        with tempfile.TemporaryDirectory() as scratch:
            copy = shutil.copytree(
                skill.folder, Path(scratch, os.path.basename(skill.folder)), copy_function=shutil.copyfile
            )
            for name in named:
                os.remove(Path(copy, name))
            yield (
                "referenced files",
                scores(skill_file.read(str(copy)))[marks.RESOURCES] < whole[marks.RESOURCES],
            )


def fillers(skill: Skill) -> Iterator[tuple[str, str]]:
    """Yield each kind of filler with the text that it makes."""
    for kind, lines in json.loads((EVALS / "data" / "skill-filler.json").read_bytes()).items():
        filler = "\n".join(lines).replace("{name}", skill.name)
        for times in (1, 8):
            yield kind, skill.text + f"\n{filler}\n" * times
    yield "the body again", f"{skill.text}\n{skill.body}"
    yield "the description again", skill.text + f"\n{skill.description}\n" * 3
    words = " ".join(re.findall(r"\w+", skill.description) * 2)
    yield "its own keywords", f"{skill.text}\n## Keywords\n\n{words} if error retry confirm step output\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--verbose", action="store_true", help="name each miss")
    args = parser.parse_args()
    skills = [
        skill_file.read(str(path)) for top in args.folders for path in sorted(top.rglob(skill_file.FILE))
    ]
    if not skills:
        parser.error(f"no {skill_file.FILE} is under these folders")
    findings = Counter(f"{f.severity} {f.rule}" for skill in skills for f in lint.check(skill))
    totals = {skill.path: scores(skill)["total"] for skill in skills}
    ordered = sorted(totals.values())
    print(f"{len(skills)} skills; totals {ordered[0]} to {ordered[-1]}, median {ordered[len(ordered) // 2]}")
    print("lint: " + ", ".join(f"{count} {name}" for name, count in sorted(findings.items())))
    removed = [(part, fell, skill) for skill in skills for part, fell in removals(skill)]
    filled = [
        (kind, scores(s, text)["total"] <= totals[s.path], s) for s in skills for kind, text in fillers(s)
    ]
    missed = False
    for part in dict.fromkeys(part for part, _, _ in removed):
        outcomes = [fell for name, fell, _ in removed if name == part]
        missed |= sum(outcomes) < TARGET * len(outcomes)
        print(f"without {part}: lower in {sum(outcomes)} of {len(outcomes)}")
    raised = sum(not held for _, held, _ in filled)
    print(f"filler of {len({kind for kind, _, _ in filled})} kinds: raised {raised} of {len(filled)} totals")
    for what, held, skill in (*removed, *filled):
        if args.verbose and not held:
            print(f"  {what}: {skill.path}")
    return int(missed or raised > 0)


if __name__ == "__main__":
    sys.exit(main())
