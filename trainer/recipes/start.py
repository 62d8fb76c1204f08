"""Starting from the built-in model, so that a model of a few rows does not know less than it.

Its training rows cannot ship. Made-up readings that it has labelled take their place beside the user's own.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from dgaforge.trainer.classes import NORMAL, meanings, ordered
from dgaforge.trainer.estimators.training_rows import Rows
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.features import Feature, Features
from dgaforge.trainer.gases import Floats, Ints, Mask
from dgaforge.trainer.network import DenseLayer, Network
from dgaforge.trainer.recipes import levels
from dgaforge.trainer.recipes.population import Cloud, draw_faults

# Made-up faults, readings below the limits, and readings just above: how many, and how many real rows they weigh.
_COUNTS = (3000, 1000, 1000)
_WEIGHTS = (500, 400, 100)
# This many real rows of a fault that the built-in model gets wrong halve the weight of its made-up ones.
_ENOUGH = 6
# Against a large table, a class that it lacks still gets this share of the weight.
_LEAST_SHARE = 0.03
# If it gets this share of a class wrong, those rows displace the made-up faults within reach, in natural logarithms.
# Rows of a class that it does not know reach further among faults, and displace healthy readings too.
_DISPUTED = 0.5
_REACH, _OWN_REACH = 1.0, 2.0
# A made-up reading clearly belongs to a class that has this probability.
_CLEAR = 0.6


@dataclass(frozen=True, eq=False)
class Start:
    """The built-in network, where its faults lie, and the limits below which it calls oil healthy."""

    network: Network
    faults: Sequence[Cloud]
    limits: Floats

    def classes_with(self, own: Sequence[str]) -> tuple[str, ...]:
        """Return `own` and the built-in classes that none of them stands for."""
        return ordered([*own, *(_counterpart(name, own) for name in self.network.classes)])

    def kept(self, classes: Sequence[str]) -> tuple[str, ...]:
        """Return those of `classes` that the built-in model can teach."""
        return ordered(_counterpart(name, classes) for name in self.network.classes)

    def features(self, gases: tuple[str, ...]) -> Features:
        """Return the built-in model's inputs, then a logarithm of each further gas."""
        more = tuple(Feature("log", (gas,)) for gas in gases if gas not in self.network.gases)
        return replace(self.network.features, gases=gases, items=self.network.features.items + more)

    def layers(self, classes: Sequence[str], inputs: int, neurons: int, seed: int) -> tuple[DenseLayer, DenseLayer]:
        """Return the built-in weights, widened. New inputs and neurons have no effect until they are trained."""
        hidden, output = (layer for layer in self.network.root.layers if isinstance(layer, DenseLayer))
        old, width = hidden.weights.shape
        weights = np.random.default_rng(seed).normal(0, inputs**-0.5, (neurons, inputs))
        weights[:old] = np.pad(hidden.weights, ((0, 0), (0, inputs - width)))
        mix = self._mapping(classes).T
        mix /= np.maximum(mix.sum(axis=1, keepdims=True), 1)
        return (
            DenseLayer(weights, np.pad(hidden.bias, (0, neurons - old))),
            DenseLayer(np.pad(mix @ output.weights, ((0, 0), (0, neurons - old))), mix @ output.bias),
        )

    def rehearsal(self, samples: Samples, seed: int) -> Rows:
        """Return made-up readings in ppm, with the built-in model's probabilities as their targets."""
        (ppm, targets, weight, healthy), taught = self._made_up(samples, seed), self._taught(samples)
        mass = weight @ targets
        rows, missed = samples.truth.sum(axis=0), self._missed(samples) @ samples.truth
        fading = np.where(np.array(samples.classes) == NORMAL, 1, 1 / (1 + (missed / _ENOUGH) ** 2))
        wanted = np.maximum(_LEAST_SHARE * len(samples) - rows, mass * fading)
        weight *= targets[:, taught] @ (wanted[taught] / mass[taught])
        own = samples.ppm[samples.truth[:, ~taught].any(axis=1)]
        disputed = samples.ppm[samples.truth[:, missed > _DISPUTED * rows].any(axis=1)]
        displaced = np.where(
            healthy, _near(ppm, own, _REACH), _near(ppm, own, _OWN_REACH) | _near(ppm, disputed, _REACH)
        )
        return Rows(ppm, targets, weight).take(~displaced)

    def retention(self, samples: Samples, classify: Callable[[Floats], Ints], seed: int) -> dict[str, float]:
        """For each kept class, return the share of its clear made-up readings to which `classify` gives that index.

        They are drawn afresh, so a model that was trained with `seed` has seen none.
        """
        ppm, targets, _, _ = self._made_up(samples, seed + 1)
        given, clear = classify(ppm), targets.T > _CLEAR
        return {name: float(np.mean(given[clear[i]] == i)) for i, name in enumerate(samples.classes) if clear[i].any()}

    def with_range(self, network: Network) -> Network:
        """Widen the range flag of `network` to what the built-in model has seen."""
        low, high = network.low.copy(), network.high.copy()
        for gas, least, most in zip(self.network.gases, self.network.low, self.network.high, strict=True):
            at = np.array(network.gases) == gas
            low[at], high[at] = np.minimum(low[at], least), np.maximum(high[at], most)
        return replace(network, low=low, high=high)

    def _made_up(self, samples: Samples, seed: int) -> tuple[Floats, Floats, Floats, Mask]:
        """Return readings of the user's gases, the built-in model's probabilities, weights, and which are healthy."""
        generator = np.random.default_rng(seed)
        parts = (
            draw_faults(self.faults, _COUNTS[0], generator),
            levels.below(self.limits, _COUNTS[1], generator),
            levels.above(self.limits, _COUNTS[2], generator),
        )
        made = np.vstack(parts)
        weight = np.concatenate([np.full(len(x), total / len(x)) for x, total in zip(parts, _WEIGHTS, strict=True)])
        # Gases that the built-in model does not read come from the user's rows of its classes.
        known = samples.truth[:, self._taught(samples)].any(axis=1)
        ppm = generator.choice(samples.ppm[known | ~known.any()], len(made))
        for column, gas in enumerate(self.network.gases):
            if gas in samples.gases:
                ppm[:, samples.gases.index(gas)] = made[:, column]
        targets = self.network.classify(made)[0] @ self._mapping(samples.classes)
        return ppm, targets, weight, np.asarray((made <= self.limits).all(axis=1))

    def _taught(self, samples: Samples) -> Mask:
        return np.asarray(self._mapping(samples.classes).any(axis=0))

    def _missed(self, samples: Samples) -> Floats:
        """Mark with a one each row that the built-in model gets wrong, or cannot read. Faults go by their type."""
        if not {*self.network.gases} <= {*samples.gases}:
            return np.ones(len(samples))
        probability = self.network.classify(samples.columns(self.network.gases))[0] @ self._mapping(samples.classes)
        probability[np.ix_(samples.labels != NORMAL, np.array(samples.classes) == NORMAL)] = 0
        return np.where(samples.truth[np.arange(len(samples)), probability.argmax(axis=1)], 0.0, 1.0)

    def _mapping(self, classes: Sequence[str]) -> Floats:
        """For each built-in class, a row with a one at its counterpart among `classes`."""
        return np.array([[_counterpart(name, classes) == c for c in classes] for name in self.network.classes], float)


def _counterpart(name: str, classes: Sequence[str]) -> str:
    """Return the one of `classes` that stands for a built-in class, as LED does for D1, or else its own name."""
    return name if name in classes else next((other for other in classes if name in meanings(other)), name)


def _near(ppm: Floats, others: Floats, reach: float) -> Mask:
    tree = KDTree(np.unique(np.log1p(others).round(1), axis=0))
    return np.asarray(np.isfinite(tree.query(np.log1p(ppm), distance_upper_bound=reach)[0]))
