"""Whether the optional models that are set do answer. With none set, nothing is sent or said."""

from __future__ import annotations

import shlex
import shutil
from collections.abc import Iterator
from dataclasses import replace

from lessonbook.models import endpoint, health
from lessonbook.models.endpoint import Endpoint, ModelError
from lessonbook.upkeep.doctor.case import OK, WARNING, Case, Finding

_PATIENCE = 10.0


def models(case: Case) -> Iterator[Finding]:
    for role in endpoint.ROLES:
        try:
            if found := endpoint.find(case.workspace.project, role):
                yield Finding("models", OK, f"the {role} model ({found.place}) {_tried(found)}")
        except ModelError as error:
            fix = f"Commands go on without it. Mend it, or run `learnings model off {role}`"
            yield Finding("models", WARNING, str(error), fix)


def _tried(found: Endpoint) -> str:
    if not found.command:
        return health.trial(replace(found, timeout=min(found.timeout, _PATIENCE)))
    # Running it would start an agent and spend its allowance.
    try:
        program = next((word for word in shlex.split(found.command) if "=" not in word), "")
    except ValueError:
        raise found.error("has a quotation mark that is not closed") from None
    if program.replace("/", "").replace("-", "").isalnum() and program != "cd" and not shutil.which(program):
        raise found.error("is not a program on the PATH")
    return "is a command, which `learnings model check chat` runs"
