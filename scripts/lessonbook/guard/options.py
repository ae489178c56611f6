"""Tell a command's options from its operands, as far as that is possible without its manual."""

from __future__ import annotations

# Programs whose long options take one dash, so that `-tags` is one option and not four.
_ONE_DASH = frozenset((
    "go", "gofmt", "find", "terraform", "tofu", "packer", "vault", "consul", "nomad", "java", "javac", "mvn",
    "mvnw", "gcc", "g++", "cc", "clang", "ffmpeg", "xcodebuild", "openssl", "dotnet", "powershell", "pwsh",
))  # fmt: skip

_NODE = "-C -w -F --prefix --cwd --dir --filter --workspace --registry --loglevel"
_CONTAINERS = (
    "-H -c -l -f -p --context --host --config --log-level --file --project-name --profile --env-file"
)
_CLUSTERS = "-n -s -l -o --namespace --context --kube-context --kubeconfig --cluster --user --server"
# The options that take a value, for a program before its subcommand, or for a program and subcommand.
_VALUED = {
    "git": "-C -c --git-dir --work-tree --namespace --config-env",
    "git commit": "-m -F -C -c -t --message --file --author --date",
    "git tag": "-m -F --message",
    "git merge": "-m -F -s -X --message",
    "git stash": "-m --message",
    "git log": "-S -G -n --grep --author",
    "git grep": "-e",
    "git clean": "-e --exclude",
    "git push": "-o --push-option",
    "git checkout": "-b -B",
    "git switch": "-c -C",
    "npm": _NODE,
    "yarn": _NODE,
    "bun": _NODE,
    "pnpm": "-C -F --dir --filter --registry --loglevel",
    "docker": _CONTAINERS,
    "podman": _CONTAINERS,
    "docker-compose": _CONTAINERS,
    "docker compose": "-f -p --file --project-name --profile --env-file --project-directory",
    "kubectl": _CLUSTERS,
    "oc": _CLUSTERS,
    "helm": _CLUSTERS,
    "gh": "-R --repo",
    "gh pr": "-R -t -b --repo --title --body",
    "gh issue": "-R -t -b --repo --title --body",
    "aws": "--profile --region --output --endpoint-url",
    "make": "-C -f --directory --file",
    "go": "-C",
    "grep": "-e -f -m -A -B -C --regexp",
    "rg": "-e -f -g -t -m -A -B -C --regexp --glob",
    "sed": "-e -f --expression",
    "find": "-name -iname -path -regex",
    "curl": "-X -H -d -o -u -A --request --header --data --output",
    "pytest": "-k -m -p -c",
    "python": "-c -m -W -X",
    "python3": "-c -m -W -X",
}
_SWITCHES = frozenset((
    "-q", "-v", "-vv", "-y", "-g", "--quiet", "--silent", "--verbose", "--yes", "--global", "--debug",
    "--force", "--offline", "--dry-run", "--help", "--version", "--recursive", "--json", "--paginate",
    "--bare",
))  # fmt: skip
# After an option that may or may not take a value, one of these is far more likely the subcommand.
_SUBCOMMANDS = frozenset((
    "run", "exec", "help", "install", "uninstall", "add", "remove", "build", "show", "list", "get", "log",
    "logs", "status", "diff", "config", "why", "info", "view", "search", "describe", "update",
))  # fmt: skip


def is_option(word: str) -> bool:
    name = word.partition("=")[0]
    return len(name) > 1 and name[0] == "-" and name != "--" and " " not in name


def has_bundles(program: str) -> bool:
    """Whether `-rf` means `-r -f` to this program."""
    return program not in _ONE_DASH


class Arguments:
    """The arguments of one command.

    flags     Each option as written, without its value, and each letter of a bundle as `-x`.
    values    The (option, value) pairs, including those where the value may be an operand instead.
    operands  Each other word, and whether it may instead be the value of the unknown option before it.
    """

    __slots__ = ("flags", "operands", "values")

    def __init__(self, program: str, words: list[str]) -> None:
        self.flags: set[str] = set()
        self.values: set[tuple[str, str]] = set()
        self.operands: list[tuple[str, bool]] = []
        valued = _VALUED.get(program, "").split()
        waiting = ""  # the option that the next word may belong to
        for at, word in enumerate(words):
            if waiting in valued:
                self.values.add((waiting, word))
            elif word == "--":
                self.operands += [(rest, False) for rest in words[at + 1 :]]
                return
            elif is_option(word) or (word[:2] in valued and has_bundles(program)):
                waiting = self._add_option(word, valued, has_bundles(program))
                continue
            else:
                if not self.operands:
                    valued = _valued_after(program, word, valued)
                if waiting:
                    self.values.add((waiting, word))
                self.operands.append((word, _may_take(waiting, word)))
            waiting = ""

    def _add_option(self, word: str, valued: list[str], bundles: bool) -> str:
        """Record an option, and return it if the next word may be its value."""
        name, equals, value = word.partition("=")
        if equals:
            self.values.add((name, value))
            if value.lower() == "false":
                return ""
        self.flags.add(name)
        if bundles and word[1] != "-":
            for at, letter in enumerate(name[1:], 2):
                if not letter.isalpha():
                    self.values.add(("-" + word[at - 2], word[at - 1 :]))
                    return ""
                self.flags.add("-" + letter)
                if "-" + letter in valued and word[at:]:
                    self.values.add(("-" + letter, word[at:].removeprefix("=")))
                    return ""
            name = name if name in _SWITCHES else "-" + name[-1]
        elif not bundles:
            # Go's flag package, which most of these use, takes either number of dashes.
            self.flags.add(name[1:] if name[1] == "-" else "-" + name)
        return "" if equals else name


def _valued_after(program: str, subcommand: str, before: list[str]) -> list[str]:
    """The options that take a value once the subcommand is known, where `-f` may mean something else."""
    if known := _VALUED.get(f"{program} {subcommand}"):
        return known.split()
    if program in ("git", "docker", "podman", "docker-compose"):
        return [option for option in before if option.startswith("--")]
    return before


def _may_take(option: str, word: str) -> bool:
    return bool(option) and not (option in _SWITCHES or option.startswith("--no-") or word in _SUBCOMMANDS)
