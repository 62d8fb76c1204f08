"""The twelve training algorithms of the adaptive MLP paper, under their MATLAB names and with MATLAB's constants.

Each takes an objective and the starting weights, yields the weights after every epoch, and ends when it can make no
more progress. The caller decides when to stop earlier.
"""

import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from functools import partial

import numpy as np
from scipy.linalg.lapack import dposv, dpotrf, dtrtri
from scipy.optimize import BFGS, line_search

from dgaforge.trainer.estimators.objective import Objective
from dgaforge.trainer.gases import Floats

Epochs = Iterator[Floats]
# Is sent the last step, the gradient before it and the gradient after it, and yields the next direction.
Directions = Generator[Floats, tuple[Floats, Floats, Floats], None]

RATE = 0.01
MOMENTUM = 0.9
MIN_GRADIENT = 1e-7
MAX_DAMPING = 1e10
# Levenberg-Marquardt also ends once its error has moved by less than this share over so many epochs.
STALL_CHANGE, STALL_EPOCHS = 1e-3, 50


def gradient_descent(objective: Objective, w: Floats, momentum: float = 0.0) -> Epochs:
    step = np.zeros_like(w)
    while not _flat(gradient := objective(w)[1]):
        step = momentum * step - (1 - momentum) * RATE * gradient
        w = w + step
        yield w


def variable_rate(objective: Objective, w: Floats) -> Epochs:
    """Descend with momentum. The rate grows while the error falls; a step that raises it by over 4 % is undone."""
    rate, step = RATE, np.zeros_like(w)
    value, gradient = objective(w)
    while not _flat(gradient):
        step = MOMENTUM * step - (1 - MOMENTUM) * rate * gradient
        new_value, new_gradient = objective(w + step)
        if new_value > 1.04 * value:
            rate, step = 0.7 * rate, np.zeros_like(w)
        else:
            rate *= 1.05 if new_value < value else 1
            w, value, gradient = w + step, new_value, new_gradient
        yield w


def resilient(objective: Objective, w: Floats) -> Epochs:
    """Rprop: each weight has its own step, which grows while its gradient keeps its sign and halves when it flips."""
    size, previous = np.full_like(w, 0.07), np.zeros_like(w)
    while not _flat(gradient := objective(w)[1]):
        agreement = gradient * previous
        size = np.minimum(size * np.where(agreement > 0, 1.2, np.where(agreement < 0, 0.5, 1)), 50)
        w, previous = w - size * np.sign(gradient), gradient
        yield w


def scaled_conjugate(objective: Objective, w: Floats) -> Epochs:
    """Møller's method: no line search, but a step from the measured curvature, damped as far as it proves wrong."""
    value, gradient = objective(w)
    direction, damping, successes = -gradient, 5e-7, 0
    while not _flat(gradient):
        length, slope = float(direction @ direction), float(-direction @ gradient)
        probe = 5e-5 / np.sqrt(length)
        curvature = float(direction @ (objective(w + probe * direction)[1] - gradient) / probe)
        if curvature + damping * length <= 0:
            damping = -2 * curvature / length
        quality = -1.0
        while quality < 0:
            if damping > MAX_DAMPING or slope == 0:
                return
            scaled = curvature + damping * length
            trial = w + slope / scaled * direction
            new_value, new_gradient = objective(trial)
            quality = 2 * scaled * (value - new_value) / slope**2
            if quality >= 0.75:
                damping /= 4
            elif quality < 0.25:
                damping += scaled * (1 - quality) / length
        successes += 1
        beta = new_gradient @ (new_gradient - gradient) / slope if successes % len(w) else 0
        w, value, gradient, direction = trial, new_value, new_gradient, beta * direction - new_gradient
        yield w


def fletcher_reeves(gradient: Floats) -> Directions:
    direction = -gradient
    for _ in gradient:  # a restart is due after as many epochs as there are weights
        _, old, new = yield direction
        direction = (new @ new) / (old @ old) * direction - new


def polak_ribiere(gradient: Floats) -> Directions:
    direction = -gradient
    for _ in gradient:
        _, old, new = yield direction
        direction = (new @ (new - old)) / (old @ old) * direction - new


def powell_beale(gradient: Floats) -> Directions:
    """Beale's three-term directions, with Powell's tests for when to restart them from the last direction."""
    direction, age = -gradient, len(gradient)
    anchor = anchor_change = gradient
    while True:
        _, old, new = yield direction
        change, square = new - old, new @ new
        two_terms = (new @ change) / (direction @ change) * direction - new
        if age < len(gradient) and abs(old @ new) < 0.2 * square:
            three_terms = two_terms + (new @ anchor_change) / (anchor @ anchor_change) * anchor
            if 0.8 * square <= -three_terms @ new <= 1.2 * square:
                direction, age = three_terms, age + 1
                continue
        anchor, anchor_change, direction, age = direction, change, two_terms, 1


