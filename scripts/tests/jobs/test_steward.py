import os

import pytest

from folders import holders

JSON = ("--format", "json")


@pytest.fixture
def inspect(cli, root):
    """Write files, run the steward, and return each finding as (kind, file, line)."""

    def run(files, encoding="utf-8"):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text.encode(encoding))
        found = cli("steward", *JSON).json["findings"]
        assert all((root / name).read_bytes() == text.encode(encoding) for name, text in files.items())
        return [(each["kind"], each["file"], each["line"]) for each in found]

    return run


def promoted(cli, summary):
    id = cli("log-learning", "-s", summary, *JSON).json["id"]
    assert cli("promote", id, "--to", "AGENTS.md").code == 0
    return id


def test_a_clean_workspace_is_exported_and_quiet(cli, root):
    (root / "AGENTS.md").write_text("# Rules\n\n- Use pnpm.\n- Run the tests before you push.\n")
    assert cli("steward", "--dry-run").out == "HEARTBEAT_OK\n" and os.listdir(root) == ["AGENTS.md"]
    assert cli("steward").out == "HEARTBEAT_OK\n" and (root / "learning" / "memory-export.md").exists()


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("Deploy with `scripts/deploy.sh`.", "dead_path"),
        ("Run `python3 tools/seed.py --all` first.", "dead_path"),
        ("The schema is in db/schema.sql.", "dead_path"),
        ("配置见 `conf/app.yaml`。", "dead_path"),
        ("See [the guide](docs/setup%20guide.md#top).", "dead_link"),
        ("See [below](#no-such-heading).", "dead_link"),
        (
            "See [the rules](#house-rules), [a site](https://example.com/a.md) and [code](src/app/cart.py).",
            "",
        ),
        ("In the app, `app/cart.py:12` holds the cart.", ""),
        ("Notes go to `memory/YYYY-MM-DD.md`, bundles to `dist/app.js`, tests match `tests/*.py`.", ""),
        ("Create `src/app/tax.py` for taxes.", ""),
        ("We use React/Next.js, `origin/main`, `/api/orders` and github.com/acme/shop.git.", ""),
        ("```\ncat docs/gone.md\n```", ""),
    ],
)
def test_only_references_that_should_lead_somewhere_are_dead(inspect, line, kind):
    found = inspect({"AGENTS.md": f"# House rules\n\n{line}\n", "src/app/cart.py": ""})
    assert found == [(kind, "AGENTS.md", 3)] * bool(kind)


def test_a_skills_own_files_are_checked_and_an_old_note_only_for_links(inspect):
    files = {
        "skills/ship/guide.md": "Run `scripts/ship.sh`, `scripts/gone.sh`, and edit `src/main.rs`.\n",
        "skills/ship/scripts/ship.sh": "",
        "memory/2026-01-01.md": "Edited `src/old.py`.\n\nSee [the plan](plan.md).\n",
    }
    assert inspect(files) == [
        ("dead_path", "skills/ship/guide.md", 1),
        ("dead_link", "memory/2026-01-01.md", 3),
    ]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("- Run the linter first.\n- Keep functions short.\n- run the linter first", "repeated_rule"),
        ("- Always use pnpm, not npm.\n## Setup\n- Always use npm, not pnpm.", "conflicting_rules"),
        ("- Use tabs for indentation.\n\n- Use spaces for indentation.", "conflicting_rules"),
        ("- Always squash merge commits.\n\n- Never squash merge commits.", "conflicting_rules"),
        ("- 提交前必须运行全部测试。\n\n- 提交前必须运行全部测试", "repeated_rule"),
        ("## Go\n- Use tabs for indentation.\n## Python\n- Use spaces for indentation.", ""),
        ("**Fast**\n- Uploads zip archives to mirrors\n\n**Slow**\n- Uploads zip archives to mirrors", ""),
        ("- Never deploy on Friday.\n\n- Never deploy on Monday.", ""),
    ],
)  # fmt: skip
def test_rules_are_compared_only_where_both_hold(inspect, text, kind):
    assert inspect({"AGENTS.md": text}) == [(kind, "AGENTS.md", 3)] * bool(kind)


