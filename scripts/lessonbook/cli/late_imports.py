"""Stand-ins that spare a hook's process the Python halves of `json`, `sqlite3`, `datetime` and `re`.

Those four cost a fifth of a hook's time to import, and a hook nearly always needs only their C halves. A
stand-in has just that. Asked for anything else, or on any error, it loads the real module and defers to it.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

_SQLITE_NAMES = ("connect", "Row", "Error", "DatabaseError", "OperationalError", "sqlite_version")
_stand_ins: dict[str, ModuleType] = {}


def install() -> None:
    """Put the stand-ins in place, on an interpreter that has the C halves."""
    try:
        _, sqlite, dates = map(__import__, ("_json", "_sqlite3", "_datetime"))
    except ImportError:
        return
    _stand_in("re")
    _stand_in("datetime", datetime=dates.datetime)
    _stand_in("sqlite3", **{name: getattr(sqlite, name) for name in _SQLITE_NAMES})
    _stand_in("json", loads=_loads, dumps=_dumps, JSONDecoder=_Decoder)


def _stand_in(name: str, **ready: object) -> None:
    if name not in sys.modules:
        module = sys.modules[name] = _stand_ins[name] = type(sys)(name)
        vars(module).update(ready, __getattr__=lambda attribute: _attribute(name, attribute))


def _attribute(name: str, attribute: str) -> Any:
    # `from datetime import datetime` asks this in passing, and must not load the module for it.
    if attribute == "__path__" and name == "datetime":
        raise AttributeError(attribute)
    return getattr(_real(name), attribute)


def _real(name: str) -> Any:
    if sys.modules.get(name) is _stand_ins[name]:
        del sys.modules[name]
    return __import__(name)


class _Decoder:
    """`json.JSONDecoder`. The C scanner reads its settings from these attributes."""

    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int

    def __new__(cls, *, strict: bool = True, **options: object) -> Any:
        return _real("json").JSONDecoder(strict=strict, **options) if options else super().__new__(cls)

    def __init__(self, *, strict: bool = True) -> None:
        self.strict = strict
        self._scan: Callable[[str, int], Any] = sys.modules["_json"].make_scanner(self)

    def raw_decode(self, text: str, index: int = 0) -> Any:
        try:
            return self._scan(text, index)
        except Exception:
            return self.__getattr__("raw_decode")(text, index)

    def scan_once(self, text: str, index: int) -> Any:
        try:
            return self._scan(text, index)
        except Exception:
            return self.__getattr__("scan_once")(text, index)

    def __getattr__(self, name: str) -> Any:
        return getattr(_real("json").JSONDecoder(strict=self.strict), name)


def _loads(data: str | bytes, **options: object) -> Any:
    if not options:
        try:
            text = (data.decode() if isinstance(data, bytes) else data).strip(" \t\r\n")
            value, end = _Decoder().raw_decode(text)
            if end == len(text):
                return value
        except Exception:
            pass  # The real module understands more encodings, and words the error.
    return _real("json").loads(data, **options)


def _dumps(value: object, *, ensure_ascii: bool = True, **options: object) -> Any:
    if not options:
        halves = sys.modules["_json"]
        quote = halves.encode_basestring_ascii if ensure_ascii else halves.encode_basestring
        try:
            return "".join(
                halves.make_encoder({}, None, quote, None, ": ", ", ", False, False, True)(value, 0)
            )
        except Exception:
            pass  # The real module words the error.
    return _real("json").dumps(value, ensure_ascii=ensure_ascii, **options)
