"""Running git, and what it knows of a workspace. Without git or a repository it knows nothing."""

import os
import re
import time
from collections.abc import Mapping
from typing import NamedTuple

from lessonbook.errors import LessonbookError
from lessonbook.text.decode import decode

_SECONDS = 5
_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "log.showSignature=false", "-c", "protocol.allow=never")
_MADE_HERE = (b" commit:", b" commit (initial):", b" commit (amend):")  # how the reflog's lines begin


class Failed(LessonbookError):
    """Git ran and ended with a failing status, which for many questions is an answer."""

    status = 0


def run(
    folder: str,
    *arguments: str,
    seconds: float,
    options: tuple[str, ...] = (),
    stdin: bytes = b"",
    environment: "Mapping[str, str] | None" = None,
) -> bytes:
    """What a git command prints in a folder. `options` are git's own, and come before the command."""
    import subprocess  # Hooks load this module, and seldom run git.

    command = ["git", "-C", folder, *options, *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment, timeout=seconds)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LessonbookError(f"git could not be run: {error}") from None
    if done.returncode:
        failure = Failed(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
        failure.status = done.returncode
        raise failure
    return done.stdout


def _ask_about(path: str, *arguments: str, stdin: bytes = b"") -> bytes:
    """Run a command on one file, in whichever repository holds it. A link is not followed."""
    folder, name = os.path.split(path)
    return run(folder, *arguments, "--", name, seconds=_SECONDS, options=_OPTIONS, stdin=stdin)


def _repository(path: str) -> str:
    """The nearest `.git` above a file, or ""."""
    folder = os.path.realpath(os.path.dirname(path))
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return ""
        folder = os.path.dirname(folder)
    return os.path.join(folder, ".git")


def is_tracked(path: str) -> bool:
    """Whether git tracks a file, or any file in a folder."""
    try:
        return bool(_repository(path) and _ask_about(path, "ls-files"))
    except LessonbookError:
        return not is_private(path)


def arrived(path: str, was_used: bool = False) -> bool:
    """Whether a file or folder is as somebody else committed it.

    The first commit with a file's content decides, so untracking, amending or squashing does not make it the
    user's. For a folder, or a tracked file that has changed since, the last commit does. But the changes
    to a file that `was_used` here are the user's, also once the reflog has forgotten who committed it.
    """
    repository, tracked = _repository(path), is_tracked(path)
    # A checkout makes private files only under a umask that made the repository private too.
    if not repository or (not tracked and is_private(path) and not is_private(repository)):
        return False
    try:
        moves = run(os.path.dirname(path), "reflog", "--all", "--format=%H %gs", seconds=_SECONDS)
        found = _commits_holding(path, moves)
        if tracked and not (found or was_used):
            found = [(0, _ask_about(path, "log", "-1", "--format=%H", "--ignore-missing", "HEAD").strip())]
    except LessonbookError:  # There is no git to ask, or it took too long.
        return tracked and not is_private(path)
    made_here = [(at, any(id + made in moves for made in _MADE_HERE)) for at, id in found if id]
    return bool(made_here) and not min(made_here)[1]


def _commits_holding(path: str, moves: bytes) -> list[tuple[int, bytes]]:
    """The time and ID of each commit, made here or fetched, that gave a file or link its present content."""
    folder = os.path.dirname(path)
    try:
        if os.path.islink(path):
            blob = run(
                folder, "hash-object", "--stdin", seconds=_SECONDS, stdin=os.fsencode(os.readlink(path))
            )
        else:
            blob = _ask_about(path, "hash-object")
        # This spares most files the walk. A partial clone must not fetch what it lacks.
        run(folder, "cat-file", "-e", blob.decode().strip(), seconds=_SECONDS, options=_OPTIONS)
    except Failed:
        return []
    tips = b"\n".join(set(re.findall(rb"(?m)^(\w+) (?:commit|clone|fetch|pull)", moves)))
    listing = _ask_about(
        path, "log", "--ignore-missing", "--stdin", "--remotes", "HEAD", "FETCH_HEAD", "--full-history",
        "--root", "--raw", "--no-renames", "--no-abbrev", "--format=%ct %H", stdin=tips,
    )  # fmt: skip
    found = re.findall(rb"(?m)^(\d+) (\w+)\n+:\d+ \d+ \w+ " + blob.strip(), listing)
    return [(int(at) if int(at) <= time.time() else 0, id) for at, id in found]  # A future date is false.


def is_private(path: str) -> bool:
    """We make private files, and a checkout seldom does. It is all there is to go by if git cannot answer."""
    try:
        return os.name == "nt" or not os.lstat(path).st_mode & 0o077
    except OSError:
        return True


def would_commit(path: str) -> bool:
    """Whether `git add -A` would take a file at this path."""
    try:
        if _repository(path):
            _ask_about(path, "check-ignore")
    except LessonbookError as error:
        return isinstance(error, Failed) and error.status == 1
    return False


class Commit(NamedTuple):
    """`author` is empty for the user's own. `at` is when it was written, which a rebase does not move."""

    id: str
    at: float
    author: str
    subject: str
    files: list[str]


def ask(root: str, *arguments: str, stdin: bytes = b"") -> "str | None":
    """What a git command prints, or None if it fails."""
    import shutil

    if not shutil.which("git"):
        return None
    try:
        said = run(root, *arguments, seconds=180, options=("-c", "core.quotePath=false"), stdin=stdin)
    except Failed:
        return None
    return decode(said.replace(b"\0", b"\n"))


def line_times(path: str) -> list[float]:
    """When each line of a file was last changed; nothing if git does not track it."""
    folder, name = os.path.split(path)
    options = ("--line-porcelain", "--no-textconv", "-w", "-M")
    try:
        said = run(folder, "blame", *options, "--", name, seconds=30)
    except LessonbookError:
        return []
    # Git dates an uncommitted line now, and it is at least as old as the file's last save.
    saved = os.path.getmtime(path)
    found = re.findall(rb"(?m)^(\w{40,}) .*\n.*\n.*\nauthor-time (\d+)", said)
    return [float(at) if commit.strip(b"0") else saved for commit, at in found]


def commits(root: str, start: float) -> list[Commit]:
    """The commits on local branches since then that touch the workspace, oldest first."""
    if ask(root, "rev-parse", "--verify", "--quiet", "HEAD") is None:
        return []
    # Decoding drops control characters, so a commit's first line is marked with one that is visible.
    listing = ask(
        root, "log", "--branches", "HEAD", "--reverse", "--no-merges", "--no-show-signature", "--name-only",
        "--relative", f"--since=@{max(int(start), 1)} +0000", "--format=/%h%n%at%n%ae%n%an%n%s", "--", ".",
    )  # fmt: skip
    if listing is None:
        raise LessonbookError(f"`git log` fails in {root}, so its commits are not in the note")
    me, found = (ask(root, "config", "user.email") or "").strip().lower(), {}
    lines, at = listing.split("\n"), 0
    while at + 4 < len(lines):
        id, written, email, name, subject = lines[at : at + 5]
        end = next((each for each in range(at + 5, len(lines)) if lines[each].startswith("/")), len(lines))
        author = "" if me in ("", email.lower()) else name
        files = [line for line in lines[at + 5 : end] if line]
        # A rebased or picked commit is on two branches under two IDs.
        found[written, subject] = Commit(id[1:], float(written or 0), author, subject, files)
        at = end
    return sorted(found.values(), key=lambda commit: commit.at)


def milestones(root: str, start: float) -> list[Commit]:
    """The merges into the current branch since then, and the tags, whose subject is "Tagged NAME"."""
    since = f"--since=@{max(int(start), 1)} +0000"
    merges = ask(
        root, "log", "--merges", "--first-parent", "--no-show-signature", since, "--format=%h %at %s"
    )
    tags = ask(root, "tag", "--format=%(objectname:short) %(creatordate:unix) Tagged %(refname:short)")
    rows = (line.split(" ", 2) for line in f"{merges or ''}\n{tags or ''}".split("\n"))
    return [
        Commit(row[0], float(row[1]), "", row[2], []) for row in rows if len(row) == 3 and row[1].isdigit()
    ]