def test_a_copy_for_another_host_is_no_repetition_but_one_in_a_file_loaded_with_it_is(inspect):
    rule = "- Run the linter before committing.\n"
    assert inspect({"AGENTS.md": rule, "GEMINI.md": rule}) == []
    assert [kind for kind, _, _ in inspect({"MEMORY.md": rule})].count("repeated_rule") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_plain_edits_wait_for_approval_and_keep_the_files_form(cli, root, inspect, encoding):
    lines = [
        "- Keep functions short and plain.",
        "- Seed with `bin/seed.py`.",
        "- Keep functions short and plain.",
    ]
    (root / "tools").mkdir()
    (root / "tools" / "seed.py").touch()
    for _ in range(2):
        assert len(inspect({"AGENTS.md": "\r\n".join([*lines, ""])}, encoding)) == 2
    (item,) = cli("queue", "list", *JSON).json
    assert cli("queue", "approve", item["id"]).code == 0
    expected = f"{lines[0]}\r\n- Seed with `tools/seed.py`.\r\n"
    assert (root / "AGENTS.md").read_bytes() == expected.encode(encoding)


@pytest.mark.parametrize(
    ("name", "rule"),
    [("SOUL.md", "- Keep answers warm and brief.\n"), ("AGENTS.md", "- Never push to main unasked.\n")],
)
def test_no_edit_is_offered_for_persona_or_a_safety_rule(cli, inspect, name, rule):
    assert inspect({name: rule * 2}) == [("repeated_rule", name, 2)]
    assert cli("queue", "list", *JSON).json == []


def test_a_secret_is_located_and_never_repeated(cli, root, inspect):
    token = "ghp_" + "a1B2" * 9
    line = f"- Always log in with {token} for the release\n"
    found = inspect({"TOOLS.md": line * 2, "memory/2026-01-01.md": f"Fine.\n\nToken: {token}\n"})
    assert {("secret", "TOOLS.md", 2), ("secret", "memory/2026-01-01.md", 3)} <= set(found)
    assert holders(root / "learning", token) == []


def test_a_diary_a_full_file_and_an_unloaded_file_are_named(inspect):
    diary = "".join(f"- 2026-03-0{day}: shipped part {day}\n" for day in range(1, 5))
    files = {
        "SOUL.md": "Be kind.\n",
        "MEMORY.md": f"- 2026-01-01: we decided on Postgres\n{diary}",
        "USER.md": "Likes tea. " * 340,
        "TOOLS.md": "The printer is on floor two.\n",
    }
    assert inspect(files) == [
        ("size_cap", "USER.md", 1),
        ("daily_facts", "MEMORY.md", 2),
        ("not_loaded", "TOOLS.md", 1),
    ]


def test_our_stale_lines_that_git_brought_back_go_and_a_teammates_stays(cli, root):
    path = root / "AGENTS.md"
    path.write_bytes(b"# Mine\r\n")
    old, gone, new = (promoted(cli, text) for text in ("Use Node 18", "Ping Morgan first", "Build with Bun"))
    merged = path.read_bytes()
    last = merged.splitlines(keepends=True)[-2]
    theirs = b"- Wrap at 80 columns. (LRN-20260101-001, 0a1b2c3d)\r\n"
    assert cli("supersede", old, "--by", new).code == cli("forget", gone).code == 0
    clean = path.read_bytes().replace(last, last + theirs)
    path.write_bytes(merged.replace(last, last * 2 + theirs))
    assert "-- Use Node 18" in cli("steward", "--dry-run").out and b"Node 18" in path.read_bytes()
    report = cli("steward", *JSON).json
    assert path.read_bytes() == clean and len(report["mended"]) == 3
    assert [(each["kind"], each["line"]) for each in report["findings"]] == [("orphaned_rule", 6)]
    assert not [p for p in (root / "learning").rglob("*") if p.is_file() and b"Morgan" in p.read_bytes()]


def test_a_broken_block_is_reported_and_a_link_out_is_not_read(root, home, inspect):
    (home / "private.md").write_text("See `gone/file.md`.\n")
    (root / "MEMORY.md").symlink_to(home / "private.md")
    assert inspect({"AGENTS.md": "Hello.\n<!-- learnings:begin -->\n"}) == [("broken_block", "AGENTS.md", 2)]


@pytest.mark.parametrize(
    ("line", "is_secret"),
    [
        ("unpack --password=mypassword locked.zip", False),
        ("export API_KEY=example-key-123", False),
        ("export GITHUB_TOKEN=ghp_" + "x" * 36, False),
        ("connect amqp://guest:guest@localhost", False),
        ("mysql --password=SuperSecret123", False),
        ("unpack --password=Kw7" + "vexPlum41 locked.zip", True),
        ("unpack --password=mypassword --token=Kw7" + "vexPlum41Zq9tor", True),
    ],
)
def test_an_examples_password_is_no_secret(inspect, line, is_secret):
    found = inspect({"skills/zip/SKILL.md": f"```sh\n{line}\n```\n"})
    assert found == [("secret", "skills/zip/SKILL.md", 2)] * is_secret
