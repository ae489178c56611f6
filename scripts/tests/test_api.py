import subprocess
import sys
from pathlib import Path

import pytest

import lessonbook


def test_a_book_logs_searches_and_recalls(root, cli):
    with lessonbook.open(root) as book:
        assert book.search("schema") == []
        assert list(root.iterdir()) == []
        id = book.log(
            "Regenerate the client after editing the schema", pattern="api:client", when="endpoint"
        )["id"]
        assert book.search("schema") == cli("search", "schema", "--format", "json").json
        assert [hit["id"] for hit in book.recall("add an endpoint")] == [id]
        assert book.log("Used npm", correct="Use pnpm")["id"].startswith("COR-")
        with pytest.raises(lessonbook.LessonbookError, match="empty"):
            book.log(" ")
        with pytest.raises(lessonbook.LessonbookError, match="will not last"):
            book.log("Kill PID 4711")
        assert book.log("Kill PID 4711", allow_volatile=True)["id"]


def test_importing_the_package_loads_nothing_else():
    code = "import sys, lessonbook; print([n for n in sys.modules if n.startswith(('lessonbook', 'sqlite'))])"
    scripts = Path(lessonbook.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=scripts, text=True) == "['lessonbook']\n"
