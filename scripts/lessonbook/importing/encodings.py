"""Reading the files given to `import` and `ingest`, which may be in a legacy code page.

This guesses, so nothing else uses it: all other text is UTF-8, UTF-16 or UTF-32 (`text.decode`).
"""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator

from lessonbook.files.reading import read_blocks
from lessonbook.text.decode import plain

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_SAMPLE = 65536
_REPLACEMENT = "\ufffd"

# A wrong multi-byte encoding often decodes without an error, but into rare characters. The right one
# yields many of its language's commonest.
_COMMON = (
    ("gb18030", "的一是不了在有要用中为时这个到和后以上文件先不能错误行请使需对数据设置测试"),
    ("cp932", "のにはをたがでてとしれさいるすなかっまンスルトー"),
    ("euc_jp", "のにはをたがでてとしれさいるすなかっまンスルトー"),
    ("cp950", "的一是不了在有要用中為時這個到和後以上文件先不能錯誤行請使需對資料設定測試"),
    ("cp949", "이다는을를에의가하지고한로서기사용니해"),
    ("cp1251", "оеаинтср"),
)


def decode(data: bytes) -> tuple[str, int]:
    """Return `data` as text with `\\n` line ends and no NUL, and the number of bytes that were unreadable.

    UTF-8 is assumed unless a byte order mark or the pattern of zero bytes says UTF-16 or UTF-32, or the
    whole reads as a legacy encoding. Stray bytes amid UTF-8 are read as Windows-1252 and counted.
    """
    encoding, skip = wide_encoding(data)
    if encoding:
        text = data[skip:].decode(encoding, "replace")
        unreadable = text.count(_REPLACEMENT) * 2
    else:
        try:
            text, unreadable = data.decode("utf-8"), 0
        except UnicodeDecodeError:
            text, unreadable = _not_utf8(data)
    return plain(text), unreadable


def wide_encoding(data: bytes) -> tuple[str, int]:
    """The UTF-16 or UTF-32 form that `data` is in, or "", and the length of its byte order mark."""
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return encoding, len(mark)
    # A crash leaves runs of zero bytes in a file; those say nothing of its encoding.
    sample = data[:_SAMPLE].replace(b"\0" * 8, b"")
    if b"\0" not in sample or len(sample) < 4:
        return "", 0
    zeros = [sample[lane::4].count(0) for lane in range(4)]
    units = len(sample) // 4
    if zeros[3] >= units and zeros[2] * 2 > units > zeros[0] * 2:
        return "utf-32-le", 0
    if zeros[0] >= units and zeros[1] * 2 > units > zeros[3] * 2:
        return "utf-32-be", 0
    even, odd = zeros[0] + zeros[2], zeros[1] + zeros[3]
    if max(even, odd) < max(2, min(even, odd) * 4):
        return "", 0
    # Text that is mostly CJK has few zero bytes, but is not UTF-8 either.
    if max(even, odd) * 2 >= units or sample.decode("utf-8", "replace").count(_REPLACEMENT) * 2 > units:
        return ("utf-16-le" if odd > even else "utf-16-be"), 0
    return "", 0


def _not_utf8(data: bytes) -> tuple[str, int]:
    """Read `data` as one legacy encoding where that is plain, or else as UTF-8 with stray bytes."""
    text = data.decode("utf-8", "surrogateescape")
    stray = len(data) - len(data.decode("utf-8", "ignore").encode("utf-8"))
    high = len(data) - len(data.decode("ascii", "ignore"))
    if stray * 4 > high:
        whole = _legacy(data)
        if whole is not None:
            return whole, 0
    table = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
    # Some tools write half a surrogate pair as three bytes; that is one lost character, not three letters.
    return re.sub("\udced[\udca0-\udcbf][\udc80-\udcbf]", _REPLACEMENT, text).translate(table), stray


def _legacy(data: bytes) -> str | None:
    best, best_share = None, 0.12
    for encoding, common in _COMMON:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        foreign = len(text) - len(text.encode("ascii", "ignore"))
        hits = sum(map(text.count, set(common)))
        share = hits / max(foreign, 1)
        if encoding == "cp1251":
            # Accented Latin letters are the same bytes, but stand alone among ASCII ones.
            share = share / 2 if len(re.findall("[а-я]{4}", text)) * 12 > foreign else 0
        if hits >= 2 and share > best_share:
            best, best_share = text, share
    return best


class Lines:
    """The lines of a file of any size, decoded as by `decode`, in bounded memory.

    A line of more than `longest` characters may come cut, though never to that length or less, so that the
    caller can tell. `unreadable` counts the bytes that had to be guessed so far.
    """

    def __init__(self, path: str, limit: int, longest: int) -> None:
        self._path, self._limit, self._longest = path, limit, longest
        self.unreadable = 0

    def __iter__(self) -> Iterator[str]:
        held = b""
        for block in self._narrow_blocks():
            held += block
            # A last CR may be half of a CRLF, and waits for the next block.
            end = held.rfind(b"\n") + 1 or held.rstrip(b"\r").rfind(b"\r") + 1
            if end:
                yield from self._decoded(held[:end])[:-1]
            # Four bytes make at least one character.
            held = held[end : end + 4 * self._longest + 4]
        if held:
            yield from self._decoded(held)

    def _decoded(self, data: bytes) -> list[str]:
        text, unreadable = decode(data)
        self.unreadable += unreadable
        return text.split("\n")

    def _narrow_blocks(self) -> Iterator[bytes]:
        """The file's blocks, with UTF-16 and UTF-32 turned into UTF-8 so that a line feed is one byte."""
        blocks = read_blocks(self._path, self._limit)
        first = next(blocks, b"")
        encoding, skip = wide_encoding(first)
        if not encoding:
            yield first
            yield from blocks
            return
        decoder = codecs.getincrementaldecoder(encoding)("replace")
        block = first[skip:]
        while block:
            following = next(blocks, b"")
            text = decoder.decode(block, final=not following)
            self.unreadable += text.count("\ufffd") * 2
            yield text.encode()
            block = following


def unreadable_warning(count: int) -> str:
    amount = "1 byte was" if count == 1 else f"{count:,} bytes were"
    return f"{amount} unreadable as Unicode and had to be guessed. Save the text as UTF-8."
