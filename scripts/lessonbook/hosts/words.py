"""Tell a person's own words from what hosts, hooks and Lessonbook put around them."""

from __future__ import annotations

from lessonbook.events import MARKER

# Elements that hosts and editors write into a person's message, or send in the person's name.
_WRAPPERS = (
    "system-reminder", "hook_context", "hook_prompt", "session_context", "state_snapshot",
    "task-notification", "agent-notification", "bash-notification", "subagent_notification",
    "teammate-message", "user-prompt-submit-hook", "session-start-hook", "ide_opened_file", "ide_selection",
    "ide_diagnostics", "local-command-caveat", "local-command-stdout", "local-command-stderr",
    "command-name", "command-message", "command-args", "bash-input", "bash-stdout", "bash-stderr",
    "environment_context", "user_instructions", "user_shell_command", "turn_aborted", "skill",
    "relevant-memories",
)  # fmt: skip


def own_words(text: str) -> str:
    """Return what the person typed: no host wrappers, none of our notes, and no bare slash command."""
    if "</" in text:
        for name in _WRAPPERS:
            if f"</{name}>" in text:
                text = without_spans(text, f"<{name}", f"</{name}>")
    text = without_ours(text).strip()
    if text.startswith("/") and text[1:].replace("-", "").replace("_", "").replace(":", "").isalnum():
        return ""
    return text


def without_ours(text: str) -> str:
    """Remove our injected notes. Each runs from the marker to the next blank line."""
    if MARKER not in text:
        return text
    first, *notes = text.replace("\r\n", "\n").split(MARKER)
    kept = (first, *(note.partition("\n\n")[2] for note in notes))
    return "\n\n".join(piece.rstrip() for piece in kept if piece.strip())


def shown_lessons(text: str) -> list[str]:
    """Return the ID of each lesson that our injected notes name."""
    starts = ("".join(note[:80].split()[:1]).rstrip(":,") for note in text.split(MARKER)[1:])
    return list(dict.fromkeys(word for word in starts if word.count("-") == 2 and word[4:12].isdigit()))


def without_spans(text: str, opening: str, closing: str) -> str:
    """Remove every stretch from `opening` to `closing`."""
    kept = []
    position = 0
    while (start := text.find(opening, position)) >= 0 and (end := text.find(closing, start)) >= 0:
        kept.append(text[position:start])
        position = end + len(closing)
    kept.append(text[position:])
    return "".join(kept)
