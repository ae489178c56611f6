import subprocess
import sys
from xml.etree import ElementTree

import pytest

from lessonbook.skills.optimizer import results
from optimizer_samples import EVALS, STEPS, WEAK, appending, write_skill
from skill_ratchet import kept_share

OLD = """timestamp|commit|skill|old_score|new_score|status|dimension|note|eval_mode
2026-03-31T10:00|baseline|rising|-|60|baseline|-|初始|full_test
2026-03-31T10:05|a1b2c3d|rising|60|68.5|keep|边界条件|<b>补充</b> & more|full_test
2026-03-31T10:00|baseline|flat|-|80|baseline|-|-|full_test
2026-03-31T10:05|b1b2c3d|flat|80|79|revert|x|-|full_test
2026-03-31T10:06|c1b2c3d|flat|80|80|revert|y|-|full_test
2026-03-31T10:00|baseline|imagined|-|70|baseline|-|-|dry_run
2026-03-31T10:00|baseline|mixed|-|50|baseline|-|-|dry_run
2026-03-31T10:05|d1b2c3d|mixed|50|70|keep|x|-|full_test
2026-04-19T10:00|baseline|wrong|0|-|30|baseline|-|-|full_test|full
2026-04-19T10:05|e1b2c3d|wrong|1|30|29|revert|x|-|full_test|full
2026-04-19T10:06|f1b2c3d|wrong|2|30|30|revert|y|-|full_test|full
""".replace("|", "\t")


def card_text(path):
    return " ".join(ElementTree.parse(path).getroot().itertext())


@pytest.mark.parametrize(
    "data", [OLD.encode(), OLD.replace("\n", "\r\n").encode("utf-16")], ids=["plain", "windows"]
)
def test_both_layouts_are_sorted_into_the_four_classes(cli, root, data):
    (root / "log.tsv").write_bytes(data)
    answer = cli("skill", "results", "--file", "log.tsv", "--format", "json").json
    assert {each["skill"]: (each["class"], each["gain"]) for each in answer["skills"]} == {
        "rising": ("continue", 8.5),
        "flat": ("local_optimum", 0),
        "wrong": ("rewrite_by_hand", 0),
        "imagined": ("score_unreliable", 0),
        "mixed": ("score_unreliable", None),
    }
    assert (answer["counts"]["keeps"], answer["counts"]["reverts"]) == (2, 4)


def test_an_old_log_with_a_damaged_line_is_widened_and_loses_nothing(cli, root):
    log = root / "learning" / "skill-optimizer" / "results.tsv"
    log.parent.mkdir(parents=True)
    log.write_text(OLD + "half a\trow\n", encoding="utf-8")
    before = results.read(str(log))[0]
    cli("skill", "optimize", write_skill(root))
    rows, unread = results.read(str(log))
    assert (rows[:-1], [line for _, line in unread]) == (before, ["half a\trow"])
    results.append(str(log), rows[-1:])
    assert results.read(str(log))[0] == rows
    assert "1 line(s) left out" in cli("skill", "results").err


def test_the_card_shows_before_and_after_and_says_what_is_unmeasured(cli, root):
    run = cli(
        "skill", "optimize", write_skill(root, WEAK), "--editor", appending(STEPS), "--format", "json"
    ).json
    assert cli("skill", "results", "thumbs", "--card", "card.svg").code == 0
    text = card_text(root / "card.svg")
    assert f"{run['baseline']} →  {run['total']}  of 75" in text
    assert "unmeasured" in text and "1 of 3 rounds kept" in text


def test_text_from_a_log_stays_text_on_the_card(cli, root):
    (root / "log.tsv").write_text(OLD, encoding="utf-8")
    assert cli("skill", "results", "--file", "log.tsv", "--card", "card.svg").code == 1
    cli("skill", "results", "rising", "--file", "log.tsv", "--card", "card.svg")
    assert "<b>补充</b> & more" in card_text(root / "card.svg")


def test_a_file_that_is_no_log_is_refused(cli, root):
    (root / "log.tsv").write_text("a,b,c\n")
    assert cli("skill", "results", "--file", "log.tsv").code == 1


def test_the_eval_lifts_two_skills_and_spares_the_control():
    command = [sys.executable, EVALS / "skill_ratchet.py", "--trials", "0", "--simulated", "0"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("prompts", "runs", "chance"), [(1, 5, 0.2), (3, 5, 0.5), (10, 3, 0.3)])
def test_noise_is_rarely_kept_and_a_clear_gain_mostly_is(prompts, runs, chance):
    assert kept_share(prompts, runs, chance, chance, 500) <= 0.05
    assert kept_share(prompts, runs, 0.02, 0.98, 50) > 0.7
