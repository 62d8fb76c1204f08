import numpy as np
import pytest

from dgaforge.trainer.likely import likely_text

CLASSES = ("N", "D1", "D2", "T3")


@pytest.mark.parametrize(
    ("probability", "index", "text"),
    [
        ([0, 2, 3, 95], 3, "T3"),
        ([0, 40, 55, 5], 2, "D1 or D2"),
        ([0, 40, 35, 25], 1, "D1 or D2 or T3"),
        ([99.5, 0.5, 0, 0], 0, "N"),
        ([60, 1, 0, 39], 0, "N or T3"),
        ([0, 95, 5, 0], 2, "D1 or D2"),  # a hierarchy's class need not be the likeliest
        ([0, 0, 0, 0], 255, ""),
        ([np.nan] * 4, -1, ""),
    ],
)
def test_the_likely_classes(probability, index, text):
    for scale in (0.01, 327.68):
        assert likely_text(CLASSES, np.array([probability]) * scale, [index]).tolist() == [text]


def test_each_reading_gets_its_own_among_many_classes_and_none_gets_none():
    classes = [f"c{index}" for index in range(64)]
    assert likely_text(classes, np.eye(64)[::-1], range(63, -1, -1)).tolist() == classes[::-1]
    assert likely_text(classes, np.zeros((0, 64)), []).tolist() == []
