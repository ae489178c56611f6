import pytest

from lessonbook.files import skill_file
from lessonbook.skills import discovery

DOCKER = (
    "Run docker build with --no-cache after changing the base image",
    'Give docker build a context: "docker build ." and not the Dockerfile',
)
OTHERS = ("Postgres migrations need a lock timeout", "Create Postgres indexes concurrently", "Prefer teal")


@pytest.fixture
def lessons(cli, shelf):
    return [cli("log-learning", "-s", text, "--format", "json").json["id"] for text in (*DOCKER, *OTHERS)]


def test_related_lessons_are_listed_as_groups(lessons, skills):
    groups = skills("extract").json
    assert sorted(sorted(group["lessons"]) for group in groups) == [lessons[:2], lessons[2:4]]
    assert all(skill_file.is_valid_name(group["name"]) for group in groups)


def test_a_group_becomes_a_valid_skill_that_later_lessons_can_join(lessons, skills, root, shelf, cli):
    assert skills("extract", "docker-builds", "--dry-run").code == 0 and shelf.snapshot() == {}
    assert sorted(skills("extract", "docker-builds").json["lessons"]) == lessons[:2]
    found = discovery.one(str(root), "docker-builds")
    assert (found.hosts, found.source, found.problems) == (["hermes"], "local-agent-created", [])
    assert all(text in found.skill.body for text in DOCKER) and "docker" in found.skill.description
    assert skills("lint", found.path).code == 0
    assert len(skills("extract").json) == 1
    assert cli("undo").code == 0 and shelf.snapshot() == {}


def test_forgetting_a_lesson_takes_its_text_out_of_the_new_skill(lessons, skills, cli, root):
    skills("extract", "tips", "--lesson", lessons[0], "--lesson", lessons[4], "--host", "claude-code")
    cli("forget", lessons[0])
    text = (root / ".claude/skills/tips/SKILL.md").read_text()
    assert "base image" not in text and "Prefer teal" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["docker"], "never overwritten"),
        (["docker", "--skills-dir", "elsewhere"], "never overwritten"),
        (["../up", "docker"], "cannot name a skill"),
        (["Docker"], "cannot name a skill"),
        (["zebra-stripes"], "No lesson is about"),
        (["new", "docker", "--description", "x" * 1025], "at most 1,024"),
    ],
)
def test_a_refusal_changes_nothing(lessons, shelf, skills, arguments, cause):
    shelf.add("docker")
    before = shelf.snapshot()
    result = skills("extract", *arguments)
    assert result.code == 1 and cause in result.err and shelf.snapshot() == before


def test_the_script_writes_into_the_workspace_once(lessons, process, root):
    assert process("docker-tips", root, "docker build", script="extract-skill.sh").code == 0
    skill = skill_file.read(str(root / "skills/docker-tips"))
    assert skill.fields["metadata"]["source"] == "learning/extract" and DOCKER[0] in skill.body
    for name in ("docker-tips", "-x"):
        assert process(name, root, "postgres", script="extract-skill.sh").code == 1
    assert skill_file.read(skill.path).data == skill.data
