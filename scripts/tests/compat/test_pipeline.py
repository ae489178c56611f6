"""memory-pipeline.py: its interface, its cursor, and taking over an earlier version's files."""

import json
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import pytest

import transcript_builders as build
from lessonbook.cli.pipeline import main
from transcript_builders import CORRECTION, turn

SCRIPT = Path(__file__).resolve().parents[2] / "memory-pipeline.py"


@pytest.fixture
def pipeline(cli):
    def run(*arguments, code=0, stdin=b""):
        result = cli(*arguments, entry=main, stdin=stdin)
        assert result.code == code, result.out + result.err
        return result.json

    return run


@pytest.fixture
def base(root):
    return root / "learning" / "pipeline"


@pytest.fixture
def chat(home):
    """`chat("s1", "a", "b")` writes a session with these messages and makes it the main one."""
    folder = home / ".openclaw" / "agents" / "main" / "sessions"

    def write(name, *said):
        path = build.write(folder / f"{name}.jsonl", build.openclaw([turn(text) for text in said], name))
        index = {
            "agent:main:direct:me": {"sessionId": name, "updatedAtMs": 1_790_000_000_000},
            "agent:main:cron:1": {"sessionId": "job", "updatedAtMs": 1_799_000_000_000},
        }
        (folder / "sessions.json").write_text(json.dumps(index))
        return path

    return write


def rows(base):
    return [json.loads(line) for line in (base / "candidates.jsonl").read_text().splitlines()]


def collected(pipeline, *flags):
    context = json.loads(Path(pipeline("collect-incremental", *flags)["out_json"]).read_text())
    return [message["text"] for message in context["messages"]]


def test_a_candidate_has_the_old_id_and_fields_and_is_in_the_review_queue(pipeline, cli, base, set_time):
    set_time("2026-03-01")
    flags = ("--evidence", "line 4", "--confidence", "0", "--search-terms", "seed", "db")
    answer = pipeline("add-candidate", "--summary", "Migrate before seeding", *flags)
    id = "CAND-20260301-" + sha256(b"Migrate before seeding\nline 4").hexdigest()[:10]
    assert answer == {"status": "ok", "id": id, "path": str(base / "candidates.jsonl")}
    assert rows(base) == [
        {
            "id": id, "created_at": "2026-03-01T00:00:00+00:00", "updated_at": "2026-03-01T00:00:00+00:00",
            "status": "new", "kind": "learning", "summary": "Migrate before seeding", "details": "",
            "evidence": "line 4", "source": "unknown", "confidence": 0, "promotion_target": "",
            "search_terms": ["seed", "db"], "linked_entry": "", "lessonbook_view": True,
        }
    ]  # fmt: skip
    assert cli("review", "accept", id, "--format", "json").json["lesson"] == "LRN-20260301-001"
    assert pipeline("dashboard")["candidates"] == {"total": 1, "by_status": {"accepted": 1}}


@pytest.mark.parametrize(
    "arguments",
    [("add-candidate", "--summary", "Pin it"), ("add-promotion", "--source", "L", "--target", "A.md")],
)
def test_a_duplicate_is_known_on_a_later_day(arguments, pipeline, set_time):
    set_time("2026-03-01")
    id = pipeline(*arguments)["id"]
    set_time("2026-03-09")
    assert pipeline(*arguments) == {"status": "duplicate", "id": id}


@pytest.mark.parametrize(
    ("status", "meaning"),
    [("learning_pending", "pending"), ("logged", "accepted"), ("discarded", "rejected")],
)
def test_any_status_is_kept_and_review_understands_it(status, meaning, pipeline, cli, base):
    given = {"summary": "Pin it", "id": "mine-1", "created_at": "2026-01-02T03:04:05Z"}
    pipeline("add-candidate", "--json-stdin", stdin=json.dumps(given))
    flags = ("--status", status, "--linked-entry", "LRN-1", "--note", "seen twice")
    assert pipeline("mark-candidate", "mine-1", *flags) == {"status": "ok", "id": "mine-1"}
    (row,) = rows(base)
    assert (row["status"], row["linked_entry"], row["note"]) == (status, "LRN-1", "seen twice")
    assert row["created_at"] == "2026-01-02T03:04:05+00:00"
    assert [each["id"] for each in cli("review", "list", "--status", meaning, "--format", "json").json] == [
        "mine-1"
    ]


