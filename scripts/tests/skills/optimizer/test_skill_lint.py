import shutil

import pytest

from optimizer_samples import EVALS, WEAK, write_skill

BODY = "\n# Thumbs\n\nRun `magick`.\n"


def front(*lines):
    return "---\n" + "\n".join(lines) + "\n---\n" + BODY


def lint(cli, *arguments):
    result = cli("skill", "lint", *arguments, "--format", "json")
    found = {
        kind: [(each["rule"], each["line"]) for each in result.json[kind]] for kind in ("errors", "warnings")
    }
    return result.code, found["errors"], found["warnings"]


@pytest.mark.parametrize(
    ("text", "rule", "line"),
    [
        ("name: thumbs\ndescription: In the body.\n", "front-matter", 1),
        ("---\nname: thumbs\ndescription: Never closed.\n", "front-matter", 1),
        (front("name: thumbs", "description: Use when: asked"), "front-matter", 3),
        (front("name: thumbs", "description: A.", "description: B."), "front-matter", 4),
        (front("description: Resizes."), "name", 1),
        (front("name: thumbs") + "description: Too late.\n", "description", 1),
        (front("name: thumbs", 'description: " "'), "description", 3),
        (front("name: thumbs", "description: [a, b]"), "description", 3),
        (front("name: thumbs", "description: >", *["  " + "x" * 99] * 11), "description", 3),
        (front("name: other", "description: Resizes."), "folder-name", 2),
        (front("name: thumbs", "description: A.", "compatibility: " + "x" * 501), "compatibility", 4),
        (front("name: thumbs", "description: A.", "metadata: text"), "metadata", 4),
        (front("name: thumbs", "description: A.", "allowed-tools: {a: b}"), "allowed-tools", 4),
    ],
)
def test_a_broken_rule_of_the_specification_is_an_error_at_its_line(cli, root, text, rule, line):
    assert lint(cli, write_skill(root, text))[:2] == (1, [(rule, line)])


@pytest.mark.parametrize("name", ["Thumbs", "-a", "a-", "a--b", "a_b", "a b", "a" * 65])
def test_a_bad_name_is_an_error_even_in_a_folder_of_that_name(cli, root, name):
    folder = write_skill(root, front(f'name: "{name}"', "description: Resizes."), name)
    assert lint(cli, folder)[:2] == (1, [("name", 2)])


def test_the_longest_name_and_a_description_of_1024_chinese_characters_pass(cli, root):
    folder = write_skill(root, front("name: " + "a" * 64, "description: " + "图" * 1024), "a" * 64)
    assert lint(cli, folder, "--strict") == (0, [], [])


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (front("name: thumbs", "description: A.", "homepage: x"), "unknown-field"),
        (front("name: thumbs", "description: A.", "metadata: {host: {os: [linux]}}"), "metadata"),
        (WEAK + "See [sizes](references/sizes.md).\n", "missing-file"),
        (WEAK + "Run `{baseDir}/bin/shrink`.\n", "missing-file"),
        (WEAK + "```sh\nls\n", "code-fence"),
        (WEAK + "line\n" * 500, "size"),
        (WEAK.encode("utf-16"), "encoding"),
    ],
)
def test_advice_and_extensions_fail_only_when_strict(cli, root, text, rule):
    folder = write_skill(root, text)
    code, errors, warnings = lint(cli, folder)
    assert (code, errors, [name for name, _ in warnings]) == (0, [], [rule])
    assert lint(cli, folder, "--strict")[0] == 1


def test_addresses_patterns_and_the_users_own_paths_are_not_missing_files(cli, root):
    text = "[a](https://x.test/scripts/a.py) [b](#top) `scripts/*.py`"
    text += " `scripts/<name>.sh` `src/scripts/x.py` `[c](d.md)`"
    assert lint(cli, write_skill(root, WEAK + text), "--strict") == (0, [], [])


@pytest.mark.parametrize("mark", [".git", "pyproject.toml"])
def test_our_own_skill_passes_in_a_checkout_of_any_name(cli, root, mark):
    checkout = root / "My Clone (2)"
    shutil.copytree(EVALS.parent / "references", checkout / "references")
    shutil.copy(EVALS.parent / "SKILL.md", checkout)
    (checkout / mark).write_bytes((EVALS.parent / "pyproject.toml").read_bytes())
    assert lint(cli, checkout)[:2] == (0, [])
    assert lint(cli, EVALS.parent / "SKILL.md")[:2] == (0, [])


def test_a_clone_that_is_installed_under_another_name_is_still_an_error(cli, root):
    folder = write_skill(root / "skills", name="thumbs-main")
    (folder / ".git").mkdir()
    assert lint(cli, folder)[:2] == (1, [("folder-name", 2)])


def test_a_broken_skill_a_loop_and_a_repeated_name_do_not_hide_the_rest(cli, root):
    shelf = root / "shelf"
    write_skill(shelf / "a")
    write_skill(shelf / "b")
    write_skill(shelf, "---\nname: [\n---\n", "broken")
    (shelf / "loop").symlink_to(shelf / "loop")
    code, errors, warnings = lint(cli, shelf, root / "absent")
    assert (code, sorted(rule for rule, _ in errors)) == (1, ["front-matter", "unreadable", "unreadable"])
    assert warnings.count(("duplicate-name", 2)) == 2
    scored = cli("skill", "score", shelf, "--format", "json")
    assert (scored.code, sum("total" in each for each in scored.json)) == (1, 3)
