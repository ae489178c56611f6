import pytest

from lessonbook.guard import gate, settings
from lessonbook.guard.call import ToolCall

CONFIG = """\
# the plugin's settings
referents:
  her: Dana O'Neil  # not a comment: 'x
defaults: {room: "4 #B", url: http://a/b}
contradiction_predicates:
- [yes, no]
- - ship
  - 'hold ''em'
mcpscan:
  mode: off
tool_policy:
  allow_tools: [
    read_file,
    "terminal",
  ]
locale: ar
"""


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_settings_and_the_allowlist_carry_over(cli, root, workspace, encoding, newline):
    cli("init")
    (root / "config.yaml").write_bytes(CONFIG.replace("\n", newline).encode(encoding))
    assert cli("guard", "import", "config.yaml", "--dry-run").code == 0
    assert settings.load(workspace.project).preflight == "off"
    results = [cli("guard", "import", "config.yaml") for _ in range(2)]
    assert [(each.code, "locale" in each.err) for each in results] == [(0, True)] * 2
    chosen = settings.load(workspace.project)
    assert (chosen.preflight, chosen.scan) == ("block", "off")
    assert chosen.pairs == [["yes", "no"], ["ship", "hold 'em"]]
    assert (chosen.referents, chosen.defaults) == (
        {"her": "Dana O'Neil"},
        {"room": "4 #B", "url": "http://a/b"},
    )
    assert [gate.decide(workspace, ToolCall(tool), session="s").decision for tool in ("terminal", "x")] == [
        "allow",
        "block",
    ]


def test_another_policy_is_replaced_only_by_force(cli, root):
    cli("guard", "policy", "set", "-", "--global", stdin='{"allow": ["a"]}')
    (root / "config.yaml").write_text(CONFIG)
    assert "--force" in cli("guard", "import", "config.yaml", "--global").err
    assert cli("guard", "import", "config.yaml", "--global", "--force").code == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no"),
        ("model: x", "none of khwarizmi's"),
        ("tool_policy:\n  allowed: [a]", "could allow more"),
        ("tool_policy:\n  allow_tools: [a, b", 'line 2: expected "," or "]"'),
        ("tool_policy:\n\tallow_tools: []", "line 2: a tab is used"),
        ("mcpscan:\n  mode: loud", "scan must be one of"),
        ("defaults: *other", "not supported"),
        ("defaults:\n    a: b\n  c: d", "line 3"),
        ("defaults: {}\ndefaults: {}", "twice"),
    ],
)
def test_a_file_that_cannot_be_carried_over_changes_nothing(cli, root, home, text, message):
    (root / "config.yaml").write_text(text)
    result = cli("guard", "import", "config.yaml", "--global")
    assert (result.code, message in result.err, list(home.iterdir())) == (1, True, [])