def test_a_promotion_is_queued_and_marked(pipeline, base, set_time):
    set_time("2026-03-01")
    flags = ("--source", "LRN-1", "--target", "AGENTS.md", "--reason", "often", "--patch-summary", "one line")
    id = pipeline("add-promotion", *flags)["id"]
    assert id == "PROMO-20260301-" + sha256(b"LRN-1\nAGENTS.md\noften").hexdigest()[:10]
    assert pipeline("dashboard")["promotions"] == {"total": 1, "by_status": {"pending_review": 1}}
    pipeline("mark-promotion", id, "--status", "done", "--note", "by hand")
    (item,) = json.loads((base / "promotion-queue.json").read_text())
    assert (item["status"], item["note"], item["patch_summary"]) == ("done", "by hand", "one line")


@pytest.mark.parametrize(
    ("arguments", "stdin", "error"),
    [
        (("add-candidate",), "", "missing_summary"),
        (("add-candidate", "--json-stdin"), '{"summary": " "}', "missing_summary"),
        (("add-candidate", "--json-stdin"), "{oops", "invalid_json"),
        (("add-candidate", "--json-stdin"), "[]", "invalid_json"),
        (("add-candidate", "--summary", "x", "--confidence", "nan"), "", "invalid_confidence"),
        (("add-promotion", "--source", "x"), "", "missing_source_or_target"),
        (("collect-incremental",), "", "sessions_index_missing_or_empty: "),
        (("commit-cursor", "--context-json", "absent.json"), "", "context_not_ok"),
    ],
)
def test_a_refusal_is_json_with_exit_2(arguments, stdin, error, pipeline):
    answer = pipeline(*arguments, stdin=stdin, code=2)
    assert (answer["status"], answer["error"][: len(error)]) == ("blocked", error)


@pytest.mark.parametrize("command", ["mark-candidate", "mark-promotion"])
def test_an_unknown_id_is_not_found(command, pipeline):
    assert pipeline(command, "nope", "--status", "done", code=2) == {"status": "not_found", "id": "nope"}


def test_a_limit_delivers_the_oldest_and_loses_none(pipeline, chat, base):
    path = chat("s1", *"abcde")
    assert collected(pipeline, "--limit", "2") == collected(pipeline, "--limit", "2") == ["a", "b"]
    cursor = pipeline("commit-cursor", "--context-json", base / "context" / "incremental-context.json")[
        "cursor"
    ]
    assert (cursor["last_line"], cursor["session_id"], cursor["session_file"]) == (3, "s1", str(path))
    assert json.loads((base / "cursor.json").read_text())["last_line"] == 3
    answer = pipeline("collect-incremental")
    assert (answer["new_messages"], answer["previous_last_line"], answer["current_last_line"]) == (3, 3, 6)


@pytest.mark.parametrize("renamed", [False, True])
def test_a_new_session_does_not_drop_the_old_ones_tail(renamed, pipeline, chat):
    chat("s1", "a")
    collected(pipeline)
    pipeline("commit-cursor")
    old = chat("s1", "a", "b", "c")
    if renamed:
        old.rename(f"{old}.reset.2026-03-01")
    chat("s2", "d", "e")
    assert pipeline("dashboard")["unprocessed_messages"] == 4
    for expected in (["b"], ["c"], ["d"], ["e"], []):
        assert collected(pipeline, "--limit", "1") == expected
        assert pipeline("commit-cursor")["cursor"]["session_id"] == "s2"


def test_a_rewritten_session_starts_over_and_a_stale_context_moves_nothing_back(pipeline, chat, base, root):
    chat("s1", "a", "b", "c")
    collected(pipeline, "--limit", "1", "--context-dir", root / "stale")
    collected(pipeline)
    pipeline("commit-cursor")
    stale = root / "stale" / "incremental-context.json"
    assert pipeline("commit-cursor", "--context-json", stale)["cursor"]["last_line"] == 4
    chat("s1", "x")
    assert collected(pipeline) == ["x"]
    assert pipeline("commit-cursor")["cursor"]["last_line"] == 2


