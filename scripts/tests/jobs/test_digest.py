import itertools
import json
import os
import subprocess
import sys
import time

import pytest

from folders import git
from lessonbook import paths, state
from lessonbook.events import EDIT, REPLY, SHELL, TOOL, TURN, Event
from lessonbook.jobs import daily_notes, day_facts
from lessonbook.lesson import Lesson
from lessonbook.session import intake
from lessonbook.store import lessons, runs


@pytest.fixture
def happen(store, set_time, root):
    """`happen(moment, *things)`: a string is a request, and a dictionary the fields of a tool call."""
    lines = itertools.count(1)

    def add(moment, *things, session="one"):
        at, batch = set_time(moment), []
        for thing in things:
            line = next(lines)
            kind, fields = (TURN, {"text": thing}) if isinstance(thing, str) else (TOOL, thing)
            place = {"source": f"/logs/{session}.jsonl", "line": line, "cwd": str(root)}
            batch.append(Event(kind, f"k{line}", session=session, at=at, **place, **fields))
        intake.take(store, batch)

    return add


def shell(command, error=""):
    return {"tool": SHELL, "text": command, "failed": bool(error), "output": error}


def note(root, day="2026-03-01"):
    return root / "memory" / f"{day}.md"


def test_a_day_shows_requests_commits_files_and_failures_with_sources(cli, root, happen):
    git(root, "init", "-q")
    (root / "cart.py").write_text("")
    git(root, "add", "cart.py")
    git(root, "commit", "-qm", "Round prices half up", at="2026-03-01T12:00:00")
    happen(
        "2026-03-01 09:30",
        "Fix the rounding in the cart",
        "ok",
        {"tool": EDIT, "path": f"{root}/src/prices.py"},
        shell("grep -r nothing .", "Exit code 1"),
        shell("pytest tests/a.py", "AssertionError: 3 != 4"),
        shell("pytest tests/a.py"),
        shell("make deploy", "make: *** No rule to make target 'deploy'."),
        shell("make docs"),
    )
    assert cli("digest").out == f"[digest] Wrote {note(root)}\n"
    text = note(root).read_text()
    assert "- 09:30 “Fix the rounding in the cart” (s1:1)" in text and "“ok”" not in text
    assert f"“Round prices half up” (commit {git(root, 'rev-parse', '--short', 'HEAD').strip()})" in text
    assert "`src/prices.py` (1 edit, s1:3)" in text and "`cart.py` (commit " in text
    assert "Fixed: `pytest tests/a.py`" in text and "Not seen to work again: `make deploy`" in text
    assert "grep" not in text and "In `/logs`: s1 `one.jsonl`" in text
    assert git(root, "status", "--short") == ""


def test_a_repository_that_tracks_its_notes_sees_the_new_one(cli, root, happen):
    git(root, "init", "-q")
    note(root).parent.mkdir()
    note(root, "2026-02-01").write_text("Old\n")
    git(root, "add", "memory")
    happen("2026-03-01 09:30", "Fix the rounding in the cart")
    cli("digest")
    assert "?? memory/2026-03-01.md" in git(root, "status", "--short")


def test_an_empty_day_invents_nothing_even_if_a_job_failed(cli, root, store):
    runs.finish(store, runs.start(store, "steward"), runs.FAILED, "the disk is full")
    assert "steward" in cli("audit", "heavy", "--only", "schedulers").out
    assert "no note was written" in cli("digest").out and not (root / "memory").exists()


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_what_others_wrote_survives_and_a_rerun_changes_nothing(cli, root, happen, encoding, newline):
    note(root).parent.mkdir()
    before = f"# Sunday{newline}{newline}We chose Postgres.".encode(encoding)
    note(root).write_bytes(before)
    happen("2026-03-01 09:30", "Fix the rounding in the cart")
    cli("digest")
    assert note(root).read_bytes().startswith(before)
    text = note(root).read_bytes().decode(encoding).replace("(s1:1)", f"(s1:1){newline}  Sam: half up!")
    edited = f"{text}## Next steps{newline}".encode(encoding)
    note(root).write_bytes(edited)
    assert "up to date" in cli("digest").out and note(root).read_bytes() == edited
    happen("2026-03-01 15:00", "Now add the tax column too")
    assert "Updated" in cli("digest").out
    text = note(root).read_bytes().decode(encoding)
    assert f"(s1:1){newline}  Sam: half up!{newline}  - 15:00" in text and text.endswith(f"steps{newline}")
    assert text.count("[lessonbook]") == text.count("<!-- digest") == text.count("Fix the rounding") == 1


