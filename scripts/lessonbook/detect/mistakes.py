"""What kind of mistake a failed command may be, going by the command and what it printed.

All phrases are lower case. Within `CUES` the first match wins, so the specific come first.
"""

from __future__ import annotations

from functools import lru_cache

from lessonbook.events import MARKER, Event
from lessonbook.text.digest import digest
from lessonbook.text.invocation import Invocation, invocations
from lessonbook.text.signature import MAX_LINE, error_line, output_lines, signature

PROGRAM = "program"  # the program is not there, or has another name here
USAGE = "usage"  # no such flag, subcommand, script or field; an argument is missing
SYNTAX = "syntax"  # the shell, or a tool's own little language, read the words differently
FOLDER = "folder"  # the tool must run somewhere else
MODULE = "module"  # an import fails in this environment
VARIABLE = "variable"  # a variable must be set
SETTING = "setting"  # a version, service, credential or project convention
MESSAGE = "message"  # a commit message breaks the project's convention
ROUTE = "route"  # an API has no such address
PATH = "path"  # a file is not there, which is seldom a lesson
DRIFT = "drift"  # the shell is still in the folder of an earlier `cd`
OTHER = "other"  # no phrase tells

BACKSLASHES = "backslashes"  # the cue of a Windows path that a POSIX shell took apart

