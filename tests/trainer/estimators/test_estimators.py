import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import estimator_checks_generator

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.estimators import HierarchicalRBFClassifier, MLPClassifier, RBFClassifier
from dgaforge.trainer.estimators.algorithms import ALGORITHMS
from dgaforge.trainer.network import DenseLayer, softmax

ESTIMATORS = [MLPClassifier(), RBFClassifier(), HierarchicalRBFClassifier()]
AS_IN_THE_PAPERS = [
    MLPClassifier((5,), "tanh", "trainbr", "squared", decay=0, max_epochs=30),
    HierarchicalRBFClassifier(output="slp", holdout=1 / 3),
]
CLASSES = ["N", "T1", "T2", "D1"]


def overlapping(count, seed=0):
    """Return rows, their true probabilities, and class indices drawn from those."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 2))
    truth = softmax(x @ np.array([[2, 0], [0, 2], [-1, 1], [0, -2]]).T)
    return x, truth, (truth.cumsum(axis=1) < random.random((count, 1))).sum(axis=1)


def largest_weight(estimator):
    layers = [layer for stage in estimator.root_.walk() for layer in stage.layers if isinstance(layer, DenseLayer)]
    return max(np.abs(values).max() for layer in layers for values in (layer.weights, layer.bias))


@pytest.mark.parametrize("estimator", ESTIMATORS + AS_IN_THE_PAPERS, ids=repr)
def test_scikit_learn_checks(estimator):
    checks = list(estimator_checks_generator(estimator))
    assert len(checks) > 50
    for instance, check in checks:
        if check.func.__name__ != "check_array_api_input":  # it skips unless SciPy was imported in a special mode
            check(instance)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_probabilities_are_calibrated(estimator):
    x, _, labels = overlapping(2000)
    fresh, truth, _ = overlapping(500, seed=1)
    fitted = clone(estimator).fit(x, labels)
    assert np.abs(fitted.predict_proba(fresh) - truth).mean() < 0.03


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_soft_targets_are_learnt_and_keep_the_order_of_classes(estimator):
    x, truth, _ = overlapping(400)
    fitted = clone(estimator).fit_targets(x, truth, CLASSES)
    assert fitted.classes_.tolist() == CLASSES
    assert np.abs(fitted.predict_proba(x)[:, 0] - truth[:, 0]).mean() < 0.02
    assert (fitted.predict(x) == np.array(CLASSES)[truth.argmax(axis=1)]).mean() > 0.9


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_a_partial_target_does_not_pull_its_classes_towards_even(estimator):
    x = np.repeat([[-1.0], [0.0], [1.0]], [20, 20, 220], axis=0)
    targets = np.repeat([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 1, 1]], [20, 20, 20, 200], axis=0)
    assert clone(estimator).fit_targets(x, targets, CLASSES[:3]).predict_proba([[1.0]])[0, 2] > 0.85


@pytest.mark.parametrize("estimator", ESTIMATORS + AS_IN_THE_PAPERS, ids=repr)
def test_the_seed_fixes_the_model_whatever_the_order_of_rows(estimator):
    x, _, labels = overlapping(120)
    first, again = (clone(estimator).fit(x[::way], labels[::way]).predict_proba(x) for way in (1, -1))
    assert (first == again).all()


@pytest.mark.parametrize("estimator", AS_IN_THE_PAPERS, ids=repr)
def test_another_seed_gives_another_model(estimator):
    x, _, labels = overlapping(120)
    first, other = (clone(estimator).set_params(random_state=n).fit(x, labels).predict_proba(x) for n in (1, 2))
    assert (first != other).any()


@pytest.mark.parametrize(
    "estimator",
    [
        MLPClassifier(decay=0),
        RBFClassifier(decay=0),
        RBFClassifier(output="slp"),
        *(MLPClassifier((5,), "tanh", name, "squared", decay=0, max_epochs=50) for name in ALGORITHMS),
    ],
    ids=repr,
)
def test_weights_stay_within_their_bound(estimator):
    x, truth, _ = overlapping(100)
    free, bounded = (clone(estimator).set_params(max_weight=bound).fit(x, truth.argmax(axis=1)) for bound in (99, 0.5))
    assert largest_weight(bounded) <= 0.5 < largest_weight(free)


def test_validation_stops_before_the_training_rows_are_memorised():
    x, _, labels = overlapping(100)
    estimator = MLPClassifier((16,), "tanh", "trainlm", "squared", decay=0, max_weight=1e6, max_epochs=100)
    full, early = (clone(estimator).set_params(validation=share).fit(x, labels) for share in (0, 0.2))
    assert 6 <= early.n_epochs_ < 30 < full.n_epochs_
    assert early.score(x, labels) < full.score(x, labels) - 0.1


@pytest.mark.parametrize("output", ["logistic", "slp"])
def test_classes_without_rows_are_never_the_answer(output):
    x = np.arange(12.0)[:, None]
    targets = np.eye(4)[[0] * 6 + [3] * 6]
    fitted = HierarchicalRBFClassifier(output=output, holdout=1 / 3).fit_targets(x, targets, CLASSES)
    assert set(fitted.predict(x)) == {"N", "D1"}


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (MLPClassifier(transfer="gelu"), "no transfer function 'gelu'"),
        (MLPClassifier(algorithm="adam"), "Choose from lbfgs, trainbr"),
        (MLPClassifier(algorithm="trainlm"), "squared"),
        (MLPClassifier(hidden=(4, 0)), "hidden layer is 0"),
        (MLPClassifier((128, 128), algorithm="trainbr", loss="squared"), "takes up to 1500"),
        (RBFClassifier(centres=0), "centres is 0"),
        (HierarchicalRBFClassifier(hierarchy=(0, (1, 2))), "class 3 stands nowhere"),
    ],
)
def test_a_bad_setting_is_named(estimator, message):
    x, _, labels = overlapping(40)
    with pytest.raises(InputError, match=message):
        estimator.fit(x, labels)


@pytest.mark.parametrize("targets", [[[1, 0], [0, 0]], [[1, 0], [0.9, 0.9]], [[1, 0, 0], [0, 1, 0]]])
def test_bad_targets_are_refused(targets):
    with pytest.raises(InputError, match="targets"):
        MLPClassifier().fit_targets([[0], [1]], targets, ["a", "b"])
