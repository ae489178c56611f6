from lessonbook.text.memo import remembered


def watched(characters):
    asked = []
    return asked, remembered(lambda text: asked.append(text) or text.upper(), characters)


def test_a_text_that_comes_again_is_not_worked_out_again():
    asked, upper = watched(1000)
    assert [upper(text) for text in ("a", "b", "a")] == ["A", "B", "A"]
    assert asked == ["a", "b"]


def test_a_full_memory_starts_afresh():
    asked, upper = watched(1000)
    first, second = "a" * 600, "b" * 600
    for text in (first, second, second, first):
        assert upper(text) == text.upper()
    assert asked == [first, second, first]


def test_a_huge_text_is_not_kept_and_pushes_nothing_out():
    asked, upper = watched(1000)
    huge = "x" * 5000
    for text in ("a", huge, huge, "a"):
        upper(text)
    assert asked == ["a", huge, huge]
