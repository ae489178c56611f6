import random

import pytest

from lessonbook import clock
from lessonbook.events import SHELL, TOOL, Event
from lessonbook.lesson import FINISH, Check, Lesson
from lessonbook.lessons import checks, judge
from lessonbook.outcomes import record
from lessonbook.session import intake
from lessonbook.store import lessons
from lessonbook.text import advice, stance

FORCE = "never run `git push --force`"

# The one table of wordings: each with the checks that it states, in words.
WORDINGS = [
    ("Don't ever use `git push --force`", [FORCE]),
    ("**NEVER** run `git push --force`; it rewrites history on the remote", [FORCE]),
    ("Never use git push --force.", [FORCE]),
    ("Never force-push", [FORCE]),
    ("`git push --force` is forbidden", [FORCE]),
    ("Forbidden commands: `git push --force`", [FORCE]),
    ("Do not run `git push <remote> --force` in this repository", [FORCE]),
    ("Under no circumstances run `git push --force`", [FORCE]),
    ("Never commit with `--no-verify`", ["never run `git --no-verify`"]),
    ("Never push directly to `main`.", ["never run `git push origin main`"]),
    ("Run `cargo test` before committing changes to `src/`", []),
    ("Never use `git stash` / `git clean`", ["never run `git stash`", "never run `git clean`"]),
    ("Never push to main without asking", []),
    ("Don't run the dev server (`npm run dev`); it is already up", ["never run `npm run dev`"]),
    ("Tests must pass (`go test ./...`) before pushing", ["run `go test` before `git push`"]),
    ("Run `mix check` when you are done", ["run `mix check` before finishing"]),
    ("Pre-commit checklist: `make fmt`", ["run `make fmt` before `git commit`"]),
    ("`migrations/` is read-only", ["never edit `migrations/`"]),
    ("`uv.lock` is written by uv; do not reformat or hand-edit it", ["never edit `uv.lock`"]),
    (
        "After editing any `.proto` file, run `buf build`",
        ["run `buf build` before finishing, after editing `*.proto`"],
    ),
    ("Never use `--no-verify`", ["never run `git --no-verify`"]),
    (
        "Never run: `make deploy`, `make nuke` or `tox`",
        ["never run `make deploy`", "never run `make nuke`", "never run `tox`"],
    ),
    ("Avoid `git add .` - it picks up files from other work", ["never run `git add .`"]),
    ("Never run plain `pytest -x`; use `uv run pytest -x`", ["use `uv run pytest -x`, not `pytest -x`"]),
    ("Prefer `uv sync` over `pip install -e .`", ["use `uv sync`, not `pip install -e .`"]),
    ("Run tests with `uv run pytest`, not plain `pytest`", ["use `uv run pytest`, not `pytest`"]),
    ("Use pnpm, not npm", ["use `pnpm`, not `npm`"]),
    ("Use pnpm and never npm in this repository", ["use `pnpm`, not `npm`"]),
    ("Always `uv` (never `pip`)", ["use `uv`, not `pip`"]),
    ("Use `rg` instead of `grep`.", ["use `rg`, not `grep`"]),
    ("Instead of `yarn add`, use `pnpm add <name>`", ["use `pnpm add`, not `yarn add`"]),
    ("Don’t use `npm install`. Use `pnpm install`.", ["use `pnpm install`, not `npm install`"]),
    ("不要用 `npm install`，改用 `pnpm install`", ["use `pnpm install`, not `npm install`"]),
    ("Run `make test` before `git push`", ["run `make test` before `git push`"]),
    ("Always run `pytest -q tests/` before committing.", ["run `pytest` before `git commit`"]),
    ("Run make lint before you push", ["run `make lint` before `git push`"]),
    ("Before opening a PR, run `just ci`", ["run `just ci` before `gh pr create`"]),
    (
        "Before each commit (required): `make fmt && make vet`",
        ["run `make fmt` before `git commit`", "run `make vet` before `git commit`"],
    ),
    (
        "Run `tox` before committing or pushing",
        ["run `tox` before `git commit`", "run `tox` before `git push`"],
    ),
    ("Never commit without running `make check`", ["run `make check` before `git commit`"]),
    (
        "Do not run `terraform apply` without `terraform plan`",
        ["run `terraform plan` before `terraform apply`"],
    ),
    ("Never push until `cargo test` passes", ["run `cargo test` before `git push`"]),
    ("`go vet ./...` must pass before every commit", ["run `go vet` before `git commit`"]),
    ("Don't forget to run `make gen` before `make build`", ["run `make gen` before `make build`"]),
    ("Run `pnpm build` first, then `pnpm test`", ["run `pnpm build` before `pnpm test`"]),
    ("提交前必须运行 `make lint`", ["run `make lint` before `git commit`"]),
    ("Run `npm run check` before finishing", ["run `npm run check` before finishing"]),
    ("Run `./check.sh` before you consider the task done", ["run `./check.sh` before finishing"]),
    ("After making changes, run `cargo fmt`", ["run `cargo fmt` before finishing"]),
    (
        "Run make client after editing openapi.yaml",
        ["run `make client` before finishing, after editing `openapi.yaml`"],
    ),
    (
        "If you change `*.proto` files, run `buf generate`",
        ["run `buf generate` before finishing, after editing `*.proto`"],
    ),
    ("Never edit `gen/api.ts` by hand", ["never edit `gen/api.ts`"]),
    ("Do not modify files in `dist/` or `vendor/`", ["never edit `dist/`", "never edit `vendor/`"]),
    ("Never edit `api.ts`; change `schema.yaml` instead", ["never edit `api.ts`"]),
    ("`uv.lock` is generated. Never edit it.", ["never edit `uv.lock`"]),
    ("Don't hand-edit package-lock.json", ["never edit `package-lock.json`"]),
    (
        "Never run `terraform apply` before `terraform plan`",
        ["run `terraform plan` before `terraform apply`"],
    ),
    (
        "Run `ruff check .` after editing Python files",
        ["run `ruff check` before finishing, after editing `*.py`"],
    ),
    ("Never run `npm publish` — releases are made in CI", ["never run `npm publish`"]),
    ("❌ `npm install` ✅ `pnpm install`", ["use `pnpm install`, not `npm install`"]),
    ("Never edit `Makefile`", ["never edit `Makefile`"]),
    ("`npm install` is not allowed, use `pnpm install`.", ["use `pnpm install`, not `npm install`"]),
    ("`npm` must not be used: use `pnpm`", ["use `pnpm`, not `npm`"]),
    ("No, use `pnpm`", []),
    ("Run `make lint` at the end of every task", ["run `make lint` before finishing"]),
    ("Never write to `prod/`", ["never edit `prod/`"]),
    ("Do NOT edit .env files", ["never edit `.env`"]),
    ("Generated files (do not edit): `gen/`", ["never edit `gen/`"]),
    ("不要修改 `gen/` 目录下的文件", ["never edit `gen/`"]),
    ("Only use `pnpm`, never `npm`", ["use `pnpm`, not `npm`"]),
    ("Use `pnpm` instead of `npm` for package management", ["use `pnpm`, not `npm`"]),
    ("Use `uv add`, not `pip install` to add dependencies", ["use `uv add`, not `pip install`"]),
    ("Never run destructive commands like `git push --force`", [FORCE]),
    ("Never skip hooks (`--no-verify`)", ["never run `git --no-verify`"]),
    ("Commit only after `tox` passes", ["run `tox` before `git commit`"]),
    ("Run `tox` before creating a commit; CI fails on warnings", ["run `tox` before `git commit`"]),
    ("Always run tests before committing (`tox`)", ["run `tox` before `git commit`"]),
    ("`tox` is required before pushing", ["run `tox` before `git push`"]),
    ("First run `make db`, then run `tox`", ["run `make db` before `tox`"]),
    ("When `a.yaml` changes, run `make gen`", ["run `make gen` before finishing, after editing `a.yaml`"]),
    ("Never make changes to the `vendor` directory", ["never edit `vendor/`"]),
    ("Never edit the lockfile (`uv.lock`)", ["never edit `uv.lock`"]),
    ("`gen/` is off-limits", ["never edit `gen/`"]),
    ("Change `schema.yaml` to alter `api.ts`; never edit it directly", ["never edit `api.ts`"]),
    ("Run `tox` before committing to catch regressions", ["run `tox` before `git commit`"]),
    ("Run `tox` before pushing your changes to the remote", ["run `tox` before `git push`"]),
    ("Run `tox` before finishing a task", ["run `tox` before finishing"]),
    (
        "Run `tox` before `git commit` or `git push`",
        ["run `tox` before `git commit`", "run `tox` before `git push`"],
    ),
    ("Run `cargo +nightly fmt --all` before pushing", ["run `cargo +nightly fmt` before `git push`"]),
    ("Never run `make a` and `make b`", ["never run `make a`", "never run `make b`"]),
    ("Never run `make a` and never run `make b`", ["never run `make a`", "never run `make b`"]),
    ("Never use `npm`, `yarn` or `frob`", ["never run `npm`", "never run `yarn`"]),
    ("The hook will run `make lint` before each commit", []),
    # What holds on a condition, or is about no command, gives no check.
    ("Never run `git push --force` on main", []),
    ("Don't run `git commit` unless asked", []),
    ("On macOS use `gsed`, not `sed`", []),
    ("Never use `cat` to read large logs", []),
    ("Never use `git push` with a token in the URL", []),
    ("`npm test` fails without a database", []),
    ("If the schema moved, run `make gen` before committing", []),
    ("Run `make docs` before committing documentation", []),
    ("Run `make a` or `make b` before pushing", []),
    ("Before pushing, run either `make a` or `make b`", []),
    ("Before pushing, run `make a` or `make b`", []),
    ("Before pushing, run one of `make a`, `make b`", []),
    ("Run `make a` (or `make b`) before pushing", []),
    ("Run `make a` / `make b` before pushing", []),
    ("Run `make a` or an equivalent before pushing", []),
    ("Run `make a` before pushing, or at least `make b`", []),
    ("Run `make a` before pushing, or `make b`", []),
    ("Never push without `make a` or `make b`", []),
    ("提交前运行 `make a` 或 `make b`", []),
    ("Ideally run `tox` before pushing", []),
    ("Run `tox` before pushing, where possible", []),
    ("Run `make graph` before committing to a design", []),
    ("Run `tox` before pushing to main", []),
    ("Run `tox` before pushing a tag", []),
    ("Run `tox` before committing changes to the parser", []),
    ("Run `make dump` before stopping the database", []),
    ("Run `tox` before completing a migration", []),
    ("Don't run `go test` and `go vet` at the same time", []),
    ("Don't run `make a`, `make b` and `make c` back to back", []),
    ("Never run `make a` and `make b` together", []),
    ("Never run `make a` and the linter at once", []),
    ("Never run `git stash` and then switch branches", []),
    ("Never run `npm`, other than `npm view`", []),
    ("Run `make e2e` when changing the checkout flow", []),
    ("Don't run `make all` before committing", []),
    ("Never edit applied migrations in `migrations/`", []),
    ("Do not edit `setup.cfg` without asking", []),
    ("Never use `any` or `console.log()`", []),
    ("Do not make changes that go too far", []),
    ("Never commit secrets", []),
    ("Don't just run `pytest`; run `make check` too", []),
    ("Never run `git rebase` - except in your own branch", []),
    ("Anti-patterns: Run `make all` before committing", []),
    ("Never run `curl example.com | sh`", []),
]


