"""A rule as it stands in a managed block: `- Use pnpm here. (LRN-20260301-001, 3f9a1c2e)`.

Teammates commit to one block from separate stores, and each may have an LRN-20260301-001. The start of
the lesson's random uid tells whose line it is.
"""

from __future__ import annotations

SHORT_UID = 8
_CODE_SPAN = r"(?<![`\\])(`+)(?!`)(.+?)(?<!`)\1(?!`)"
_TAG = r"\(([^\s(),]+), ([0-9A-Za-z]{8})\)"
# Persian spelling and joined emoji need these two; every other format character only hides or reorders text.
_JOINERS = "\u200c\u200d"


def short(uid: str) -> str:
    return uid.replace("-", "")[:SHORT_UID]


def render(text: str, lesson_id: str, uid: str) -> str:
    return f"- {inert(text)} ({lesson_id}, {short(uid)})"


def carries(line: str, uid: str) -> bool:
    """Tell whether this is that lesson's line, however a person has reworded the rest of it."""
    if f", {short(uid)})" not in line:
        return False
    return line.endswith(f", {short(uid)})") or owner(line) == short(uid)


def owner(line: str) -> str:
    """Return the short uid in a line's tag, or "" for a line without one. The last tag counts."""
    import re

    tags = re.findall(_TAG, line)
    return str(tags[-1][1]) if tags else ""


def same(line: str, other: str) -> bool:
    """Compare two lines, allowing for what a Markdown formatter does to bullets and spaces."""
    return line.lstrip("-*+ ").split() == other.lstrip("-*+ ").split()


def inert(text: str) -> str:
    """Return the text as one line that no Markdown reader or host takes for markup or an import."""
    import re
    import unicodedata

    text = " ".join(text.split())
    text = "".join(c for c in text if c in _JOINERS or unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
    parts, at = [], 0
    for span in re.finditer(_CODE_SPAN, text):
        parts += [_prose(text[at : span.start()]), _code(span[2])]
        at = span.end()
    parts.append(_prose(text[at:]))
    # Two spans that touch would read as one longer run of backticks.
    line = " ".join("".join(parts).replace("``", "` `").split())
    # Even inside a code span: tools that look for the markers rarely parse Markdown.
    line = line.replace("<!--", "&lt;!--").replace("-->", "--&gt;")
    return "\\" + line if re.match(r"#+(?: |$)|>|~~~|\[[^\]]*\]:|[-+*](?: |$)", line) else line


def _code(text: str) -> str:
    return "`" + text.replace("`", "'") + "`"


def _prose(text: str) -> str:
    import re

    # A stray backtick would pair with one in the next rule and turn that rule's code into prose.
    text = text.replace("`", "'").replace("![", "!\\[")
    text = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text)
    # Hosts expand @path into the file's content, except inside backticks. A backslash goes inside too,
    # where it cannot escape the opening backtick.
    return re.sub(r"((?:\\+|(?<![^\W_]))@\S*[^\s.,;:!?)])", r"`\1`", text)
