"""What tools print when they were called wrongly, and what they print when the code is merely not done.

All phrases are lower case. Within `CUES` the first match wins, so the specific come first.
"""

from __future__ import annotations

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
