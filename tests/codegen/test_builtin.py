import numpy as np
import pytest

from dgaforge.codegen.c.plan import constants_size
from dgaforge.codegen.model import load_model
from dgaforge.trainer.classes import IEC_CLASSES
from dgaforge.trainer.gases import FAULT_GASES
from tests.benchmarks import builtin_model
from tests.benchmarks.builtin_model import TYPICAL, WATCH
from tests.benchmarks.limits import report
from tests.support import real_data
from tests.textbook import TEXTBOOK


def test_the_built_in_model():
    model = load_model()
    assert (model.gases, model.classes) == (FAULT_GASES, IEC_CLASSES)
    assert constants_size(model.program) <= 2000
    assert model.predict(list(TEXTBOOK.values())).tolist() == list(TEXTBOOK)


def test_the_built_in_model_does_not_call_a_great_deal_of_one_gas_normal():
    ppm = np.vstack([np.eye(5) * level + rest for level in (3000, 30_000) for rest in (0, 2, 20)])
    assert "N" not in load_model().predict(ppm)


def test_oil_below_the_watch_limits_is_normal_and_any_gas_above_its_typical_value_is_not():
    model, generator = load_model(), np.random.default_rng(1)
    low = WATCH * generator.random((5000, 5)) ** generator.choice([1, 4], (5000, 5))
    assert np.mean(model.predict(low) == "N") > 0.97
    for gas in range(5):
        assert np.mean(model.predict(np.where(np.arange(5) == gas, 1.05 * TYPICAL, low)) == "N") < 0.02


def test_the_likely_classes_say_what_is_in_doubt():
    readings = [(3, 2, 1, 0.5, 0), (555, 1050, 489, 3520, 29), (300, 60, 8, 70, 190), (0, 0, 0, 0, 0)]
    assert load_model().likely(readings).tolist() == ["N", "T3", "D1 or D2", ""]


@pytest.mark.full
def test_the_built_in_model_is_what_its_recipe_makes_and_is_within_its_limits():
    for name in builtin_model.FILES:
        real_data(name)
    remade, shipped, ppm = builtin_model.remade(), load_model(), builtin_model.pool().ppm
    # Other processors round training differently, so the bits may differ.
    assert np.mean(remade.predict(ppm) == shipped.predict(ppm)) > 0.99
    stated, found = (model.about["cross_validated"]["fault_type"]["value"] for model in (shipped, remade))
    assert found == pytest.approx(stated, abs=0.003)
    assert report([builtin_model.figures(0)]) == 0
