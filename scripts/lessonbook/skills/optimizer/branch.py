"""Recording kept rounds on a git branch. It is built from objects alone and never checked out, so the
user's HEAD, index, stash and files stay as they are."""

from __future__ import annotations

import os
import re
import tempfile
from itertools import count

from lessonbook import clock, git
from lessonbook.errors import LessonbookError

_NAME = re.compile(r"auto-optimize/\d{8}-\d{4}(-\d+)?")
_NO_PROGRAMS = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false")
_LOCATING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class Repository:
    """The repository around one skill file."""

    def __init__(self, path: str) -> None:
        self._folder, self._file = os.path.split(os.path.realpath(path))
        self._environment = {key: value for key, value in os.environ.items() if key not in _LOCATING}

    def holds_file(self) -> bool:
        """False without git, outside a repository, and for a file that the repository ignores."""
        inside = self._try("rev-parse", "--is-inside-work-tree") == "true"
        return inside and not self._try("check-ignore", "--", self._file)

    def free_name(self) -> str:
        stem = "auto-optimize/" + re.sub("[-:]", "", clock.minute(clock.now())).replace(" ", "-")
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(name for name in names if not self.has(name))

    def has(self, branch: str) -> bool:
        return bool(self._resolve(f"refs/heads/{branch}"))

    def commit(self, branch: str, data: bytes, message: str) -> str:
        """Return the short hash of a commit on `branch` whose skill file holds `data`."""
        if not _NAME.fullmatch(branch):
            raise LessonbookError(f"{branch!r} is not a branch of the optimizer's")
        reference = f"refs/heads/{branch}"
        if self._git("for-each-ref", "--format=%(worktreepath)", reference):
            raise LessonbookError(f"{branch} is checked out, and moving it would change that work tree")
        tip = self._resolve(reference)
        head = parent = tip or self._resolve("HEAD")
        tree = self._tree(parent, data)
        if not parent or tree != self._resolve(f"{parent}^{{tree}}"):
            if not self._try("var", "GIT_COMMITTER_IDENT"):
                for role in ("AUTHOR", "COMMITTER"):
                    self._environment |= {
                        f"GIT_{role}_NAME": "Lessonbook",
                        f"GIT_{role}_EMAIL": "lessonbook@invalid",
                    }
            parents = ("-p", parent) if parent else ()
            head = self._git("commit-tree", "--no-gpg-sign", *parents, tree, data=message.encode())
        self._git("update-ref", reference, head, tip)
        return head[:7]

    def _tree(self, parent: str, data: bytes) -> str:
        blob = self._git("hash-object", "-w", "--stdin", f"--path={self._file}", data=data)
        path = self._git("rev-parse", "--show-prefix") + self._file
        mode = "100755" if os.access(os.path.join(self._folder, self._file), os.X_OK) else "100644"
        with tempfile.TemporaryDirectory() as folder:
            index = os.path.join(folder, "index")
            self._git("read-tree", parent or "--empty", index=index)
            self._git("update-index", "--add", "--cacheinfo", mode, blob, path, index=index)
            return self._git("write-tree", index=index)

    def _resolve(self, name: str) -> str:
        return self._try("rev-parse", "--verify", "--quiet", name)

    def _try(self, *arguments: str) -> str:
        try:
            return self._git(*arguments)
        except LessonbookError:
            return ""

    def _git(self, *arguments: str, data: bytes = b"", index: str = "") -> str:
        environment = {**self._environment, **({"GIT_INDEX_FILE": index} if index else {})}
        said = git.run(
            self._folder, *arguments, seconds=60, options=_NO_PROGRAMS, stdin=data, environment=environment
        )
        return os.fsdecode(said).rstrip("\n")
