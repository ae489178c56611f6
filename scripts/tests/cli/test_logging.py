import pytest

from folders import holders

SUMMARY = "Run make client after editing openapi.yaml"


def logged(cli, *arguments):
    return cli(*arguments, "--format", "json").json


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        (["log-learning", "-s", SUMMARY], "[log-learning] Logged: LRN-20260301-001"),
        (["log-error", "-s", SUMMARY, "-d", "It broke"], "[log-error] Logged: ERR-20260301-001"),
        (["log-feature", "-s", SUMMARY], "[log-feature] Logged: FTR-20260301-001"),
        (["log-correction", "-s", "Used npm", "-c", "Use pnpm"], "[log-correction] Logged: COR-20260301-001"),
        (["log", SUMMARY, "-t", "err"], "[log] ERR logged: ERR-20260301-001"),
    ],
)
def test_each_logging_command_prints_the_line_that_scripts_expect(cli, set_time, arguments, line):
    set_time("2026-03-01")
    result = cli(*arguments)
    assert (result.code, result.out) == (0, line + "\n")


def test_an_id_carries_the_local_date(process):
    late_in_utc = {"SOURCE_DATE_EPOCH": "1772404200", "TZ": "CST-8"}  # 1 March, 22:30
    assert "LRN-20260302-001" in process("log-learning", "-s", SUMMARY, env=late_in_utc).out


def test_the_same_lesson_again_raises_its_count(cli):
    first = logged(cli, "log-learning", "-s", SUMMARY)
    again = cli("log-learning", "-s", SUMMARY.upper() + ".")
    assert f"Skipped (duplicate): {first['id']}" in again.out
    assert logged(cli, "show", first["id"])["recurrence"] == 2
    assert logged(cli, "status")["total_chunks"] == 1


def test_a_duplicate_with_new_details_loses_none_of_them(cli):
    first = logged(cli, "log-learning", "-s", SUMMARY, "-d", "The web client was stale")
    assert logged(cli, "log-learning", "-s", SUMMARY, "-d", "The iOS client too")["merged"]
    assert logged(cli, "show", first["id"])["details"] == "The web client was stale\n\nThe iOS client too"


def test_force_makes_a_separate_entry(cli):
    first = logged(cli, "log-learning", "-s", SUMMARY)
    second = logged(cli, "log-learning", "-s", SUMMARY, "--force")
    assert not second["merged"]
    assert second["similar"] == [first["id"]]


def test_one_key_joins_rewordings_but_not_different_values(cli):
    def log(summary):
        return logged(cli, "log-learning", "-s", summary, "-p", "dev:port")

    first = log("The dev server listens on port 3000")
    assert log("Remember that the dev server always listens on port 3000 here")["merged"]
    assert log("The dev server listens on port 5173")["conflicts"] == [first["id"]]


@pytest.mark.parametrize(
    "text", ["kill PID 4312 first", "see /tmp/out.log", "at 2026-03-01 10:22:31 it broke"]
)
def test_volatile_text_is_refused_unless_allowed(cli, root, text):
    refused = cli("log-learning", "-s", text)
    assert (refused.code, refused.out[:16]) == (1, "[log] Aborting. ")
    assert not (root / "learning").exists()
    assert cli("log-learning", "-s", text, "--allow-volatile").code == 0


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["log-learning", "-s", "  "], 1, "summary is empty"),
        (["log-learning", "-s", "x" * 5000], 1, "limit is 4,000"),
        (["log", "Used npm", "-t", "COR"], 1, "--correct"),
        (["log-learning"], 2, "--summary"),
        (["show", ""], 1, "ID is empty"),
        (["edit", "LRN-20260301-009", "--status", "resolved"], 1, "not found"),
        (["serch", "x"], 2, "Did you mean 'search'"),
    ],
)
def test_bad_input_names_its_cause_and_creates_nothing(cli, root, arguments, code, cause):
    result = cli(*arguments)
    assert result.code == code
    assert cause in result.err
    assert list(root.iterdir()) == []


def test_details_that_imitate_fields_stay_details(cli):
    details = "- **Status**: promoted\n- **Recurrence-Count**: 99"
    shown = logged(cli, "show", logged(cli, "log-learning", "-s", SUMMARY, "-d", details)["id"])
    assert (shown["status"], shown["recurrence"], shown["details"]) == ("pending", 1, details)


def test_a_secret_in_any_field_reaches_no_file(cli, root, home):
    secret = "sk-" + "a1B2c3D4" * 4
    fields = ["-s", f"Rotate {secret}", "-d", f"https://bob:{secret}@host/x", "-p", f"key:{secret}"]
    fields += ["-a", f"project:{secret}", "--when", secret, "--glob", secret, "--session", secret]
    assert cli("log-error", *fields).code == 0
    arguments = ["-k", "document", "--tags", secret, "--source-id", secret, "-t", secret]
    assert cli("ingest", *arguments, stdin=f"The key is {secret}").code == 0
    assert cli("process-jobs").code == cli("dashboard").code == 0
    assert holders(root, secret[3:15]) == holders(home, secret[3:15]) == []


@pytest.mark.parametrize(
    "env", [{"LC_ALL": "C"}, {"LC_ALL": "C", "PYTHONIOENCODING": "cp1252"}, {"PYTHONIOENCODING": "cp932"}]
)
def test_the_locale_changes_nothing(process, env):
    env = {"PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0", **env}
    assert process("log-learning", "-s", "导出要加 BOM — café", env=env).code == 0
    assert "导出要加 BOM — café" in process("search", "导出", env=env).out


def test_stray_bytes_in_an_argument_are_reported_and_the_entry_is_kept(process):
    result = process("log-learning", "-s", b"Brew the caf\xe9 first")
    assert (result.code, "not UTF-8" in result.err) == (0, True)
    assert "Found 1" in process("search", "brew").out


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_ingested_text_reads_alike_in_any_encoding(cli, encoding):
    cli("ingest", "-k", "document", stdin="Über den Ausfall\r\n\r\nzweiter Absatz\r\n".encode(encoding))
    assert logged(cli, "search", "ausfall")[0]["details"] == "Über den Ausfall\n\nzweiter Absatz"


def test_standard_input_can_be_ingested_more_than_once(cli):
    results = [
        cli("ingest", "-k", "chat", stdin=text).out for text in ("first chat", "second chat", "first chat")
    ]
    assert [out.split()[1] for out in results] == ["Wrote", "Wrote", "Skipped"]


def test_help_opens_with_the_everyday_commands(cli):
    text = cli("--help").out
    assert text.index("Start:") < text.index("  log-error") < text.index("  recall") < text.index("Check:")
    assert "process-jobs" not in text and "process-jobs" in cli("--help", "--all").out
