"""A user's text file as lines that turn back into exactly the bytes they came from."""

from __future__ import annotations

# The UTF-32 marks come first because the little-endian one begins with UTF-16's.
_MARKS = (
    (b"\xff\xfe\x00\x00", "utf-32-le"),
    (b"\x00\x00\xfe\xff", "utf-32-be"),
    (b"\xff\xfe", "utf-16-le"),
    (b"\xfe\xff", "utf-16-be"),
    (b"\xef\xbb\xbf", "utf-8"),
)


class Document:
    """The lines of a file, each with its own ending, and what it takes to encode them again."""

    __slots__ = ("_encoding", "_errors", "_mark", "_rest", "lines")

    def __init__(self, data: bytes) -> None:
        self._mark, self._encoding = _detect(data)
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "surrogatepass"
        body = data[len(self._mark) :]
        try:
            text, self._rest = body.decode(self._encoding, self._errors), b""
        except UnicodeDecodeError as error:
            # A wide encoding that was cut short, or had narrow text appended: that end stays as bytes.
            text, self._rest = body[: error.start].decode(self._encoding, self._errors), body[error.start :]
        self.lines = _split(text)

    @property
    def text(self) -> str:
        return "".join(self.lines)

    @property
    def newline(self) -> str:
        """The line ending that most of the file uses."""
        endings = [ending(line) for line in self.lines]
        return max(("\n", "\r\n", "\r"), key=endings.count)

    def encode(self) -> bytes:
        return self._mark + self.text.encode(self._encoding, self._errors) + self._rest


def ending(line: str) -> str:
    """Return the line's own ending, which is empty on an unfinished last line."""
    return line[len(line.rstrip("\r\n")) :]


def _detect(data: bytes) -> tuple[bytes, str]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding
    # Without a mark, UTF-16 shows as zero bytes on one side of most pairs.
    even, odd = data[0:2000:2], data[1:2000:2]
    for zeros, others, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) * 2 > len(zeros) and others.count(0) * 10 < len(others):
            return b"", encoding
    return b"", "utf-8"


def _split(text: str) -> list[str]:
    """Split where Markdown does; `splitlines` alone also breaks at form feeds and Unicode separators."""
    lines: list[str] = []
    pending: list[str] = []
    for piece in text.splitlines(keepends=True):
        pending.append(piece)
        if piece[-1] in "\r\n":
            lines.append("".join(pending))
            pending = []
    return [*lines, "".join(pending)] if pending else lines
