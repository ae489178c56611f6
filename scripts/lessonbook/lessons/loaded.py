"""Whether a host already loads a lesson as a rule.

The files are asked and not the store: a branch switch, an editor or a host's size cap can each take a
rule away without a word.
"""

from __future__ import annotations

import os

from lessonbook.files import block
from lessonbook.hosts import instructions, registry
from lessonbook.hosts.instructions import Project
from lessonbook.lesson import Lesson
from lessonbook.store.connection import Store


def is_loaded_as_rule(store: Store, lesson: Lesson, host: str = "") -> bool:
    """Whether the host has the lesson's rule in its prompt.

    Without a host it is the one that runs this process, or else every host that is used in the workspace.
    """
    project = Project(store.workspace.root)
    host = host or registry.current_host(os.environ)
    if hosts := [host] if host else instructions.traced(project.root):
        return all(_reaches(each, project, lesson) for each in hosts)
    return any(_reaches(each, project, lesson) for each in registry.NAMES)


def _reaches(host: str, project: Project, lesson: Lesson) -> bool:
    return any(
        _holds(project.text(path), lesson) and _holds(instructions.visible(host, project, path), lesson)
        for path in instructions.loaded(host, project)
    )


def _holds(text: str, lesson: Lesson) -> bool:
    lines = (line.strip() for line in text.splitlines())
    # Some hosts strip comments, so a rule that was commented out counts as absent.
    return any(block.line_carries(line, lesson.uid) and not line.startswith("<!--") for line in lines)
