"""`guard`: its settings, the policy, preflight and the scan."""

from __future__ import annotations

import json
import os
import sys
from argparse import Namespace
from typing import Any

from lessonbook import atomic, paths
from lessonbook.cli import guards, output
from lessonbook.cli.context import Context
from lessonbook.cli.options import flag, option, text_option, together
from lessonbook.cli.parser import command, parse_with_text
from lessonbook.errors import LessonbookError, UsageError
from lessonbook.files.reading import read_bytes, read_text
from lessonbook.guard import gate, policy, scanner, session, settings
from lessonbook.guard.call import BLOCK
from lessonbook.guard.preflight.report import Report
from lessonbook.store.guards import Scan
from lessonbook.text import yaml
from lessonbook.text.decode import problem

# The keys of a khwarizmi plugin's config.yaml, and the setting that each becomes.
_KHWARIZMI = {
    "referents": "referents",
    "defaults": "defaults",
    "timezone": "timezone",
    "contradiction_predicates": "pairs",
    "contradiction_pairs": "pairs",
    "contradictions": "pairs",
    "user_normalizations": "normalisations",
    "normalizations": "normalisations",
    "mcpscan.mode": "scan",
    "mcpscan.allow_rules": "allow_rules",
    "mcpscan.deny_rules": "deny_rules",
    "mcpscan.block_severities": "block_severities",
}

_SCOPE = together(
    flag("--global", "for all workspaces", dest="everywhere"),
    flag("--dry-run", "check it, and change nothing"),
)


def _scope(context: Context) -> str:
    """The project that a setting is for; empty for all."""
    return "" if context.args.everywhere else context.workspace.project


@command("guard config")
@option("name NAME", "a setting", nargs="?", choices=settings.NAMES)
@text_option("value VALUE", "its new value", nargs="?")
@flag("--unset", "put the setting back to its default")
@_SCOPE
def run_guard_config(context: Context, args: Namespace) -> int:
    """Show the guard's settings, or change one in your own configuration.

      preflight  off | advise | block | answer      scan   off | audit | warn | block
      trail      on | off                           timezone  a name such as Asia/Riyadh
      referents, defaults, quantities, normalisations  a JSON object
      pairs, allow_rules, deny_rules, block_severities  a JSON list

    Example: learnings guard config preflight block
    """
    if args.unset and (args.name is None or args.value is not None):
        raise UsageError("--unset takes the name of a setting and no value")
    project = _scope(context)
    if args.unset or args.value is not None:
        values = {args.name: None if args.unset else _value(args.name, args.value)}
        settings.check(values)
        if args.dry_run:
            new = "its default" if args.unset else args.value
            return context.emit(values, f"Would set {args.name}: {new}")
        settings.change(project, values)
    chosen = _load(project)
    shown = {name: getattr(chosen, name) for name in ([args.name] if args.name else settings.NAMES)}
    return context.emit(shown, *_listed(shown))


def _listed(values: dict[str, Any]) -> list[str]:
    return [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in values.items()]


def _load(project: str) -> settings.Settings:
    chosen = settings.load(project)
    output.warn(*chosen.faults)
    return chosen


def _value(name: str, text: str) -> object:
    if name in settings.CHOICES or name == "timezone":
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise LessonbookError(f"{name} takes JSON, and this is not: {error}") from None


@command("guard import")
@option("file FILE", "the plugin's config.yaml")
@flag("--force", "replace a different policy that is already set")
@_SCOPE
def run_guard_import(context: Context, args: Namespace) -> int:
    """Take over the settings and the allowlist of a khwarizmi plugin's config.yaml.

    It switches preflight to `block`, which is what the plugin does.

    Example: learnings guard import config.yaml --dry-run
    """
    project = _scope(context)
    text = read_text(args.file, policy.MAX_BYTES)
    try:
        values, allowed, skipped = _from_khwarizmi(yaml.load(text, literal=True)[0])
    except (ValueError, RecursionError, LessonbookError) as error:
        raise LessonbookError(f"cannot import {args.file}: {error}. Nothing was changed") from None
    path = paths.policy(project)
    if allowed and os.path.lexists(path) and not args.force and not _holds(path, allowed):
        raise LessonbookError(f"another policy is set in {path}. Pass --force to replace it")
    if not args.dry_run:
        settings.change(project, values)
        if allowed:
            atomic.write_json(path, allowed)
    for name in skipped:
        output.warn(f"{name} has no counterpart here and was left out")
    shown = {**values, "policy": allowed} if allowed else values
    lines = [f"[guard] {'Would import' if args.dry_run else 'Imported'} {args.file}"]
    lines += [f"  {line}" for line in _listed(shown)]
    answer = {"settings": values, "policy": allowed, "skipped": skipped, "dry_run": args.dry_run}
    return context.emit(answer, *lines)


