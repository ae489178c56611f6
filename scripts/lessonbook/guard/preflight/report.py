"""Preflight's result, and the note that hands it to the agent."""

from __future__ import annotations

from lessonbook.events import MARKER
from lessonbook.guard.preflight import balance, restore
from lessonbook.guard.preflight.tokens import without_blocks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.guard.settings import Settings

# Beyond this a prompt is mostly pasted material, and the request stands at its start or its end.
_READ_AT_EACH_END = 6_000
_MOST_VALUES = 8
_FENCE = "```"


class Report:
    __slots__ = ("contradiction", "resolved")

    def __init__(self, text: str, settings: Settings) -> None:
        head, tail = _ends(text) if len(text) > 2 * _READ_AT_EACH_END else (text, "")
        self.contradiction = balance.find(head + tail, settings.pairs, settings.normalisations)
        self.resolved = restore.resolve(head + tail, settings)
        left_out = len(text) - len(head) - len(tail)
        for each in self.resolved:
            if each.start >= len(head):
                each.start, each.end = each.start + left_out, each.end + left_out

    def as_dict(self) -> dict[str, object]:
        return {
            "contradiction": self.contradiction.as_dict() if self.contradiction else None,
            "resolved": [each.as_dict() for each in self.resolved],
        }

    def note(self, blocking: bool = False, can_ask: bool = True) -> str:
        """What the agent is told; empty when there is nothing worth its tokens."""
        lines = []
        if not all(each.is_slight for each in self.resolved):
            values = "; ".join(
                f'"{each.text[:60]}" = {each.value[:120]}' for each in self.resolved[:_MOST_VALUES]
            )
            lines.append(f"{MARKER} Likely values for this request: {values}.")
        if found := self.contradiction:
            halves = (
                f'{MARKER} This request seems to contradict itself: "{found.first}" and "{found.second}".'
            )
            if blocking:
                step = f"Tools are refused until the user replies. Ask this one question: {found.question}"
            elif can_ask:
                step = f"Unless the context settles it, ask this one question before acting: {found.question}"
            else:
                step = "Prefer the reading that can be undone, and say which one you took."
            lines.append(f"{halves} {step}")
        return "\n".join(lines)


def _ends(text: str) -> tuple[str, str]:
    """The start and the end of a long text, cut at line ends where there are any, with their code blanked."""
    start = text.rfind("\n", 0, _READ_AT_EACH_END) + 1 or _READ_AT_EACH_END
    end = max(text.find("\n", len(text) - _READ_AT_EACH_END), len(text) - _READ_AT_EACH_END)
    if text.count(_FENCE, 0, end) % 2:
        closer = text.find(_FENCE, end)
        end = len(text) if closer < 0 else closer + len(_FENCE)
    return without_blocks(text[:start]) + "\n", text[end:]
