import pytest

from lessonbook.store import lessons
from lessonbook.store.database import open_store
from lessonbook.workspace import Workspace


class Person:
    """Someone with a project of their own. `folder` is the shared one that they use by default."""

    def __init__(self, cli, root, folder):
        self.cli, self.root, self.folder = cli, root, folder
        root.mkdir(exist_ok=True)

    def attempt(self, *arguments):
        return self.cli(*arguments, "--root", self.root, "--format", "json")

    def __call__(self, *arguments):
        result = self.attempt(*arguments)
        assert result.code == 0, result.err
        return result.json

    def log(self, summary, *options):
        return self("log-learning", "-s", summary, *options)["id"]

    def export(self, folder=None):
        return self("share", "export", folder or self.folder, "--name", self.root.name)

    def take(self, folder=None):
        return self("share", "import", folder or self.folder)

    def store(self):
        return open_store(Workspace(str(self.root)), write=True)

    def lessons(self):
        with self.store() as store:
            return sorted(lessons.each(store), key=lambda lesson: lesson.uid)

    def only(self):
        (lesson,) = self.lessons()
        return lesson

    def view(self):
        """What must be equal on every machine. IDs and origins are each machine's own."""
        held = self.lessons()
        uids = {lesson.id: lesson.uid for lesson in held}
        names = ("uid", "summary", "details", "status", "pattern", "when", "recurrence", "last_seen")
        return [(*(getattr(each, name) for name in names), uids.get(each.superseded_by)) for each in held]


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "shared"


@pytest.fixture
def person(cli, tmp_path, folder):
    return lambda name, own=None: Person(cli, tmp_path.resolve() / name, own or folder)


@pytest.fixture
def ann(person):
    return person("ann")


@pytest.fixture
def bob(person):
    return person("bob")


@pytest.fixture
def sync(ann, bob):
    def exchange():
        for step in (ann.export, bob.export, ann.take, bob.take):
            step()
        assert ann.view() == bob.view()

    return exchange


@pytest.fixture
def folder_text(folder):
    return lambda: "\n".join(path.read_text() for path in sorted(folder.iterdir()))
