"""Random networks that between them use every operation of the integer program, and need no training."""

from dataclasses import replace
from functools import cache

import numpy as np

from dgaforge.codegen.quantise import quantise
from dgaforge.trainer.features import Feature, Features
from dgaforge.trainer.gases import FAULT_GASES, GASES
from dgaforge.trainer.network import DenseLayer, Network, RadialLayer, Stage, leaves

CLASSES = {
    7: ("N", "PD", "D1", "D2", "T1", "T2", "T3"),
    9: ("N", "PD", "LED", "HED", "OH1", "OH2", "CD", "OH2-CD", "ED-CD"),
}
PAPER_TREE = (0, ((1, 2, 3), (4, 5), (6, 7, 8)))
SEVEN = tuple(range(7))


def readings(gases, count=300, seed=0):
    """Synthetic ppm, with zeros among the fault gases."""
    random = np.random.default_rng(seed)
    ppm = random.lognormal(4, 1.5, (count, len(gases))) * random.lognormal(0, 0.7, (count, 1))
    ppm[:, :5] *= random.random((count, len(gases)))[:, :5] > 0.05
    return ppm.round(2)


def features(name, gases):
    if name == "ppm":
        return Features(gases, tuple(Feature("ppm", (gas,)) for gas in gases))
    items = [Feature("log", (gas,)) for gas in gases]
    if name == "mixed":
        items += [Feature("share", (gas,), gases[:5]) for gas in gases[:5]]
        items += [Feature("step", gases[:1], gases[-1:], 0.3, 2.0), Feature("log", gases[-1:], gases[:2])]
        items += [Feature("step", gases[:1], (), 100.0, 1.5), Feature("step", gases[-1:], gases[:3], 2.0, 3.0)]
    return Features(gases, tuple(items))


def network(gases=FAULT_GASES, inputs="log", hidden=(5, 5), transfer="tanh", tree=SEVEN, gain=1.0, seed=0):
    """`transfer="radial"` makes RBF stages, whose centre counts are `hidden` from the root down."""
    random = np.random.default_rng(seed)
    ppm, definition = readings(gases, seed=seed), features(inputs, gases)
    values = definition.transform(ppm)
    centre, spread = values.mean(axis=0), values.std(axis=0) + 1e-3
    x = (values - centre) / spread

    def dense(rows, columns, transfer):
        weights = random.normal(0, 1.5 * gain / np.sqrt(columns), (rows, columns))
        return DenseLayer(weights, random.normal(0, 0.3, rows), transfer)

    def stage(branches, depth):
        if transfer == "radial":
            widths = [hidden[min(depth, len(hidden) - 1)]]
            sigma = random.uniform(0.4, 0.8) * np.sqrt(x.shape[1])
            layers = [RadialLayer.nearest(x[random.choice(len(x), widths[0], replace=False)], sigma)]
        else:
            widths = [x.shape[1], *hidden]
            layers = [dense(rows, columns, transfer) for columns, rows in zip(widths, hidden, strict=False)]
        scores = dense(len(branches), widths[-1], "linear")
        outputs = Stage(tuple(layers), ()).scores(x)
        scores = DenseLayer(2 * scores.weights, -2 * scores.weights @ outputs.mean(axis=0))  # every branch can win
        return Stage((*layers, scores), tuple(b if isinstance(b, int) else stage(b, depth + 1) for b in branches))

    root = stage(tree, 0)
    count = len(leaves(root))
    classes = CLASSES.get(count, tuple(f"C{index}" for index in range(count)))
    return Network(classes, definition, centre, spread, root, ppm.min(axis=0) / 10, ppm.max(axis=0) * 10), ppm


KINDS = {
    "mlp": {},
    "mlp-nine": {"gases": GASES, "hidden": (24,)},
    "mlp-mixed": {"inputs": "mixed", "hidden": (43, 6)},
    "mlp-sharp": {"hidden": (9, 7), "gain": 5.0},
    "logistic": {"transfer": "logistic", "hidden": (6,), "tree": (1, 0)},
    "elliott": {"transfer": "elliott"},
    "softmax": {"transfer": "softmax", "hidden": (6, 5)},
    "linear": {"transfer": "linear"},
    "mlp-ppm": {"inputs": "ppm"},
    "relu": {"transfer": "relu", "inputs": "mixed", "hidden": (13, 8)},
    "relu-ppm": {"transfer": "relu", "inputs": "ppm", "hidden": (40, 7), "tree": ((0, 3), 2, 1)},
    "rbf": {"transfer": "radial", "inputs": "mixed", "hidden": (21,)},
    "hrbf": {"gases": GASES, "transfer": "radial", "hidden": (32, 24, 12), "tree": PAPER_TREE},
    "hrbf-ppm": {"gases": GASES, "inputs": "ppm", "transfer": "radial", "hidden": (8, 6, 5), "tree": PAPER_TREE},
}


@cache
def example(kind="mlp"):
    return quantise(*network(**KINDS[kind]))


def with_weights(factor):
    """The first example's network and readings, with every weight multiplied."""
    original, ppm = network()
    layers = tuple(replace(layer, weights=layer.weights * factor) for layer in original.root.layers)
    return replace(original, root=Stage(layers, original.root.branches)), ppm
