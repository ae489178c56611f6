"""Scan MCP tool lists for hidden characters, look-alike letters and planted instructions.

The results are stored, and the gate acts on them once `learnings guard config scan warn|block` is set.
Without a file it shows the stored results. It exits 1 if a tool would be blocked.

Example: learnings guard scan tools.json --server notes
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser

from lessonbook.cli import output
from lessonbook.cli.context import Context
from lessonbook.files.reading import read_bytes, unreadable_warning
from lessonbook.guard import settings, verdicts
from lessonbook.guard.call import BLOCK
from lessonbook.guard.scan import scanner, tools
from lessonbook.store import guard_scans
from lessonbook.store.guard_scans import Scan


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help='the answer to "tools/list"; - is standard input'
    )
    parser.add_argument("--server", type=output.argument, default="", help="the server's name in your host")
    parser.add_argument(
        "--mode",
        choices=settings.SCAN_MODES,
        help="judge by this mode in this run (default: the configured one, else block)",
    )
    parser.add_argument(
        "--approve", nargs="*", type=output.argument, metavar="TOOL",
        help="accept these tools, or all, as they are now, findings included",
    )  # fmt: skip


def run(context: Context) -> int:
    args = context.args
    chosen = settings.load(context.workspace.project)
    scans = _scans(context)
    mode = args.mode or (BLOCK if chosen.scan == settings.OFF else chosen.scan)
    rows, lines = [], []
    for scan in scans:
        findings = verdicts.counted(scan, chosen)
        action = verdicts.action(findings, chosen, mode)
        rows.append(_as_dict(scan, findings, action))
        if findings:
            lines.append(f"{scan.tool}{scan.server and f' ({scan.server})'}: {action}")
        for each in findings:
            lines.append(
                f"  {each['severity']:6} {each['rule_id']}  {each['field'] or 'it'} {each['message']}"
            )
            lines += [f"         {each['evidence']}"] if each["evidence"] else []
    high, flagged = sum(not row["ok"] for row in rows), sum(bool(row["findings"]) for row in rows)
    lines.append(f"[guard] Tools: {len(rows)} scanned, {flagged} with findings, {high} with a high one")
    if flagged and chosen.scan == settings.OFF:
        lines.append("  The gate ignores findings until you run: learnings guard config scan block")
    text = "\n".join(lines) if rows else "No tool was scanned yet. Run: learnings guard scan FILE"
    context.emit({"ok": not high, "mode": mode, "tools": rows}, text)
    return int(any(row["action"] == BLOCK for row in rows))


def _scans(context: Context) -> list[Scan]:
    args = context.args
    found = [tool for path in args.files for tool in _read(path)]
    if not found and args.approve is None:
        return _stored(context)
    store = context.store(write=True) if found else context.existing_store()
    with store.transaction():
        scans = scanner.scan(store, found, args.server) if found else _stored(context)
        if args.approve is not None:
            scanner.approve(store, scans, args.approve)
    return scans


def _stored(context: Context) -> list[Scan]:
    return [
        scan for scan in guard_scans.everything(context.store()) if context.args.server in ("", scan.server)
    ]


def _read(path: str) -> list[tools.Tool]:
    piped = path == "-" and not sys.stdin.isatty()
    source = "standard input" if piped else path
    text, unreadable = tools.as_text(sys.stdin.buffer.read(output.MAX_STDIN) if piped else read_bytes(path))
    if unreadable:
        output.warn(unreadable_warning(source, unreadable))
    return tools.read(text, source)


def _as_dict(scan: Scan, findings: list[dict[str, str]], action: str) -> dict[str, object]:
    severities = {finding["severity"] for finding in findings}
    return {
        "tool_name": scan.tool,
        "server": scan.server,
        "ok": "high" not in severities,
        "max_severity": next((each for each in settings.SEVERITIES if each in severities), None),
        "action": action,
        "approved": scan.approved and scan.digest == scan.baseline,
        "changed": scan.digest != scan.baseline,
        "findings": findings,
    }
