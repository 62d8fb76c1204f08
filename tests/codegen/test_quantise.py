from dataclasses import replace

import numpy as np
import pytest

from dgaforge.codegen.integer import agreement
from dgaforge.codegen.integer.lowering import lower
from dgaforge.codegen.integer.tables import PRECISIONS
from dgaforge.codegen.quantise import QuantisationError, quantise
from dgaforge.host_tools.training import train
from dgaforge.trainer.gases import MAX_PPM
from dgaforge.trainer.network import DenseLayer, Stage
from dgaforge.trainer.reading import read_training
from dgaforge.trainer.recipes.options import TrainingOptions
from tests.models import KINDS, example, network, readings, with_weights
from tests.support import real_data


@pytest.mark.parametrize("kind", KINDS)
def test_the_models_agree_on_readings_that_the_quantiser_never_saw(kind):
    model = example(kind)
    ppm = readings(model.gases, 3000, seed=1)
    ppm = ppm[ppm.any(axis=1)]
    probability, winner = model.network.classify(ppm)
    same = model.classes_[winner] == model.predict(ppm)
    assert same.mean() > 0.99
    assert np.quantile(np.abs(probability - model.predict_proba(ppm))[same].max(axis=1), 0.99) < 0.01


@pytest.mark.parametrize("hidden", [(100,), (32, 16), (64, 32, 16)])
@pytest.mark.parametrize("inputs", ["log", "ppm"])
def test_a_relu_network_agrees_far_beyond_its_training_rows(inputs, hidden):
    model = quantise(*network(inputs=inputs, hidden=hidden, transfer="relu"))
    ppm = np.random.default_rng(1).lognormal(6, 3, (3000, 5)).clip(0.01, MAX_PPM).round(2)
    probability, winner = model.network.classify(ppm)
    assert np.mean(model.classes_[winner] == model.predict(ppm)) > 0.995
    assert np.quantile(np.abs(probability - model.predict_proba(ppm)).max(axis=1), 0.99) < 0.01


@pytest.mark.parametrize("inputs", ["log", "ppm"])
@pytest.mark.parametrize(("weight", "bias"), [(0, 0), (1e-30, 1e-30), (0, 2), (-1, -1e4), (1e-9, -3)])
def test_a_dead_or_constant_relu_costs_the_others_no_precision(inputs, weight, bias):
    built, ppm = network(inputs=inputs, transfer="relu")
    built.root.layers[0].weights[0], built.root.layers[0].bias[0] = weight, bias
    assert quantise(built, ppm).agreement.error < 0.003


def test_both_models_clamp_a_gas_alike():
    ppm = np.array([[MAX_PPM, 5, 5, 5, 5], [40 * MAX_PPM, 5, 5, 5, 5]])
    for probability in (example().network.classify(ppm)[0], example().predict_proba(ppm)):
        assert (probability[0] == probability[1]).all()
    assert example().predict_proba(ppm) == pytest.approx(example().network.classify(ppm)[0], abs=0.005)


def test_a_sharp_model_is_widened():
    sharp, ppm = network(hidden=(9, 7), gain=8.0)
    assert agreement.measure(sharp, lower(sharp, ppm, PRECISIONS[0]), agreement.with_noisy_copies(ppm)).error > 0.015
    model = quantise(sharp, ppm)
    assert agreement.measure(sharp, model.program, agreement.with_noisy_copies(ppm, seed=1)).passed
    assert len(model.program.tables.tanh) > len(example().program.tables.tanh)


@pytest.mark.parametrize(("factor", "cause"), [(1e6, "a weight reaches"), (np.nan, "not a number")])
def test_a_badly_scaled_model_is_refused_with_the_cause(factor, cause):
    with pytest.raises(QuantisationError, match=cause):
        quantise(*with_weights(factor))


def test_a_model_that_no_widening_saves_is_refused():
    with pytest.raises(QuantisationError, match=r"at best.*within 0\.02 on"):
        quantise(*network(hidden=(9, 7), gain=20.0))


def test_a_wrong_route_counts_as_disagreement():
    model = example("hrbf")
    root = model.network.root
    scores = root.layers[-1]
    swapped = Stage((root.layers[0], DenseLayer(scores.weights[::-1], scores.bias[::-1])), root.branches)
    found = agreement.measure(replace(model.network, root=swapped), model.program, readings(model.gases))
    assert (found.same_class, found.passed) == (0, False)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ieee201.csv", {"kind": "hrbf"}),
        ("ieee201.csv", {"kind": "mlp"}),
        ("ieee201.csv", {"kind": "mlp", "recipe": "paper"}),
        pytest.param("pool.csv", {"kind": "hrbf"}, marks=pytest.mark.full),
        pytest.param("pool.csv", {"kind": "mlp"}, marks=pytest.mark.full),
        pytest.param("pool.csv", {"kind": "mlp", "recipe": "paper"}, marks=pytest.mark.full),
    ],
)
def test_trained_models_agree_on_fresh_noisy_copies_of_real_data(name, options):
    model = train(real_data(name), TrainingOptions(**options, folds=2)).model
    ppm = agreement.with_noisy_copies(read_training(real_data(name)).ppm, seed=1)
    assert model.program.wide == ("recipe" in options)
    assert agreement.measure(model.network, model.program, ppm).passed
