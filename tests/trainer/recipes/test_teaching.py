import numpy as np
import pytest

from dgaforge.trainer.classical import diagnose
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import FAULT_GASES
from dgaforge.trainer.recipes.teaching import with_teaching

HOT, ARC = [50, 100, 20, 900, 1], [500, 200, 25, 250, 300]


def taught(labels, confirmed):
    samples = Samples.of([HOT, ARC], FAULT_GASES, labels, confirmed=confirmed)
    rows = with_teaching(Rows(samples.ppm, samples.truth * 1.0, np.ones(2)), samples, seed=0)
    return rows.take(slice(2, None)), np.array(samples.classes)


def test_copies_of_confirmed_rows_get_the_triangles_zone():
    rows, classes = taught(["T3", "D2"], [1, 0])
    zones = diagnose(dict(zip(FAULT_GASES, rows.x.T, strict=True)))["duval_triangle_1"].text()
    assert (classes[rows.targets.argmax(axis=1)] == zones).all()
    assert np.mean(zones == "T3") > 0.95
    assert rows.weight.sum() == pytest.approx(1.5)


@pytest.mark.parametrize(("labels", "confirmed"), [(["T3", "D2"], 0), (["D2", "T3"], 1), (["mine", "yours"], 1)])
def test_the_triangle_teaches_nothing_where_no_inspection_agrees_with_it(labels, confirmed):
    assert not len(taught(labels, confirmed)[0].x)
