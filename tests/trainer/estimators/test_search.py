import pytest

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.estimators.search import MAX_LAYERS, first_accepted, grow


def visited(error, **options):
    shapes = []
    trials = grow(lambda hidden, restart: (shapes.append(hidden) or error(hidden, restart), restart), **options)
    return list(dict.fromkeys(shapes)), trials[0]


def test_neurons_grow_and_then_layers_while_the_error_falls():
    errors = {(5,): 9, (6,): 8, (7,): 8, (6, 5): 9, (6, 6): 7, (6, 7): 8, (6, 6, 5): 7, (6, 6, 6): 9}
    shapes, best = visited(lambda hidden, restart: errors[hidden] + (restart != 1))
    assert shapes == list(errors)
    assert (best.hidden, best.error, best.model) == ((6, 6), 7, 1)


def test_the_search_is_bounded_when_the_error_always_falls():
    assert visited(lambda hidden, restart: 1 / sum(hidden), most=7)[1].hidden == (7,) * MAX_LAYERS


def test_a_perfect_start_ends_the_search():
    assert visited(lambda hidden, restart: 0, start=(3, 2))[0] == [(3, 2)]


def test_refused_candidates_are_reported_and_skipped():
    assert first_accepted([1, 2, 3, 4], lambda n: f"{n}: no" if n < 3 else None) == (3, ["1: no", "2: no"])
    with pytest.raises(InputError, match=r"None of the 2 .* 2: no"):
        first_accepted([1, 2], lambda n: f"{n}: no")
