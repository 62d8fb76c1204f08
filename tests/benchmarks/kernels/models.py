"""The benchmark's models. All but the built-in one are trained here on the synthetic sample, with log features."""

from functools import cache

import numpy as np

from dgaforge.codegen.model import load_model
from dgaforge.codegen.quantise import quantise
from dgaforge.codegen.vectors import Vectors, make_vectors
from dgaforge.trainer.classes import PAPER_CLASSES
from dgaforge.trainer.estimators import HierarchicalRBFClassifier, MLPClassifier, RBFClassifier
from dgaforge.trainer.gases import GASES, to_units
from dgaforge.trainer.network import Network, RadialLayer, Stage
from dgaforge.trainer.recipes.inputs import feature_set, flag_range
from dgaforge.trainer.synthetic import synthetic_readings

READINGS = 64

# Gases, classes, estimator. The RBFs' centres are for each branch: 32 + 24 + 12 on the small hierarchy's longest route.
RECIPES = {
    "mlp-5-5-5-7": (5, 7, MLPClassifier((5, 5), max_epochs=100)),
    "mlp-9-24-7": (9, 7, MLPClassifier((24,), max_epochs=100)),
    "hrbf-32-24-12": (9, 9, HierarchicalRBFClassifier(centres=(16, 8, 4))),
    "rbf-36": (9, 9, RBFClassifier(4)),
    "built-in": None,
    "mlp-9-64-32-9": (9, 9, MLPClassifier((64, 32), max_epochs=100)),
    "hrbf-96-72-36": (9, 9, HierarchicalRBFClassifier(centres=(48, 24, 12))),
    "rbf-144": (9, 9, RBFClassifier(16)),
}
MODELS = list(RECIPES)


@cache
def benchmark_model(name):
    if RECIPES[name] is None:
        return load_model()
    gas_count, class_count, estimator = RECIPES[name]
    classes = PAPER_CLASSES[:class_count]
    ppm, labels = synthetic_readings(600)
    truth = labels[:, None] == np.array(classes)
    ppm, truth = ppm[truth.any(axis=1), :gas_count], truth[truth.any(axis=1)]
    features = feature_set("log", GASES[:gas_count])
    values = features.transform(ppm)
    centre, spread = values.mean(axis=0), values.std(axis=0)
    root = estimator.fit_targets((values - centre) / spread, truth, classes).root_
    return quantise(Network(classes, features, centre, spread, root, *flag_range(ppm)), ppm)


@cache
def benchmark_vectors(name):
    """New synthetic readings on the longest route, which give the mean; then test vectors, for the worst case."""
    model = benchmark_model(name)
    ppm, _ = synthetic_readings(1000, seed=1)
    gas = to_units(ppm[:, [GASES.index(gas) for gas in model.gases]])
    centres = dict(_centres_on_route(model.network.root))
    longest = [index for index, count in centres.items() if count == max(centres.values())]
    typical = gas[np.isin(model.classify(gas).class_index, longest)][:READINGS]
    hard = make_vectors(model, 2 * READINGS).gas
    return Vectors(np.vstack([typical, hard]), np.repeat(["typical", "test"], [len(typical), len(hard)]))


def _centres_on_route(stage, before=0):
    count = before + sum(len(layer.centres) for layer in stage.layers if isinstance(layer, RadialLayer))
    for branch in stage.branches:
        yield from _centres_on_route(branch, count) if isinstance(branch, Stage) else [(branch, count)]