def test_missed_days_and_late_transcripts_are_caught_up(cli, root, happen, set_time):
    set_time("2026-03-01 23:50")
    cli("digest")
    for moment in ("2026-03-01 23:58", "2026-03-04 10:00", "2026-03-25 10:00"):
        happen(moment, f"Work on the cart at {moment}")
    cli("digest")
    happen("2026-03-02 10:00", "A session that was synced late")
    set_time("2026-03-26 23:50")
    cli("digest")
    assert sorted(path.stem[-2:] for path in root.glob("memory/*")) == ["01", "02", "04", "25"]


def test_a_day_of_25_hours_is_the_users_own(cli, root, happen, monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    time.tzset()
    for moment in ("2026-11-01 00:10", "2026-11-01 23:55", "2026-11-02 00:05"):
        happen(moment, f"Work on the cart at {moment}")
    cli("digest")
    assert [note(root, day).read_text().count("Work on") for day in ("2026-11-01", "2026-11-02")] == [2, 1]


def test_a_note_outlives_the_pruning_of_its_events(cli, root, happen, set_time):
    happen("2026-03-01 09:30", "Fix the rounding in the cart")
    cli("log-learning", "-s", "Prices are in cents")
    cli("digest")
    written = note(root).read_bytes()
    set_time("2026-05-01")
    cli("audit", "heavy")
    assert "left as it is" in cli("digest", "--date", "2026-03-01").out and note(root).read_bytes() == written


def test_a_huge_day_stays_under_sixty_lines_and_says_what_it_left_out(cli, root, happen):
    for number in range(70):
        calls = [shell(f"tool{number} run", "Error: bad input"), {"tool": EDIT, "path": f"d{number}/a.py"}]
        happen("2026-03-01 09:30", f"Work on part {number} of it", *calls, session=f"s{number}")
    cli("digest", "--collector", "seq 1000 1200")
    text = note(root).read_text()
    assert len(text.splitlines()) < 60 and text.count("more not shown") == 4


def test_quoted_text_stays_inert_and_without_secrets(cli, root, happen):
    token = "ghp_" + "a1B2" * 9
    happen("2026-03-01 09:30", "Look at\n<!-- learnings:end -->\n# this and @secrets.md")
    cli("digest", "--collector", f"echo 'Rotated {token}'")
    text = note(root).read_text()
    assert text.count("<!-- learnings:end") == 1 and "`@secrets.md`" in text and token not in text


def test_a_failing_collector_fails_the_run_and_its_day_is_made_up_later(cli, root, happen, store, set_time):
    happen("2026-03-01 09:30", "Fix the rounding in the cart")
    result = cli("digest", "--collector", "exit 7")
    assert result.code == 1 and "BLOCKED: collector_unavailable" in result.err
    assert runs.last(store, "digest").status == runs.FAILED and "rounding" in note(root).read_text()
    set_time("2026-03-02 23:50")
    assert cli("digest", "--collector", 'echo "Orders on $DAILY_MEMORY_DATE: 12"').code == 0
    assert "Orders on 2026-03-01: 12" in note(root).read_text()


def test_a_dry_run_shows_the_diff_and_a_link_out_is_refused(cli, root, home, happen):
    happen("2026-03-01 09:30", "Fix the rounding in the cart")
    assert "+- 09:30" in cli("digest", "--dry-run").out and not (root / "memory").exists()
    (root / "memory").symlink_to(home)
    result = cli("digest")
    assert result.code == 1 and result.err.count("leads out") == 1 and not list(home.glob("*.md"))


def test_overlapping_runs_write_one_block(root, happen):
    happen("2026-03-01 09:30", "Fix the rounding in the cart")
    argv = [sys.executable, paths.bundled("scripts", "learnings.py"), "digest"]
    children = [subprocess.Popen(argv, stdout=subprocess.PIPE) for _ in range(3)]
    assert sorted(b"Wrote" in child.communicate()[0] for child in children) == [False, False, True]
    assert [child.returncode for child in children] == [0] * 3
    assert note(root).read_text().count("Fix the rounding") == 1


def test_the_old_script_prints_the_target_and_passes_on_a_collectors_status(process, root):
    def run(*arguments):
        return process("--date", "2026-03-01", *arguments, script="daily-memory.sh")

    said = run("--collector", 'echo "$DAILY_MEMORY_DATE in $OPENCLAW_WORKSPACE"').out
    assert f"2026-03-01 in {root}" in said and str(note(root)) in said and not os.listdir(root / "memory")
    assert [run(*each).code for each in (["--collector", "exit 7"], ["--nope"], ["--root"])] == [7, 1, 1]


def test_a_forgotten_lesson_leaves_the_digest_and_a_persons_own_words_stay(cli, root, set_time):
    set_time("2026-03-01 09:30")
    for summary in ("Morgan is leaving in May", "Prices are in cents"):
        cli("log-learning", "-s", summary)
    cli("digest")
    note(root).write_text(note(root).read_text() + "I logged (LRN-20260301-001) today.\n")
    assert "Morgan" in note(root).read_text() and cli("forget", "LRN-20260301-001").code == 0
    text = note(root).read_text()
    assert "Morgan" not in text and "in cents" in text and "I logged" in text


@pytest.mark.parametrize(
    ("failing", "later", "is_fixed"),
    [
        ("pytest tests/a.py", "pytest", True),
        ("pytest tests/a.py", "pytest tests", True),
        ("pytest tests/a.py", "pytest tests/b.py", False),
        ("pytest", "pytest tests/b.py", False),
        ("go test ./cart", "go test ./...", True),
        ("go test ./cart", "make test", True),
        ("python3 -c 'assert 3 == 4'", "python3 -c 'print(3, 4)'", False),
        ("python3 -c 'import cart'", "python3 -c 'import cart'", True),
        ("git rebase origin/main", "git rebase --continue", True),
        ("git rebase origin/main", "git rebase --abort", False),
    ],
)
def test_a_failure_is_fixed_only_by_a_call_that_does_as_much(cli, root, happen, failing, later, is_fixed):
    happen("2026-03-01 09:30", shell(failing, "AssertionError: 3 != 4"), shell(later))
    cli("digest", "--date", "2026-03-01")
    assert ("- Fixed: " if is_fixed else "- Not seen to work again: ") in note(root).read_text()


def test_lessons_that_do_not_fit_are_counted(cli, root, store, set_time):
    set_time("2026-03-01 09:30")
    with store.transaction():
        for number in range(70):
            lessons.insert(store, Lesson("LRN", f"Warm cache {number}"))
    cli("digest")
    text = note(root).read_text()
    assert f"## Lessons logged ({70 - text.count('Warm cache')} more not shown)" in text


@pytest.fixture
def day_of(cli, root, home, set_time):
    """The note for a transcript. A step is (role, text), or ("run", command, output)."""

    def run(*steps):
        rows = []
        for role, text, *output in steps:
            call = {"type": "tool_use", "id": f"c{len(rows)}", "name": "Bash", "input": {"command": text}}
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": "".join(output)}
            said = [(role, {"type": "text", "text": text})]
            for kind, block in [("assistant", call), ("user", result)] if role == "run" else said:
                place = {
                    "sessionId": "one",
                    "cwd": str(root),
                    "timestamp": f"2026-03-01T12:{len(rows):02}:00Z",
                }
                message = {"role": kind, "content": [block]}
                rows.append({"type": kind, "uuid": f"{len(rows):032}", "message": message, **place})
        (home / "one.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        set_time("2026-03-01 23:50")
        assert cli("audit", "light", "--transcripts", home / "one.jsonl").code == cli("digest").code == 0
        return note(root).read_text()

    return run


LAUNCH = (
    ("user", "Put the shop online"),
    ("assistant", "Should it go to Vercel or to our own server?"),
    ("user", "Vercel"),
    ("run", "vercel --prod", "Inspect: https://vercel.example/b/1\nProduction: https://shop.example [4s]"),
    ("assistant", "The shop is live for Morgan's team. You still need to point the domain at it."),
)


def test_the_note_leads_with_results_and_has_reports_decisions_and_open_ends(day_of):
    sections = dict(part.split("\n", 1) for part in day_of(*LAUNCH).split("\n## ")[1:])
    assert list(sections)[:4] == ["Results", "Reported as done", "Decided", "Left open"]
    assert "Deployed `vercel --prod` <https://shop.example> (s1:4)" in sections["Results"]
    assert "The shop is live" in sections["Reported as done"] and "(s1:6)" in sections["Reported as done"]
    assert "our own server?”, you said “Vercel” (s1:3)" in sections["Decided"]
    assert "point the domain" in sections["Left open"]


@pytest.mark.parametrize(
    ("command", "output", "line"),
    [
        (
            "gh pr create -t 'Add tax'",
            "https://git.example/pull/7",
            "Opened `Add tax` <https://git.example/pull/7>",
        ),
        ("gh pr merge 7 --squash", "", "Merged `gh pr merge 7 --squash`"),
        (
            "npm publish",
            "Publishing to https://registry.example/\n+ shop@1.2.0",
            "`npm publish` as `shop@1.2.0` (",
        ),
        ("bash scripts/deploy.sh", "Up at https://shop.example.", "deploy.sh` <https://shop.example>"),
        ("npx wrangler pages deploy dist", "", "Deployed"),
        ("npm run deploy", "", "Deployed"),
        ("git tag v1.2.0", "", "Tagged"),
        ("npm publish --dry-run", "+ shop@1.2.0", ""),
        ("gh release view v1", "https://git.example/v1", ""),
        ("cat scripts/deploy.sh", "", ""),
        ("chmod +x deploy.sh", "", ""),
        ("shellcheck deploy.sh", "", ""),
        ("kubectl get deploy", "", ""),
        ("git merge origin/main", "", ""),
        ("git merge tax | tail", "CONFLICT (content): a.py", ""),
        ("git tag -d v1", "", ""),
        (
            "twine upload dist/*",
            "View at:\nhttps://pypi.org/project/shop/1.2.0/",
            "dist/*` <https://pypi.org",
        ),
        ("npm publish", "+ @a/b@1.2.0\nnpm notice To update run: npm i -g npm@11.0.0", "as `@a/b@1.2.0` ("),
        ("cargo publish", "Uploaded shop v1.2.0 to 10.0.0.12.", "`cargo publish` as `v1.2.0` ("),
        ("shipit deploy", "Deployed to https://shop.example", "Deployed `shipit deploy` <https://shop"),
        ("shipit deploy", "Nothing was deployed", ""),
        ("make release", "Published shop 1.2.0", "Released `make release` as `1.2.0`"),
        ("pytest -k deploy", "test_it_is deployed PASSED", ""),
    ],
)
def test_only_a_call_that_shipped_something_is_a_result(day_of, command, output, line):
    text = day_of(("user", "Ship the tax column"), ("run", command, output))
    assert line in text if line else "## Results" not in text


def labels(command):
    return [fact.label for fact in day_facts.results([Event(TOOL, "k", **shell(command))])]


@pytest.mark.parametrize(
    "command",
    [
        "pytest -k deploy",
        "helm lint deploy",
        "yamllint deploy",
        "make -n deploy",
        "make deploy -n",
        "npm run deploy:check",
        "npm run release:notes",
        "bat deploy",
        "rmdir deploy",
        "code deploy",
        "go test deploy",
        "npm test deploy",
        "npm install deploy",
        "git add deploy",
        "yarn add release",
        "docker build deploy",
        "terraform fmt deploy",
        "ruff format deploy",
        "ssh deploy",
        "pnpm deploy:prod:dry",
        "npm run release:bump",
        "make release",
        "make deploy-plan",
        "make deploy DRY_RUN=1",
        "DRY_RUN=true ./deploy.sh",
        "bash -n deploy.sh",
        "./deploy.sh status",
        "./release-notes.sh",
        "python scripts/deploy_check.py",
        "gcloud deploy releases list",
        "terraform apply -destroy",
        "git -C shop merge master",
        "git merge -m 'Catch up' main",
        "git tag --contains abc",
        "gh release create v1 --draft",
        "gh pr merge 7 --auto",
        "cargo publish -n",
        "dotnet publish",
    ],
)
def test_a_command_that_only_names_or_rehearses_shipping_is_no_result(command):
    assert labels(command) == []


@pytest.mark.parametrize(
    ("command", "label"),
    [
        ("fly deploy", "Deployed"),
        ("terraform apply plan", "Deployed"),
        ("make lint test deploy", "Deployed"),
        ("make build deploy", "Deployed"),
        ("make -C web deploy ENV=prod", "Deployed"),
        ("npm run deploy:api", "Deployed"),
        ("pnpm --filter web run deploy", "Deployed"),
        ("yarn workspace web deploy", "Deployed"),
        ("gcloud run deploy web", "Deployed"),
        ("cap production deploy", "Deployed"),
        ("docker stack deploy -c a.yml web", "Deployed"),
        ("./deploy.sh test", "Deployed"),
        ("helm upgrade -n shop web ./chart", "Deployed"),
        ("kubectl -n shop apply -f a.yml", "Deployed"),
        ("firebase deploy --only hosting", "Deployed"),
        ("DRY_RUN=0 make deploy", "Deployed"),
        ("uv publish", "Released"),
        ("poetry publish -n", "Released"),
        ("npm run release", "Released"),
        ("npm run release:patch", "Released"),
        ("./gradlew publish", "Released"),
        ("./release.sh", "Released"),
        ("gh release create v1 -n notes", "Released"),
        ("git merge --no-ff tax", "Merged"),
        ("git -C shop tag -a v1 -m 'Drop the -d flag'", "Tagged"),
        ("gh pr create -t lint -d", "Opened"),
    ],
)
def test_a_known_command_is_a_result_whatever_it_prints(command, label):
    assert labels(command) == [label]


@pytest.mark.parametrize(
    ("reply", "is_report"),
    [
        ("Nothing is fixed yet. The deploy is not done.", False),
        ("I could not publish the crate", False),
        ("I couldn't publish it: nothing was released.", False),
        ("The change has not been committed, pushed or deployed.", False),
        ("None of the tests pass.", False),
        ("I was unable to get it merged.", False),
        ("It isn’t live at https://shop.example.", False),
        ("Failed to apply the patch.", False),
        ("No pude publicar el paquete.", False),
        ("Ich konnte das Paket nicht veröffentlichen.", False),
        ("部署还没有完成。", False),
        ("Fixed the rounding, but it is not deployed.", True),
        ("I could not reproduce it, so I added a test.", True),
        ("No errors and all tests pass.", True),
        ("The cache no longer leaks.", True),
        ("The `no-cache` flag reaches the server.", True),
        ("Publicado no Vercel hoje.", True),
        ("Done. Nothing else changed.", True),
        ("部署已经完成了。", True),
    ],
)
def test_a_denial_is_no_report_of_finished_work(reply, is_report):
    session = [Event(TOOL, "a", tool=EDIT, path="a.py"), Event(REPLY, "b", text=reply)]
    assert bool(day_facts.reports(session)) == is_report


@pytest.mark.parametrize("reply", ["It will be deployed tonight.", "Once merged, it should be live."])
def test_a_forecast_is_no_report(day_of, reply):
    steps = ("user", "Is it out"), ("run", "git tag v1", ""), ("assistant", reply), ("run", "ls", "")
    assert "## Reported" not in day_of(*steps)


@pytest.mark.parametrize(
    ("said", "is_decision"),
    [
        ("We haven't decided whether to use Redis.", False),
        ("Nothing has been decided about the cache.", False),
        ("The database is still to be decided by us.", False),
        ("I don't agree with the second point.", False),
        ("The decision is still open on that one.", False),
        ("Not sure we will need a queue here.", False),
        ("Should we go with Kafka for this one", False),
        ("If we go with Kafka it costs more.", False),
        ("Maybe let's use Redis for the cache.", False),
        ("We will see how the cache does.", False),
        ("我们还没有决定用哪个数据库", False),
        ("We decided not to use Redis.", True),
        ("We are not going with Redis after all.", True),
        ("No, let's use Postgres for the cache.", True),
        ("no lets use Postgres for the cache", True),
        ("Never push to main from now on.", True),
        ("We won't support Windows in this release.", True),
        ("It is not fast, but we agreed on SQLite.", True),
        ("我们决定不用这个数据库", True),
    ],
)
def test_what_is_denied_or_in_doubt_is_no_decision(said, is_decision):
    turn = Event(TURN, "k", text=f"{said}\n\nRead the billing service's configuration file first.")
    assert bool(day_facts.decisions([turn])) == is_decision


def test_merges_and_tags_made_by_hand_are_results(cli, root, set_time):
    set_time("2026-03-01 23:50")
    for words in (
        "init -q",
        "commit --allow-empty -m Start",
        "checkout -b tax",
        "commit --allow-empty -m Tax",
    ):
        git(root, *words.split(), at="2026-03-01T12:00:00")
    for words in ("checkout -", "merge --no-ff tax -m Merged", "tag v1"):
        git(root, *words.split(), at="2026-03-01T13:00:00")
    cli("digest")
    assert "“Merged” (commit" in note(root).read_text() and "“Tagged v1”" in note(root).read_text()


def test_a_reply_that_was_forgotten_is_not_read_back_from_the_transcript(cli, root, store, day_of):
    assert "Morgan" in day_of(*LAUNCH)
    daily_notes.erase(store.workspace, "", ["for Morgan's team"])
    assert cli("digest").code == 0 and "Morgan" not in note(root).read_text()


def test_a_session_that_was_resumed_switched_off_is_not_read_back(cli, root, store, day_of):
    assert "Morgan" in day_of(*LAUNCH)
    state.switch_off(store.value("SELECT session FROM events"))
    assert cli("digest").code == 0 and "Morgan" not in note(root).read_text()


def test_the_reply_to_a_private_turn_is_left_out(day_of):
    steps = [("user", "Ship it <private>for Morgan</private>"), *LAUNCH[3:]]
    assert "Morgan" not in day_of(*steps)


def test_the_agent_is_woken_once_for_the_note_of_an_active_day(cli, root, day_of, set_time):
    day_of(*LAUNCH)
    assert cli("schedule", "run", "review").out == ""
    set_time("2026-03-02 08:10")
    assert str(note(root)) in cli("schedule", "run", "review").out
    assert cli("schedule", "run", "review").out == ""
