import os

import pytest

from lessonbook.errors import LessonbookError
from lessonbook.files import reading
from lessonbook.files.reading import read_text


def test_a_warning_names_the_file_only_when_bytes_were_unreadable(tmp_path):
    path = tmp_path / "notes.md"
    path.write_bytes("café\r\n".encode("utf-16"))
    assert read_text(str(path)) == ("café\n", "")
    path.write_bytes(b"caf\xe9")
    text, warning = read_text(str(path))
    assert text == "café"
    assert warning.startswith(f"{path}: 1 byte was unreadable")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: None, "does not exist"),
        (lambda path: path.symlink_to("gone"), "is a link to a file that does not exist"),
        (os.mkdir, "is a folder"),
        (os.mkfifo, "is a pipe"),
        (lambda path: path.write_text("x" * 11), "11 bytes, over the limit of 10 bytes"),
    ],
)
def test_the_error_names_the_cause(tmp_path, make, cause):
    make(tmp_path / "notes.md")
    with pytest.raises(LessonbookError, match=cause):
        read_text(str(tmp_path / "notes.md"), 10)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_streamed_lines_are_whole_across_blocks(tmp_path, monkeypatch, encoding, newline):
    monkeypatch.setattr(reading, "MEGABYTE", 67)
    expected = [f"line {number} " + "é🙂" * (number % 9) for number in range(200)]
    path = tmp_path / "lines"
    path.write_bytes(newline.join(expected).encode(encoding))
    lines = reading.Lines(str(path), limit=10**6, longest=100)
    assert (list(lines), lines.unreadable) == (expected, 0)
