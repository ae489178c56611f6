import hashlib
import json
from pathlib import Path

import pytest

from lessonbook.files.block import BEGIN

NEW = "---\nname: deploy\ndescription: Deploy the café.\n---\n\n1. Run the tests.\n"


def digest(file):
    return hashlib.sha256(file.read_bytes()).hexdigest()


@pytest.fixture
def target(shelf):
    return shelf.add("deploy")


@pytest.fixture
def apply(target, root, skills):
    def run(*flags, content=NEW, approve=True):
        (root / "new.md").write_bytes(content.encode() if isinstance(content, str) else content)
        arguments = ("--target", target, "--content-file", "new.md", "--expected-sha256", digest(target))
        return skills("apply", *arguments, *["--approve"] * approve, *flags)

    return run


@pytest.fixture
def proposal(deploy, root, skills):
    skills("propose", "--skill", "deploy", "--output", "proposal.json", "--content-output", "new.md")
    return root / "proposal.json"


@pytest.mark.parametrize(
    ("flags", "content", "reason"),
    [
        (["--expected-sha256", "0" * 64], NEW, "hash-mismatch"),
        (["--target", "gone/SKILL.md"], NEW, "target-not-found"),
        ([], "", "verify-failed"),
        ([], "Only a body\n", "verify-failed"),
        ([], NEW.replace("Deploy the", "Use: the"), "verify-failed"),
        ([], f"{NEW}{BEGIN}\n", "verify-failed"),
        ([], NEW + "x" * 100_000, "verify-failed"),
        (["--pre-verify-command", "false"], NEW, "verify-failed"),
    ],
    ids=["hash", "target", "empty", "no front matter", "not YAML", "open block", "too long", "pre-verify"],
)
def test_a_refusal_exits_1_before_the_verify_command_runs(apply, shelf, root, flags, content, reason):
    before = shelf.snapshot()
    result = apply(*flags, "--verify-command", f"touch {root}/ran", content=content)
    assert (result.code, result.json["applied"], result.json["reason"]) == (1, False, reason)
    assert result.err.startswith("error: ") and shelf.snapshot() == before and not (root / "ran").exists()


def test_nothing_is_written_without_approval_or_in_a_dry_run(apply, shelf, root):
    before = shelf.snapshot()
    refused, dry = apply(approve=False), apply("--dry-run", approve=False)
    assert (refused.code, refused.json["reason"]) == (1, "approval-required")
    assert dry.code == 0 and "+1. Run the tests." in dry.json["diff"]
    assert shelf.snapshot() == before and not (root / "learning").exists()


def test_the_pre_verify_command_sees_a_copy_and_the_verify_command_the_real_file(apply, target):
    has = 'grep -q tests "$HERMES_CURATOR_TARGET_PATH" && grep -q build "$LESSONBOOK_BACKUP_PATH"'
    result = apply(
        "--pre-verify-command", f"{has} && grep -q tests SKILL.md && grep -q build {target}",
        "--verify-command", f'{has} && grep -q tests {target} && test -f "$HERMES_CURATOR_MANIFEST_PATH"',
    )  # fmt: skip
    stages = [stage["name"] for stage in result.json["verify"]["stages"]]
    assert stages == ["builtin-structural", "pre-verify-command", "verify-command"]
    assert result.code == 0 and target.read_text() == NEW and result.json["new_sha256"] == digest(target)


@pytest.mark.parametrize(("command", "code"), [("echo junk >> SKILL.md; exit 3", 3), ("sleep 30", 124)])
def test_a_verify_command_that_fails_or_hangs_restores_the_file(apply, shelf, monkeypatch, command, code):
    monkeypatch.setattr("lessonbook.skills.applying.VERIFY_SECONDS", 0.1 if code == 124 else 60)
    before = shelf.snapshot()
    result = apply("--verify-command", command)
    assert (result.code, result.json["verify"]["exit_code"]) == (1, code) and shelf.snapshot() == before


