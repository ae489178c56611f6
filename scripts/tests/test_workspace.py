import subprocess

import pytest

from folders import git


def stores(folder):
    return [str(path.parents[1].relative_to(folder)) for path in folder.rglob("chunks.db")]


def test_a_subfolder_and_a_linked_worktree_use_the_projects_one_store(cli, root, tmp_path, monkeypatch):
    git(root, "init")
    git(root, "commit", "--allow-empty", "-m", "Start")
    git(root, "worktree", "add", tmp_path / "side")
    for folder in (root / "src/deep", tmp_path / "side/src"):
        folder.mkdir(parents=True)
        monkeypatch.chdir(folder)
        cli("log-learning", "-s", "Warm the cache")
    assert stores(tmp_path) == ["project/learning"]
    assert cli("search", "cache", "--format", "json").json[0]["recurrence"] == 2
    assert subprocess.check_output(["git", "-C", root, "status", "--porcelain"]) == b""


@pytest.mark.parametrize(
    ("before", "after", "variables", "expected"),
    [
        (["--root", "a"], [], {"OPENCLAW_WORKSPACE": "c"}, "a/learning"),
        (["--root", "a"], ["--root", "b"], {}, "b/learning"),
        ([], [], {"OPENCLAW_WORKSPACE": "c"}, "c/learning"),
        ([], [], {"SELF_IMPROVING_LEARNING_DIR": "d"}, "d"),
        ([], [], {"SELF_IMPROVING_LEARNING_DIR": "d", "SELF_IMPROVING_LEARNING_ROOT": "e"}, "e"),
        (["--learning-root", "f 100%?#"], [], {"SELF_IMPROVING_LEARNING_ROOT": "e"}, "f 100%?#"),
    ],
)
def test_flags_win_over_variables(cli, root, monkeypatch, before, after, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert cli(*before, "init", *after).out.count("[init]") == 2
    assert stores(root) == [expected]


def test_a_broken_configuration_is_named(cli, home):
    (home / ".config/lessonbook").mkdir(parents=True)
    (home / ".config/lessonbook/config.json").write_text("{oops")
    result = cli("status")
    assert (result.code, "config.json" in result.err) == (1, True)


@pytest.mark.parametrize("shared", [False, True], ids=["home", "tmp"])
def test_a_stray_store_does_not_capture_the_folders_below_it(cli, home, root, monkeypatch, shared):
    top = root if shared else home
    top.chmod(0o1777 if shared else 0o755)
    cli("log-learning", "-s", "Warm the cache", "--root", top)
    (top / "notes").mkdir()
    monkeypatch.chdir(top / "notes")
    cli("log-learning", "-s", "Drain the queue")
    assert sorted(stores(top)) == ["learning", "notes/learning"]


@pytest.mark.parametrize("job", ["digest", "steward", "audit heavy"])
def test_a_job_refuses_a_mistyped_root(cli, root, job):
    done = cli(*job.split(), "--root", "projcet", "--format", "json")
    assert (done.code, done.out) == (1, "") and "projcet does not exist" in done.err
    assert list(root.iterdir()) == []


def test_a_search_in_a_mistyped_root_says_why_it_finds_nothing(cli):
    done = cli("search", "cache", "--root", "projcet", "--format", "json")
    assert done.json == [] and "check --root" in done.err
    assert cli("search", "cache").err == ""