def _from_khwarizmi(document: object) -> tuple[dict[str, Any], dict[str, Any] | None, list[str]]:
    """The settings and the policy that the document asks for, and the keys that have no counterpart."""
    if not isinstance(document, dict):
        raise ValueError("it holds no `name: value` lines")
    flat = {}
    for name, value in document.items():
        is_section = name in ("mcpscan", "tool_policy") and isinstance(value, dict)
        flat.update({f"{name}.{key}": value[key] for key in value} if is_section else {name: value})
    # The plugin always stops tools after a contradiction.
    values, allowed, skipped = {"preflight": BLOCK}, None, []
    for name, value in flat.items():
        if value is None:
            continue
        if name == "tool_policy.allow_tools":
            allowed = policy.Policy({"allow": value, "otherwise": BLOCK}).given
        elif name.startswith("tool_policy"):
            raise ValueError(f"{name} is not understood, and leaving it out could allow more than you meant")
        elif name in _KHWARIZMI:
            values[_KHWARIZMI[name]] = settings.OFF if (name, value) == ("mcpscan.mode", "false") else value
        else:
            skipped.append(name)
    if len(skipped) == len(flat):
        raise ValueError("it has none of khwarizmi's settings")
    settings.check(values)
    return values, allowed, skipped


def _holds(path: str, wanted: object) -> bool:
    try:
        return policy.load(path).given == wanted
    except LessonbookError:
        return False


@command("guard policy set")
@option("file FILE", "the policy in JSON; - is standard input")
@_SCOPE
def run_guard_policy_set(context: Context, args: Namespace) -> int:
    """Put a policy in force. It is checked, then copied into your own configuration.

      {"allow": ["read", {"tool": "edit", "paths": ["src/**"]},
                 {"tool": "shell", "commands": ["git status|diff", "npm test"]}],
       "otherwise": "ask"}

    Example: learnings guard policy set policy.json
    """
    project = _scope(context)
    text = output.read_stdin("policy") if args.file == "-" else read_text(args.file, policy.MAX_BYTES)
    try:
        parsed = policy.parse(text)
    except LessonbookError as error:
        raise LessonbookError(f"{args.file} is not a policy: {error}. Nothing was changed") from None
    path = paths.policy(project)
    if not args.dry_run:
        atomic.write_json(path, parsed.given)
    others = "refused" if parsed.otherwise == BLOCK else "put to the user"
    context.emit(
        {"path": path, "policy": parsed.given, "dry_run": args.dry_run},
        f"[guard] {'Would write' if args.dry_run else 'Wrote'} {path}\n"
        f"  Allowed cases: {len(parsed.cases)}. Any other call is {others}",
    )
    if project:
        guards.warn_unless_set_up(context)
    return 0


@command("guard policy show")
def run_guard_policy_show(context: Context, args: Namespace) -> int:
    """Show the policy that is in force here, and its file.

    Example: learnings guard policy show
    """
    path = settings.policy_in_force(context.workspace.project)
    if not path:
        return context.emit({"path": None, "policy": None}, "No policy is set.")
    try:
        given = policy.load(path).given
    except LessonbookError as error:
        raise LessonbookError(policy.broken(path, error)) from None
    text = json.dumps(given, indent=2, ensure_ascii=False)
    return context.emit({"path": path, "policy": given}, f"{path}\n{text}")


