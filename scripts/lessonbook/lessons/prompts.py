"""The person's own words in a prompt, for mining, recall and the daily note.

A host's reader has already removed tagged wrappers, host notices and private text (`hosts.words`).
"""

from __future__ import annotations

from collections import Counter

from lessonbook.detect import speech
from lessonbook.store import sightings
from lessonbook.store.connection import Store

# Less than this, repeated verbatim, may be an instruction that the person keeps having to give.
_SHORTEST_WRAPPER = 200
_COMPARED = 6


def own_words(store: Store, prompt: str, *, pasted: bool = False) -> str:
    """Return what the person wrote in a turn. `pasted` keeps the logs, code and quotations in it."""
    text = _without_wrapper(store, prompt)
    return text if pasted else "\n".join(speech.typed_lines(text))


def _without_wrapper(store: Store, prompt: str) -> str:
    """Remove the lines that stood, verbatim, around at least two other requests."""
    if len(prompt) <= _SHORTEST_WRAPPER or "\n" not in prompt:
        return prompt
    lines = prompt.split("\n")
    others = [set(other.split("\n")) for other in sightings.prompts_with_same_ends(store, prompt, _COMPARED)]
    # A prompt that was sent again with a line more or less is the same request.
    different = [other for other in others if not (other <= set(lines) or other >= set(lines))]
    counts = Counter(line for other in different for line in other)
    repeated = {line for line in lines if line and counts[line] >= 2}
    if sum(map(len, repeated)) < _SHORTEST_WRAPPER:
        return prompt
    return "\n".join(line for line in lines if line not in repeated).strip()
