import numpy as np
import pytest

from dgaforge.trainer.classes import IEC_CLASSES, PAPER_CLASSES
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.estimators import HierarchicalRBFClassifier
from dgaforge.trainer.estimators.hierarchy import parse_hierarchy, resolve
from dgaforge.trainer.estimators.lbg import _settle, lbg
from dgaforge.trainer.estimators.slp import slp
from dgaforge.trainer.estimators.training_rows import Rows


@pytest.mark.parametrize("corners", [[-9, 9], [-30, -10, 10, 30], [-30, 10, 30]])
def test_lbg_finds_clusters_even_when_their_mean_is_the_origin(corners):
    x = np.add.outer(corners, [-1.0, 0, 1]).reshape(-1, 1)
    assert np.sort(lbg(x, len(corners)).ravel()) == pytest.approx(corners)


def test_lbg_centres_are_the_weighted_means_of_their_cells():
    random = np.random.default_rng(0)
    x, weight = random.lognormal(0, 2, (300, 3)), random.uniform(1, 9, 300)
    centres = lbg(x, 13, weight, epsilon=1e-9)
    cell = ((x[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    assert centres == pytest.approx(np.array([np.average(x[cell == k], 0, weight[cell == k]) for k in range(13)]))


def test_lbg_gives_a_small_class_one_centre_for_each_distinct_row():
    assert lbg(np.array([[1.0], [2.0], [1.0]]), 4).tolist() == [[1], [2]]


def test_an_empty_cell_takes_the_worst_served_row():
    centres = _settle(np.array([[0.0], [1.0], [10.0]]), np.ones(3), np.array([[1.0], [99.0]]), 1e-3)
    assert centres.tolist() == [[0.5], [10]]


def test_slp_gives_the_weights_of_the_plain_loop_at_the_same_epoch():
    random = np.random.default_rng(0)
    x, targets = random.random((40, 5)), np.eye(3)[random.integers(3, size=40)]
    inputs, start = np.column_stack([x, np.ones(40)]), random.uniform(-0.01, 0.01, (6, 3))
    rate = 40 / np.linalg.norm(inputs, 2) ** 2
    w, errors = start, [((targets - inputs @ start) ** 2).sum() / 40]
    while len(errors) < 2 or abs(errors[-1] - errors[-2]) >= 1e-7:
        w = w + rate * inputs.T @ (targets - inputs @ w) / 40
        errors.append(((targets - inputs @ w) ** 2).sum() / 40)
    weights, epochs = slp(Rows(x, targets, np.ones(40)), start, 1e-7, max_weight=99)
    assert epochs == len(errors) - 1 > 50
    assert weights == pytest.approx(w)


def test_the_split_is_that_of_the_papers_table_2():
    rows = Rows(np.arange(201.0)[:, None], np.eye(2)[[0] * 33 + [1] * 168], np.ones(201))
    learning, validation = rows.split(1 / 3, np.random.default_rng(0))
    assert (learning.targets.sum(axis=0).tolist(), validation.targets.sum(axis=0).tolist()) == ([22, 112], [11, 56])


def test_centres_come_from_two_thirds_of_the_rows():
    x = np.arange(18.0)[:, None]
    fitted = HierarchicalRBFClassifier(centres=64, holdout=1 / 3).fit(x, x[:, 0] < 9)
    assert len(fitted.root_.layers[0].centres) == 12


@pytest.mark.parametrize(
    ("classes", "tree"),
    [
        (PAPER_CLASSES, (0, ((1, 2, 3), (4, 5), (6, 7, 8)))),
        (IEC_CLASSES, (0, ((1, 2, 3), (4, 5, 6)))),
        (("T3", "D1", "T12", "PD"), ((3, 1), (2, 0))),
        (("N", "T3"), (0, 1)),
        (("N", "D1", "D2", "T1", "stray gassing"), (0, ((1, 2), 3, 4))),
        (("good", "bad", "ugly"), (0, 1, 2)),
    ],
)
def test_the_default_hierarchy_follows_the_classes(classes, tree):
    assert resolve(None, classes) == tree


def test_a_users_hierarchy_is_read_and_pruned():
    hierarchy = parse_hierarchy(" (all well, ((arc, spark), (hot, absent),)) ")
    assert resolve(hierarchy, ("hot", "spark", "arc", "all well")) == (3, ((2, 1), 0))


@pytest.mark.parametrize(
    ("text", "message"),
    [("a,(b", "pair up"), ("a),(b", "pair up"), ("a,(a,b)", "more than once"), ("a", "nowhere"), ("(" * 999, "deep")],
)
def test_a_bad_hierarchy_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        resolve(parse_hierarchy(text), ("a", "b"))
