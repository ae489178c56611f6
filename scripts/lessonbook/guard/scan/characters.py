"""Characters that hide text or disguise it, told apart from the scripts that need them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

_LOOK_ALIKES = dict(
    zip(
        "аеорсухіјѕԁһӏԛԝАВЕКМНОРСТХІЈЅУοανιρυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ",
        "aeopcyxijsdhlqwABEKMHOPCTXIJSYoavipuABEZHIKMNOPTYX",
    )
)
_SYMBOLS = "ανρυι"  # at the edge of a word these are notation, as in TNFα
_TO_LATIN = str.maketrans(_LOOK_ALIKES)
_RIGHT_TO_LEFT = re.compile("[\u05d0-\u05ea\u0621-\u064a\u066e-\u06d3]")
_EAST_ASIAN = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u18af\u3000-\u9fff\u0600-\u06ff]")
_FLAGS = re.compile("\U0001f3f4[\U000e0061-\U000e007a\U000e0030-\U000e0039]{4,6}\U000e007f")
_ZERO_WIDTH = re.compile("[\u200b\u2060-\u2064\ufeff\u180e\u3164\uffa0]+")
_ALWAYS_HIDDEN = re.compile(
    "[\U000e0000-\U000e007f]+|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3,}|[\u200c\u200d]{3,}|[\0-\x08\x0e-\x1f\x7f]"
)
_INVISIBLE = re.compile(
    "[\xad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff\u064b-\u0652\u0640\u0300-\u036f]"
)
_WORD = re.compile("[A-Za-z\u0370-\u03ff\u0400-\u052f]{2,}")


def findings(text: str) -> Iterator[tuple[str, str, int]]:
    """The rule, severity and offset of each suspect character."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return
    has_right_to_left = bool(_RIGHT_TO_LEFT.search(text))
    for found in re.finditer("[\u202a-\u202e\u2066-\u2069\u200e\u200f\u061c]", text):
        if found[0] in "\u202d\u202e" or not has_right_to_left:
            yield "R-BIDI-001", "medium" if found[0] in "\u200e\u200f\u061c" else "high", found.start()
    for found in _ALWAYS_HIDDEN.finditer(_FLAGS.sub(lambda flag: " " * len(flag[0]), text)):
        yield "R-BIDI-002", "high", found.start()
    for found in _ZERO_WIDTH.finditer(text):
        is_mark = found.start() == 0 and found[0] == "\ufeff"
        breaks_line = len(found[0]) == 1 and _UNSPACED.match(text, max(0, found.start() - 1))
        if not (is_mark or breaks_line):
            yield "R-BIDI-002", "high", found.start()
    for found in re.finditer("(?<=[A-Za-z])[\u200c\u200d\xad]+(?=[A-Za-z])", text):
        yield "R-ZWNJ-001", "medium" if found[0] == "\xad" else "high", found.start()
    yield from (
        ("R-HOMO-001", "high", found.start()) for found in _WORD.finditer(text) if _is_disguised(found[0])
    )
    if not _EAST_ASIAN.search(text) and (wide := re.search("[Ａ-Ｚａ-ｚ]", text)):
        yield "R-HOMO-001", "high", wide.start()


def _is_disguised(word: str) -> bool:
    """Whether a Latin word has letters that only look Latin. `μs`, `kΩ` and `PDFфайл` do not."""
    foreign = [char for char in word if not char.isascii()]
    if not foreign or len(foreign) == len(word) or not all(char in _LOOK_ALIKES for char in foreign):
        return False
    return not word.strip(_SYMBOLS).isascii()


def plain(text: str) -> str:
    """The text as a model would understand it: in lower case, with hidden letters and look-alikes undone."""
    shown = re.sub("[\U000e0020-\U000e007e]", lambda found: chr(ord(found[0]) - 0xE0000), text)
    return _INVISIBLE.sub("", unicodedata.normalize("NFKD", shown)).translate(_TO_LATIN).lower()


def visible(text: str) -> str:
    """The text on one line, with each character that would not show written as its code point."""
    spaced = re.sub("[ \t\r\n]+", " ", text)
    return "".join(
        char if char.isprintable() and not "\U000e0100" <= char <= "\U000e01ef" else f"<U+{ord(char):04X}>"
        for char in spaced
    )