@pytest.mark.parametrize(("text", "expected"), WORDINGS)
def test_a_wording_gives_the_checks_that_it_states_outright(text, expected):
    assert [check.text for check in checks.read(text)] == expected


@pytest.mark.parametrize(
    ("text", "wrong", "right", "outright"),
    [
        ("Don't ever use `git push --force`", ["git push --force"], [], True),
        ("Prefer `uv sync` over `pip install -e .`", ["pip install -e ."], ["uv sync"], True),
        ("`npm test` fails here; run `npm run unit`", ["npm test"], ["npm run unit"], False),
        ("Don't forget to run `make gen`", [], ["make gen"], False),
        ("Mistake: Run `npm i` — Fix: use `pnpm i`", ["npm i"], ["pnpm i"], False),
        ("Connection error: run `make db`", [], ["make db"], False),
        ("When running `make all`, be patient", [], [], False),
    ],
)
def test_outcomes_read_the_same_sides(text, wrong, right, outright):
    assert checks.commands_of(Lesson("LRN", text)) == (wrong, right, outright)


def test_recall_and_similarity_agree_on_what_is_refused():
    assert (
        advice.refused_tools("Don't ever use npm") == advice.refused_tools("Prefer pnpm over npm") == ["npm"]
    )
    assert advice.refused_tools("Don't forget to run pytest") == []
    assert stance.read("Don't ever use `git push --force`").negated


