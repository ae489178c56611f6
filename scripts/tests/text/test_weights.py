"""A word list that is stemmed on demand gives what one that is stemmed whole would."""

import pytest

from lessonbook.text import tokens, wordlists


@pytest.mark.parametrize("name", ["commonness", "work_words"])
def test_each_term_is_found_in_a_list_that_nothing_else_has_read(name):
    lists = {float(place): words for place, words in enumerate(wordlists.groups(name).values(), 1)}
    whole = {}
    for weight, words in reversed(lists.items()):
        whole.update({term: weight for word in words for term in tokens.terms(word)[:1]})
    for start in {term[:2] for term in whole}:
        weights = tokens.Weights(lists)
        expected = {term: weight for term, weight in whole.items() if term[:2] == start}
        assert {term: weights.get(term) for term in expected} == expected
        assert weights.get(start + "zzz") is None
