import numpy as np

from dgaforge.trainer.evaluation.fingerprints import among, fingerprints
from dgaforge.trainer.evaluation.folds import grouped_folds, sample_groups
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.validation import out_of_fold
from dgaforge.trainer.gases import FAULT_GASES


def readings(rows):
    return np.random.default_rng(0).lognormal(5, 2, (rows, 5)).round(2)


def test_repeated_rounded_and_retyped_copies_share_a_group():
    original = [412.3, 88.6, 20.4, 61.5, 7.2]
    copies = [original, original, [412, 89, 20, 62, 7], [412.3, 886, 20.4, 61.5, 7.2]]
    strangers = [[300, 88.6, 35, 61.5, 7.2], [5, 1, 0, 0, 0], [900, 1, 0, 0, 0]]
    groups = sample_groups(np.array(copies + strangers))
    assert len(set(groups[:4])) == 1
    assert len(set(groups)) == 4


def test_many_near_copies_share_a_group_but_a_crowd_of_strangers_does_not():
    random = np.random.default_rng(1)
    copies = np.tile(readings(100), (10, 1)) * random.uniform(0.99, 1.01, (1000, 5))
    assert len(set(sample_groups(copies))) == 100
    assert np.bincount(sample_groups(random.uniform(10, 12, (1000, 5)))).max() < 20


def test_a_transformer_is_one_group_and_takes_its_copies_along():
    ppm = readings(6)
    ppm[2] = ppm[1]
    groups = sample_groups(ppm, ["A", "A", "B", "B", "", ""])
    assert len(set(groups[:4])) == 1
    assert len(set(groups)) == 3


def test_folds_keep_groups_whole_and_spread_each_class():
    random = np.random.default_rng(0)
    groups = random.integers(0, 300, 1000)
    labels = random.choice(4, 300, p=[0.6, 0.25, 0.1, 0.05])[groups]
    fold = grouped_folds(labels, groups, 4, seed=1)
    assert all(len(set(fold[groups == group])) == 1 for group in set(groups))
    assert all(np.ptp(np.bincount(fold[labels == label], minlength=4)) <= 3 for label in range(4))
    assert (fold == grouped_folds(labels, groups, 4, seed=1)).all()
    assert (fold != grouped_folds(labels, groups, 4, seed=2)).any()


def test_a_classifier_that_memorises_scores_chance_although_every_row_is_repeated():
    ppm, labels = np.tile(readings(200), (3, 1)), np.tile(np.random.default_rng(1).choice(["a", "b"], 200), 3)
    samples = Samples.of(ppm, FAULT_GASES, labels)

    def fit(training):
        def classify(rows):
            nearest = training.index[np.abs(rows[:, None] - training.ppm).sum(axis=2).argmin(axis=1)]
            return np.eye(2)[nearest], nearest

        return classify

    assert out_of_fold(samples, grouped_folds(labels, samples.groups), fit).right.mean() < 0.62


def test_a_source_that_is_left_out_takes_its_relatives_and_classes_with_it():
    ppm = readings(6)
    ppm[5] = ppm[0]
    samples, seen = Samples.of(ppm, FAULT_GASES, list("abcbca")), []

    def fit(training):
        seen.append((len(training), training.classes))
        return lambda rows: (np.tile([0.25, 0.75], (len(rows), 1)), np.ones(len(rows), dtype=int))

    answers = out_of_fold(samples, np.array([0, 0, 0, 1, 1, 1]), fit)
    assert seen == [(2, ("b", "c"))] * 2
    assert answers.probability.tolist() == [[0, 0.25, 0.75]] * 6
    assert answers.right.tolist() == [label == "c" for label in "abcbca"]


def test_fingerprints_know_only_their_rows():
    ppm = readings(500)
    assert among(ppm, fingerprints(ppm[:200])).tolist() == [True] * 200 + [False] * 300
    assert not among(ppm, "").any()
