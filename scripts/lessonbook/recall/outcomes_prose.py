"""Read a lesson's own words for the commands that it prescribes or forbids, and the error that it quotes."""

from __future__ import annotations

from lessonbook.text.signature import is_particular, names_cause, stable_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from lessonbook.lesson import Lesson

_READ = 4000
_FOR = ("run", "use", "try", "prefer", "call", "execute", "using", "running", "with", "fix", "worked")
_CHINESE_FOR = ("用", "运行", "执行")
_AGAINST = ("not", "never", "don't", "dont", "avoid", "than", "stop", "over", "no")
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


def commands(lesson: Lesson) -> tuple[list[str], list[str]]:
    """The command lines that the lesson speaks against, and those that it says to run."""
    wrong, right = _sides(lesson.correct or lesson.summary)
    if lesson.correct:
        wrong += [line for _, line, _ in _spans(lesson.summary) if line not in right]
    elif not right:
        # Details tell a story, in which a command is as often the one that went wrong.
        sentences = lesson.details[:_READ].replace(". ", "\n").replace("; ", "\n").splitlines()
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
    return f"{lesson.summary}\n{lesson.details[:_READ]}"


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
            (earlier if introduced else last) in _AGAINST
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