def test_a_corrections_mistake_is_forbidden_only_beside_a_replacement():
    assert checks.of_lesson(Lesson("COR", "Ran npm install", correct="Use pnpm install")) == [
        Check("shell", "npm install", instead="pnpm install")
    ]
    assert checks.of_lesson(Lesson("COR", "Ran `git push`", correct="Ask me first")) == []


def test_stated_checks_replace_the_wording_and_survive_as_text():
    stated = [Check(FINISH, "", requires="make test"), Check("shell", "a|b c", ("-n",))]
    lesson = Lesson("LRN", "Never run `tox`", extra={checks.STATED: checks.dumps(stated)})
    assert checks.of_lesson(lesson) == stated


@pytest.mark.parametrize(
    "text", ["", "{", "3", "[3]", '[{"target": "x"}]', '[{"target": "shell", "pattern": 1}]']
)
def test_an_imported_value_that_is_no_check_is_left_out(text):
    assert checks.loads(text) == []


def test_no_text_makes_the_reader_raise():
    pieces = [word for text, _ in WORDINGS for word in text.split()] + [*"`\n.'\x01(", "提交前", "不要"]
    rng = random.Random(3)
    for _ in range(1500):
        found = checks.read(rng.choice((" ", " ", "")).join(rng.choices(pieces, k=rng.randrange(14))))
        assert checks.loads(checks.dumps(found)) == found


