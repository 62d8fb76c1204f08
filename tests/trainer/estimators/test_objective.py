import numpy as np
import pytest
from scipy.optimize import approx_fprime

from dgaforge.trainer.estimators.objective import LOSSES, Objective
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.network import TRANSFERS, Stage, softmax

TARGETS = np.array([[1, 0, 0], [0, 1, 1], [0.2, 0.5, 0.3], [0, 0, 1]])


def problem(count, *settings):
    random = np.random.default_rng(0)
    rows = Rows(random.normal(size=(count, 2)), np.resize(TARGETS, (count, 3)), random.uniform(0.5, 2, count))
    objective = Objective(rows, *settings)
    return objective, random.normal(size=sum(a * b for a, b in objective.shapes))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("transfer", TRANSFERS)
def test_gradient_is_the_slope_of_the_value(transfer, loss):
    objective, w = problem(12, (4, 3), transfer, loss, 0.7)
    value, gradient = objective(w)
    assert value == pytest.approx(objective.value(w))
    assert gradient == pytest.approx(approx_fprime(w, objective.value), abs=1e-5)


@pytest.mark.parametrize("hidden", [(), (2,), (4, 5)])
@pytest.mark.parametrize("transfer", TRANSFERS)
def test_gauss_newton_matches_the_whole_jacobian(transfer, hidden):
    objective, w = problem(1100, hidden, transfer, "squared", 0)
    root = np.sqrt(objective.rows.weight / objective.rows.weight.sum() * 2 / 3)[:, None]
    jacobian = approx_fprime(w, lambda w: (Stage(objective.layers(w), ()).scores(objective.rows.x) * root).ravel())
    assert objective.gauss_newton(w) == pytest.approx(jacobian.T @ jacobian, abs=1e-4)


def test_a_partial_target_costs_the_log_of_its_classes_total():
    objective, w = problem(2, (), "linear", "cross-entropy", 0)
    p = softmax(objective.layers(w)[0](objective.rows.x))
    assert objective.value(w) == pytest.approx(np.average(-np.log([p[0, 0], p[1, 1:].sum()]), 0, objective.rows.weight))
