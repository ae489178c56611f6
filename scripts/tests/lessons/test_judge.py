import pytest

from lessonbook.events import BLOCKED, EDIT, READ, SHELL, TOOL, Event
from lessonbook.lesson import FINISH, Check
from lessonbook.lessons.judge import FORBIDDEN, KEPT, MISSING, STALE, UNCONFIRMED, Judge


def event(step):
    """`edit:PATH`, `read:PATH`, `failed:LINE`, `blocked:LINE`, or a shell line that worked."""
    how, _, rest = step.partition(":")
    if how in (EDIT, READ):
        return Event(TOOL, tool=how, path=rest)
    signal = BLOCKED if how == "blocked" else ""
    return Event(TOOL, tool=SHELL, text=rest or step, failed=how == "failed", signal=signal)


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        (["git status"], ""),
        (["git push"], MISSING),
        (["git push --dry-run"], ""),
        (["blocked:git push"], ""),
        (["pytest -q", "read:a.py", "git push"], KEPT),
        (["uv run pytest 2>&1 | tee out.log", "git push"], KEPT),
        (["pytest --help", "echo pytest", "git push"], MISSING),
        (["failed:pytest", "git push"], UNCONFIRMED),
        (["pytest || true", "git push"], UNCONFIRMED),
        (["pytest", "edit:a.py", "git push"], STALE),
        (["pytest", "sed -i s/a/b/ a.py", "git push"], STALE),
        (["pytest", "edit:/elsewhere/message.txt", "git push"], KEPT),
        (["edit:a.py", "pytest && git add . && git push"], KEPT),
        (['(cd api && pytest) && git commit -m "$(date)" && git push'], KEPT),
        (["pytest; git push"], UNCONFIRMED),
        (["pytest || git push"], UNCONFIRMED),
        (["pytest && echo OK || echo FAIL", "git push"], UNCONFIRMED),
        (['pytest | tail && echo "$(date)" || true', "git push"], UNCONFIRMED),
        (["if pytest; then echo OK; else echo FAIL; fi", "git push"], UNCONFIRMED),
        (["! pytest", "git push"], UNCONFIRMED),
        (["pytest || exit 0", "git push"], UNCONFIRMED),
        (["pytest || exit 1", "git push"], KEPT),
        (["pytest && echo OK", "git push"], KEPT),
        (["pytest && (git diff --quiet || git commit -am x)", "git push"], KEPT),
        (["if pytest; then git add .; git push; fi"], KEPT),
        (["cd api\nif ruff check && pytest\nthen\n  git push\nfi"], KEPT),
        (["if pytest; then echo OK; fi; git push"], UNCONFIRMED),
        (["if pytest; then echo OK; else git push; fi"], UNCONFIRMED),
        (["if pytest; then echo OK; else sh -c 'git push'; fi"], UNCONFIRMED),
        (["if ! pytest; then git push; fi"], UNCONFIRMED),
        (["if pytest || true; then git push; fi"], UNCONFIRMED),
        (["sh -c 'if pytest; then echo OK; fi'; git push"], UNCONFIRMED),
        (["pytest || exit 1; git push"], KEPT),
        (["cd api && pytest || exit\ngit push"], KEPT),
        (["(pytest || exit 1); git push"], UNCONFIRMED),
        (["pytest || (exit 1); git push"], UNCONFIRMED),
        (["bash -c 'pytest || exit 1'; git push"], UNCONFIRMED),
        (["if [ -d t ]; then pytest || exit 1; fi; git push"], UNCONFIRMED),
        (["pytest || exit 1; echo x > a.py; git push"], STALE),
        (["set -euo pipefail\npytest\ngit push"], KEPT),
        (["set -e; pytest && echo OK; git push"], UNCONFIRMED),
        (["set -e; pytest || true; git push"], UNCONFIRMED),
        (["set -e; set +e; pytest; git push"], UNCONFIRMED),
        (["set -o pipefail; pytest; git push"], UNCONFIRMED),
        (["git push && pytest"], MISSING),
        (["pytest && echo x > a.py && git push"], STALE),
    ],
)
def test_a_required_command_must_have_succeeded_since_the_last_edit(steps, verdict):
    judge = Judge(Check(SHELL, "git push", requires="pytest"), ["/p"])
    assert [judge.see(event(step)) for step in steps][-1] == verdict


@pytest.mark.parametrize(
    ("steps", "verdict"),
    [
        (["edit:README.md"], ""),
        (["edit:src/a.py"], MISSING),
        (["edit:src/a.py", "make lint test", "edit:README.md"], KEPT),
        (["make test", "edit:a.py"], STALE),
        (["cd src && git mv a.py b.py", "failed:make test"], UNCONFIRMED),
    ],
)
def test_a_turn_may_end_once_its_edits_were_checked(steps, verdict):
    judge = Judge(Check(FINISH, "*.py", requires="make test"), ["/p"])
    assert not any(judge.see(event(step)) for step in steps)
    assert judge.at_end() == verdict


@pytest.mark.parametrize(
    ("check", "step", "verdict"),
    [
        (Check(SHELL, "git push --force"), "git push -f", FORBIDDEN),
        (Check(SHELL, "git push --force"), "git push", KEPT),
        (Check(SHELL, "git push --force"), "git log", ""),
        (Check(SHELL, "npm", instead="pnpm"), "pnpm add x", KEPT),
        (Check(SHELL, "go test", instead="go test -tags it"), "go test -tags it ./...", KEPT),
        (Check(SHELL, "pytest -x", instead="uv run pytest -x"), "uv run pytest -x", KEPT),
        (Check(SHELL, "git push", instead="git push --force-with-lease"), "git push", FORBIDDEN),
        (Check(EDIT, "gen/"), "edit:gen/a.ts", FORBIDDEN),
        (Check(EDIT, "gen/"), "read:gen/a.ts", ""),
        (Check(EDIT, "gen/"), "mv gen/a.ts old/", FORBIDDEN),
        (Check(EDIT, "gen/"), "cat > gen/a.ts <<E\nx\nE", FORBIDDEN),
        (Check(EDIT, "gen/"), "protoc a.proto > gen/a.ts", ""),
        (Check(EDIT, "gen/"), "sed -n 1p gen/a.ts", ""),
        (Check(EDIT, "gen/"), "sed -i 's/gen/x/' a.ts", KEPT),
    ],
)
def test_what_is_forbidden(check, step, verdict):
    assert Judge(check, ["/p"]).see(event(step)) == verdict
