import random

import pytest

from lessonbook.text.decode import clean, decode

TEXT = "# Notes\n- Café 不要提交 🙂\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [TEXT, "- 提交之前先运行测试，不要跳过任何一个检查步骤\n- 使用简短的列表\n"])
def test_every_unicode_form_reads_alike(encoding, mark, newline, text):
    assert decode((mark + text.replace("\n", newline)).encode(encoding)) == (text, 0)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "- 提交之前要先运行测试，不能跳过这个步骤"),
        ("cp950", "- 提交之前要先執行測試，不能跳過這個步驟"),
        ("cp932", "- コミットの前にテストを実行してください"),
        ("euc_jp", "- コミットの前にテストを実行してください"),
        ("cp949", "- 커밋하기 전에 테스트를 실행해야 한다"),
        ("cp1251", "- Перед коммитом всегда запускайте тесты"),
        ("cp1252", "- Prüfe die Größe – “déjà vu”, très répété à côté"),
    ],
)
def test_a_file_in_a_legacy_encoding_is_recognised(encoding, text):
    assert decode(text.encode(encoding))[0] == text


def test_stray_bytes_are_guessed_and_counted_and_spoil_nothing_else():
    assert decode(TEXT.encode() + b"it\x92s \x81") == (TEXT + "it’s \ufffd", 2)


def test_zero_bytes_in_utf8_are_dropped():
    assert decode(b"one\0 two\n" + b"\0" * 4096) == ("one two\n", 0)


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
        text = clean(decode(data)[0])
        assert b"\0" not in text.encode("utf-8")
        assert clean(text) == text
