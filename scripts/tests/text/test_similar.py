from itertools import permutations

from lessonbook.text import similar, tokens


def test_a_weight_does_not_depend_on_the_order_of_a_set():
    terms = tokens.terms("reply customer tickets within one business")
    assert len({similar.weight(order) for order in permutations(terms)}) == 1
