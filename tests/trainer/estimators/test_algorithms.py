"""Each algorithm has a signature, written here from its textbook form, which it shows and the other eleven do not."""

from dataclasses import dataclass
from functools import cache
from itertools import islice

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from dgaforge.trainer.estimators import MLPClassifier
from dgaforge.trainer.estimators.algorithms import ALGORITHMS
from dgaforge.trainer.estimators.objective import Objective
from dgaforge.trainer.estimators.training_rows import Rows

RANDOM = np.random.default_rng(3)
X = RANDOM.uniform(-1, 1, (60, 3))
Y = (X[:, 0] * X[:, 1] > 0).astype(int) + (X[:, 2] > 0.4)
OBJECTIVE = Objective(Rows(X, np.eye(3)[Y], np.ones(60)), (4,), "tanh", "squared", 0)
START = RANDOM.uniform(-1, 1, 31)
IDENTITY = np.eye(31)


@dataclass
class Trace:
    w: np.ndarray
    gradient: np.ndarray
    step: np.ndarray
    change: np.ndarray


@cache
def trace(name):
    w = np.array([START, *islice(ALGORITHMS[name](OBJECTIVE, START), 25)])
    gradient = np.array([OBJECTIVE(each)[1] for each in w])
    return Trace(w, gradient, np.diff(w, axis=0), np.diff(gradient, axis=0))


def same(a, b, tolerance=1e-6):
    return np.linalg.norm(a - b) <= tolerance * np.linalg.norm(b)


def parallel(a, b):
    return same(a / np.linalg.norm(a), b / np.linalg.norm(b))


def spanned(vector, *basis):
    columns = np.transpose(basis)
    return same(columns @ np.linalg.lstsq(columns, vector)[0], vector)


def conjugate(t, beta):
    direction = -t.gradient[0]
    for k in range(1, 5):
        direction = beta(t.gradient[k - 1], t.gradient[k]) * direction - t.gradient[k]
        if not parallel(t.step[k], direction):
            return False
    return True


def powell_beale(t):
    anchor, third_terms = 0, 0
    for k in range(1, len(t.step)):
        old, new, last = t.gradient[k - 1], t.gradient[k], t.step[k - 1]
        two_terms = (new @ t.change[k - 1]) / (last @ t.change[k - 1]) * last - new
        three_terms = two_terms + (new @ t.change[anchor]) / (t.step[anchor] @ t.change[anchor]) * t.step[anchor]
        restart = k == 1 or abs(old @ new) >= 0.2 * new @ new or not 0.8 <= -three_terms @ new / (new @ new) <= 1.2
        if not parallel(t.step[k], two_terms if restart else three_terms):
            return False
        anchor, third_terms = (k - 1, third_terms) if restart else (anchor, third_terms + 1)
    return third_terms > 3


def secant(t, remember):
    inverse = IDENTITY
    for k in range(4):
        s, y = t.step[k], t.change[k]
        left = IDENTITY - np.outer(s, y) / (s @ y)
        inverse = left @ (inverse if remember else IDENTITY) @ left.T + np.outer(s, s) / (s @ y)
        if not parallel(t.step[k + 1], -inverse @ t.gradient[k + 1]):
            return False
    return True


def moller(t):
    """The step's length comes from the curvature, with no line search."""
    hessian = approx_fprime(START, lambda w: OBJECTIVE(w)[1])
    g = t.gradient[0]
    newton = same(t.step[0], -g * (g @ g) / (g @ hessian @ g), 1e-3)
    return newton and parallel(t.step[1], -g * (t.gradient[1] @ t.change[0]) / (g @ g) - t.gradient[1])


def errors(w):
    hidden, output = OBJECTIVE.layers(w)
    return (output(hidden(X)) - (2 * np.eye(3)[Y] - 1)).ravel()


def marquardt(t, bayesian):
    alpha, beta = 0, 1
    for k, w in enumerate(t.w[:4]):
        e, jacobian = errors(w), approx_fprime(w, errors)
        gram = jacobian.T @ jacobian
        if bayesian:
            effective = len(w) - alpha * np.trace(np.linalg.inv(beta * gram + alpha * IDENTITY)) if k else len(w)
            alpha, beta = effective / (2 * w @ w), (len(e) - effective) / (2 * e @ e)
        dampings = (0.005 if bayesian else 0.001) * 10.0 ** np.arange(-4, 8)
        slope = beta * jacobian.T @ e + alpha * w
        steps = (np.linalg.solve(beta * gram + (alpha + damping) * IDENTITY, -slope) for damping in dampings)
        if not any(same(t.step[k], step, 1e-3) for step in steps):
            return False
    return True


def resilient(t):
    factors = np.where(t.gradient[1:6] * t.gradient[:5] > 0, 1.2, 0.5)
    return same(t.step[1:6], -0.07 * factors.cumprod(axis=0) * np.sign(t.gradient[1:6]))


def momentum(t, growth):
    rates = 0.01 * growth ** np.arange(1, 6)[:, None]
    return same(t.step[1:6], 0.9 * t.step[:5] - 0.1 * rates * t.gradient[1:6])


SIGNATURES = {
    "trainbr": lambda t: marquardt(t, bayesian=True),
    "trainlm": lambda t: marquardt(t, bayesian=False),
    "trainbfg": lambda t: secant(t, remember=True),
    "trainoss": lambda t: secant(t, remember=False),
    "trainrp": resilient,
    "trainscg": moller,
    "traincgb": powell_beale,
    "traincgf": lambda t: conjugate(t, lambda old, new: new @ new / (old @ old)),
    "traincgp": lambda t: conjugate(t, lambda old, new: new @ (new - old) / (old @ old)),
    "traingdx": lambda t: momentum(t, growth=1.05),
    "traingdm": lambda t: momentum(t, growth=1),
    "traingd": lambda t: same(t.step, -0.01 * t.gradient[:-1]),
}


@pytest.mark.parametrize("name", ALGORITHMS)
def test_only_the_named_algorithm_shows_its_signature(name):
    assert [other for other in ALGORITHMS if SIGNATURES[name](trace(other))] == [name]


def test_variable_rate_undoes_a_step_that_raises_the_error():
    values = np.array([OBJECTIVE.value(w) for w in islice(ALGORITHMS["traingdx"](OBJECTIVE, START), 400)])
    assert (values[1:] == values[:-1]).any()
    assert (values[1:] <= 1.04 * values[:-1]).all()


@pytest.mark.parametrize("name", [name for name in ALGORITHMS if name != "trainbr"])
def test_each_unregularised_algorithm_finds_the_least_squares_line(name):
    objective = Objective(OBJECTIVE.rows, (), "linear", "squared", 0)
    w = min(islice(ALGORITHMS[name](objective, START[:12]), 4000), key=objective.value)
    best = np.linalg.lstsq(np.column_stack([X, np.ones(60)]), 2 * np.eye(3)[Y] - 1)[0].ravel()
    assert objective.value(w) == pytest.approx(objective.value(best), rel=0.001)


def test_bayesian_regularisation_does_not_learn_noise():
    labels = np.random.default_rng(0).integers(2, size=len(X))
    fits = {
        name: MLPClassifier((12,), "tanh", name, "squared", 0, 1000).fit(X, labels) for name in ("trainbr", "trainlm")
    }
    assert fits["trainlm"].score(X, labels) > 0.95
    assert fits["trainbr"].score(X, labels) < 0.75