CUES = (
    (PROGRAM, (
        "command not found", "is not recognized as", "executable file not found", "bad interpreter",
        "不是内部或外部命令", "未找到命令", "python was not found", "could not determine executable",
        "failed to spawn", "no version is set for",
    )),
    (FOLDER, (
        "not a git repository", "could not find `cargo.toml`", "go.mod file not found",
        "cannot find main module", "does not contain main module", "no go files in", "outside main module",
        "could not read package.json", "couldn't find a package.json", "no package.json", "no_pkg_manifest",
        "no_importer_manifest", "could not locate gemfile", "no pom in this directory", "no rakefile found",
        "does not contain a gradle build", "no configuration file provided", "no makefile found",
        "could not find a pyproject.toml", "no `pyproject.toml` found", "neither 'setup.py' nor",
        "no configuration files", "specify a project or solution", "could not find prisma schema",
        "no justfile found", "no pubspec.yaml", "could not find a mix.project", "cmakelists.txt.",
        "couldn't find a configuration file", "couldn't find an eslint.config", "no inputs were found",
        "failed to read dockerfile", "cannot find a tsconfig", "must be run in a work tree",
    )),
    (USAGE, (
        "unknown flag", "unknown shorthand flag", "unknown option", "unknown switch", "unknown argument",
        "unknown command", "unknown subcommand", "unknown json field", "unknown primary", "unknown predicate",
        "unknown lifecycle phase", "unknown compiler option", "unrecognized option", "unrecognised option",
        "unrecognized argument", "unrecognized subcommand", "unrecognized command", "unrecognized flag",
        "unrecognized file type", "invalid option", "illegal option", "invalid flag", "invalid choice",
        "invalid command", "bad option", "bad flag", "no such option", "no such command",
        "no such subcommand", "no such service", "flag provided but not defined", "unexpected argument",
        "wasn't expected", "is not a git command", "is not a docker command", "missing script",
        "script not found", "no rule to make target", "no task ", "not found in root project",
        "don't know how to build task", "does not contain recipe", "couldn't find a script",
        "none of the selected packages", "no projects matched", "no workspaces found",
        "did not match any packages", "no test target named", "parameter cannot be found",
        "arguments are required", "required arguments were not", "required flag", "requires an argument",
        "requires a value", "missing required", "must be provided", "must provide", "must specify",
        "must be specified", "cannot be used with", "cannot be used together", "cannot use both",
        "mutually exclusive", "only one of", "arg(s), received", "too many arguments", "invalid value",
        "invalid argument", "was replaced by", "has been removed", "no longer supported", "was removed",
        "could not determine which binary", "cannot write multiple", "illegal time format", "invalid date",
        "must come before", "specify one of", "when not running interactively",
        "unknown command-line option", "targets found in package",
    )),
    (SYNTAX, (
        "no matches found", "bad substitution", "syntax error near unexpected", "parse error near",
        "event not found", "read-only variable", "unexpected eof while looking", "bad pattern",
        "argument list too long", "not a valid statement separator", "unterminated `s'", "extra characters",
        "undefined label", "command a expects", "command i expects", "command c expects", "unmatched ",
        "failed to parse jq", "jq: error: syntax error", "regex parse error", "not a valid identifier",
        "syntax error: \"(\" unexpected", "$'\\r'", "unknown file attribute", "sed: 1: \"",
    )),
    (MODULE, (
        "no module named", "cannot find module", "cannot find package", "cannot load such file",
        "could not find gem", "no required module provides", "failed to resolve import", "classnotfound",
        "noclassdeffound", "failed to resolve entry", "could not find or load main class", "can't locate ",
        "error while loading shared libraries", "library not loaded", "no package called",
    )),
    (VARIABLE, (
        "environment variable", "env var", "is not set", "must be set", "unbound variable", "keyerror: '",
    )),
    (MESSAGE, (
        "[type-empty]", "[type-enum]", "[type-case]", "[subject-case]", "[subject-empty]", "[scope-enum]",
        "[subject-full-stop]", "-max-length]", "-max-line-length]", "commit message must",
        "commit message does", "invalid commit message", "commit message format", "conventional commit",
    )),
    (SETTING, (
        "externally-managed-environment", "no virtual environment found", "requires a different python",
        "requires python", "unsupported engine", "engine \"node\" is incompatible", "requires node",
        "node.js version", "your ruby version", "you have already activated", "bundle install", "requires go",
        "unsupported class file", "invalid target release", "invalid source release", "requires java",
        "java_home", "unable to locate a java runtime", "requires rustc", "requires the features",
        "requires nightly", "on the nightly channel", "build constraints exclude", "go mod tidy",
        "cgo_enabled", "missing go.sum entry", "inconsistent vendoring", "eresolve", "unsupported url type",
        "configured to use", "outdated_lockfile", "lockfile had changes", "lockfile needs to be updated",
        "can only install", "adding_to_root", "err_require_esm", "outside a module", "unknown file extension",
        "in es module scope", "err_ossl", "heap out of memory", "did not initialize yet",
        "migrations are pending", "executable doesn't exist", "settings are not configured",
        "no known parent package", "docker daemon", "no matching manifest", "exec format error", "not a tty",
        "not a terminal", "terminal prompts disabled", "terminal is dumb", "non-interactive",
        "cannot open display", "missing x server", "connection refused", "econnrefused",
        "failed to connect to", "used by worktree", "is already checked out at",
        "has no upstream branch", "no tracking information", "how to reconcile divergent",
        "please tell me who you are", "src refspec", "dubious ownership", "paths are ignored by",
        "protected branch", "repository rule violations", "you must first push",
        "no default remote repository", "merge commits are not allowed", "is deprecated",
        "is being deprecated", "could not add label", "gh auth ", "bad credentials",
        "resource not accessible", "required scopes", "unable to locate credentials", "must specify a region",
        "terraform init", "running scripts is disabled", "codec can't", "permission denied",
        "read-only file system", "command timed out", "unable to find a device matching",
    )),
    (ROUTE, ("http 404", "http 405", "http 415", "http 422", "404 not found", "returned error: 40")),
    (OTHER, ("unknown revision", "bad revision")),  # worded like a missing path, but a name is to blame
    (PATH, (
        "no such file or directory", "directory not found", "cannot find the path", "cannot find path",
        "did not match any file", "not in the working tree", "enoent", "file or directory not found",
        "no test files found", "no tests found", "没有那个文件",
    )),
    # Looser words, which count only when nothing above does.
    (USAGE, (
        ": illegal ", " is ambiguous", "specify which", "please specify", "did you mean", "expected one of",
        "must be one of", "possible values", "valid values", "valid options", "available commands",
        "usage:", "--help",
    )),
)  # fmt: skip

IN_A_QUERY = ("failed to parse jq", "jq: error: syntax error", "regex parse error", "unmatched ")