def test_only_whole_visible_messages_are_collected_and_counted(pipeline, chat, base):
    secret = "ghp_" + "a1B2c3" * 6
    path = chat("s1", f"Use {secret}\n\n[lessonbook] LRN-20260301-001: a note")
    picture = {"type": "message", "message": {"role": "user", "content": [{"type": "image"}]}}
    long = {
        "type": "message",
        "message": {"role": "assistant", "content": [{"type": "text", "text": "y" * 99}]},
    }
    tools = build.openclaw([build.shell("ls")])[1:]
    build.append(path, build.lines([*tools, picture, long]) + 'junk\n{"type": "mess')
    assert pipeline("dashboard")["unprocessed_messages"] == 3
    answer = pipeline("collect-incremental", "--max-chars-per-message", "50")
    assert (answer["current_last_line"], answer["unreadable"]) == (7, [f"{path}:7: not a JSON object"])
    assert "y" * 50 + "\n" in Path(answer["out_md"]).read_text().replace("> ", "")
    assert "y" * 51 not in Path(answer["out_md"]).read_text()
    assert collected(pipeline) == ["Use [REDACTED]", "[image attachment]", "y" * 99]


def test_a_missing_session_is_never_zero_unprocessed_and_cannot_be_committed(
    pipeline, chat, base, monkeypatch
):
    path = chat("s1", "a")
    collected(pipeline)
    path.unlink()
    status = pipeline("dashboard")
    assert (status["unprocessed_messages"], status["session_error"]) == (
        None,
        f"session_file_missing: {path}",
    )
    assert "unknown" in (base / "dashboard.md").read_text()
    assert pipeline("collect-incremental", code=2)["error"] == f"session_file_missing: {path}"
    assert pipeline("commit-cursor", code=2)["error"] == "context_not_ok"
    monkeypatch.setenv("SELF_IMPROVING_MAIN_SESSION_KEY", "other")
    assert pipeline("collect-incremental", code=2)["error"] == "session_key_not_found: other"


def test_files_follow_a_shared_root_and_the_base(pipeline, chat, root, tmp_path, monkeypatch):
    chat("s1", "a")
    monkeypatch.setenv("SELF_IMPROVING_LEARNING_ROOT", str(tmp_path / "shared"))
    first = pipeline("add-candidate", "--summary", "Pin it")
    assert first["path"] == str(tmp_path / "shared" / "pipeline" / "candidates.jsonl")
    assert (
        pipeline("--root", tmp_path / "second", "add-candidate", "--summary", "Pin it")["id"] != first["id"]
    )
    answer = pipeline("--base", tmp_path / "mine", "collect-incremental")
    assert answer["out_json"] == str(tmp_path / "mine" / "context" / "incremental-context.json")
    assert not (root / "learning").exists()


def test_a_base_in_another_workspace_uses_that_store(pipeline, cli, root, tmp_path):
    other = tmp_path / "other"
    pipeline("--base", other / "learning" / "pipeline", "add-candidate", "--summary", "Pin it")
    assert len(cli("review", "list", "--root", other, "--format", "json").json) == 1
    assert (other / "learning" / "dashboard.md").exists()
    assert not (root / "learning").exists()


def test_stored_text_stays_text_in_the_dashboard(pipeline, base):
    pipeline("add-candidate", "--summary", "a` ![x](http://e/x)\n# Title <img src=x>")
    (line,) = [line for line in (base / "dashboard.md").read_text().splitlines() if "Title" in line]
    assert (line[:3], line[-1], line.count("`"), "<" in line) == ("- `", "`", 2, False)


def test_writers_at_the_same_time_lose_nothing(process, base):
    def add(number):
        return process("add-candidate", "--summary", f"Point {number}", script="memory-pipeline.py").code

    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(add, range(5))) == [0] * 5
    assert sorted(row["summary"] for row in rows(base)) == [f"Point {number}" for number in range(5)]


