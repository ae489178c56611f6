"""A workspace whose self-improving-compound folder now holds Lessonbook."""

import shutil

import pytest

from lessonbook import paths

RECORD = """\
### {id} (2026-03-01) [Pattern-Key: db:locks]
- **Type**: LRN
- **Summary**: Take the lock first
- **Details**: Two writers met.

It cost a day.
- **First-Seen**: 2026-03-01
- **Recurrence-Count**: 3
- **Status**: promoted
- **Promoted-To**: TOOLS.md
- **Chunk-ID**: 0123456789ab
"""


def test_the_swapped_folder_passes_lint_and_the_steward(cli, root):
    folder = root / "skills" / "self-improving-compound"
    left_out = shutil.ignore_patterns(".*", "__pycache__", "tests", "learning")
    shutil.copytree(paths.bundled(), folder, ignore=left_out)
    assert cli("skill", "lint", folder).code == 0
    assert cli("steward").out == "HEARTBEAT_OK\n"


@pytest.fixture
def pasted(cli, root):
    """The ID of a lesson whose record stands in TOOLS.md, between a person's own lines."""
    record = RECORD.format(id="LRN-20260301-001")
    (root / "TOOLS.md").write_text(f"# Tools\n\n{record}\n## Mine\n- **Status**: fine\n")
    (root / "memory.md").write_text(record)
    assert cli("import", "memory.md").code == 0
    return "LRN-20260301-001"


@pytest.mark.parametrize("flags", [(), ("--to", "TOOLS.md")])
def test_promoting_again_replaces_the_pasted_record(cli, root, pasted, flags):
    before = (root / "TOOLS.md").read_text()
    assert cli("promote", pasted, *flags).code == 0
    text = (root / "TOOLS.md").read_text()
    assert text.startswith("# Tools\n\n## Mine\n- **Status**: fine\n") and text.count("Take the lock") == 1
    assert cli("undo").code == 0 and (root / "TOOLS.md").read_text() == before


def test_a_record_that_someone_edited_stays(cli, root, pasted):
    edited = (root / "TOOLS.md").read_text().replace("a day.", "a day. Ask Sam.")
    (root / "TOOLS.md").write_text(edited)
    assert "edited record" in cli("promote", pasted).err and edited in (root / "TOOLS.md").read_text()
