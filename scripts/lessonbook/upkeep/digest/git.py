"""What git knows of a workspace. Without git or a repository it knows nothing, which is no fault."""

from __future__ import annotations

import shutil
from dataclasses import dataclass

from lessonbook import git
from lessonbook.errors import LessonbookError
from lessonbook.text.decode import decode


@dataclass
class Commit:
    """`author` is empty for the user's own. `at` is when it was written, which a rebase does not move."""

    id: str
    at: float
    author: str
    subject: str
    files: list[str]


def ask(root: str, *arguments: str, stdin: bytes = b"") -> str | None:
    """What a git command prints, or None if it fails."""
    if not shutil.which("git"):
        return None
    try:
        said = git.run(root, *arguments, seconds=180, options=("-c", "core.quotePath=false"), stdin=stdin)
    except git.Failed:
        return None
    return decode(said.replace(b"\0", b"\n"))[0]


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
