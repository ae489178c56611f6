import os

import pytest

from lessonbook.errors import LessonbookError
from lessonbook.files.reading import read_text


def test_a_file_that_is_not_unicode_is_refused_with_its_line(tmp_path):
    path = tmp_path / "notes.md"
    path.write_bytes("café\r\n".encode("utf-16"))
    assert read_text(str(path)) == "café\n"
    path.write_bytes(b"one\ncaf\xe9")
    with pytest.raises(LessonbookError, match="line 2 is not UTF-8"):
        read_text(str(path))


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
