"""What a lesson's wording recommends and forbids."""

from __future__ import annotations

import re

from lessonbook.lesson import Lesson
from lessonbook.text.signature import is_particular, names_cause, stable_words

_CODE = re.compile(r"`([^`\n]{1,300})`")
_AGAINST = (
    r"(?:\b(?:never|not|no|don['’]t|avoid|stop|instead\s+of|rather\s+than)"
    r"(?:\s+(?:ever|use|using|run|running|call|calling|do|plain|bare|with|a|the))*\s+"
    r"|(?:不要|别|禁止|不能|而不是|不是|避免)(?:再|直接|使用|用|运行|执行)*\s*)"
)
_WARNING = re.compile(_AGAINST + "$", re.IGNORECASE)
_BARE_WARNING = re.compile(_AGAINST + r"([a-z][\w.-]*(?: [\w=-]+){0,4})", re.IGNORECASE | re.ASCII)
_RECOMMENDATION = re.compile(
    r"(?:(?:^|[.;:,!]\s+|\b(?:always|instead|please),?\s+)(?:use|run|try|prefer)\s+"
    r"|(?:^|[，。；：]|请|改|应该)(?:使用|用|运行|执行)\s*)$",
    re.IGNORECASE,
)
# "Run `x` only after ..." says when, and does not offer `x` as the way out.
_CONDITION = re.compile(
    r"\s*(?:only|after|once|when|if|unless|from|in|inside|with|sparingly)\b", re.IGNORECASE
)
_BARE_RECOMMENDATION = re.compile(
    r"(?:^|[.;:,!]\s+|\b(?:always|instead|please),?\s+)(?:use|run|try|prefer)\s+"
    r"([a-z][\w./-]*(?: [\w./=-]+){0,8}?)(,? (?:instead|rather than|not)\b|[.!]?$|[.;] )",
    re.IGNORECASE | re.ASCII,
)
_HANDS_OFF = re.compile(
    r"\b(?:never|not|don['’]t|avoid)\s+(?:\w+[ -]){0,2}(?:edit|modify|chang|touch|overwrit)"
    r"|(?:不要|别|禁止)\S{0,4}(?:改|编辑)",
    re.IGNORECASE,
)

_PROSE_READ = 4000
_FOR = ("run", "use", "try", "prefer", "call", "execute", "using", "running", "with", "fix", "worked")
_CHINESE_FOR = ("用", "运行", "执行")
_AGAINST_WORDS = ("not", "never", "don't", "dont", "avoid", "than", "stop", "over", "no")
_REMEDIES = ("run ", "use ", "try ", "fix", "worked:", "solution:", "instead", "always ")
_CHINESE_AGAINST = ("不要", "别", "而不是", "不用", "禁止")
_FAILS = ("fail", "error", "crash", "hang", "break", "cannot", "can't", "does not", "doesn't", "失败", "报错")
_CONDITIONS = (
    "when",
    "if",
    "unless",
    "in",
    "inside",
    "under",
    "for",
    "on",
    "before",
    "after",
    "while",
    "except",
)
_PLACES = ("this", "the repo", "the project", "our")
_ENDS = frozenset((
    *_CONDITIONS, "instead", "not", "and", "or", "to", "here", "because", "since", "so", "rather", "with",
    "from", "first", "as", "over", "then", "which", "but", "never", "at", "-", "—", "again", "directly",
    "only",
))  # fmt: skip
# Without backticks, only these are taken for the start of a command.
_PROGRAMS = frozenset((
    "npm", "pnpm", "yarn", "bun", "npx", "node", "deno", "python", "python3", "pip", "pip3", "uv", "poetry",
    "conda", "pytest", "tox", "ruff", "mypy", "git", "gh", "docker", "docker-compose", "podman", "kubectl",
    "helm", "terraform", "cargo", "go", "make", "mise", "gradle", "mvn", "bundle", "rake", "dotnet",
    "composer", "rg", "grep", "sed", "gsed", "curl", "wget", "brew", "apt", "apt-get", "jest", "vitest",
    "tsc", "aws", "prisma", "playwright", "eslint", "prettier", "alembic", "gcloud", "flutter",
))  # fmt: skip
_PUNCTUATION = ",.;:!?)，。；"