def bfgs(gradient: Floats) -> Directions:
    inverse = BFGS(init_scale=1.0)
    inverse.initialize(len(gradient), "inv_hess")
    while True:
        step, old, gradient = yield -inverse.dot(gradient)
        inverse.update(step, gradient - old)


def one_step_secant(gradient: Floats) -> Directions:
    """Battiti's method: the BFGS update, applied each time to the identity, so that no matrix is kept."""
    direction = -gradient
    while True:
        step, old, new = yield direction
        change = new - old
        along = (step @ new) / (step @ change)
        back = (change @ new - (step @ change + change @ change) * along) / (step @ change)
        direction = back * step + along * change - new


def along_lines(rule: Callable[[Floats], Directions], curvature: float, objective: Objective, w: Floats) -> Epochs:
    """Search along each of a rule's directions for the strong Wolfe conditions. If that fails, start the rule anew."""
    last = (w, *objective(w))

    def at(point: Floats) -> tuple[float, Floats]:
        nonlocal last
        if not np.array_equal(point, last[0]):
            last = (point, *objective(point))
        return last[1:]

    def height(point: Floats) -> float:
        return at(point)[0]

    def slope(point: Floats) -> Floats:
        return at(point)[1]

    value, gradient = at(w)
    stuck = False
    while not stuck:
        directions, earlier, stuck = rule(gradient), None, True
        direction: Floats | None = next(directions)
        while direction is not None and direction @ gradient < 0 and not _flat(gradient):
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                size = line_search(height, slope, w, direction, gradient, value, earlier, c2=curvature)[0]
            if size is None:
                break
            step, old, earlier, stuck = size * direction, gradient, value, False
            w = w + step
            value, gradient = at(w)
            yield w
            try:
                direction = directions.send((step, old, gradient))
            except StopIteration:
                direction = None


def levenberg_marquardt(objective: Objective, w: Floats, bayesian: bool = False) -> Epochs:
    """Take Gauss-Newton steps on the sum of squared errors, damped tenfold until one lowers it.

    The Bayesian form minimises beta · errors + alpha · |w|². After each step it sets both factors from the effective
    number of weights, as MacKay, and Foresee and Hagan, do.
    """
    count = objective.rows.weight.sum() * objective.rows.targets.shape[1]
    identity = np.eye(len(w))
    alpha, beta, damping = 0.0, 1.0, 0.005 if bayesian else 0.001
    recent: deque[float] = deque(maxlen=STALL_EPOCHS)
    while True:
        mean, gradient = objective(w)
        recent.append(mean)
        stalled = len(recent) == STALL_EPOCHS and max(recent) - min(recent) < STALL_CHANGE * mean
        if stalled or _flat(gradient + 2 * alpha / (beta * count) * w):
            return
        gram = objective.gauss_newton(w) * (count / 2)
        if bayesian:
            effective = float(len(w))
            if len(recent) > 1:
                factor, failed = dpotrf(beta * gram + alpha * identity)
                if failed:
                    return
                effective -= alpha * float((dtrtri(factor)[0] ** 2).sum())
            alpha = float(effective / (2 * w @ w))
            beta = (count - effective) / (2 * count * mean) if count > effective else 1.0
        slope, cost = beta * count / 2 * gradient + alpha * w, beta * count * mean + alpha * w @ w
        while True:
            _, step, failed = dposv(beta * gram + (alpha + damping) * identity, slope)
            trial = w - step
            if not failed and beta * count * objective.value(trial) + alpha * trial @ trial < cost:
                break
            damping *= 10
            if damping > MAX_DAMPING:
                return
        w, damping = trial, max(damping / 10, 1e-20)
        yield w


def _flat(gradient: Floats) -> bool:
    return not gradient @ gradient > MIN_GRADIENT**2


ALGORITHMS: dict[str, Callable[[Objective, Floats], Epochs]] = {
    "trainbr": partial(levenberg_marquardt, bayesian=True),
    "trainlm": levenberg_marquardt,
    "trainbfg": partial(along_lines, bfgs, 0.9),
    "trainrp": resilient,
    "trainscg": scaled_conjugate,
    "traincgb": partial(along_lines, powell_beale, 0.1),
    "traincgf": partial(along_lines, fletcher_reeves, 0.1),
    "traincgp": partial(along_lines, polak_ribiere, 0.1),
    "trainoss": partial(along_lines, one_step_secant, 0.9),
    "traingdx": variable_rate,
    "traingdm": partial(gradient_descent, momentum=MOMENTUM),
    "traingd": gradient_descent,
}
