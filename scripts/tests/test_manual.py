"""The manual is current, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import cli_reference
from lessonbook import config, paths
from lessonbook.text import markdown

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "SKILL.md", *sorted((ROOT / "references").glob("*.md"))]


def test_the_command_reference_is_not_stale():
    assert (ROOT / "references/cli.md").read_text(encoding="utf-8") == cli_reference.render()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "evals/RESULTS.md"], ids=lambda page: page.name)
def test_every_relative_link_has_a_target(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    links = [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]
    assert [link for link in links if not leads_somewhere(page, link)] == []


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not anchor or not target.exists():
        return target.exists()
    titles = (title for _, title in markdown.headings(target.read_text(encoding="utf-8")))
    return anchor in {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("name", config.SETTINGS)
def test_every_setting_is_in_the_manual_with_its_variable_and_default(name):
    page = (ROOT / "references/settings-and-privacy.md").read_text(encoding="utf-8")
    row = next(line for line in page.splitlines() if re.match(rf"\| [^|]*`{name}[`.]", line))
    setting = config.SETTINGS[name]
    assert setting.variable in row
    assert type(setting.default) is not int or f"{setting.default:,}" in row


def test_the_skill_links_every_page():
    skill = (ROOT / "SKILL.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[2:] if f"(references/{page.name})" not in skill] == []


@pytest.mark.parametrize("name", [*paths.USER_FILES, *paths.VIEWS, *paths.FOLDERS])
def test_every_file_that_is_written_is_in_the_manual(name):
    page = (ROOT / "references/settings-and-privacy.md").read_text(encoding="utf-8")
    assert re.search(rf"[`/]{re.escape(name)}[`/]", page)
