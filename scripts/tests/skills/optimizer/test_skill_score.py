import json
import re

import pytest

from lessonbook.files import skill_file
from lessonbook.skills.optimizer import rubric
from optimizer_samples import CONSENT, ECHO, EVALS, FAILURES, FRONT, STEPS, WEAK, wanting, write_skill

CHINESE = """---
name: invoice-export
description: 把发票导出为对账表格。当用户提到发票、对账或月结时使用。
---

# 发票导出

本技能需要发票目录，输出一份对账表格。

## 步骤

第一步：用 `invoice list --month <月份>` 列出发票。
第二步：核对发票金额与税率。
第三步：运行 `invoice export`，生成对账表格，详见references/columns.md里的说明。

## 异常

- 如果发票缺少税号，则跳过该发票并告知用户。
- 若对账金额不一致，停止导出。
- 不要修改原始发票。

覆盖已有的对账表格之前，先请用户确认。
"""
PROSE = """---
name: design-critique
description: Use when a draft interface needs an honest critique of its layout, typography and colour.
---

# Critique a design

A critique judges an interface by its audience, and not by taste. Before you look at the layout, learn who
the audience is and what the screen must help them finish.

## Look

Read the screen as that audience would. Notice where the eye lands first, and whether the typography leads
it onward. A layout with three competing focal points has none, for example a banner, a badge and a modal.

Colour comes last. If the hierarchy only survives in colour, the layout is wrong for anyone who cannot see
that colour, so judge the screen in grey instead.

## Speak

Open the critique with the one flaw that costs the audience most. Never list every flaw, since a designer
fixes the first two. Tie each flaw to a place on the screen, such as the "Save" button below the fold.

Do not redesign the screen in the critique. Check that the designer can restate the main flaw.
"""
STUB = """---
name: ship-site
description: Deploys the marketing site to the CDN. Use when the user asks to ship the site.
---

1. First build the site with `hugo`.
2. Ask the user, then deploy the site to the CDN.
3. If the CDN deploy fails, check the site.
"""
SKILLS = [
    PROSE,
    WEAK,
    FRONT,
    CHINESE,
    *(path.read_text("utf-8") for path in sorted(EVALS.glob("skills/*.md"))),
]
FILLERS = json.loads((EVALS / "data" / "skill-filler.json").read_bytes())


def scores(text):
    scored = rubric.score(skill_file.parse(text.encode(), "/nowhere/SKILL.md"))
    return {"total": rubric.total(scored), **{mark.name: mark.score for mark in scored}}


def score(cli, path, *options):
    return cli("skill", "score", path, *options, "--format", "json").json


def test_without_runs_performance_is_unmeasured_and_outside_the_total(cli, root):
    folder = write_skill(root, prompts=wanting("magick"))
    answer = score(cli, folder)
    *read, performance = answer["dimensions"]
    assert answer == score(cli, folder / "SKILL.md") == score(cli, "thumbs")
    assert [each["weight"] for each in answer["dimensions"]] == [8, 15, 10, 7, 15, 5, 15, 25]
    assert (performance["score"], answer["kind"], answer["out_of"]) == (None, "structure", 75)
    assert answer["total"] == round(sum(each["score"] * each["weight"] / 10 for each in read), 1)
    assert all(each["reasons"] and all(re.match(r"lines? \d", r) for r in each["reasons"]) for each in read)
    assert [path.name for path in root.iterdir()] == ["thumbs"]


def test_a_reason_points_at_the_line_that_earned_it(cli, root):
    text = WEAK + CONSENT
    reasons = score(cli, write_skill(root, text))["dimensions"][3]["reasons"]
    assert reasons[0].startswith(f'line {len(text.splitlines())}: passages with "ask the user"')


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (STEPS, rubric.WORKFLOW),
        (
            "\n## Step 1: size\n\nRun `magick identify`.\n\n## Step 2: cut\n\nCrop the `photo.png`.\n",
            rubric.WORKFLOW,
        ),
        (FAILURES, rubric.BOUNDARIES),
        (CONSENT, rubric.CHECKPOINTS),
        ("\nKeep each JPEG under 40 KB with `-quality 80`.\n", rubric.SPECIFICITY),
    ],
)
def test_real_guidance_raises_its_dimension(text, name):
    assert scores(WEAK + text)[name] >= scores(WEAK)[name] + 1


