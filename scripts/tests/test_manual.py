"""The manual is current, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from lessonbook.cli import reference

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "SKILL.md", *sorted((ROOT / "references").glob("*.md"))]


def test_the_command_reference_is_not_stale():
    assert (ROOT / "references/cli.md").read_text(encoding="utf-8") == reference.render()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_has_a_target(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    links = [link.partition("#")[0] for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_skill_links_every_page():
    skill = (ROOT / "SKILL.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[2:] if f"(references/{page.name})" not in skill] == []