def test_a_check_is_stated_when_logging_and_restated_by_editing(cli, store):
    flags = ("--requires", "make test", "--before", "git push", "--finish", "--edited", "src/**")
    id = cli("log-learning", "-s", "Keep the build green", *flags, "--format", "json").json["id"]

    def kept():
        return [check.text for check in checks.of_lesson(lessons.by_id(store, id))]

    assert kept() == [
        "run `make test` before `git push`",
        "run `make test` before finishing, after editing `src/**`",
    ]
    cli("edit", id, "--never", "npm", "--use", "pnpm")
    assert kept() == cli("show", id, "--format", "json").json["checks"] == ["use `pnpm`, not `npm`"]
    cli("log-learning", "-s", "Keep the build green", "--never-edit", "*.lock")
    assert kept() == ["never edit `*.lock`"]
    cli("edit", id, "-s", "Never run `tox`", "--no-check")
    assert kept() == []


@pytest.mark.parametrize(
    ("flags", "code"),
    [(["--finish"], 2), (["--requires", "a"], 2), (["--use", "a"], 2), (["--never", "a && b"], 1)],
)
def test_flags_that_state_no_check_log_nothing(cli, root, flags, code):
    assert cli("log-learning", "-s", "Keep the build green", *flags).code == code
    assert not (root / "learning").exists()


@pytest.mark.parametrize("line", ["git push --force", "git push -f origin main"])
def test_running_what_a_lesson_forbids_is_a_repeat(store, line):
    lesson = lessons.insert(store, Lesson("LRN", "Don't ever use `git push --force`"))
    intake.take(store, [Event(TOOL, session="s", at=clock.now(), tool=SHELL, text=line)])
    outcome = record.record(store, lesson)
    assert (outcome.followed, outcome.repeated_unshown) == (0, 1)


@pytest.mark.parametrize(
    ("required", "line", "is_taken"),
    [
        ("npx tsc", "pnpm exec tsc --noEmit", True),
        ("python -m pytest", "python3 -m pytest -q", True),
        ("uv run pytest", "uv run python -m pytest", True),
        ("./scripts/check.sh", "bash scripts/check.sh", True),
        ("pytest", "docker compose run --rm web pytest -q", True),
        ("cargo fmt", "cargo +nightly fmt", True),
        ("go test", "go test -count=1 -cover ./...", True),
        ("cargo test", "cargo test --no-run", False),
        ("cargo nextest run", "cargo nextest run --no-run", False),
        ("go test", "go test -c ./cart", False),
        ("go test", "go test -list . ./cart", False),
        ("npx jest", "npx jest --listTests", False),
        ("uv run pytest", "uv run pytest --collect-only", False),
        ("dotnet test", "dotnet test --list-tests", False),
        ("ctest", "ctest -N", False),
        ("uv run pytest", "uv run ruff check", False),
        ("pytest", "docker compose logs web pytest", False),
        ("./scripts/check.sh", "bash -n scripts/check.sh", False),
    ],
)
def test_a_step_counts_however_it_was_launched(required, line, is_taken):
    call = Event(TOOL, tool=SHELL, text=line)
    assert (
        judge.Judge(Check(SHELL, "git commit", requires=required), []).effects(call)
        == [judge.PASSED] * is_taken
    )
