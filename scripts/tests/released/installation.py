"""A home and a project as a release left them, kept in an archive that unpacks anywhere.

    PYTHONPATH=CHECKOUT/scripts:scripts/tests python3 -m released.installation

makes the archive from a checkout of that release. It refuses to replace one that exists.
"""

import hashlib
import io
import json
import os
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing

import lessonbook
from hook_calls import HOSTS, Session
from released.observe import HERE, SKILL, User, mine
from transcript_builders import NOT_FOUND, shell, turn

ARCHIVES = HERE / "snapshots"
# The user's own files before `setup`, in forms that a careless rewrite would change.
OWN_FILES = {
    "project/AGENTS.md": b"\xef\xbb\xbf# Shop\r\n\r\nKeep functions short.\r\n",
    "project/.claude/settings.local.json": b'{\n\t"permissions": {"allow": ["Bash(ls:*)"]}\n}',
    "project/.gemini/settings.json": b'{\n    // my theme\n    "theme": "dark"\n}\n',
    "home/.hermes/config.yaml": b"# my model\nmodel: local\n",
    "home/.openclaw/openclaw.json": b'{"gateway": {"port": 18789}}\n',
}
RULE = "Run make client after editing openapi.yaml"
SHARED = "Rotate the signing key before each release"
POLICY = {"allow": ["read", "edit", {"tool": "shell", "commands": ["git", "make"]}], "otherwise": "block"}
REJECTED = [
    turn("No, always use tabs in Makefiles."),
    shell("python a.py", 127, NOT_FOUND),
    shell("python3 a.py"),
]
WAITING_CORRECTION = "No, that's wrong. Always use pnpm here, not npm."
DEFERRED_PROMPT = "Add a discount field to the checkout"


def unpack(archive, user):
    """Put the archive's files in the user's folder, with today's code where the release's was."""
    with tarfile.open(archive) as opened:
        files = {each.name: opened.extractfile(each).read() for each in opened}
    for name, data in _substitute(files, _local_values(user)).items():
        _write(user.folder / name, data)
    (user.folder / "skill").symlink_to(SKILL)


def _local_values(user):
    project = str(user.root).encode()
    return {
        "@FOLDER@": str(user.folder),
        "@PYTHON@": os.path.realpath(sys.executable),
        "@STATE@": hashlib.blake2b(project, digest_size=8).hexdigest(),
        "@POLICY@": hashlib.blake2b(project, digest_size=6).hexdigest(),
    }


def _substitute(files, values):
    """Replace values in names and in text, then the journal's hashes of the files that this changed."""

    def replace(data, pairs):
        for old, new in {} if data.startswith(b"SQLite") else pairs.items():
            data = data.replace(old.encode(), new.encode())
        return data

    hashes = {_sha256(data): _sha256(replace(data, values)) for data in files.values()}
    return {
        replace(name.encode(), values).decode(): replace(replace(data, values), hashes)
        for name, data in files.items()
    }


def _sha256(data):
    return hashlib.sha256(data).hexdigest()


def _write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def _use(user):
    """Set up every host, and leave one of each kind of stored thing."""
    for name, data in OWN_FILES.items():
        _write(user.folder / name, data)
    # A copy of the skill with a shortened manual keeps the archive small.
    copy = user.folder / "skill"
    shutil.copytree(SKILL, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "evals"))
    for page in [copy / "SKILL.md", *copy.glob("references/*.md")]:
        page.write_text("".join(page.read_text().splitlines(keepends=True)[:5]))
    hosts = [f"--host={host}" for host in HOSTS]
    assert user.spawn("python3", copy / "scripts/learnings.py", "setup", "--yes", *hosts).code == 0
    _write(user.folder / "before-rule.md", (user.root / "AGENTS.md").read_bytes())
    lesson = user.json(f"log-learning -s '{RULE}' -p api:client")["id"]
    user.json(f"promote {lesson} --to AGENTS.md")
    user.json("log-error -s 'Install libpq-dev before psycopg2' -d 'pg_config executable not found'")
    user.json("guard add --command 'git push --force' --reason 'Use a lease' --mode block --approve")
    assert user.run("guard", "policy", "set", "-", stdin=json.dumps(POLICY)).code == 0
    mine(user, {"first": REJECTED})
    for candidate in user.json("review list"):
        user.json(f"review reject {candidate['id']}")
    user.json("share export team --name ada")
    with User(user.folder / "teammate") as teammate:
        teammate.json("init")
        teammate.json(f"log-learning -s '{SHARED}'")
        teammate.json(f"share export {user.root}/team --name grace")
    agent = Session(user.run, "claude-code", user.root)
    agent.say(DEFERRED_PROMPT)
    with closing(sqlite3.connect(user.root / "learning/memory_tree/chunks.db")) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")
        agent.say(WAITING_CORRECTION)


def main():
    with tempfile.TemporaryDirectory() as folder, User(folder) as user:
        _use(user)
        paths = [user.folder / "before-rule.md", *user.home.rglob("*"), *user.root.rglob("*")]
        files = {
            str(path.relative_to(user.folder)): path.read_bytes()
            for path in sorted(paths)
            if path.is_file() and ".cache" not in path.parts
        }
        files = _substitute(files, {value: name for name, value in _local_values(user).items()})
    with tarfile.open(ARCHIVES / f"installed-{lessonbook.__version__}.tar.xz", "x:xz") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


if __name__ == "__main__":
    main()
