"""Clones of a real bare repository. Any merge conflict fails the `git` call that meets it."""

import random
from collections import Counter

import pytest

from folders import git


@pytest.fixture
def clones(person, tmp_path):
    def make(count):
        git(tmp_path, "init", "-q", "--bare", "--template=", "hub.git")
        git(tmp_path / "hub.git", "symbolic-ref", "HEAD", "refs/heads/main")
        git(tmp_path, "clone", "-q", "hub.git", "c0")
        git(tmp_path / "c0", "commit", "-q", "--allow-empty", "-m", "Start")
        git(tmp_path / "c0", "push", "-q", "origin", "HEAD:main")
        for number in range(1, count):
            git(tmp_path, "clone", "-q", "hub.git", f"c{number}")
        return [person(f"c{number}", tmp_path / f"c{number}" / "lessons") for number in range(count)]

    return make


def commit(clone):
    if clone.export()["written"]:
        git(clone.root, "add", "lessons")
        git(clone.root, "commit", "-q", "-m", "Share lessons")


def synchronise(clone, how="--no-rebase", take=True):
    commit(clone)
    git(clone.root, "pull", "-q", "--no-edit", how, "origin", "main")
    git(clone.root, "push", "-q", "origin", "HEAD:main")
    if take:
        clone.take()


class Model:
    """Does a random thing on a clone, and keeps the counts that must result."""

    def __init__(self, rng):
        self.rng, self.counts, self.forgotten = rng, Counter(), set()

    def act(self, clone, step):
        held = sorted(clone.lessons(), key=lambda lesson: lesson.num)
        action = self.rng.choice(
            [
                "log",
                "log",
                "again",
                "again",
                "again",
                "edit",
                "edit",
                "details",
                "status",
                "supersede",
                "forget",
            ]
        )
        if action == "log" or len(held) < 2:
            id = clone.log(f"Lesson w{step}x", "--separate")
            self.counts[next(lesson.uid for lesson in clone.lessons() if lesson.id == id)] += 1
            return
        lesson, other = self.rng.sample(held, 2)
        if action == "again":
            clone("edit", lesson.uid, "--recurrence", lesson.recurrence + 1)
            self.counts[lesson.uid] += 1
        elif action == "forget":
            clone("forget", lesson.uid)
            self.forgotten.add(lesson.uid)
        elif action == "supersede":
            clone.attempt("supersede", lesson.uid, "--by", other.uid)
        else:
            option = {"edit": "--summary", "details": "--details", "status": "--status"}[action]
            value = self.rng.choice(("resolved", "wont_fix")) if action == "status" else f"Wording w{step}x"
            clone("edit", lesson.uid, option, value)


@pytest.mark.parametrize("seed", [1])
def test_five_clones_working_at_random_end_alike(clones, seed):
    rng, team = random.Random(seed), clones(5)
    model = Model(rng)
    for step in range(50):
        clone = rng.choice(team)
        model.act(clone, step)
        if rng.random() < 0.35:
            synchronise(clone, rng.choice(("--rebase", "--no-rebase")), take=rng.random() < 0.8)
        elif rng.random() < 0.3:
            commit(clone)
    for clone in team * 2:
        synchronise(clone)
    expected = {uid: count for uid, count in model.counts.items() if uid not in model.forgotten}
    assert model.forgotten
    assert max(expected.values()) > 1
    assert {lesson.uid: lesson.recurrence for lesson in team[0].lessons()} == expected
    assert all(clone.view() == team[0].view() for clone in team)
    text = "".join(path.read_text() for path in team[-1].folder.glob("*.md"))
    assert not any(f'uid: "{uid}"' in text for uid in model.forgotten)


def test_one_persons_two_branches_merge(clones):
    (ann,) = clones(1)
    ann.log("Sign every tag")
    commit(ann)
    git(ann.root, "branch", "other")
    for following in ("other", "-"):
        ann.log("Sign every tag")
        commit(ann)
        git(ann.root, "checkout", "-q", following)
    git(ann.root, "merge", "-q", "--no-edit", "other")
    assert (ann.take()["skipped"], ann.only().recurrence) == ([], 3)
