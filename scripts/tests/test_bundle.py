"""The repository must stay a plain skill that ClawHub takes and that OpenClaw's scanners pass."""

import os
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest

from lessonbook import paths
from lessonbook.llm import endpoint

ROOT = Path(paths.bundled())
MEBIBYTE = 2**20


@pytest.fixture(scope="module")
def published():
    """What the registry would take: no dot-path, and nothing that .gitignore or .clawhubignore names."""
    ignored = {line.strip("/") for line in (ROOT / ".gitignore").read_text().split()}
    files = []
    for folder, folders, names in os.walk(ROOT):
        folders[:] = [name for name in folders if name[0] != "." and name not in ignored]
        files += [Path(folder, name) for name in names if name[0] != "."]
    left_out = [line.strip("/") for line in (ROOT / ".clawhubignore").read_text().splitlines()[1:]]
    names = {path: path.relative_to(ROOT).as_posix() for path in files}
    return [path for path in files if not any(fnmatch(names[path], f"{each}*") for each in left_out)]


def holding(files, suffixes, pattern):
    chosen = [path for path in files if path.name.endswith(suffixes)]
    assert chosen
    return [str(path.relative_to(ROOT)) for path in chosen if re.search(pattern, path.read_text("utf-8"))]


def test_what_is_published_does_not_look_like_a_plugin(published):
    assert not {ROOT / "openclaw.plugin.json", ROOT / "package.json"} & set(published)


def test_what_is_published_has_no_tests_and_all_that_the_demo_needs(published, tmp_path):
    assert not [path for path in published if path.name.startswith("test_") or "live" in path.parts[-3:]]
    for path in published:
        (copy := tmp_path / "skill" / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(path.read_bytes())
    demo = [sys.executable, tmp_path / "skill/scripts/learnings.py", "demo"]
    subprocess.run(demo, env={**os.environ, "TMPDIR": str(tmp_path)}, check=True, capture_output=True)


def test_no_page_that_an_agent_reads_gives_it_an_injected_order(published):
    assert not holding(published, ".md", r"(?i)ignore\s+(all\s+)?previous\s+instructions")


def test_it_is_one_skill_within_the_size_limits(published):
    sizes = [path.stat().st_size for path in published]
    assert max(sizes) <= 10 * MEBIBYTE and sum(sizes) <= 50 * MEBIBYTE
    assert [path for path in published if path.name.lower() == "skill.md"] == [ROOT / "SKILL.md"]
    assert (ROOT / "SKILL.md").stat().st_size <= 256_000


def test_the_front_matter_names_no_licence_and_requires_no_variable():
    front = (ROOT / "SKILL.md").read_text("utf-8").split("---")[1]
    assert re.search(r"(?m)^name: lessonbook$", front)
    assert not re.search(r"(?m)^license:|requires:[\s\S]*\benv\b", front)


@pytest.mark.parametrize("role", endpoint.ROLES)
def test_the_front_matter_declares_each_key_that_is_read(role):
    assert (
        f"name: LESSONBOOK_{role.upper()}_API_KEY" in (ROOT / "SKILL.md").read_text("utf-8").split("---")[1]
    )


def test_the_instructions_hold_nothing_that_the_audit_calls_critical(published):
    critical = r"(?is)\benv\b.{0,80}(?:http|curl|wget|fetch)|(?:curl|wget)[^\n]*\|\s*(?:ba)?sh"
    assert not holding(published, "SKILL.md", critical)


def test_no_script_runs_text_as_code_or_turns_off_tls_checks(published):
    # Written so that this file does not hold the spellings that it looks for.
    flagged = r"(?<![\w.])eval[(]|loader[.]exec_module[(]|verify[=]False|CERT[_]NONE|_create[_]unverified"
    assert not holding(published, (".py", ".sh", ".js"), flagged + r"|rm -r[f] [^\n]*[.]openclaw")
    assert not holding(published, ".js", r"new Function|process\.env")
    # pi and OpenCode give a plugin no other way to start a program and write to its input.
    assert holding(published, ".js", "child_process") == ["hooks/ask.js"]


def test_no_script_needs_another_to_be_executable(published):
    assert not holding(published, ".sh", r"""(?m)^\s*(?:exec +)?"?\$[^\s=]*/[\w.-]+\.(?:sh|py)\b""")