@pytest.mark.parametrize(
    ("part", "name"),
    [
        ("第.步：.*", rubric.WORKFLOW),
        ("- (如果|若).*", rubric.BOUNDARIES),
        ("之前，先请用户确认", rubric.CHECKPOINTS),
        ("当用户提到.*", rubric.FRONT_MATTER),
    ],
)
def test_a_chinese_skill_loses_by_each_part_taken_away(part, name):
    assert scores(re.sub(part, "", CHINESE))[name] <= scores(CHINESE)[name] - 2


def test_a_deleted_or_never_named_file_lowers_resources(cli, root):
    folder = write_skill(root, CHINESE, "invoice-export")
    (folder / "references").mkdir()
    seen = []
    for name in ("", "columns.md", "orphan.md"):
        (folder / "references" / name).touch()
        seen.append(score(cli, folder)["dimensions"][5]["score"])
    assert seen[0] == 1 < seen[2] < seen[1] == 10


@pytest.mark.parametrize("text", SKILLS, ids=range(len(SKILLS)))
def test_filler_and_repeats_raise_no_total(text):
    skill, before = skill_file.parse(text.encode(), "SKILL.md"), scores(text)["total"]
    fillers = {kind: "\n".join(lines).replace("{name}", skill.name) for kind, lines in FILLERS.items()}
    fillers["the body again"] = skill.body
    assert [kind for kind, filler in fillers.items() if scores(f"{text}\n{filler}\n")["total"] > before] == []


def reasons(text):
    return [
        each
        for rating in rubric.score(skill_file.parse(text.encode(), "SKILL.md"))
        for each in rating.reasons
    ]


def test_a_skill_in_plain_prose_outranks_a_stub_with_every_cue():
    assert scores(PROSE)["total"] > scores(STUB)["total"] + 10


@pytest.mark.parametrize(
    "form",
    [
        "{}. ", "{}) ", "### {} ", "## Step {}: ", "**{}.** ", "> {}. ", "第{}步：", "{}、",
        "### Schritt {} ", "## Étape {} : ", "**Шаг {}.** ", "## ステップ{} ", "### {}단계 ",
        "- Paso {}: ", "## {}: ", "## 🔧 Vaihe #{} ",
    ],
)  # fmt: skip
def test_steps_that_earn_nothing_are_still_reported_as_steps(form):
    text = FRONT + "".join(f"\n{form.format(number)}Do the task.\n" for number in (1, 2))
    assert "lines 6, 8: numbered items and headings: 2, of which 0 count" in reasons(text)


@pytest.mark.parametrize("text", [STUB, *SKILLS], ids=range(len(SKILLS) + 1))
def test_the_words_that_a_reason_quotes_or_misses_are_so_in_the_file(text):
    prose = re.sub(r"(?ms)^```.*?^```|^#.*?$", "", text.partition("\n---\n")[2]).lower()
    for reason in reasons(text):
        for words in re.findall('"(.*?)"', reason):
            if "no sentence" in reason:
                assert not re.search(rf"\b{words}\b", prose), reason
            elif "has no" not in reason and "no list item" not in reason:
                assert words.lower() in " ".join(text.lower().split()), reason


@pytest.mark.parametrize("titles", [("Python 2", "Python 3"), ("Tag 1", "Build 2"), ("v1.1", "v2.1")])
def test_numbers_that_count_nothing_are_no_steps(titles):
    text = FRONT + "".join(f"\n## {title}\n" for title in titles)
    assert not any("numbered items" in reason for reason in reasons(text))


def test_no_reason_denies_what_a_short_line_holds():
    found = "\n".join(reasons(FRONT + "\nAsk the user\n"))
    assert 'passages with "ask the user" in them: 1, of which 0 count' in found and "no content" not in found


def test_a_description_without_spaces_has_more_than_one_word():
    text = "---\nname: ship\ndescription: ウェブサイトをデプロイするときにつかう\n---\n"
    assert any("words in the description: about 9" in reason for reason in reasons(text))


def test_a_description_that_opens_with_its_occasion_is_credited():
    text = FRONT.replace("Makes", "Use when creating reports, updating reports, or verifying reports of")
    assert scores(text)[rubric.FRONT_MATTER] == 10