# A test, compiler or linter did its job and reported on the code.
FINDINGS = (
    "--- fail", "assertionerror", "assertion failed", "tests failed", "test failed", " failed, ",
    " failed in ", " failed |", "failed (", "failing\n", "(fail)", "test result: failed", "= failures =",
    "failures:", "examples, ", "expect(", "[build failed]", "could not compile", "compilation failed",
    "compilation error", "error ts", "error cs", "error[e", ": undefined: ", "issues:\n", " problems (",
    " problem (", "fixable", "would reformat", "would be reformatted", "code style issues",
    "offenses detected", "offense detected", "errors in ", "error in 1 file", "panicked at", "import cycle",
    "syntaxerror", "typeerror", "nameerror", "attributeerror", "referenceerror", 'file "<string>"',
    'file "<stdin>"', "indentationerror", "files were modified by this hook",
)  # fmt: skip

# The state of the repository or the network at that moment. The same command is right the next time.
PASSING = (
    "conflict (", "could not apply", "merge conflict", "unmerged ", "non-fast-forward", "(fetch first)",
    "nothing to commit", "no changes added", "would be overwritten", "you have unstaged changes",
    "index.lock", "already exists", "already in use", "rate limit", "http 50", "service unavailable",
    "bad gateway", "could not resolve host", "connection reset", "econnreset", "etimedout",
    "handshake timeout", "is now empty", "sibling tool call", "no checks reported",
    "still in progress",
)  # fmt: skip

# A tool says what is wrong with its call first or last, never in the middle of a long log.
_END = 1200
_EDGES = "\"'`‘’“”()[]{}<>,;:.!?\\"


class Mistake:
    """A failed command, read.

    kind      One of the kinds in `error_cues`, and `cue` the phrase that showed it.
    error     The line of output that says so.
    culprit   The flag, program, module or variable that the error names, if it names one.
    suspects  The commands of the line that may have caused it, likeliest first.
    finding   Whether a test, compiler or linter reported on the code as well.
    """

    __slots__ = ("cue", "culprit", "error", "event", "finding", "kind", "suspects")

    def __init__(self, event: Event, kind: str, cue: str, error: str, rest: str) -> None:
        self.event = event
        self.kind = kind
        self.cue = cue
        self.error = error
        commands = invocations(event.text)
        self.culprit = _culprit(kind, cue, error, commands)
        if kind == MESSAGE:
            commands = [command for command in commands if "commit" in command.head]
        self.suspects = _suspects(self.culprit, error, commands)
        if kind == MODULE and cue == "no module named":
            # An inline script that cannot import has no fault of its own: the interpreter is the wrong one.
            rest = rest.replace('file "<string>"', "").replace('file "<stdin>"', "")
        # An error that names a word of the command is about the command, whatever else was printed.
        blames_call = kind == MESSAGE or (
            kind in (PROGRAM, USAGE) and any(each.names(self.culprit) for each in commands if self.culprit)
        )
        self.finding = not blames_call and (
            any(phrase in rest for phrase in FINDINGS) or (kind in (OTHER, USAGE) and _reports_on_code(rest))
        )

    def key(self, suspect: Invocation) -> str:
        """What is the same when this mistake is made again with other arguments, in another session."""
        kind, culprit = self.kind, self.culprit
        if kind == DRIFT:
            return digest(kind)
        if culprit and kind in (PROGRAM, VARIABLE):
            return digest(kind, culprit)
        if kind in (SYNTAX, MESSAGE):
            # A shell has a few traps, but every slip in a query language is its own.
            return digest(kind, self.cue, signature(self.error) if self.cue in IN_A_QUERY else "")
        if kind == ROUTE:
            return digest(kind, *suspect.head, route(suspect))
        if kind == USAGE:
            where = suspect.head[: suspect.head.index(culprit)] if culprit in suspect.head else suspect.head
            return digest(kind, *where, culprit or signature(self.error))
        if kind in (FOLDER, SETTING, MODULE) and self.cue != "permission denied":
            return digest(kind, suspect.tool, self.cue, culprit)
        # One message comes with different labels and notes: `gh: ...` and `GraphQL: ... (repository)`.
        label, _, message = self.error.partition(": ")
        core = message if message and label.isalpha() else self.error
        return digest(
            kind,
            suspect.tool,
            signature(core.rpartition(" (")[0] if core.endswith(")") and ". (" in core else core),
        )

    @property
    def family(self) -> str:
        """What is the same when a person would say "this again", though the fix may differ a little."""
        if not self.suspects:
            return digest(self.kind, "" if self.kind == DRIFT else signature(self.error))
        suspect = self.suspects[0]
        if self.kind == FOLDER:
            return digest(self.kind, *suspect.head)
        if self.kind == ROUTE:
            # The resource, wherever its IDs were put and whatever was to be done with it.
            address = route(suspect)
            resource = [part for part in (address.rpartition("/#")[0] or address).split("/") if part != "#"]
            return digest(self.kind, *suspect.head, *resource)
        return self.key(suspect)

    def possible_keys(self) -> list[str]:
        """The key for each suspect, for looking up a mistake whose fix has not been seen."""
        own = list(dict.fromkeys(self.key(suspect) for suspect in self.suspects))
        return own or ([digest(self.kind)] if self.kind == DRIFT else [])


