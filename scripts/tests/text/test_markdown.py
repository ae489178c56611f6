import pytest

from lessonbook.text import markdown


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("---\na: b\n---\nx", "front front front text"),
        ("---\nx", "text text"),
        ("```sh\n# x\n```\n# y", "fence code fence text"),
        ("````\n```\n````", "fence code fence"),
        ("- ~~~\n  ```\n  ~~~", "fence code fence"),
        ("> ```\n> x\n> ```", "fence code fence"),
        ("```x``` y\nz", "text text"),
        ("```\n# x", "open text"),
        ("````\n```\nx\n```", "open fence code fence"),
        ("<!-- a\n```\n-->\nx", "comment comment comment text"),
        ("<!-- a\nx", "text text"),
        ("```\n<!--\n```\n-->", "fence code fence text"),
    ],
)
def test_each_line_has_a_kind(text, kinds):
    assert [line.kind for line in markdown.scan(text.split("\n"))] == kinds.split()


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("---\na: b\n--- \nbody\n", ("a: b\n", "body\n")),
        ("---\n---", ("", "")),
        ("---\na: b\n", (None, "---\na: b\n")),
        ("x\n---\na\n---\n", (None, "x\n---\na\n---\n")),
    ],
)
def test_front_matter_is_split_off(text, parts):
    assert markdown.split_front_matter(text) == parts
