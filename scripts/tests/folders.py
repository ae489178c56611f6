"""Looking at what a command left in a folder, and making that folder a git repository."""

import os
import subprocess


def snapshot(folder, without=None):
    """Every file's bytes and every folder, by relative path. `without` names a subfolder to leave out."""
    paths = (path for path in folder.rglob("*") if without not in path.relative_to(folder).parts)
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}


def holders(folder, text):
    """The names of the files that hold a text, in either case."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path.name for path in files if text.lower().encode() in path.read_bytes().lower()]


def git(folder, *arguments, at=None):
    """What a git command prints. `at` dates a commit."""
    settings = ("-c", "user.name=Sam", "-c", "user.email=sam@example.com", "-c", "maintenance.auto=false")
    dates = {"GIT_AUTHOR_DATE": at, "GIT_COMMITTER_DATE": at} if at else {}
    command = ["git", *settings, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env={**os.environ, **dates}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
