"""What a stored scan result means for a call of that tool."""

from __future__ import annotations

from lessonbook.guard.call import ALLOW, BLOCK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.guard.settings import Settings
    from lessonbook.store.guard_scans import Scan

WARN = "warn"


def counted(scan: Scan, settings: Settings) -> list[dict[str, str]]:
    """The findings that were neither approved nor switched off."""
    return [finding for finding in scan.open_findings if finding["rule_id"] not in settings.allow_rules]


def action(findings: list[dict[str, str]], settings: Settings, mode: str) -> str:
    """ALLOW, WARN or BLOCK."""
    if not findings or mode not in (WARN, BLOCK):
        return ALLOW
    grave = any(
        finding["severity"] in settings.block_severities or finding["rule_id"] in settings.deny_rules
        for finding in findings
    )
    return BLOCK if grave and mode == BLOCK else WARN


def is_about(scan: Scan, tool: str) -> bool:
    """Whether a host's name, such as `mcp__notes__add` or `mcp_notes_add`, means the scanned tool."""
    called, name, server = _plain(tool), _plain(scan.tool), _plain(scan.server)
    if called == name:
        return True
    if server:
        return called.endswith((f"{server}_{name}", f"{server}__{name}"))
    return (
        called.endswith(f"__{name}")
        if "__" in called
        else called.startswith("mcp_") and called.endswith(f"_{name}")
    )


def _plain(name: str) -> str:
    """Hosts replace with `_` whatever a model's API does not accept in a name."""
    if "<U+" in name:  # how the scan writes a hidden character
        import re

        name = re.sub(r"<U\+\w+>", "_", name)
    return "".join(char if char.isascii() and char.isalnum() else "_" for char in name.lower())
