"""A skill improves from use: a lesson learned with it is added to it, loaded with it, and taken back."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator

from live import story
from live.agents import write
from live.model import Call
from live.stage import Check, Stage

HOSTS = ("hermes",)

OWN, PINNED, BUNDLED = SKILLS = ("bundle-assets", "bundle-pinned", "bundle-shipped")
_WRITE = ("--apply-low-risk", "--approve-auto-apply")
# Only the background review marks a skill as the agent's, and this is the function that it calls.
_MARK = "import sys; from tools import skill_usage; skill_usage.mark_agent_created(sys.argv[1])"


def run(stage: Stage) -> Iterator[Check]:
    stage.set_up()
    before = _install_skills(stage)
    # The same mistake follows each skill, so only its provenance can keep the other two from being edited.
    for name in SKILLS:
        story.fail_and_fix(stage, first=[_load(name)])
    lesson = story.accept(stage, story.candidate(stage))

    turn = stage.turn("How are the skills doing?", Call("curator_evidence_report", {"skill": OWN}))
    yield Check("`curator_evidence_report` shows the skill's failure", turn.brought(1, "required: --target"))

    plan = stage.learnings("skill", "auto-run")
    yield Check("A dry `skill auto-run` changes no skill", _contents(stage) == before)
    done = {row["skill_name"]: row for row in stage.learnings("skill", "auto-run", *_WRITE)["candidates"]}
    after = _contents(stage)
    planned = [row["diff"] for row in plan["candidates"] if row["status"] == "planned"]
    added = story.LESSON.encode() in after[OWN] and planned == [done[OWN]["diff"]]
    yield Check("`skill auto-run` adds the accepted lesson, as it planned", added, json.dumps(done))
    reasons = [(done[name].get("reason"), done[name]["source"]) for name in (PINNED, BUNDLED)]
    expected = [("pinned-skill", "local-agent-created"), ("source-not-agent-created", "bundled")]
    untouched = all(after[name] == before[name] for name in (PINNED, BUNDLED))
    yield Check(
        "A pinned and a bundled skill stay untouched", untouched and reasons == expected, str(reasons)
    )

    # A hook's note has no short uid, so this text can only have come from the skill's file.
    line = f"{story.LESSON} ({lesson}, "
    yield Check(
        "The host loads the skill's new text", stage.turn(story.OTHER_PROMPT, _load(OWN)).brought(1, line)
    )

    manifest = done[OWN]["apply_result"]["manifest_path"]
    drill = stage.learnings("skill", "restore-drill", "--manifest", manifest)
    stage.learnings("skill", "rollback", "--manifest", manifest)
    restored = drill["status"] == "pass" and _contents(stage) == before
    yield Check("The restore drill passes, and `skill rollback` restores the bytes", restored)
    turn = stage.turn(story.OTHER_PROMPT, _load(OWN))
    yield Check(
        "The host loads the old text again", turn.brought(1, "# Bundling") and not turn.brought(1, line)
    )


def _install_skills(stage: Stage) -> dict[str, bytes]:
    """Have Hermes itself write the records: of the agent's skills, of the pin, and of its bundle."""
    shipped = os.path.join(stage.folder, "shipped")
    for name in SKILLS:
        path = os.path.join(shipped, "web", name, "SKILL.md") if name == BUNDLED else _path(stage, name)
        front = f"---\nname: {name}\ndescription: Bundle the storefront's assets for a release.\n---\n"
        write(path, f"{front}\n# Bundling\n\n1. Run `{story.FAILING}`.\n")
    python = os.path.join(os.path.dirname(stage.program()), "python")
    sync = "from tools.skills_sync import sync_skills; sync_skills()"
    stage.run("env", f"HERMES_BUNDLED_SKILLS={shipped}", python, "-c", sync, host=stage.host)
    for name in (OWN, PINNED):
        stage.run(python, "-c", _MARK, name, host=stage.host)
    stage.run(stage.program(), "curator", "pin", PINNED, host=stage.host)
    return _contents(stage)


def _load(name: str) -> Call:
    return Call("skill_view", {"name": name})


def _path(stage: Stage, name: str) -> str:
    return os.path.join(stage.home, ".hermes", "skills", "web", name, "SKILL.md")


def _contents(stage: Stage) -> dict[str, bytes]:
    found = {}
    for name in SKILLS:
        with open(_path(stage, name), "rb") as file:
            found[name] = file.read()
    return found
