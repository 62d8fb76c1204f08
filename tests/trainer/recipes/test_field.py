from functools import cache

import numpy as np
import pytest

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.features import Feature
from dgaforge.trainer.gases import FAULT_GASES, GASES, MAX_PPM, condition
from dgaforge.trainer.network import leaves
from dgaforge.trainer.recipes import field, weights
from dgaforge.trainer.recipes.designs import Design
from dgaforge.trainer.recipes.field import fit_field
from dgaforge.trainer.recipes.inputs import feature_set, flag_range
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.synthetic import synthetic_readings


@cache
def nine_classes(seed=0):
    ppm, labels = synthetic_readings(seed=seed)
    return Samples.of(ppm, GASES, labels)


def test_the_user_gets_the_network_that_was_named():
    network, _ = fit_field(nine_classes(), TrainingOptions("mlp", features="log", hidden=(5, 5), transfer="logistic"))
    assert network.features.items == tuple(Feature("log", (gas,)) for gas in GASES)
    assert [layer.weights.shape for layer in network.root.layers] == [(5, 9), (5, 5), (9, 5)]
    assert [layer.transfer for layer in network.root.layers] == ["logistic", "logistic", "linear"]


def test_the_hierarchical_rbf_has_at_most_the_papers_centres():
    network, _ = fit_field(nine_classes(), TrainingOptions("hrbf", features="log"))
    counts = [len(stage.layers[0].centres) for stage in network.root.walk()]
    assert all(count <= most for count, most in zip(counts, (32, 24, 12, 12, 12), strict=True))


def test_own_classes_follow_the_users_hierarchy():
    names = np.array(["ok", "arc", "hot", "very hot"])[nine_classes().index % 4]
    samples = Samples.of(nine_classes().ppm, GASES, names)
    network, design = fit_field(samples, TrainingOptions(hierarchy=("ok", "arc", ("hot", "very hot")), centres=3))
    assert design["kind"] == "hrbf"
    named = [[network.classes[leaf] for leaf in leaves(branch)] for branch in network.root.branches]
    assert named == [["ok"], ["arc"], ["hot", "very hot"]]


@pytest.mark.parametrize("design", [Design("mlp", "steps", (12,), 1, noisy=True), Design("rbf", "shares", (4,), 0.03)])
def test_designs_learn(design):
    network, fresh = design.fit(nine_classes(), TrainingOptions()), nine_classes(seed=1)
    assert Answers(fresh, *network.classify(fresh.ppm)).right.mean() > 0.85


def test_calibration_softens_a_network_that_has_memorised_noise(monkeypatch):
    random = np.random.default_rng(0)
    ppm = random.lognormal(4, 1, (3300, 5))
    labels = np.where((ppm[:, 0] > ppm[:, 1]) ^ (random.random(3300) < 0.25), "a", "b")
    training, fresh = (Samples.of(ppm[part], FAULT_GASES, labels[part]) for part in (slice(300), slice(300, None)))
    options, design = TrainingOptions("mlp"), Design("mlp", "steps", (24,), 0.5)
    monkeypatch.setattr(field, "first_designs", lambda *_: [design])
    raw, calibrated = (
        Answers(fresh, *network.classify(fresh.ppm)).scores()
        for network in (design.fit(training, options), fit_field(training, options)[0])
    )
    assert calibrated.calibration.error < raw.calibration.error / 2
    assert calibrated.confusion == raw.confusion


def test_a_refused_design_is_reported_and_comes_back_smaller():
    def accept(network):
        return "too big" if len(network.root.layers[0].centres) > 30 else None

    network, design = fit_field(nine_classes(), TrainingOptions("rbf"), accept)
    assert len(network.root.layers[0].centres) == 27
    assert [reason.split(", ")[1] for reason in design["skipped"]] == ["8 centres a branch", "5 centres a branch"]


def test_what_the_user_fixed_never_shrinks():
    with pytest.raises(InputError, match=r"None of the 2 models.*hidden 3, features log.*too big"):
        fit_field(nine_classes(), TrainingOptions(hidden=(3,), features="log"), lambda network: "too big")


def test_the_adaptive_search_grows_where_five_neurons_are_too_few():
    ppm = np.exp(np.random.default_rng(0).uniform(0, 12, (600, 2)))
    samples = Samples.of(ppm, ("CO", "CO2"), (np.log(ppm) // 3 @ [1, 4]).astype(int).astype(str))
    _, design = fit_field(samples, TrainingOptions("adaptive-mlp", features="log"))
    assert design["size"][0] > 5


@pytest.mark.parametrize("gases", [("H2",), ("H2", "CO"), ("CH4", "C2H4", "C2H2"), GASES])
def test_feature_sets_use_the_gases_that_there_are(gases):
    features = feature_set("steps", gases)
    assert len(set(features.items)) == len(features.items) >= len(gases)
    assert np.isfinite(features.transform([[0] * len(gases), [MAX_PPM] * len(gases)])).all()


def test_the_range_ends_before_a_hundred_times_the_training_rows_even_at_the_clamp():
    ppm = np.array([[2, 0, 90_000, 400_000], [50, 0, 5_000, 300_000]])
    low, high = flag_range(ppm)
    assert ((low <= ppm) & (ppm <= high)).all()
    assert (condition(np.maximum(ppm.max(axis=0) * 100, 0.01)) > high).all()
    assert (condition(ppm.min(axis=0) / 100) < low).tolist() == [True, False, True, True]


def test_row_weights():
    hot = [50, 100, 20, 900, 0]
    samples = Samples.of([hot] * 5, FAULT_GASES, ["T3", "D1", "D1", "N", "mine"], confirmed=[0, 0, 1, 0, 0])
    assert weights.row_weights(samples).tolist() == [1, weights.DOUBTFUL, 1, weights.HEALTHY, 1]


@pytest.mark.parametrize("kind", ["rbf", "hrbf"])
def test_an_rbf_from_a_mostly_healthy_fleet_does_not_call_a_great_deal_of_gas_normal(kind):
    ppm, labels = synthetic_readings(1000)
    rows = np.r_[np.flatnonzero(labels == "N"), *(np.flatnonzero(labels == name)[:4] for name in ("HED", "OH2"))]
    network, _ = fit_field(Samples.of(ppm[rows, :5], FAULT_GASES, labels[rows]), TrainingOptions(kind))
    assert network.classes[0] == "N"
    assert network.classify(np.vstack([np.eye(5) * level + 5 for level in (3000, 30_000)]))[1].all()