def test_as_the_audits_collector_its_cursor_is_committed(pipeline, cli, chat):
    path = chat("s1", "Hello", CORRECTION)
    command = shlex.join([sys.executable, str(SCRIPT), "collect-incremental"])
    assert cli("audit", "light", "--collector", command, "--format", "json").json["new_candidates"] == 1
    assert collected(pipeline) == []
    assert cli("review", "list", "--format", "json").json[0]["evidence"][0]["source"] == str(path)
    assert cli("audit", "light", "--transcripts", path).out == "HEARTBEAT_OK\n"


@pytest.fixture
def earlier(base, chat):
    """The files of an earlier version: a twin from another day, a closed row and three damaged ones."""
    path = chat("s1", "a", "b")
    row = {"summary": "Pin it", "evidence": "e", "status": "new", "updated_at": "2026-01-05T00:00:00+00:00"}
    closed = {"id": "C3", "summary": "Old", "status": "logged", "linked_entry": "LRN-1", "confidence": 80}
    listed = [
        {**row, "id": "C1"},
        {**row, "id": "C2"},
        closed,
        {"status": "corrupt", "raw": "was bad"},
        {"x": 1},
    ]
    build.append(build.write(base / "candidates.jsonl", listed), "{cut off\n")
    promotion = {"source": "LRN-1", "target": "AGENTS.md", "reason": "r", "status": "pending_review"}
    queue = json.dumps([{**promotion, "id": "P1"}, {**promotion, "id": "P2", "status": "applied"}], indent=2)
    (base / "promotion-queue.json").write_bytes(queue.replace("\n", "\r\n").encode("utf-16"))
    (base / "cursor.json").write_text(json.dumps({"session_file": str(path), "last_line": 2}))
    return {each.name: each.read_bytes() for each in base.iterdir()}


def test_earlier_files_are_taken_over_once_with_nothing_lost(earlier, pipeline, base, root):
    assert collected(pipeline) == ["b"]
    for _ in range(2):
        status = pipeline("dashboard")
        assert status["candidates"]["by_status"] == {"new": 2, "logged": 1, "corrupt": 3}
        assert status["promotions"]["by_status"] == {"pending_review": 1, "applied": 1}
    found = rows(base)
    assert [row.get("raw", row["id"]) for row in found] == [
        "C1",
        "C2",
        "C3",
        "was bad",
        '{"x": 1}',
        "{cut off",
    ]
    assert (found[0]["updated_at"], found[2]["note"]) == ("2026-01-05T00:00:00+00:00", "(confidence was 80)")
    copies = list(root.parent.glob("home/.local/share/lessonbook/projects/*/backups/*.json*"))
    assert {copy.name[9:]: copy.read_bytes() for copy in copies} == earlier
    assert {copy.stat().st_mode & 0o777 for copy in copies} == {0o600}


def test_any_command_that_rewrites_the_views_takes_the_files_over_first(earlier, cli):
    cli("audit", "light")
    assert {each["id"] for each in cli("review", "list", "--format", "json").json} == {"C1", "C2"}


def test_a_queue_that_was_cut_off_keeps_its_whole_items(pipeline, base):
    base.mkdir(parents=True)
    (base / "promotion-queue.json").write_text(
        '[{"id": "P1", "source": "a", "target": "b"},\n {"id": "P2", "so'
    )
    assert pipeline("dashboard")["promotions"]["total"] == 1
    assert rows(base)[0]["raw"] == '{"id": "P2", "so'


def test_a_stale_view_revives_nothing_but_an_appended_row_is_kept(pipeline, cli, base):
    id = pipeline("add-candidate", "--summary", "Rotate the staging keys monthly")["id"]
    stale = (base / "candidates.jsonl").read_text()
    assert cli("forget", cli("review", "accept", id, "--format", "json").json["lesson"]).code == 0
    assert "staging keys" not in (base / "candidates.jsonl").read_text() + (base / "dashboard.md").read_text()
    (base / "candidates.jsonl").write_text(stale + '{"summary": "From a script"}\n')
    pipeline("dashboard")
    assert "staging keys" not in (base / "candidates.jsonl").read_text()
    assert rows(base)[-1]["summary"] == "From a script"
