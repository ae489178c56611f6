"""Find the simple commands that a POSIX shell would run for a command line.

Nothing is expanded or executed. Any text is accepted: what a shell would reject is read as far as it
goes. The scan is one pass with no regular expression, because hooks run it on every call.
"""

from __future__ import annotations

from collections.abc import Container

from lessonbook.text.argv import is_assignment, program, unwrap

# Stands in a word for a substitution, whose own commands are reported apart.
SUBSTITUTION = "$(...)"

# Past these depths nesting is read flat, which bounds both the stack and the number of rescans.
_MAX_NESTING = 40
_MAX_SCRIPTS = 6

_BLANKS = frozenset(" \t\r")
_BREAKS = frozenset(" \t\r\n;&|()<>")
_SPECIAL = _BREAKS | frozenset("\\'\"`$")
_OPENERS = frozenset(
    ("if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}", "coproc")
)
_REDIRECTIONS = ("<<<", "<<-", "&>>", "<<", ">>", "&>", ">&", "<&", ">|", "<>", "<", ">")
_SEPARATORS = (";;&", ";;", ";&", "&&", "||", "|&", ";", "&", "|", "\n")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}


class Command:
    """One simple command.

    argv      The program and its arguments, unquoted, without assignments, wrappers or redirections.
    typed     Its words as they were written, wrappers and quotes included.
    env       The `NAME=value` words before it, those given to `env` and `sudo` included.
    wrappers  The programs that start it, outermost first: `sudo`, `timeout`, `xargs`, `bash`.
    launches  The words of each of those programs: `["sudo", "-u", "root"]`.
    joiner    The operator before it: `&&`, `||`, `|`, `;`, or nothing for the first of a list.
    keywords  The reserved words since the previous command, and `(` for a subshell or an inner script.
    writes    The files that its output is redirected to.
    nested    Whether it runs inside a substitution, for its output.
    """

    def __init__(self, joiner: str = "", nested: bool = False) -> None:
        self.argv: list[str] = []
        self.typed: list[str] = []
        self.env: list[str] = []
        self.wrappers: list[str] = []
        self.launches: list[list[str]] = []
        self.writes: list[str] = []
        self.keywords: list[str] = []
        self.joiner = joiner
        self.nested = nested

    @property
    def program(self) -> str:
        """The program's base name."""
        return program(self.argv[0])


def parse(line: str) -> list[Command]:
    """Every simple command in `line`. Those in a substitution come before the command that holds it."""
    found: list[Command] = []
    _Scanner(line, found, 0, 0).read_list(nested=False)
    return found


def commands(line: str) -> list[list[str]]:
    """The argv of each simple command that the shell would run."""
    return [command.argv for command in parse(line)]


def join(words: list[str]) -> str:
    """Write words back as a command line, quoting only those that need it."""
    return " ".join(_quote(word) for word in words)


def _quote(word: str) -> str:
    if word and not any(char in _SPECIAL and char != "$" for char in word.replace(SUBSTITUTION, "")):
        return "'" + word + "'" if word[0] == "#" else word
    return "'" + word.replace("'", "'\\''") + "'"


