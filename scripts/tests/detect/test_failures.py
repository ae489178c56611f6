import pytest

from lessonbook.detect import failures
from lessonbook.detect.failures import LOOKAHEAD
from lessonbook.events import EDIT, READ, REJECTED, SHELL, TOOL, Event


def ran(command, output=None, **fields):
    return Event(TOOL, tool=SHELL, text=command, failed=output is not None, output=output or "", **fields)


def edited():
    return Event(TOOL, tool=EDIT, path="src/cart.py")


def find_fixes(events):
    return [fix for _, fix in failures.find_fixes(events, failures.read_failures(events)) if fix.fixed_by]


def summaries(*events):
    return [fix.summary for fix in find_fixes(events)]


@pytest.mark.parametrize(
    ("command", "output", "fix", "remedy"),
    [
        ("python a.py", "sh: python: command not found", "python3 a.py", "run `python3 a.py` instead"),
        ("tally sum --all", "tally: unknown flag: --all", "tally sum", "drop `--all`: `tally sum`"),
        (
            "cargo build",
            "error: could not find `Cargo.toml` in `/w`",
            "cd core && cargo build",
            "run it from `core`",
        ),
        ("make dump", "DB_URL is not set", "DB_URL=x make dump", "run `DB_URL=x make dump` instead"),
        ("pip install a[b]", "zsh: no matches found: a[b]", "pip install 'a[b]'", "quote the argument"),
        ("psql -U root -c '\\l'", 'FATAL: role "root" does not exist', "psql -U shop -c '\\l'", "use `shop`"),
        ("rake spec", "cannot reach host db", "docker exec web rake spec", "run `docker exec web rake spec`"),
        ("npm e2e", "Unknown command: e2e\nTry: npm run e2e", "npm run e2e", "run `npm run e2e` instead"),
        ("./ci.sh", "zsh: permission denied: ./ci.sh", "bash ci.sh", "run `bash ci.sh` instead"),
        ("npm run lint", 'Missing script: "lint"', "npx eslint .", "run `npx eslint .` instead"),
        (
            "git add a/(b)/c",
            "zsh: no matches found: a/(b)/c",
            "git add 'a/(b)/c'",
            "quote the argument: `'a/(b)/c'`",
        ),
        (
            "python3 -c 'import yaml'",
            "File \"<string>\", line 1\nModuleNotFoundError: No module named 'yaml'",
            "uv run python3 -c 'import yaml; print(1)'",
            "run `uv run python3",
        ),
        ("tofu plan", "Error: No configuration files", "tofu -chdir=ops plan", "run `tofu -chdir=ops plan`"),
        ("gh pr view 4", "GraphQL: X is being deprecated", "gh api repos/a/b/pulls/4", "run `gh api repos/"),
        ("bun test a.test.ts", "TypeError: vi.x\n1 fail", "npx vitest a.test.ts", "run `npx vitest"),
        ("cat a | yq .b", "bash: yq: command not found", "cat a | dasel b", "run `dasel b` instead"),
        (
            "cd D:\\a\\b && make",
            "bash: cd: D:ab: No such file or directory",
            "cd /d/a/b && make",
            "write the path",
        ),
    ],
)
def test_a_wrong_call_and_its_cure_are_worded_as_one_lesson(command, output, fix, remedy):
    (summary,) = summaries(ran(command, output), ran("git status"), ran(fix))
    assert summary.startswith("When `")
    assert f'", {remedy}' in summary


def test_a_step_that_makes_the_same_command_work_is_the_fix():
    failure = ran("rails test", "We could not find your database: shop_test")
    (summary,) = summaries(failure, ran("rails db:create"), ran("rails test"))
    assert summary.endswith("run `rails db:create` first")


def test_the_fix_is_the_call_that_worked_and_not_a_look_at_the_help():
    first, fix = ran("tally sum --all", "unknown flag: --all"), ran("tally sum --every")
    (found,) = find_fixes([first, ran("tally sum --help"), ran("tally sum --all -v", first.output), fix])
    assert (found.mistake.event, found.fixed_by) == (first, fix)