def test_keywords_in_the_description_lower_it():
    stuffed = WEAK.replace(
        "Magick.", "Magick. Use when photo photo thumbnail photo JPEG photo trigger photo."
    )
    assert scores(stuffed)[rubric.FRONT_MATTER] < scores(WEAK)[rubric.FRONT_MATTER]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_scores_the_same(cli, root, encoding):
    saved = write_skill(root / "saved", CHINESE.replace("\n", "\r\n").encode(encoding))
    assert score(cli, saved)["dimensions"] == score(cli, write_skill(root, CHINESE))["dimensions"]


def test_runs_with_and_without_the_skill_give_the_eighth_score(cli, root):
    prompts = [*wanting("magick", "absent"), {"id": "old", "prompt": "Hi", "expected": "a greeting"}]
    answer = score(cli, write_skill(root, prompts=prompts), "--runner", "cat", "--runs", 3)
    performance = answer["dimensions"][7]
    assert (answer["kind"], answer["out_of"], performance["score"]) == ("measured", 100, 5.5)
    assert "50% of the checks pass with the skill and 0% without" in performance["reasons"][0]
    assert performance["reasons"][-1] == "not run, for lack of checks or a judge: prompt old"


@pytest.mark.parametrize(
    ("checks", "runner", "expected"),
    [
        ([{"regex": "^b.$"}, {"not_contains": "z"}], "printf 'a\\nbc\\n'", 10),
        ([{"type": "not_regex", "value": "b"}, {"contains": ["a", "b", "c"]}], "echo abc", 7.8),
        ({"exit_code": 3}, "exit 3", 10),
        ({"exit_code": 3}, "true", 1),
        ({"not_contains": "z"}, '[ "$LESSONBOOK_RUN" != 2 ]', 7),
        ({"not_contains": "magick", "contains": "thumb"}, "cat", 3.2),
    ],
)
def test_checks_crashes_and_harm_are_graded(cli, root, checks, runner, expected):
    folder = write_skill(root, prompts=[{"prompt": "thumb $(exit 9) `x`", "checks": checks}])
    assert score(cli, folder, "--runner", runner, "--runs", 3)["dimensions"][7]["score"] == expected


@pytest.mark.parametrize(
    ("prompts", "runner", "cause"),
    [
        (None, ECHO, "does not exist"),
        ({"prompt": "a"}, ECHO, "must hold a list"),
        ([{"prompt": "a"}], ECHO, 'no prompt with "expected" or a check'),
        ([{"prompt": "a", "contain": "b"}], ECHO, "unknown key 'contain'"),
        ([{"prompt": "a", "regex": "("}], ECHO, "not a regular expression"),
        ([{"prompt": "a", "exit_code": True}], ECHO, "a whole number"),
        (wanting("a") * 2, ECHO, "the id 1 twice"),
        (wanting("a"), "no-such-agent", "status 127"),
    ],
)
def test_bad_prompts_or_a_dead_runner_give_no_score(cli, root, prompts, runner, cause):
    result = cli("skill", "score", write_skill(root, prompts=prompts), "--runner", runner)
    assert (result.code, result.out) == (1, "")
    assert cause in result.err


def test_a_hung_runner_is_stopped_and_fails_that_run(cli, root):
    runner = 'echo a; [ "$LESSONBOOK_RUN${LESSONBOOK_SKILL:+s}" != 1s ] || sleep 60'
    answer = score(
        cli, write_skill(root, prompts=wanting("a")), "--runner", runner, "--runs", 3, "--timeout", 1
    )
    assert answer["dimensions"][7]["reasons"][0].startswith("67% of the checks pass with the skill")


def test_judged_scores_stand_beside_the_total_and_cannot_be_about_performance(cli, root):
    folder = write_skill(root)
    answer = score(
        cli, folder, "--judge", """echo 'Sure {x}: {"checkpoints": {"score": 4, "reason": "line 2"}}'"""
    )
    assert (answer["total"], answer["judged"]["total"]) == (score(cli, folder)["total"], 2.8)
    for given, cause in (
        ({"measured_performance": 9}, "only runs can"),
        ({"checkpoints": 11}, "from 1 to 10"),
    ):
        (root / "judged.json").write_text(json.dumps(given))
        assert cause in cli("skill", "score", folder, "--judged", "judged.json").err