@command("guard policy clear")
@_SCOPE
def run_guard_policy_clear(context: Context, args: Namespace) -> int:
    """Take the policy out of force. Its file is kept beside it, with .cleared added to the name.

    Example: learnings guard policy clear
    """
    dry_run, path = args.dry_run, paths.policy(_scope(context))
    if not os.path.lexists(path):
        if os.path.lexists(paths.policy()):
            raise LessonbookError("the policy in force here is the one for all workspaces; pass --global")
        return context.emit({"cleared": None}, "No policy is set.")
    if not dry_run:
        os.replace(path, f"{path}.cleared")
    text = f"[guard] {'Would move' if dry_run else 'Moved'} the policy to {path}.cleared"
    return context.emit({"cleared": path, "dry_run": dry_run}, text)


@command("guard preflight", parse=parse_with_text)
@option("text TEXT", "the request (default: standard input)", nargs="*")
def run_guard_preflight(context: Context, args: Namespace) -> int:
    """Check a request for contradictions, and resolve its dates, referents and quantities.

    It exits 0 whatever it finds. `learnings guard config preflight advise` does the same on every prompt.

    Example: learnings guard preflight 'Send the report tomorrow, and do not send the report'
    """
    text = output.words_or_stdin(args.text, "request")
    chosen = _load(context.workspace.project)
    report = Report(text, chosen)
    if context.workspace.is_set_up():
        session.record(context.workspace, "", chosen, text, report, "reported")
    found = report.contradiction
    lines = [f"Contradiction: {found.question}" if found else "No contradiction."]
    lines += [f'  "{each.text}" = {each.value} ({each.kind})' for each in report.resolved]
    return context.emit(report.as_dict(), *lines)


@command("guard scan")
@option("files FILE", 'the answer to "tools/list"; - is standard input', nargs="*")
@text_option("--server", "the server's name in your host", default="")
@option(
    "--mode",
    "judge by this mode in this run (default: the configured one, else block)",
    choices=settings.SCAN_MODES,
)
@text_option("--approve TOOL", "accept these tools, or all, as they are now, findings included", nargs="*")
def run_guard_scan(context: Context, args: Namespace) -> int:
    """Scan MCP tool lists for hidden characters, look-alike letters and planted instructions.

    The results are stored, and the gate acts on them once `learnings guard config scan warn|block` is set.
    Without a file it shows the stored results. It exits 1 if a tool would be blocked.

    Example: learnings guard scan tools.json --server notes
    """
    chosen = settings.load(context.workspace.project)
    mode = args.mode or (BLOCK if chosen.scan == settings.OFF else chosen.scan)
    rows, lines = [], []
    for scan in _scans(context, args):
        findings = gate.counted_findings(scan, chosen)
        action = gate.scan_action(findings, chosen, mode)
        rows.append(_as_dict(scan, findings, action))
        if findings:
            lines.append(f"{scan.tool}{scan.server and f' ({scan.server})'}: {action}")
        for each in findings:
            place = each["field"] or "it"
            lines.append(f"  {each['severity']:6} {each['rule_id']}  {place} {each['message']}")
            lines += [f"         {each['evidence']}"] if each["evidence"] else []
    high, flagged = sum(not row["ok"] for row in rows), sum(bool(row["findings"]) for row in rows)
    lines.append(f"[guard] Tools: {len(rows)} scanned, {flagged} with findings, {high} with a high one")
    if flagged and chosen.scan == settings.OFF:
        lines.append("  The gate ignores findings until you run: learnings guard config scan block")
    text = "\n".join(lines) if rows else "No tool was scanned yet. Run: learnings guard scan FILE"
    blocked = any(row["action"] == BLOCK for row in rows)
    return context.emit({"ok": not high, "mode": mode, "tools": rows}, text, failed=blocked)


def _scans(context: Context, args: Namespace) -> list[Scan]:
    found = [tool for path in args.files for tool in _read(path)]
    if not found and args.approve is None:
        return scanner.stored(context.store(), args.server)
    store = context.store(write=True) if found else context.existing_store()
    with store.transaction():
        scans = scanner.scan(store, found, args.server) if found else scanner.stored(store, args.server)
        if args.approve is not None:
            scanner.approve(store, scans, args.approve)
    return scans


def _read(path: str) -> list[scanner.Tool]:
    piped = path == "-" and not sys.stdin.isatty()
    source = "standard input" if piped else path
    data = output.read_stdin_bytes("list of tools") if piped else read_bytes(path)
    if cause := problem(data):
        output.warn(f"{source}: {cause}")
    return scanner.read_tools(scanner.as_text(data), source)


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
