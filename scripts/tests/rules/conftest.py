import pytest

from lessonbook.lesson import Lesson
from lessonbook.store import lessons


@pytest.fixture
def learn(store):
    """Store a lesson as it is, without looking for duplicates."""

    def insert(summary="Use pnpm for installs, never npm", type="LRN", **fields):
        return lessons.insert(store, Lesson(type, summary, **fields))

    return insert


@pytest.fixture
def fresh(store):
    return lambda lesson: lessons.get(store, lesson.num)


@pytest.fixture
def agents(root):
    path = root / "AGENTS.md"
    path.write_bytes(b"# Project\n\nBe careful.\n")
    return path


@pytest.fixture
def lay_out(root):
    """Create files with a line of text, or folders for names that end in a slash."""

    def create(names):
        for name in names.split():
            path = root / name
            (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
            if not name.endswith("/"):
                path.write_text("Some text.\n")

    return create