def test_an_edit_made_while_the_checks_run_is_kept(apply, target):
    result = apply("--pre-verify-command", f"echo mine >> {target}")
    assert result.json["reason"] == "hash-mismatch" and target.read_text().endswith("build.\nmine\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_content_is_written_the_way_the_target_is_saved(apply, target, encoding):
    apply(content=NEW.replace("\n", "\r\n").encode(encoding))
    assert target.read_bytes() == NEW.encode()
    assert apply().json["reason"] == "unchanged"


def test_content_that_is_not_text_is_refused(apply, target):
    result = apply(content=NEW.encode() + b"\xff\x00\x01")
    assert result.code == 1 and "is not UTF-8" in result.err and "build" in target.read_text()


def test_rollback_works_from_another_folder_and_can_be_repeated(apply, target, home, cli, monkeypatch):
    before = target.read_bytes()
    manifest = apply("--backup-dir", "copies").json["manifest_path"]
    monkeypatch.chdir(home)
    assert cli("skill", "rollback", "--manifest", manifest, "--dry-run").code == 0
    assert target.read_text() == NEW
    for _ in range(2):
        assert cli("skill", "rollback", "--manifest", manifest).code == 0 and target.read_bytes() == before
    assert not (home / "learning").exists()


def test_a_later_edit_stops_rollback_and_force_keeps_a_copy_of_it(apply, target, skills, cli):
    before = target.read_bytes()
    manifest = apply().json["manifest_path"]
    target.write_text(NEW + "Mine.\n")
    refused = skills("rollback", "--manifest", manifest)
    assert (refused.code, refused.json["reason"]) == (1, "target-changed")
    assert "would be refused" in skills("restore-drill", "--manifest", manifest).json["warnings"][0]
    assert skills("rollback", "--manifest", manifest, "--force").code == 0 and target.read_bytes() == before
    assert cli("undo").code == 0 and target.read_text() == NEW + "Mine.\n"


@pytest.mark.parametrize(
    ("key", "content", "reason"),
    [
        ("backup_path", "damaged", "backup-not-found"),
        ("backup_path", None, "backup-not-found"),
        ("manifest_path", "{", "manifest-not-readable"),
        ("manifest_path", None, "manifest-not-found"),
    ],
)
def test_a_damaged_backup_fails_both_rollback_and_drill(apply, target, skills, key, content, reason):
    done = apply().json
    Path(done[key]).write_text(content) if content else Path(done[key]).unlink()
    refused = skills("rollback", "--manifest", done["manifest_path"], "--force")
    drilled = skills("restore-drill", "--manifest", done["manifest_path"])
    assert (refused.code, refused.json["reason"]) == (1, reason) and target.read_text() == NEW
    assert (drilled.code, drilled.json["status"]) == (1, "fail")


def test_the_drill_restores_into_its_own_folder_and_opens_the_gate(apply, target, skills, root):
    before = target.read_bytes()
    manifest = apply().json["manifest_path"]
    gated = ("--require-restore-drill", "--restore-drill-state-file", "state.json")
    assert apply(*gated, content=NEW + "More.\n").json["reason"] == "restore-drill-required"
    drill = ("restore-drill", "--manifest", manifest, "--target-dir", "drill", "--state-file", "state.json")
    assert Path(skills(*drill).json["restored_target"]).read_bytes() == before and target.read_text() == NEW
    assert json.loads((root / "drill/restore-drill-report.json").read_text())["status"] == "pass"
    assert skills(*drill).json["errors"] == ["drill-target-not-empty"]
    assert apply(*gated, content=NEW + "More.\n").code == 0


def test_the_drill_notices_a_rollback_that_restores_nothing(apply, skills, monkeypatch):
    manifest = apply().json["manifest_path"]
    monkeypatch.setattr("lessonbook.files.disk.publish", lambda path, delete: None)
    assert "did not come back" in skills("restore-drill", "--manifest", manifest).json["errors"][0]


def test_a_proposal_cites_its_evidence_verifies_and_applies(proposal, deploy, skills, root):
    made = json.loads(proposal.read_text())
    (cited,) = made["proposed_actions"][0]["evidence"]
    assert (cited["source"], cited["line"]) == ("/t/s1", 3) and made["expected_sha256"] == digest(deploy)
    assert skills("verify", "--proposal-file", proposal, "--skill", "deploy").json["passed"]
    assert skills("verify", "--proposal-file", proposal, "--skill", "other").code == 1
    arguments = ("--target", deploy, "--expected-sha256", digest(deploy), "--approve")
    assert skills("apply", *arguments, "--proposal-file", proposal).code == 0
    assert deploy.read_bytes() == (root / "new.md").read_bytes() and digest(deploy) == made["new_sha256"]
    assert skills("propose", "--skill", "deploy").json["proposed_actions"][0]["kind"] == "no-change"


@pytest.mark.parametrize(
    ("old", "new", "check"),
    [
        ("with python3", "with sudo", "lines_are_accepted_lessons"),
        ("+<!-- learnings:end", "+Always verify first.\\n+<!-- learnings:end", "lines_are_accepted_lessons"),
        (" 1. Run the build.", "-1. Run the build.", "non_destructive"),
        ("+<!-- learnings:begin -->\\n", "", "managed_block_only"),
        ('"mutation_allowed": false', '"mutation_allowed": true', "mutation_blocked_by_default"),
        ('"expected_sha256": "', '"expected_sha256": "0', "target_unchanged"),
    ],
)
def test_a_changed_proposal_fails_and_is_not_applied(proposal, deploy, skills, old, new, check):
    proposal.write_text(proposal.read_text().replace(old, new))
    verdict, before = skills("verify", "--proposal-file", proposal), digest(deploy)
    assert verdict.code == 1 and verdict.json["checks"][check] is False
    arguments = ("--target", deploy, "--expected-sha256", before, "--approve", "--proposal-file", proposal)
    assert skills("apply", *arguments).json["reason"] == "verdict-failed" and digest(deploy) == before


def test_another_skills_lesson_is_not_grounded(proposal, shelf, teach, skills):
    shelf.add("other")
    teach("other", "Warm the cache first")
    made, foreign = json.loads(proposal.read_text()), skills("propose", "--skill", "other").json
    lines = (each["proposed_actions"][0]["description"] for each in (made, foreign))
    proposal.write_text(json.dumps({**made, "diff": made["diff"].replace(*lines)}))
    assert skills("verify", "--proposal-file", proposal).json["checks"]["grounded_in_evidence"] is False


def test_a_verdict_vouches_for_exactly_the_bytes_that_it_saw(proposal, deploy, skills, root):
    (root / "verdict.json").write_text(skills("verify", "--proposal-file", proposal).out, encoding="utf-16")
    (root / "other.md").write_text((root / "new.md").read_text() + "More.\n")
    bound = ("--target", deploy, "--expected-sha256", digest(deploy), "--verdict-file", "verdict.json")
    assert (
        skills("apply", *bound, "--approve", "--content-file", "other.md").json["reason"] == "verdict-failed"
    )
    assert skills("apply", *bound, "--approve", "--content-file", "new.md").json["applied"]


def test_a_spilling_proposal_of_one_chosen_lesson_applies(shelf, teach, skills):
    file = shelf.add("deploy", body="-- x\n" * 18_100)
    chosen, _ = teach("deploy", "Warm the cache first"), teach("deploy", "Tag the release by hand")
    skills("propose", "--skill", "deploy", "--lesson", chosen, "--output", "p.json")
    skills(
        "apply",
        "--target",
        file.parent,
        "--expected-sha256",
        digest(file),
        "--approve",
        "--proposal-file",
        "p.json",
    )
    spilled = (file.parent / "references/learned-lessons.md").read_text()
    assert "Warm the cache" in spilled and "Tag the release" not in spilled


@pytest.mark.parametrize("content", ["# Proposal", "[]", "{}", '{"target_path": 1, "diff": ""}'])
def test_a_file_that_is_no_proposal_is_refused(shelf, root, skills, content):
    (root / "p.json").write_text(content)
    result = skills("verify", "--proposal-file", "p.json")
    assert result.code == 1 and "learnings skill propose" in result.err


def test_propose_never_saves_over_the_skill(deploy, skills):
    before = deploy.read_bytes()
    assert skills("propose", "--skill", "deploy", "--content-output", deploy).code == 1
    assert deploy.read_bytes() == before
