"""Other names for one thing, each mapped to the term that stands for all. Both sides are stems."""

from __future__ import annotations

WORDS = {
    "db": "databas", "repo": "repositori", "dep": "dependent", "config": "configur", "env": "environ",
    "prod": "product", "pkg": "packag", "dir": "directori", "folder": "directori", "doc": "document",
    "mail": "email", "e-mail": "email", "k8s": "kubernet", "postgresql": "postgr", "psql": "postgr",
    "auth": "authentic", "msg": "messag", "img": "imag", "arg": "argument", "var": "variabl",
    "param": "parameter", "func": "funct", "applic": "app", "remov": "delet", "bump": "upgrad",
    "virtualenv": "venv", "osx": "maco", "mac": "maco", "colour": "color", "behaviour": "behavior",
    "licenc": "licens", "signin": "login", "e2e": "end-to-end", "util": "utiliti", "perf": "performanc",
    "prs": "pr", "ids": "id",
}  # fmt: skip

# Names whose capitals do not start new words.
NAMES = frozenset(
    ("github", "gitlab", "typescript", "javascript", "macos", "postgresql", "powershell", "ios")
)

# Two words that are also written as one, or by their initials.
PHRASES = {
    ("pul", "request"): "pr", ("merg", "request"): "pr", ("tim", "zon"): "timezon",
    ("typ", "check"): "typecheck", ("typ", "checker"): "typecheck", ("lock", "fil"): "lockfil",
    ("virtual", "environ"): "venv", ("web", "hook"): "webhook", ("rol", "back"): "rollback",
    ("continuous", "integr"): "ci", ("post", "mortem"): "postmortem", ("chang", "log"): "changelog",
    ("fil", "nam"): "filenam", ("front", "end"): "frontend", ("back", "end"): "backend",
}  # fmt: skip