_LABELS = frozenset((
    "suggested fix", "suggested action", "fix", "solution", "workaround", "prevention", "rule",
    "解决方案", "修复",
))  # fmt: skip
_VERBS = ("run ", "use ", "set ", "pass ", "add ", "install ", "start ", "restart ", "always ", "never ")
_READ = 20_000


def recommended(text: str) -> list[str]:
    """The quoted commands after "use" or "run", as in "Use `pnpm install` instead"."""
    return [
        span[1]
        for span in _CODE.finditer(text)
        if _RECOMMENDATION.search(text, max(0, span.start() - 40), span.start())
        and not _CONDITION.match(text, span.end())
    ]


def recommended_in_prose(text: str) -> list[str]:
    """The unquoted words after such a cue, where a flag or an "instead" shows that they are a command."""
    return [
        found[1]
        for found in _BARE_RECOMMENDATION.finditer(text)
        if (" -" in found[1] or found[2].strip(".!; "))
        and not any(_CONDITION.fullmatch(word) for word in found[1].split())
    ]


def warned_against(text: str) -> list[str]:
    """The quoted commands after "never", "not" or "instead of"."""
    return [
        span[1]
        for span in _CODE.finditer(text)
        if _WARNING.search(text, max(0, span.start() - 60), span.start())
    ]


def warned_against_in_prose(text: str) -> list[str]:
    """The unquoted words after such a cue. They may be a command and whatever follows it, or no command."""
    return [found[1].rstrip(".") for found in _BARE_WARNING.finditer(text)]


def quoted(text: str) -> list[str]:
    return _CODE.findall(text)


def forbids_editing(text: str) -> bool:
    return bool(_HANDS_OFF.search(text))


def commands(lesson: Lesson) -> tuple[list[str], list[str]]:
    """The command lines that the lesson speaks against, and those that it says to run."""
    wrong, right = _sides(lesson.correct or lesson.summary)
    if lesson.correct:
        wrong += [line for _, line, _ in _spans(lesson.summary) if line not in right]
    elif not right:
        # Details tell a story, in which a command is as often the one that went wrong.
        sentences = lesson.details[:_PROSE_READ].replace(". ", "\n").replace("; ", "\n").splitlines()
        remedies = [each for each in sentences if each.lower().lstrip("-* ").startswith(_REMEDIES)]
        right = [line for each in remedies for line in _sides(each)[1]]
    return wrong[:3], right[:3]


def is_unconditional(lesson: Lesson) -> bool:
    """Whether the lesson forbids a command outright, so that running it is the mistake even if it works."""
    prose = " ".join((lesson.correct or lesson.summary).lower().split("`")[::2])
    words = [word.strip(_PUNCTUATION) for word in prose.split()]
    return not lesson.globs and not any(
        word.startswith(_FAILS)
        or any(mark in word for mark in ("时", "如果", "失败", "报错", "目录"))
        or (word in (*_CONDITIONS, "to", "without") and not " ".join(words[at + 1 :]).startswith(_PLACES))
        for at, word in enumerate(words)
    )


def quotes_error(lesson: Lesson) -> bool:
    """Whether the lesson holds a tool's complaint, as opposed to prose with a word like "must" in it."""
    text = _text(lesson)
    quoted = [part for mark in '`"' for part in text.split(mark)[1::2]]
    spoken = [line for line in text.splitlines() if lesson.type == "ERR" or ": " in line]
    return any(names_cause(part) for part in quoted + spoken)


def quotes(lesson: Lesson, error: str) -> bool:
    """Whether the lesson quotes this line of a command's output, or the part of it that names the cause.

    The last words of an error name what is missing or unknown, so a quotation must reach them.
    """
    said = f" {' '.join(word for line in _text(lesson).splitlines() for word in _words(line))} "
    parts = error.split(": ")
    forms = [stable_words(error), *(_words(": ".join(parts[at:])) for at in range(len(parts)))]
    for words in forms:
        # "No such file or directory" alone is every missing file's error.
        if len(words) > 2 and is_particular(" ".join(words)) and f" {' '.join(words)} " in said:
            return True
    line = f" {' '.join(_words(error))} "
    spans = [_words(part) for mark in '`"' for part in _text(lesson).split(mark)[1::2] if names_cause(part)]
    return any(
        len(words) > 2 and is_particular(" ".join(words)) and f" {' '.join(words)} " in line
        for words in spans
    )


def _text(lesson: Lesson) -> str:
    return f"{lesson.summary}\n{lesson.details[:_PROSE_READ]}"