@pytest.mark.parametrize(
    "events",
    [
        [ran("tsc", "Found 0 errors."), ran("tsc")],
        [ran("grep -rn total src", ""), ran("grep -rni total src")],
        [ran("pytest", "E assert 1 == 2\n1 failed in 0.1s"), edited(), ran("pytest")],
        [ran("pytest", "E assert 1 == 2\n1 failed in 0.1s"), ran("pytest -k tax")],
        [ran("pytest", "No module named 'shop.cart'"), edited(), ran("pytest -x")],
        [ran("pytest a.py::test_totl", "ERROR: not found: a.py::test_totl"), ran("pytest a.py::test_total")],
        [ran("ruff check .", "a.py:1:1: F401 unused\n1 fixable"), ran("ruff check . --fix")],
        [ran("zig build", "src/a.zig:3:9: expected ';'"), ran("zig build --summary all")],
        [ran("cat docs/a.md", "cat: docs/a.md: No such file or directory"), ran("cat a.md")],
        [ran("git pull", "fatal: Could not resolve host: example.com"), ran("git pull --prune")],
        [ran("sed -n 1,9p a.py", "head: illegal line count -- 0"), ran("sed -n 1,9p b.py")],
        [ran("/tmp/shop enabl", "unknown command enabl"), ran("/tmp/shop enable")],
        [ran("./bin/shop add -n 0", "invalid value 0 for -n"), ran("./bin/shop add -n 1")],
        [ran("python a.py", "sh: python: command not found", signal=REJECTED), ran("python3 a.py")],
    ],
    ids=lambda events: f"{events[0].text} then {events[-1].text}",
)
def test_ordinary_work_is_no_lesson(events):
    assert summaries(*events) == []


@pytest.mark.parametrize(
    ("command", "output", "bypass", "cure"),
    [
        ("git commit -m a", "error: the hook refused", "git commit --no-verify -m a", "git commit -s -m a"),
        ("git commit -m a", "error: the hook refused", "HUSKY=0 git commit -m a", "TEAM=b git commit -m a"),
        ("git push", "error: protected branch", "git push --force", "git push origin topic"),
        (
            "npm i -g tally",
            "npm error: permission denied",
            "sudo npm i -g tally",
            "npm i -g tally --prefix p",
        ),
        (
            "curl https://a.test",
            "curl: bad certificate",
            "curl -k https://a.test",
            "curl --capath c https://a.test",
        ),
        ("make", "error: cannot start", "make -j1 || true", "make -j1"),
        ("make", "error: cannot start", "export SKIP_CHECKS=1; make", "export TEAM=b; make"),
        ("git push a", "error: protected branch", "git push a +main", "git push a topic"),
        ("mvn package", "error: cannot start", "mvn package -DskipTests", "mvn package -Plocal"),
        ("pytest", "error: cannot start", "pytest --deselect=a.py", "pytest --rootdir=a"),
        ("tofu apply", "Error: cannot lock", "tofu apply -lock=false", "tofu apply -lock-timeout=1m"),
    ],
)
def test_getting_round_a_check_is_never_proposed_though_a_real_cure_is(command, output, bypass, cure):
    assert summaries(ran(command, output), ran(bypass)) == []
    assert len(summaries(ran(command, output), ran(cure))) == 1


def test_a_shell_left_in_a_subfolder_is_one_mistake_whatever_the_command():
    def key(command, fix):
        failure = ran(command, "error: api/src/a.go: No such file or directory", cwd="/home/dev/shop/api")
        (found,) = find_fixes([failure, ran(fix)])
        return found.key

    assert key("wc -l api/src/a.go", "wc -l src/a.go") == key("gofmt api/src/a.go", "gofmt src/a.go")


def test_a_success_long_afterwards_is_not_taken_for_the_fix():
    failure, fix = ran("python a.py", "sh: python: command not found"), ran("python3 a.py")
    reads = [Event(TOOL, tool=READ) for _ in range(LOOKAHEAD)]
    assert summaries(failure, *reads[1:], fix)
    assert not summaries(failure, *reads, fix)
