import pytest

from lessonbook.files import reading
from lessonbook.importing.encodings import Lines, decode

TEXT = "# Notes\n- Café 不要提交 🙂\n"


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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_streamed_lines_are_whole_across_blocks(tmp_path, monkeypatch, encoding, newline):
    monkeypatch.setattr(reading, "MEGABYTE", 67)
    expected = [f"line {number} " + "é🙂" * (number % 9) for number in range(200)]
    path = tmp_path / "lines"
    path.write_bytes(newline.join(expected).encode(encoding))
    lines = Lines(str(path), limit=10**6, longest=100)
    assert (list(lines), lines.unreadable) == (expected, 0)