def _words(text: str) -> list[str]:
    # One word at a time, so that what else is on the line cannot change how it is read.
    return [word for each in text.split() for word in stable_words(each)]


def _sides(text: str) -> tuple[list[str], list[str]]:
    wrong, right = [], []
    for before, line, after in _spans(text):
        words = before.lower().replace("’", "'").split()
        earlier, last = (word.strip(_PUNCTUATION + "(") for word in ["", "", *words][-2:])
        introduced = last in _FOR or last.endswith(_CHINESE_FOR)
        if (
            (earlier if introduced else last) in _AGAINST_WORDS
            or (earlier, last) == ("instead", "of")
            or any(mark in before[-6:] for mark in _CHINESE_AGAINST)
            or after.lower().lstrip().startswith(_FAILS)
        ):
            wrong.append(line)
        elif introduced and earlier not in _CONDITIONS and not earlier.startswith(_FAILS):
            right.append(line)
    return wrong, right


def _spans(text: str) -> list[tuple[str, str, str]]:
    """Each command in the text, between the prose before and after it."""
    parts = text.split("`")
    if len(parts) > 2:
        spans = [(parts[at - 1], parts[at].strip(), parts[at + 1]) for at in range(1, len(parts) - 1, 2)]
        return [span for span in spans if _is_command(span[1])]
    words, found, at = text.split(), [], 0
    while at < len(words):
        end = at + 1
        if words[at].strip(_PUNCTUATION + "'\"") in _PROGRAMS or words[at].startswith("./"):
            while end < len(words) and _continues(words[end - 1], words[end]):
                end += 1
            line = " ".join(words[at:end]).rstrip(_PUNCTUATION).strip("'\"")
            found.append((" ".join(words[max(0, at - 2) : at]), line, " ".join(words[end : end + 2])))
        at = end
    return found


def _continues(previous: str, word: str) -> bool:
    return not (
        previous.endswith((*_PUNCTUATION, "'", '"'))
        or word.lower().strip(_PUNCTUATION) in (*_ENDS, "does", "is")
        or word.lower().startswith((*_FAILS, "("))
    )


def _is_command(span: str) -> bool:
    """Whether a code span is a command line, and not a name from the code, a flag or a message."""
    first, _, rest = span.partition(" ")
    if first in _PROGRAMS or first.startswith("./"):
        return not names_cause(span)
    plain = first.replace("-", "").replace("_", "").isalnum() and first[0].isalpha() and first.islower()
    assigns = first.partition("=")[0].isupper() and "=" in first
    is_code = first in ("import", "from", "const", "let", "return", "await", "new", "async", "def", "raise")
    return bool(rest) and (plain or assigns) and not (is_code or " = " in span or names_cause(span))


def labelled(details: str) -> str:
    """The paragraph after a label such as "Suggested Fix:", on one line; empty if there is none."""
    lines = details[:_READ].split("\n")
    for at, line in enumerate(lines):
        label, colon, rest = line.replace("：", ":", 1).partition(":")
        if colon and label.strip("-*# ").lower() in _LABELS:
            paragraph = "\n".join([rest.lstrip("* "), *lines[at + 1 :]]).strip().partition("\n\n")[0]
            return " ".join(" ".join(_as_sentence(each.strip()) for each in paragraph.split("\n")).split())
    return ""


def instruction(details: str) -> str:
    """The first sentence of the labelled remedy, or else the first one that gives an order."""
    if remedy := labelled(details):
        first = _sentences(remedy.partition("```")[0])[0]
        # "Do this:" is nothing without the code that follows, which no one-line rule can hold.
        return "" if first.endswith((":", "：")) else first
    clauses = _sentences(details[:_READ].replace("; ", "\n"))
    return next((clause for clause in clauses if clause.lower().startswith(_VERBS)), "")


def _as_sentence(line: str) -> str:
    """A list's item loses its mark, and gains the full stop that parts it from the next."""
    mark, _, rest = line.partition(" ")
    is_item = mark in ("-", "*") or (mark.endswith(".") and mark[:-1].isdigit())
    return f"{rest.rstrip('.。')}." if is_item else line


def _sentences(text: str) -> list[str]:
    marked = text.replace("e.g. ", "e.g.\0").replace(". ", "\n").replace("。", "\n")
    return [line.replace("\0", " ").strip().rstrip(".") for line in marked.split("\n")]
