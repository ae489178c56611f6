import pytest

from lessonbook.hosts import yaml_settings
from lessonbook.hosts.json_settings import BadSettings

PATH = ("plugins", "enabled")
NEW = "plugins:\n  enabled:\n    - ours\n"

EDITS = [
    ("", NEW),
    ("# mine\n", "# mine\n" + NEW),
    ("---\nmodel: x", "---\nmodel: x\n" + NEW.rstrip()),
    ("a:\r\n  plugins: 1\r\n", "a:\r\n  plugins: 1\r\n" + NEW.replace("\n", "\r\n")),
    ("a: |\n  text\n# end\n", "a: |\n  text\n" + NEW + "# end\n"),
    ("list:\n- a\n", "list:\n- a\n" + NEW),
    ("plugins:\nz: 1\n", NEW + "z: 1\n"),
    ("plugins: null # off\n", "plugins: # off\n  enabled:\n    - ours\n"),
    ("plugins:\n    disabled: []\n", "plugins:\n    disabled: []\n    enabled:\n      - ours\n"),
    ("plugins:\n  enabled:\n  - a # why\n  x: 1\n", "plugins:\n  enabled:\n  - a # why\n  - ours\n  x: 1\n"),
    ("plugins:\n  enabled: ~\n", NEW),
    ("'plugins':\n  enabled: []\n", "'plugins':\n  enabled: [ours]\n"),
    ("plugins:\n  enabled: [a b, 'c'] # why\n", "plugins:\n  enabled: [a b, 'c', ours] # why\n"),
    ("plugins:\n  enabled: [\n    a,\n  ]\n", "plugins:\n  enabled: [\n    a,\n    ours,\n  ]\n"),
    ("plugins: {}\nz: 1\n", "plugins: {enabled: [ours]}\nz: 1\n"),
    ("plugins: {enabled: [probe]}\n", "plugins: {enabled: [probe, ours]}\n"),
    ('{"url": "http://x"}', '{"url": "http://x", plugins: {enabled: [ours]}}'),
]


@pytest.mark.parametrize(("before", "after"), EDITS)
def test_each_way_of_writing_the_list_is_edited_and_restored(before, after):
    notes = {}
    assert yaml_settings.add(before, PATH, "ours", notes) == after
    assert yaml_settings.add(after, PATH, "ours", notes) == after
    assert yaml_settings.take(after, PATH, "ours", notes) == before


def test_a_list_that_others_joined_and_rewrote_stays():
    notes = {}
    yaml_settings.add("model: x\n", PATH, "ours", notes)
    rewritten = "model: x\nplugins:\n  enabled:\n  - 'ours'\n  - theirs\n  disabled: []\n"
    assert yaml_settings.take(rewritten, PATH, "ours", notes) == rewritten.replace("  - 'ours'\n", "")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("plugins: *shared\n", "line 1: plugins is not written as plain YAML"),
        ("plugins:\n  - a\n", "plugins must be a mapping"),
        ("plugins:\n  enabled:\n    a: true\n", "plugins.enabled must be a list"),
        ("plugins:\n  enabled: [a\nz: 1\n", "line 3"),
        ("plugins:\n\tenabled: []\n", "line 2: .* tab"),
        ("a: 1\n---\nb: 2\n", "line 2"),
        ("model x\n", "line 1: expected a name and a colon"),
    ],
)
def test_yaml_that_cannot_be_edited_safely_is_refused(text, reason):
    with pytest.raises(BadSettings, match=reason):
        yaml_settings.add(text, PATH, "ours", {})