class _Scanner:
    """A cursor over one script, which appends the commands that it passes to `found`."""

    def __init__(self, text: str, found: list[Command], depth: int, scripts: int) -> None:
        self.text = text
        self.found = found
        self.depth = depth
        self.scripts = scripts
        self.at = 0
        # Here-documents whose bodies start at the next line: (delimiter, strip tabs, expand).
        self.documents: list[tuple[str, bool, bool]] = []

    def read_list(self, nested: bool, until_paren: bool = False) -> None:
        """Read commands up to the end of the text, or the `)` that closes a substitution."""
        text, command, subshells, cases = self.text, Command("", nested), 0, 0
        while self._skip_blanks():
            char = text[self.at]
            if char in "<>&" and self._redirection(command):
                continue
            if char in ";&|\n":
                operator = self._separator()
                command = self._finish(command, operator)
                if cases and operator[:2] in (";;", ";&"):
                    self._skip_pattern()
            elif char == "(":
                subshells += self._open_paren(command)
            elif char == ")":
                self.at += 1
                if until_paren and not subshells:
                    break
                subshells = max(0, subshells - 1)
                command = self._finish(command, ";")
            else:
                cases = max(0, cases + self._command_word(command))
        self._finish(command, "")

    def _command_word(self, command: Command) -> int:
        """Take one word. The result is the change in the number of open `case` statements."""
        start = self.at
        word = self._word()
        raw = self.text[start : self.at]
        if self.text[self.at : self.at + 1] in ("<", ">") and raw.isdigit():
            return 0  # the descriptor of a redirection
        if command.argv == ["time"] and raw in ("{", "!", "for", "while", "if"):
            command.argv.clear()
        if not command.argv and (raw in _OPENERS or raw == "case"):
            command.keywords.append(raw)
        if command.argv:
            command.argv.append(word)
            command.typed.append(raw)
        elif is_assignment(raw):
            command.env.append(word)
            if raw.endswith("=") and self.text.startswith("(", self.at):
                self._skip_words(")")
        elif raw in ("for", "select"):
            self._skip_loop_header()
        elif raw == "case":
            self._skip_words("in")
            self._skip_pattern()
            return 1
        elif raw == "esac":
            return -1
        elif raw == "[[":
            command.argv, command.typed = [raw], [raw]
            self._skip_words("]]")
        elif raw == "function":
            self._skip_blanks()
            self._word()
        elif raw not in _OPENERS:
            command.argv, command.typed = [word], [raw]
        return 0

    def _finish(self, command: Command, operator: str) -> Command:
        """Report `command` and start the one that follows `operator`."""
        if not command.argv:
            # A line break after `&&` or `|` continues the list.
            joiner = operator if operator in ("&&", "||", "|") else command.joiner
            following = Command(joiner, command.nested)
            following.keywords = command.keywords
            # A redirection after `)`, `}` or `done` has no command of its own.
            if self.found:
                self.found[-1].writes += command.writes
            else:
                following.writes = command.writes
            return following
        command.argv, script = unwrap(command.argv, command.env, command.wrappers, command.launches)
        if script is not None and self.scripts < _MAX_SCRIPTS:
            self._inner_script(script, command)
        else:
            self.found.append(command)
        joiner = "|" if operator == "|&" else operator if operator in ("&&", "||", "|") else ";"
        return Command(joiner, command.nested)

    def _inner_script(self, script: str, outer: Command) -> None:
        first = len(self.found)
        _Scanner(script, self.found, self.depth + 1, self.scripts + 1).read_list(outer.nested)
        # The caps keep a line of many assignments and many commands from costing their product.
        wrappers, env = [*outer.wrappers[:16], outer.program], outer.env[:32]
        launches = [words[:16] for words in (*outer.launches[:16], outer.argv)]
        for inner in self.found[first:]:
            inner.launches[:0] = launches
            inner.wrappers[:0] = wrappers
            inner.env[:0] = env
            inner.joiner = inner.joiner or outer.joiner
            inner.keywords.append("(")
        if len(self.found) > first:
            self.found[-1].writes += outer.writes

    def _skip_blanks(self) -> bool:
        """Move to the next token, past any comment. False at the end of the text."""
        text, at, end = self.text, self.at, len(self.text)
        while at < end:
            char = text[at]
            if char in _BLANKS:
                at += 1
            elif char == "\\" and text.startswith(("\n", "\r\n"), at + 1):
                at = text.index("\n", at) + 1
            elif char == "#":
                at = self._find("\n", at)
            else:
                break
        self.at = at
        return at < end

    def _find(self, what: str, start: int) -> int:
        at = self.text.find(what, start)
        return len(self.text) if at < 0 else at

    def _separator(self) -> str:
        operator = next(each for each in _SEPARATORS if self.text.startswith(each, self.at))
        self.at += len(operator)
        if operator == "\n" and self.documents:
            self._skip_documents()
        return operator

    def _open_paren(self, command: Command) -> int:
        """Take a `(`, and return 1 if it opens a subshell."""
        if self.text.startswith("((", self.at) and not command.argv and self._skip_arithmetic():
            return 0
        self.at += 1
        if self._skip_blanks() and self.text[self.at] == ")":
            self.at += 1
            command.argv.clear()  # `name()` defines a function and runs nothing
        elif command.argv and command.argv != ["time"]:
            self._skip_words(")")  # an array or an extended glob
        else:
            command.argv.clear()
            command.keywords.append("(")
            return 1
        return 0

    def _redirection(self, command: Command) -> bool:
        if self.text.startswith(("<(", ">("), self.at):
            self.at += 2
            word = self._substitution()
            if command.argv:
                command.argv.append(word)
                command.typed.append("<(...)")
            return True
        operator = next((each for each in _REDIRECTIONS if self.text.startswith(each, self.at)), "")
        if not operator:
            return False
        self.at += len(operator)
        if self._skip_blanks() and self.text.startswith(("<(", ">("), self.at):
            self.at += 2
            self._substitution()
            return True
        start = self.at
        target = self._word()
        if operator in ("<<", "<<-"):
            self.documents.append((target, operator == "<<-", target == self.text[start : self.at]))
        elif operator in (">", ">>", ">|", "&>", "&>>") and target and not target.startswith("/dev/"):
            command.writes.append(target)
        return True

    def _skip_documents(self) -> None:
        documents, self.documents = self.documents, []
        for delimiter, strip_tabs, expands in documents:
            start = stop = self.at
            while self.at < len(self.text):
                end = self._find("\n", self.at)
                line = self.text[self.at : end].rstrip("\r")
                line = line.lstrip("\t") if strip_tabs else line
                if self.depth and line.startswith(delimiter + ")"):
                    self.at = self.text.index(delimiter + ")", self.at) + len(delimiter)
                    break
                self.at = end + 1
                if line == delimiter:
                    break
                stop = end
            body = self.text[start:stop]
            if expands and self.scripts < _MAX_SCRIPTS and ("$(" in body or "`" in body):
                _Scanner(body, self.found, self.depth + 1, self.scripts + 1)._quoted("")

    def _skip_words(self, last: str) -> None:
        """Pass words that are not commands, up to and including `last`."""
        while self._skip_blanks():
            char = self.text[self.at]
            if char == "\n":
                self._separator()
            elif char in _BREAKS:
                self.at += 1
                if char == last:
                    return
            elif self._word() == last != ")":
                return

    def _skip_pattern(self) -> None:
        """Pass the `a|b)` of a case branch, unless the statement ends here."""
        while self._skip_blanks() and self.text[self.at] == "\n":
            self._separator()
        after = self.text[self.at + 4 : self.at + 5]
        if not (self.text.startswith("esac", self.at) and (not after or after in _BREAKS)):
            self._skip_words(")")

    def _skip_loop_header(self) -> None:
        if self._skip_blanks() and self.text.startswith("((", self.at) and self._skip_arithmetic():
            return
        count = 0
        while self._skip_blanks() and self.text[self.at] not in _BREAKS:
            count += 1
            if self._word() == "do" and count == 2:
                return

    def _skip_arithmetic(self) -> bool:
        """At `((`: pass an arithmetic expression. False if these are two subshells, or a very long sum."""
        level = 0
        for at in range(self.at + 2, min(self.at + 200, len(self.text))):
            char = self.text[at]
            level += (char == "(") - (char == ")")
            if level < 0:
                if not self.text.startswith("))", at):
                    return False
                self.at = at + 2
                return True
        return False

    def _until(self, stops: Container[str]) -> str:
        """Read up to one of these characters, or the end."""
        text, start, at, end = self.text, self.at, self.at, len(self.text)
        while at < end and text[at] not in stops:
            at += 1
        self.at = at
        return text[start:at]

    def _word(self) -> str:
        parts = [self._until(_SPECIAL)]
        while self.at < len(self.text) and self.text[self.at] not in _BREAKS:
            parts += self._word_part(self.text[self.at]), self._until(_SPECIAL)
        return "".join(parts)

    def _word_part(self, char: str) -> str:
        text, at = self.text, self.at
        if char == "\\":
            self.at += 3 if text.startswith("\r\n", at + 1) else 2
            return text[at + 1 : at + 2].strip("\r\n")
        if char == "'":
            self.at = self._find("'", at + 1) + 1
            return text[at + 1 : self.at - 1]
        if text.startswith("$'", at):
            return self._escaped_string()
        if text.startswith(('"', '$"'), at):
            self.at += 1 if char == '"' else 2
            return self._quoted('"')
        return self._expansion()

    def _quoted(self, closer: str) -> str:
        """Read text in which only substitutions are live, up to `closer` or the end."""
        text, stops = self.text, "\\$`" + closer
        parts = [self._until(stops)]
        while self.at < len(text) and text[self.at] != closer:
            if text[self.at] == "\\":
                escaped = text[self.at + 1 : self.at + 2]
                parts.append("" if escaped == "\n" else escaped if escaped in stops else "\\" + escaped)
                self.at += 2
            else:
                parts.append(self._expansion())
            parts.append(self._until(stops))
        self.at += 1
        return "".join(parts)

    def _escaped_string(self) -> str:
        text, at, parts = self.text, self.at + 2, []
        while at < len(text) and text[at] != "'":
            step = 2 if text[at] == "\\" else 1
            piece = text[at : at + step]
            parts.append(_ESCAPES.get(piece[1:], piece))
            at += step
        self.at = at + 1
        return "".join(parts)

    def _expansion(self) -> str:
        """Read what starts at a `$` or a backtick."""
        text, start = self.text, self.at
        if text[start] == "`":
            return self._backticks()
        self.at += 1
        if text.startswith("((", self.at) and self._skip_arithmetic():
            return text[start : self.at]
        if text.startswith("(", self.at):
            self.at += 1
            return self._substitution()
        if text.startswith("{", self.at) and self.depth < _MAX_NESTING:
            self.depth += 1
            inside = self._quoted("}")
            self.depth -= 1
            return "$" + inside + "}"
        return "$"

    def _substitution(self) -> str:
        if self.depth < _MAX_NESTING:
            # A here-document opened before the substitution starts after the outer line, not in here.
            waiting, self.documents = self.documents, []
            self.depth += 1
            self.read_list(nested=True, until_paren=True)
            self.depth -= 1
            waiting.extend(self.documents)
            self.documents = waiting
        return SUBSTITUTION

    def _backticks(self) -> str:
        start = self.at + 1
        end = self._find("`", start)
        while end < len(self.text) and self.text[end - 1] == "\\":
            end = self._find("`", end + 1)
        self.at = end + 1
        if self.scripts < _MAX_SCRIPTS:
            script = self.text[start:end].replace("\\`", "`")
            _Scanner(script, self.found, self.depth + 1, self.scripts + 1).read_list(nested=True)
        return SUBSTITUTION
