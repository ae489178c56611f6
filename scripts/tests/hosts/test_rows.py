import pytest

from lessonbook.hosts.rows import epoch

TEN_O_CLOCK = 1772445600


@pytest.mark.parametrize(
    "stamp",
    [
        "2026-03-02T10:00:00Z",
        "2026-03-02T10:00:00+0000",
        "2026-03-02T10:00:00.000+0000",
        "2026-03-02T15:30:00+0530",
        "2026-03-02T02:00:00.000000000-0800",
        "2026-03-02T11:00:00+01:00",
        TEN_O_CLOCK,
        TEN_O_CLOCK * 1000,
    ],
)
def test_a_time_is_read_however_it_is_spelled(stamp):
    assert epoch(stamp) == TEN_O_CLOCK


@pytest.mark.parametrize("stamp", ["", "soon", "1969-01-01T00:00:00Z", "9999-01-01T00:00:00Z", None, -1, []])
def test_what_is_no_plausible_time_reads_as_none(stamp):
    assert epoch(stamp) == 0
