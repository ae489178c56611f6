"""The bytecode of all that hooks import, in one file of the user's cache.

Looking for each module and opening its own bytecode file is a quarter of a hook's time, and a read-only
skill folder can keep no bytecode at all. An entry counts only while its source has the same time and size.
"""

from __future__ import annotations

import gc
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec, SourceFileLoader
    from types import CodeType, ModuleType
    from typing import Any
else:
    # The same classes, without loading importlib and warnings.
    from _frozen_importlib import ModuleSpec
    from _frozen_importlib_external import SourceFileLoader


class CodeCache:
    """An import hook. The file has the size of its index, the index, and then each module's code.

    The index maps a module's name to its source's path and stamp, and where its code starts and ends.
    """

    def __init__(self, scripts: str) -> None:
        base = os.environ.get("XDG_CACHE_HOME", "")
        if not os.path.isabs(base):
            base = os.path.join(os.path.expanduser("~"), ".cache")
        self._owner = (scripts, sys.executable, sys.version)
        name = int.from_bytes(os.fsencode("".join(self._owner)), "big") % (2**61 - 1)
        self.path = os.path.join(base, "lessonbook", f"hooks-{name:x}.bin")
        self._index: dict[str, tuple[str, tuple[int, int], int, int]] = {}
        self._missed: set[str] = set()
        self._start = 0
        try:
            self._file = open(self.path, "rb", buffering=0)  # noqa: SIM115 (it is read until the process ends)
            self._start = 4 + int.from_bytes(self._file.read(4), "big") % 2**20
            owner, index = marshal.loads(self._file.read(self._start - 4))
            self._index = dict(index) if owner == self._owner else {}
        except (OSError, EOFError, ValueError, TypeError):
            pass

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        code = self._code(name)
        if code is None:
            self._missed.add(name)
            return None
        source = self._index[name][0]
        spec = ModuleSpec(name, self, origin=source, loader_state=code)  # type: ignore[arg-type]
        if source.endswith("__init__.py"):
            spec.submodule_search_locations = [os.path.dirname(source)]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        spec = module.__spec__
        assert spec is not None
        module.__file__ = spec.origin
        exec(spec.loader_state, module.__dict__)

    def save(self) -> None:
        """Add the modules that had to be found in the usual way, if there were any."""
        loaders: dict[str, Any] = {
            name: getattr(sys.modules.get(name), "__loader__", None) for name in self._missed
        }
        new = {name: loader for name, loader in loaders.items() if _is_from_source(name, loader)}
        if not new:
            return
        os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
        if not os.access(os.path.dirname(self.path), os.W_OK):
            return
        entries = {
            name: (*entry[:2], self._bytes(name)) for name, entry in self._index.items() if name not in new
        }
        for name, loader in new.items():
            entries[name] = (loader.path, _stamp(loader.path), marshal.dumps(loader.get_code(name)))
        index, end = {}, 0
        for name, (source, stamp, data) in entries.items():
            index[name] = (source, stamp, end, end := end + len(data))
        from lessonbook.files import atomic

        head = marshal.dumps((self._owner, index))
        parts = [len(head).to_bytes(4, "big"), head, *(entry[2] for entry in entries.values())]
        atomic.write_bytes(self.path, parts, 0o600)

    def _code(self, name: str) -> CodeType | None:
        entry = self._index.get(name)
        try:
            code = marshal.loads(self._bytes(name)) if entry and _stamp(entry[0]) == entry[1] else None
        except (OSError, EOFError, ValueError, TypeError):
            return None
        return code if isinstance(code, type(_stamp.__code__)) else None

    def _bytes(self, name: str) -> bytes:
        _, _, start, end = self._index[name]
        self._file.seek(self._start + start)
        return self._file.read(end - start)


def _is_from_source(name: str, loader: object) -> bool:
    return isinstance(loader, SourceFileLoader) and loader.name == name


def _stamp(source: str) -> tuple[int, int]:
    status = os.stat(source)
    return status.st_mtime_ns, status.st_size


def run_hook(scripts: str, arguments: list[str]) -> None:
    """Answer a hook in a process that does nothing else. `scripts` is the folder that holds the package."""
    gc.disable()
    cache = CodeCache(scripts)
    sys.meta_path.insert(0, cache)
    from lessonbook.cli import late_imports

    late_imports.install()
    from lessonbook import config
    from lessonbook.cli.commands.hook import answer

    if arguments[:1] == ["--script"]:
        from lessonbook.cli import hook_scripts

        hook_scripts.run(*arguments[1:])
    else:
        answer(arguments)
    if os.path.exists(config.path()):  # For a user who has set up nothing, nothing is created.
        cache.save()
