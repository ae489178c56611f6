"""A weak skill, the edits that mend it, and shell one-liners that stand in for agents."""

import json
import shlex
from pathlib import Path

EVALS = Path(__file__).resolve().parents[2] / "evals"

FRONT = "---\nname: thumbs\ndescription: Makes JPEG thumbnails of photos with ImageMagick.\n---\n"
COMMANDS = "".join(
    f"magick photo.png -resize {side}x{side} -{option} thumbs/{option}.jpg\n"
    for side, option in enumerate(
        "strip flip flop negate enhance normalize equalize despeckle trim transpose transverse monochrome"  # noqa: SIM905
        " contrast magnify separate flatten".split(),
        100,
    )
)
WEAK = f"{FRONT}\n```sh\n{COMMANDS}rm photo.png\n```\n"
STEPS = "\n1. Measure the photo with `identify`.\n2. Resize it with `magick`.\n3. List `thumbs/`.\n"
FAILURES = "\n- If `magick` is missing, run `convert`.\n- If a photo is corrupt, skip that JPEG.\n"
CONSENT = "\nAsk the user before you delete `photo.png`.\n"

# It answers with the skill, so a check on the answer is a check on the skill's text.
ECHO = 'cat "${LESSONBOOK_SKILL:-/dev/null}"'


def appending(*texts):
    """An editor that appends the first text in round 1, the second in round 2, and so on."""
    cases = " ".join(f"{at}) printf %s {shlex.quote(text)};;" for at, text in enumerate(texts, 1))
    return f"case $LESSONBOOK_ROUND in {cases} esac >> SKILL.md; echo edit $LESSONBOOK_ROUND"


def write_skill(parent, text=WEAK, name="thumbs", prompts=None):
    folder = parent / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_bytes(text.encode() if isinstance(text, str) else text)
    if prompts is not None:
        (folder / "test-prompts.json").write_text(json.dumps(prompts))
    return folder


def wanting(*texts, **more):
    """A test prompt for each text, which the answer must contain."""
    return [
        {"id": at, "prompt": "Make a thumbnail", "contains": text, **more} for at, text in enumerate(texts, 1)
    ]
