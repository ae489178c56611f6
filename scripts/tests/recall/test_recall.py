import json
from pathlib import Path

import pytest

from lessonbook.lesson import Lesson
from lessonbook.recall import lookup, notes
from lessonbook.store import lessons
from lessonbook.text import globs

ERROR = "`pip install psycopg2` ended with: Error: pg_config executable not found."


def add(store, summary, details="", type="LRN", **fields):
    return lessons.insert(store, Lesson(type, summary, details, **fields))


def shown(store, text, error=False):
    return [lesson.summary for lesson in notes.choose(store, text, error)]


@pytest.mark.parametrize(
    ("summary", "prompt"),
    [
        ("Use pnpm instead of npm in this repo", "npm install left-pad"),
        ("use pnpm here, not npm.", "install it with npm or pnpm"),
        (
            "Run the database migrations before starting the server",
            "start the server, the db has new migrations",
        ),
        (
            "Regenerate the API client after editing the schema",
            "add a field to the schema and update the client",
        ),
        ("Always run the linter before committing", "commit these changes"),
        ("Use ruff for formatting, not black", "format the code"),
        ("Postmortems name roles and never people", "write the postmortem"),
        ("Run the tests with make test, not pytest", "how do I run the tests?"),
        ("Run pytest with -x", "run pytest"),
        ("Use kubectl with --context staging", "kubectl get pods"),
        ("Use pnpm instead of npm", "install the dependencies with pnpm"),
        ("周报只写结果和风险", "帮我写这周的周报"),
    ],
)
def test_the_only_lesson_of_a_store_is_shown_when_it_applies_and_not_otherwise(store, summary, prompt):
    add(store, summary)
    assert shown(store, prompt) == [summary]
    for chatter in (
        "ok, go ahead",
        "can you fix the file and try again?",
        "what time is it in Lima",
        "好的",
        "",
    ):
        assert shown(store, chatter) == []


def test_a_known_error_brings_its_fix_and_another_error_of_that_tool_does_not(store):
    add(store, "Install libpq-dev first", ERROR, "ERR")
    assert shown(store, "#8 4.1 running egg_info\n#8 4.1 Error: pg_config executable not found.", True)
    assert not shown(store, "$ pip install flsk\nERROR: No matching distribution found for flsk", True)


def test_when_words_find_a_lesson_under_other_words(store):
    add(store, "Ask Priya first", when=["deploy", "go live"])
    assert shown(store, "please deploy it") == shown(store, "we go live at noon") == ["Ask Priya first"]
    assert shown(store, "go to the next page") == []


def test_a_glob_finds_a_lesson_by_the_file_that_is_named(store):
    add(store, "Ask Priya first", globs=["db/migrations/*.sql"])
    assert shown(store, "look at `db/migrations/004.sql`.") == ["Ask Priya first"]
    assert len(lookup.for_path(store, "C:\\shop\\db\\migrations\\004.sql")) == 1
    assert shown(store, "look at C:\\shop\\db\\migrations\\004.sql:12") == ["Ask Priya first"]
    assert lookup.for_path(store, "/shop/db/seeds/004.sql") == []


@pytest.mark.parametrize(
    ("glob", "path", "fits"),
    [
        ("*.tf", "infra/main.tf", True),
        ("src/*.py", "src/deep/a.py", False),
        ("src/**/*.py", "/home/a/src/a.py", True),
        ("src/**/*.py", "src/deep/er/a.py", True),
        ("migrations/", "app/migrations/0001.py", True),
        ("Dockerfile", "api/Dockerfile.dev", False),
        ("", "a.py", False),
    ],
)
def test_a_glob_fits_the_end_of_a_path(glob, path, fits):
    assert globs.matches(glob, path) == fits


@pytest.mark.parametrize("fields", [{"type": "DOC"}, {"status": "wont_fix"}, {"superseded_by": "LRN-1"}])
def test_what_is_not_in_force_is_not_recalled(store, fields):
    add(store, "Regenerate the protobuf stubs", when=["protobuf"], globs=["*.proto"], **fields)
    assert shown(store, "regenerate the protobuf stubs from a.proto") == []


def test_a_note_holds_three_lessons_within_its_budget_each_line_marked(store):
    for number in range(40):
        add(store, f"Regenerate the protobuf stubs\nof service {number} " + "slowly " * 300)
    note = notes.render(notes.choose(store, "regenerate the protobuf stubs"))
    assert len(note) <= 1200
    assert [line[:12] for line in note.splitlines()] == ["[lessonbook]"] * 4


