import os
import re
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from lessonbook.reports import figures
from lessonbook.reports.figures import Week

HOSTILE = "a | b\n# <img src=x onerror=alert(1)> ![i](http://e.test/i.png) [l](http://e.test) `` end"


def page(cli):
    return Path(cli("dashboard", "--format", "json").json["path"]).read_text(encoding="utf-8")


def section(text, title):
    return text.partition(f"## {title}\n")[2].partition("\n## ")[0]


def test_never_ran_idle_quiet_and_unreadable_are_told_apart(cli, root, set_time):
    def capture():
        return cli("dashboard", "--format", "json").json["capture"]

    set_time("2026-03-01")
    assert capture() == "off"
    cli("audit", "light")
    assert capture() == "alive"
    set_time("2026-04-01")
    assert capture() == "quiet"
    cli("audit", "light", "--transcripts", root / "missing.jsonl")
    assert capture() == "failing"


def test_the_command_for_what_waits_works_as_printed(cli, root):
    cli("log-learning", "-s", "Always answer in French", "--standing")
    command = re.search(r"`learnings (queue approve \S+)`", section(page(cli), "What waits for you"))[1]
    assert cli(*command.split()).code == 0
    assert section(page(cli), "What waits for you").strip() == "Nothing."
    assert "Promoted" in section(page(cli), "What changed in your files")


def test_stored_text_stays_text(cli):
    for _ in range(2):
        cli("log-learning", "-s", HOSTILE, "--standing")
    text = page(cli)
    assert "onerror" in text
    assert not re.search(r"<|\]\(|e\.test", re.sub(r"`[^`\n]*`", "", text))


def test_a_lesson_is_prose_with_its_command_intact(cli):
    advice = "Count with `grep -c 'a|b' <FILE> | tail -1`, never by eye"
    for _ in range(2):
        cli("log-learning", "-s", advice)
    assert f"- {advice} (2×" in section(page(cli), "What keeps going wrong")


def test_the_page_stays_short_however_much_waits(cli):
    for number in range(40):
        cli("log-learning", "-s", f"Rule r{number}", "--standing")
    text = page(cli)
    assert "37 more to approve" in text
    assert len(text.splitlines()) < 50


@pytest.mark.parametrize(
    "weeks",
    [
        [Week("2026-01-05", 3, 0)],
        [
            Week("2026-01-05", 200, 10),
            Week("2026-01-12"),
            Week("2026-01-19", 1, 1),
            Week("2026-01-26", 400, 10),
        ],
    ],
)
def test_bars_stay_inside_the_chart_and_in_proportion(weeks):
    bars = [
        each for each in ElementTree.fromstring(figures.render_chart(weeks)) if "bar" in each.get("class", "")
    ]
    assert len(bars) == len(weeks)
    assert all(float(bar.get("y")) > 40 for bar in bars)
    if len(bars) > 1:
        assert float(bars[0].get("height")) == pytest.approx(2 * float(bars[3].get("height")), abs=0.2)


def test_the_demo_runs_the_loop_and_touches_nothing_of_the_users(cli, root, home, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    tour = cli("demo", "--format", "json").json
    assert sorted(each["kind"] for each in tour["mined"])[:3] == ["failure_fix"] * 3
    assert len(tour["accepted"]) == len(tour["mined"]) == 4
    assert [hit["pattern"] for hit in tour["recalled"]] == ["alembic:config-path"]
    rules = Path(tour["workspace"], "AGENTS.md").read_text(encoding="utf-8")
    assert [plan["line"] in rules for plan in tour["promoted"]] == [True] * 3
    text = Path(tour["dashboard"]).read_text(encoding="utf-8")
    assert "uv run pytest" in section(text, "Lessons that work")
    assert "docker compose" in section(text, "Lessons that are ignored")
    assert list(root.iterdir()) == list(home.iterdir()) == []


def test_a_killed_writers_leftover_is_swept_and_a_fresh_one_is_not(cli, root):
    cli("init")
    old, fresh = (root / f"learning/.index.md.{name}.tmp" for name in ("0a", "0b"))
    old.touch()
    fresh.touch()
    os.utime(old, (0, 0))
    cli("dashboard")
    assert (old.exists(), fresh.exists()) == (False, True)


def test_the_log_that_earns_a_rule_says_so_once_and_the_page_follows(cli, root):
    cli("init")
    answers = [cli("log-learning", "-s", "Warm the cache", "--session", name).out for name in "abcd"]
    assert ["Queued as a rule" in answer for answer in answers] == [False, False, True, False]
    text = (root / "learning/dashboard.md").read_text(encoding="utf-8")
    assert "Warm the cache" in section(text, "What waits for you")