def read_mistake(event: Event) -> Mistake | None:
    """Read a failure. None if it says nothing, describes a passing state, or was provoked on purpose."""
    output = event.output
    if MARKER in output:
        output = output.partition(MARKER)[0]
    if len(output) > 2 * _END:
        output = output[:_END] + "\n" + output[-_END:]
    lowered = output.lower()
    kind, cue, error = _cause(output)
    # A program that was just built into a scratch folder is fed bad input to see what it says.
    if not error or (kind == USAGE and (event.text.startswith("/tmp/") or "&& /tmp/" in event.text)):
        return None
    if (kind == PATH or cue == "unknown revision") and _drifted(event, output):
        kind = DRIFT
    elif kind in (PATH, PROGRAM) and _lost_backslashes(event.text, error):
        kind, cue = SYNTAX, BACKSLASHES
    # `TypeError: Unknown file extension` is a wrong call, though it starts as a bug in the code does.
    return Mistake(
        event, kind, cue, error, lowered.replace(error.lower(), "") if kind == SETTING else lowered
    )


def route(command: Invocation) -> str:
    """The API address that a command calls, without its IDs and query."""
    address = next((word for word in command.operands if "/" in word and " " not in word), "")
    parts = address.partition("?")[0].strip("/").split("/")
    return "/".join(
        "#" if any(char.isdigit() for char in part) and part[0] != "v" else part for part in parts
    )


def names(text: str) -> list[str]:
    """The identifiers in a command or an error, in order, whatever quotes or brackets surround them."""
    spaced = "".join(char if char.isalnum() or char in "-_" else " " for char in text[:3000])
    return [word.strip("-") for word in spaced.split()]


# Mining and outcomes both read each failure.
@lru_cache(maxsize=256)
def _cause(output: str) -> tuple[str, str, str]:
    """The kind of mistake, its cue, and the line that shows it: none if the state is a passing one."""
    lowered = output.lower()
    if any(phrase in lowered for phrase in PASSING):
        return OTHER, "", ""
    lines = output_lines(output)
    if "not found" in lowered or "env: " in lowered:
        for line in lines:
            if _names_missing_program(line.lower()):
                return PROGRAM, "not found", line[:MAX_LINE]
    for kind, phrases in CUES:
        for phrase in phrases:
            if phrase in lowered:
                line = next((line for line in lines if _complains(line.lower(), phrase)), "")
                if line and (kind != VARIABLE or _variable(line)):
                    return kind, phrase, _complaint(lines, line, phrase)
    return OTHER, "", error_line(output)


def _complaint(lines: list[str], line: str, phrase: str) -> str:
    """The line with the cue, unless that only says what to do and another what is wrong."""
    if phrase in ("usage:", "--help"):
        return error_line("\n".join(lines))
    if line.lower() == phrase and lines.index(line):
        return lines[lines.index(line) - 1][:MAX_LINE]
    return line[:MAX_LINE]


