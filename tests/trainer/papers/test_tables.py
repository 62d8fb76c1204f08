import numpy as np
import pytest
from scipy.stats import ttest_rel

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.papers.mlp_tables import mlp_tables
from dgaforge.trainer.papers.rbf_tables import paired_t_test, rbf_tables
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.synthetic import synthetic_readings

PPM, LABELS = synthetic_readings()
RBF = TrainingOptions("hrbf", "paper", normalisation="log")
NOISE = Samples.of(PPM[:80], GASES, np.random.default_rng(0).choice(["D1", "D2", "T1", "T2"], 80))


def test_the_rbf_tables_have_the_papers_layout():
    tables = rbf_tables(Samples.of(PPM, GASES, LABELS), RBF)
    assert [run.centres[0] for run in tables.sweep.values()] == [9, 18, 36, 72, 134]
    assert [(each.branches, each.rows) for each in tables.subnetworks] == [
        (("N", "fault"), 268),
        (("electrical", "thermal", "cellulose"), 224),
        (("PD", "LED", "HED"), 88),
        (("OH1", "OH2"), 60),
        (("CD", "OH2-CD", "ED-CD"), 76),
    ]
    assert min(each.measures.mean["sensitivity"] for each in tables.subnetworks) > 0.9
    means = [
        np.mean([c.sensitivity.value for c in run.measures.by_class]) for run in (tables.hierarchical, tables.flat)
    ]
    assert tables.hierarchical.measures.mean["sensitivity"] == pytest.approx(means[0])
    assert tables.t_tests["sensitivity, by class"].difference == pytest.approx(means[0] - means[1])


def test_rbf_scores_on_random_labels_are_chance():
    tables = rbf_tables(NOISE, RBF)
    assert max(run.measures.accuracy.value for run in (tables.hierarchical, *tables.sweep.values())) < 0.4
    assert max(each.measures.accuracy.value for each in tables.subnetworks) < 0.7


def test_only_the_papers_kind_of_score_rewards_learning_by_heart():
    options = TrainingOptions("adaptive-mlp", "paper", algorithm="lbfgs", transfer="tanh", folds=2)
    tables = mlp_tables(NOISE, options)
    assert tables.best.training_score > 0.9
    assert tables.cross_validated.value == tables.best.cross_validated.value < 0.4


def test_the_t_test_is_students_paired_one():
    first, second = np.random.default_rng(0).random((2, 9))
    test, expected = paired_t_test(first, second), ttest_rel(first, second)
    assert (test.t, test.p) == pytest.approx((expected.statistic, expected.pvalue))
    assert paired_t_test(first, first).p is None


def test_too_few_rows_for_the_folds_are_refused():
    with pytest.raises(InputError, match="4 folds need 4 unrelated readings"):
        rbf_tables(NOISE.take(np.arange(3)), RBF)
