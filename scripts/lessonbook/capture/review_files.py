"""What accepted candidates that are not lessons become: a fact, a skill draft or an eval case.

Each is a file under `accepted/` in the learning root, so accepting changes none of the user's own files.
"""

from __future__ import annotations

import json
import os
import re

from lessonbook.files import atomic
from lessonbook.skills import document
from lessonbook.store import candidates
from lessonbook.store.candidates import Candidate
from lessonbook.store.database import Store
from lessonbook.text.brief import one_line
from lessonbook.text.digest import digest


def write(store: Store, candidate: Candidate) -> str:
    """Write the candidate's file and return its path. One that exists may have been edited, and is kept."""
    if candidate.kind == candidates.MEMORY:
        folder, ending, text = "facts", ".md", _fact(candidate)
    elif candidate.kind == candidates.REPLAY_BENCHMARK:
        folder, ending, text = "evals", ".json", _eval_case(candidate, candidates.evidence(store, candidate))
    else:
        folder, ending, text = "skills", ".md", _skill_draft(candidate)
    # memory-pipeline.py takes any text as an ID.
    name = candidate.id if re.fullmatch(r"\w[\w-]{0,79}", candidate.id, re.ASCII) else digest(candidate.id)
    path = store.workspace.path("accepted", folder, name + ending)
    if not os.path.lexists(path):
        atomic.write_text(path, text)
    return path


def _fact(candidate: Candidate) -> str:
    details = "".join(f"  {line}\n" for line in candidate.details.splitlines() if line.strip())
    return f"- {one_line(candidate.summary)}\n{details}"


def _skill_draft(candidate: Candidate) -> str:
    summary = one_line(candidate.summary)
    body = f"{candidate.details or candidate.summary}\n"
    if candidate.kind == candidates.SKILL_UPDATE:
        skill = one_line(candidate.target_skill) or "a skill"
        return f"# Addition to {skill}\n\n" + (f"{summary}\n\n" if candidate.details else "") + body
    words = re.findall(r"[a-z0-9]+", (candidate.target_skill or summary).lower())
    name = document.name_from(words[:6]) or "new-skill"
    return f"{document.front_matter(name, summary[:1024])}\n# {name}\n\n{body}"


def _eval_case(candidate: Candidate, evidence: list[candidates.Evidence]) -> str:
    """Return an `evals.json` with one case: the situation as its prompt, the summary as what to expect."""
    situations = (candidate.details, candidate.command, *(item.excerpt for item in evidence))
    case = {
        "id": candidate.id,
        "prompt": next(filter(None, situations), candidate.summary),
        "expected_output": candidate.summary,
        "assertions": [f"The run does not fail with: {candidate.error}"] if candidate.error else [],
    }
    document = {"skill_name": candidate.target_skill, "evals": [case]}
    return json.dumps(document, ensure_ascii=False, indent=2) + "\n"