def test_recall_reads_standard_input_and_writes_nothing(cli, root):
    assert cli("recall", "anything", "--format", "json").json == []
    assert list(root.iterdir()) == []
    cli("log-error", "-s", "Install libpq-dev first", "-d", ERROR, "-p", "py:libpq")
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    found = cli("recall", "--error", "--format", "json", stdin="Error: pg_config executable not found.").json
    assert [hit["pattern"] for hit in found] == ["py:libpq"]
    assert {path: path.read_bytes() for path in root.rglob("*") if path.is_file()} == before


class TestSharedLearningRoot:
    @pytest.fixture
    def at(self, cli, tmp_path):
        def run(project, *arguments):
            places = ["--root", tmp_path / project, "--learning-root", tmp_path / "shared"]
            return cli(*arguments, *places, "--format", "json").json

        return run

    @pytest.mark.parametrize(
        ("options", "recalled", "searched"),
        [
            ([], False, True),
            (["-a", "project:shop"], False, False),
            (["--scope", "project"], False, False),
            (["-a", "project:blog"], True, True),
            (["-a", "domain:grpc"], True, True),
            (["--scope", "global"], True, True),
        ],
    )
    def test_only_what_was_scoped_to_be_shared_surfaces_elsewhere(self, at, options, recalled, searched):
        at("shop", "log-learning", "-s", "Regenerate the protobuf stubs", *options)
        assert at("shop", "recall", "regenerate the protobuf stubs")
        assert bool(at("blog", "recall", "regenerate the protobuf stubs")) == recalled
        assert bool(at("blog", "search", "protobuf")) == searched
        assert at("blog", "search", "protobuf", "--everywhere")

    def test_a_workspace_that_lists_its_domains_sees_no_others(self, at, home, tmp_path):
        config = Path(home, ".config/lessonbook/config.json")
        config.parent.mkdir(parents=True)
        config.write_text(
            json.dumps({"workspaces": {str(tmp_path.resolve() / "blog"): {"domains": ["web"]}}})
        )
        at("shop", "log-learning", "-s", "Regenerate the protobuf stubs", "-a", "domain:grpc")
        assert at("blog", "recall", "regenerate the protobuf stubs") == []

    def test_the_narrowest_of_two_contradicting_lessons_wins(self, at):
        own = at("shop", "log-learning", "-s", "Squash commits before merging")["id"]
        wide = at("shop", "log-learning", "-s", "Never squash commits before merging", "--scope", "global")[
            "id"
        ]
        assert [hit["id"] for hit in at("shop", "recall", "squash these commits")] == [own]
        assert [hit["id"] for hit in at("blog", "recall", "squash these commits")] == [wide]

    def test_a_lesson_is_not_counted_towards_one_that_this_project_never_sees(self, at):
        at("shop", "log-learning", "-s", "Regenerate the protobuf stubs")
        assert not at("blog", "log-learning", "-s", "Regenerate the protobuf stubs")["merged"]
        assert at("blog", "log-learning", "-s", "Regenerate the protobuf stubs")["merged"]


def test_a_note_does_not_tell_a_mined_fix_twice(store):
    summary = "When `python a.py` fails, run `python3 a.py` instead"
    details = "Failed: python a.py\nError: not found\nWorked: python3 a.py"
    assert notes.render([add(store, summary, details, "ERR", fix="python3 a.py")]).endswith(summary)


@pytest.mark.parametrize(
    ("summary", "output", "other"),
    [
        ("python: command not found", "zsh: command not found: python", "bash: cargo: command not found"),
        ("Use python3, not python", "sh: 1: python: not found", "python: can't open file 'a.py'"),
        ("EADDRINUSE on port 3000", "Error: listen EADDRINUSE :::3000", "Error: connect ECONNREFUSED :3000"),
        ("TS2307 means stale types", "a.ts(3,1): error TS2307: Cannot find it", "a.ts: error TS2345: types"),
        ("The build runs out of memory", "FATAL ERROR: JavaScript heap out of memory", "error: build failed"),
        ("pip: externally-managed-environment", "error: externally-managed-environment", "error: no pip"),
        ("KeyError: 'user_id'", "KeyError: 'user_id'", "KeyError: 'name'"),
        (
            "ModuleNotFoundError: No module named yaml",
            "ModuleNotFoundError: No module named 'yaml'",
            "ModuleNotFoundError: No module named 'requests'",
        ),
    ],
)
def test_a_short_lesson_is_shown_for_the_error_that_it_names_and_no_other(store, summary, output, other):
    add(store, summary, type="ERR")
    assert (shown(store, output, error=True), shown(store, other, error=True)) == ([summary], [])


def test_a_note_gives_the_remedy_of_long_details_and_not_their_story(store):
    details = f"Context:\n{'It went on. ' * 40}\n\nSuggested Fix:\nCount the lines first\n\nMetadata:\n- none"
    assert notes.render([add(store, "Reads overran", details, "ERR")]).endswith("| Count the lines first")
