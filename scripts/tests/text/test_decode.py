import random

import pytest

from lessonbook.text.decode import clean, decode, problem

TEXT = "# Notes\n- Café 不要提交 🙂\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [TEXT, "- 提交之前先运行测试，不要跳过任何一个检查步骤\n- 使用简短的列表\n"])
def test_every_unicode_form_reads_alike(encoding, mark, newline, text):
    data = (mark + text.replace("\n", newline)).encode(encoding)
    assert (decode(data), problem(data)) == (text, "")


def test_other_bytes_are_replaced_and_their_line_is_named():
    data = TEXT.encode() + b"it\x92s"
    assert decode(data) == TEXT + "it\ufffds"
    assert problem(data) == "line 3 is not UTF-8. Save the text as UTF-8"


@pytest.mark.parametrize(
    ("dirty", "expected"),
    [
        ("a\0b\x07\tc\r\nd", "ab\tc\nd"),
        ("\x1b[1;31merror\x1b[0m \x1b]0;title\x07here", "error here"),
        ("half \ud83d pair", "half \ufffd pair"),
        ("caf\udcc3\udca9", "café"),
        ("\ufeffsafe\u202etxt", "safetxt"),
        ("👩\u200d💻 می\u200cخواهم\n", "👩\u200d💻 می\u200cخواهم\n"),
    ],
)
def test_clean(dirty, expected):
    assert clean(dirty) == expected


def test_any_bytes_give_text_that_can_be_stored():
    rng = random.Random(5)
    for _ in range(2000):
        data = bytes(
            rng.choices(b"\0\0a\r\n\x1b[m\xff\xfe\xd8\xed\xa0\x80\xe4\xb8\xc2", k=rng.randint(0, 24))
        )
        text = clean(decode(data))
        assert b"\0" not in text.encode("utf-8")
        assert clean(text) == text
