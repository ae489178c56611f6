"""The two ways in which the skill is delivered: a copied folder, and a wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def demo(tmp_path, *command, **variables):
    environment = {**os.environ, "TMPDIR": str(tmp_path), **variables}
    return json.loads(subprocess.check_output([*command, "demo", "--format", "json"], env=environment))


def broken_links(skill):
    pages = [skill / "SKILL.md", *skill.glob("references/*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text())]
    assert links
    return [link for page, link in links if not (page.parent / link).exists()]


def test_the_manuals_links_hold_in_the_skill_that_setup_writes(cli, root):
    cli("setup", "--host", "claude-code", "--yes")
    assert broken_links(root / ".claude/skills/lessonbook") == []


def test_a_copy_without_exec_bits_or_dot_files_works(tmp_path):
    copy = tmp_path / "a skill"
    shutil.copytree(ROOT, copy, copy_function=shutil.copyfile, ignore=shutil.ignore_patterns(".*", "tests"))
    tour = demo(tmp_path, sys.executable, copy / "scripts/learnings.py")
    assert tour["promoted"]
    assert "/memory_tree/" in Path(tour["workspace"], "learning/.gitignore").read_text().split()


def test_the_wheel_holds_the_whole_bundle_and_runs(tmp_path):
    pytest.importorskip("hatchling")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    parts = [
        "SKILL.md",
        "scripts/*.*",
        "hooks/**/*.*",
        "references/*",
        "learning-template/*",
        "evals/sample/**/*.*",
    ]
    wanted = [path.relative_to(ROOT) for part in parts for path in ROOT.glob(part) if path.suffix != ".pyc"]
    assert [path for path in wanted if not (tmp_path / "site/lessonbook/bundled" / path).exists()] == []
    assert broken_links(tmp_path / "site/lessonbook/bundled") == []
    assert "lessonbook = " in next(tmp_path.glob("site/*.dist-info/entry_points.txt")).read_text()
    code = "import sys; from lessonbook.cli.main import main; sys.exit(main())"
    assert demo(tmp_path, sys.executable, "-c", code, PYTHONPATH=str(tmp_path / "site"))["promoted"]
