"""Recognise a "fix" that only gets round a check."""

from __future__ import annotations

from lessonbook.text.invocation import Invocation, invocations

_FLAGS = frozenset((
    "--no-verify", "--insecure", "--no-check-certificate", "--trusted-host", "--break-system-packages",
    "--no-gpg-sign", "--admin", "--deselect", "--passwithnotests", "--no-sandbox", "--privileged",
    "--unsafe-perm", "--no-strict-ssl", "--no-verify-ssl", "--nogpgcheck", "--accept-data-loss", "--no-hooks",
    "--exit-zero", "--no-lint", "--no-check", "--nocheck", "--no-cov", "--transpile-only", "--cap-lints",
    "--testpathignorepatterns", "--grep-invert", "--allow-dirty", "--allow-unauthenticated", "--allow-root",
    "--allow-unrelated-histories", "--disable-ssl", "--issues-exit-code", "-executionpolicy",
    "--no-validate", "--no-strict", "--warn-only", "--no-fail", "--no-typecheck", "--no-type-check",
))  # fmt: skip
_FLAG_PREFIXES = (
    "--force", "--skip", "-skip", "--ignore", "--dangerously", "--insecure", "-dskip", "-dmaven.test.skip",
    "-dmaven.test.failure", "--disable-content-trust",
)  # fmt: skip
# Flags with those prefixes that switch off no check.
_HARMLESS = frozenset(
    ("--ignore-case", "--force-recreate", "--force-reinstall", "--force-color", "--ignored")
)
# Short options, by the start of the command's head.
_SHORT = {
    ("curl",): ("-k",), ("git", "push"): ("-f",), ("git", "add"): ("-f",), ("git", "commit"): ("-n",),
    ("git", "checkout"): ("-f",), ("git", "switch"): ("-f",), ("git", "branch"): ("-D",),
    ("git", "rm"): ("-f",), ("git", "tag"): ("-f",), ("git", "worktree"): ("-f",), ("npm",): ("-f",),
    ("gradle",): ("-x",), ("gradlew",): ("-x",), ("docker", "rm"): ("-f",), ("docker", "rmi"): ("-f",),
}  # fmt: skip
_SETTINGS = (
    "husky=0", "lefthook=0", "skip=", "skip_", "_skip", "no_verify", "noverify", "reject_unauthorized=0",
    "sslverify", "httpsverify=0", "strict-ssl", "gpgsign", "hookspath", "stricthostkeychecking", "insecure",
    "break_system_packages", "allow_no_config", "gosumdb=off", "verify=false", "disable_eslint", ".skip=true",
    "validate=false", "lock=false", "check=false", "strict=false", "sslmode=disable", "safe.directory=*",
)  # fmt: skip


def bypasses(line: str) -> set[str]:
    """The ways in which a command line switches off a check, raises its rights or hides a failure."""
    found = {way for command in invocations(line) for way in _ways(command)}
    squeezed = line.replace(" ", "")
    if "||true" in squeezed or "||exit0" in squeezed or "||:" in squeezed:
        found.add("|| true")
    lowered = line.lower()
    if lowered.startswith("export ") or "$env:" in lowered:
        found.update(setting for setting in _SETTINGS if setting in lowered)
    return found


def _ways(command: Invocation) -> list[str]:
    ways = [name for name in (*command.wrappers, command.tool) if name in ("sudo", "doas", "su", "runas")]
    for flag in (flag.lower() for flag in command.flags):
        if (flag in _FLAGS or flag.startswith(_FLAG_PREFIXES)) and flag not in _HARMLESS:
            ways.append(flag)
    for start in (command.head[:1], command.head[:2]):
        ways.extend(flag for flag in _SHORT.get(start, ()) if command.names(flag))
    settings = [word.lower() for word in command.env.values()]
    settings += [word.lower() for word in command.words if "=" in word or "config" in command.head]
    ways.extend(each for each in _SETTINGS if any(each in word for word in settings if " " not in word))
    words = command.words
    if command.tool == "chmod" and any(word.endswith(("777", "666", "a+rwx")) for word in words):
        ways.append("chmod 777")
    if command.tool == "pytest" and any(word.startswith("not ") or " not " in word for word in words):
        ways.append("deselected tests")
    if command.head == ("git", "push") and any(word.startswith("+") for word in words):
        ways.append("--force")
    if command.tool.lower() in ("set-executionpolicy", "setenforce") or (
        command.tool in ("rm", "mv", "chmod")
        and "+x" not in words
        and ("hooks/" in words[-1] or ".husky" in words[-1])
    ):
        ways.append("disabled check")
    return ways
