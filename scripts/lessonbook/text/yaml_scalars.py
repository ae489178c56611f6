"""The three ways to write a single value in YAML: plain, quoted, and as an indented block."""

from __future__ import annotations

import re

# `yes`, `no`, `on` and `off` stay words, as in YAML 1.2: hosts disagree about them.
_WORDS = {"null": None, "~": None, "true": True, "false": False}
_ESCAPES = dict(zip('0abt\tnvfre "/\\N_LP', '\0\a\b\t\t\n\v\f\r\x1b "/\\\x85\xa0\u2028\u2029'))
_BREAK = r"(?<![ \t])[ \t]*\n[ \t\n]*|\n[ \t\n]*"
_IN_DOUBLE = re.compile(rf"\\(x[0-9a-fA-F]{{2}}|u[0-9a-fA-F]{{4}}|U00[0-9a-fA-F]{{6}}|\n[ \t]*|.)|{_BREAK}")


def plain_value(text: str) -> object:
    if text.lower() in _WORDS and text in (text.lower(), text.upper(), text.title()):
        return _WORDS[text.lower()]
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]{0,30})", text):
        return int(text)
    return float(text) if re.fullmatch(r"[-+]?[0-9]+\.[0-9]+", text) else text


def quoted_text(quoted: str) -> str:
    """The text between single or double quotes. Raises ValueError for an unknown escape."""
    if quoted.startswith("'"):
        return re.sub(_BREAK, _folded, quoted[1:-1]).replace("''", "'")
    text = _IN_DOUBLE.sub(_unescaped, quoted[1:-1])
    # JSON writes a character beyond U+FFFF as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def block_text(text: str, start: int, parent: int, style: str, options: str) -> tuple[str, int]:
    """The value of a `|` or `>` block whose lines begin at `start`, and where they end."""
    indent = max(parent, 0) + int(options.strip("+-")) if options.strip("+-") else 0
    lines, end = [], start
    while end < len(text):
        stop = text.find("\n", end) + 1 or len(text)
        line = text[end:stop].rstrip("\n")
        if line.strip(" "):
            depth = len(line) - len(line.lstrip(" "))
            indent = indent or depth
            if depth <= parent or depth < indent:
                break
        lines.append(line[indent:] if indent else "")
        end = stop
    value = "".join(f"{line}\n" for line in lines)
    body = value.rstrip("\n")
    ending = value[len(body) :] if "+" in options else "\n" if body and "-" not in options else ""
    if style == ">":
        body = re.sub(r"(?am)^(\S.*)\n(\n*)(?=\S)", lambda found: found[1] + (found[2] or " "), body)
    return body + ending, end


def _folded(found: re.Match[str]) -> str:
    return "\n" * (found[0].count("\n") - 1) or " "


def _unescaped(found: re.Match[str]) -> str:
    code = found[1]
    if code is None:
        return _folded(found)
    if code.startswith("\n"):
        return ""
    if len(code) > 1:
        return chr(int(code[1:], 16))
    if code not in _ESCAPES:
        raise ValueError(f'"\\{code}" is no escape; double the backslash or use single quotes')
    return _ESCAPES[code]