def _reports_on_code(output: str) -> bool:
    """Whether a line starts as a compiler's or a test runner's does: `src/a.go:12:5: ...`, `FAIL\\tpkg`."""
    for line in output.splitlines():
        parts = line.lstrip().split(":", 3)
        placed = len(parts) > 2 and parts[1].isdigit() and "." in parts[0] and " " not in parts[0]
        if (placed and not parts[0].endswith(".sh")) or line.startswith(("fail\t", "fail ", "not ok ")):
            return True
    return False


def _names_missing_program(line: str) -> bool:
    if line.startswith(("env: ", "/usr/bin/env: ")):
        return line.endswith("no such file or directory")
    by_shell = line.endswith(": not found") and line.partition(":")[0].endswith("sh")
    return by_shell or ('command "' in line and '" not found' in line)


def _complains(line: str, phrase: str) -> bool:
    """Whether the phrase is the tool's complaint, and not part of a warning or of a passing test's name."""
    return phrase in line and not line.startswith(
        ("warn", "npm warn", "✓", "✔", "(pass)", "--- pass", "=== run")
    )


def _variable(line: str) -> str:
    words = (word.strip(_EDGES + "$") for word in line.split())
    capitals = [word for word in words if len(word) > 3 and word.isupper() and word.isidentifier()]
    return next((name for name in capitals if name not in ("ERROR", "FATAL", "FAILED")), "")


def _culprit(kind: str, cue: str, error: str, commands: list[Invocation]) -> str:
    at = error.lower().find(cue)
    after = [word.strip(_EDGES) for word in error[at + len(cue) :].split()] if at >= 0 else []
    before = [word.strip(_EDGES) for word in error[: max(at, 0)].split()]
    if kind == VARIABLE:
        return _variable(error)
    if kind == MODULE:
        return next((word for word in after if word), "")
    if kind == PROGRAM:
        beside = [word for word in (*after[:2], *reversed(before)) if word]
        named = (word for word in beside if any(command.names(word) for command in commands))
        # A script may call a missing program that the line itself never names.
        fallback = signature(error).partition(" ")[0] if cue.endswith("not found") else ""
        return next(named, fallback)
    if kind != USAGE:
        return ""
    if after[:1] == ["--"] and len(after) > 1:
        after = [("-" if len(after[1]) == 1 else "--") + after[1], "--"]  # getopt: `illegal option -- P`
    for word in (word.partition("=")[0] for word in (*after[:4], *reversed(before)) if word):
        for spelling in (word, "--" + word.lstrip("-"), "-" + word):
            if any(each.names(spelling) and spelling not in (each.tool, each.words[0]) for each in commands):
                return spelling
    return ""


def _suspects(culprit: str, error: str, commands: list[Invocation]) -> list[Invocation]:
    blamed = [command for command in commands if culprit and command.names(culprit)]
    speaker = error.partition(":")[0].rpartition("/")[2]
    speaking = [command for command in blamed or commands if command.tool == speaker]
    return (speaking or blamed or [command for command in commands if not command.piped] or commands)[:6]


def _lost_backslashes(line: str, error: str) -> bool:
    return any(
        word.count("\\") > 1 and word.replace("\\", "") in error
        for word in line.split()[:60]
        if len(word) > 5
    )


def _drifted(event: Event, output: str) -> bool:
    """Whether a missing relative path starts with folders that the shell is already in."""
    here = event.cwd.replace("\\", "/").rstrip("/")
    if not here or event.text.startswith(("cd /", "cd ~")):
        return False
    parts = here.split("/")
    tails = ["/".join(parts[start:]) + "/" for start in range(max(2, len(parts) - 8), len(parts))]
    for word in event.text.split()[:60]:
        path = word.strip("\"';").removeprefix("./").removesuffix("...").rstrip("/")
        if (
            path
            and path in output
            and any((path + "/").startswith(tail) or _forks(path, tail) for tail in tails)
        ):
            return True
    return False


def _forks(path: str, tail: str) -> bool:
    """Whether both start with the same two folders, as a path to a sibling of the current folder does."""
    return tail.count("/") > 1 and path.split("/")[:2] == tail.split("/")[:2]
