import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from dgaforge.trainer.evaluation.comparison import compare
from dgaforge.trainer.evaluation.metrics import auroc, calibration, class_score, proportion, roc_curve
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.gases import FAULT_GASES


@pytest.mark.parametrize(("hits", "rows"), [(0, 5), (5, 5), (81, 263), (1, 1)])
def test_interval_is_wilsons(hits, rows):
    found = proportion(hits, rows)
    assert (found.low, found.high) == pytest.approx(binomtest(hits, rows).proportion_ci(method="wilson"), abs=1e-6)


def test_auroc_matches_scikit_learn_with_ties_and_its_interval_covers_the_truth():
    random, positive = np.random.default_rng(0), np.arange(300) < 100
    score = (random.normal(size=300) + positive).round(1)
    x, y = np.array(roc_curve(positive, score)).T
    assert auroc(positive, score).value == pytest.approx(roc_auc_score(positive, score))
    assert np.trapezoid(y, x) == pytest.approx(roc_auc_score(positive, score))
    estimates = [auroc(positive, random.normal(size=300) + positive) for _ in range(1000)]
    assert 0.93 < np.mean([found.low < 0.76025 < found.high for found in estimates]) < 0.97


def test_rates_of_one_class():
    positive, called = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [8, 2, 4, 16], axis=1).astype(bool)
    found = class_score("a", positive, called, called * 1.0)
    rates = (found.sensitivity, found.specificity, found.false_positive, found.false_negative, found.ppv, found.npv)
    assert [rate.value for rate in rates] == pytest.approx([0.8, 0.8, 0.2, 0.2, 8 / 12, 16 / 18])


def test_a_class_without_rows_has_no_sensitivity():
    found = class_score("a", np.zeros(4, dtype=bool), np.zeros(4, dtype=bool), np.zeros(4))
    assert (found.sensitivity, found.ppv, found.auroc, found.roc) == (None, None, None, ())


def test_calibration_error_does_not_let_opposite_gaps_cancel():
    confidence, right = np.repeat([0.5, 1.0], 10), np.tile(np.arange(10) < 7, 2)
    assert calibration(confidence, right).error == pytest.approx((0.2 + 0.3) / 2)


@pytest.fixture
def answers():
    ppm = [[1, 1, 1, 1, 0], [30, 200, 260, 17, 0], [30, 200, 260, 170, 0], [50, 100, 20, 900, 0], [9, 9, 9, 9, 90]]
    samples = Samples.of(ppm, FAULT_GASES, ["N", "T12", "T2", "T3", "D1"], ("N", "T1", "T2", "T3"))
    probability = np.array([[7, 1, 1, 1], [0, 2, 8, 0], [5, 1, 4, 0], [0, 6, 3, 1], [1, 2, 3, 4]]) / 10
    return Answers(samples, probability, probability.argmax(axis=1))


def test_t12_is_either_class_and_an_unknown_label_is_wrong(answers):
    scores = answers.scores()
    overall = scores.overall
    assert answers.right.tolist() == [True, True, False, False, False]
    assert (overall.top_two.value, overall.fault_type.value, overall.fault_top_two.value) == (0.6, 0.5, 0.5)
    assert scores.confusion["T12"] == [0, 0, 1, 0]
    assert scores.by_class[2].rows == 1
    assert scores.by_class[2].specificity.value == 1


def test_t12_as_a_class_is_scored_strictly(answers):
    strict = Samples.of(answers.samples.ppm[:3], FAULT_GASES, ["T1", "T12", "T2"])
    assert (strict.truth == np.eye(3)).all()


def test_classical_methods_are_scored_on_the_faults(answers):
    methods = {found.method: found for found in compare(answers)}
    assert (methods["This model"].fault_type.value, methods["This model"].family.value) == (0.5, 0.75)
    assert methods["Duval triangle 1"].fault_type.value == 1
    assert methods["Duval triangle 1"].fault_type.rows == 4
    assert methods["Key gas"].fault_type is None
