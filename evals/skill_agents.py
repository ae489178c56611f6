"""A scripted runner and editor for `skill optimize`. Neither is a model.

skill_agents.py runner           answers with the lines of the skill that share most words with the prompt
skill_agents.py editor CASE.json makes the case's prepared edit for the dimension that it is asked for
"""

from __future__ import annotations

import json
import os
import re
import sys

_ANSWER_LINES = 3


def _words(text: str) -> set[str]:
    return {word[:6] for word in re.findall("[a-z]{4,}", text.lower())}


def _answer(skill: str, prompt: str) -> str:
    lines = skill.partition("\n---\n")[2].splitlines()
    ranked = sorted(lines, key=lambda line: -len(_words(line) & _words(prompt)))
    return "\n".join(line for line in ranked[:_ANSWER_LINES] if _words(line) & _words(prompt))


def main() -> None:
    path, skill = os.environ["LESSONBOOK_SKILL"], ""
    if path:
        with open(path, encoding="utf-8") as file:
            skill = file.read()
    if sys.argv[1] == "runner":
        print(_answer(skill, os.environ["LESSONBOOK_PROMPT"]))
        return
    with open(sys.argv[2], encoding="utf-8") as file:
        edits = json.load(file)["edits"].get(os.environ["LESSONBOOK_DIMENSION"], [])
    for old, new in edits:
        skill = skill.replace(old, new)
    with open(path, "w", encoding="utf-8") as file:
        file.write(skill)
    print(f"{len(edits)} prepared replacement(s)")


if __name__ == "__main__":
    main()
