"""Turns a float network into a model, widening the arithmetic until the two agree."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dgaforge.codegen.integer import agreement
from dgaforge.codegen.integer.lowering import lower
from dgaforge.codegen.integer.proof import ProofError, prove
from dgaforge.codegen.integer.tables import PRECISIONS
from dgaforge.codegen.model import Model
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import condition
from dgaforge.trainer.network import Network

# A cheaper precision must leave this margin, so that the tolerance also holds on readings that were not tried.
_COMFORTABLE = 0.6 * agreement.TOLERANCE
_TYPICAL_ROWS = 2000
_ADVICE = "Its weights are too large or badly scaled: train on logarithms (--features log), or with --recipe field."


class QuantisationError(InputError):
    """No integer program follows this network closely enough."""


def quantise(
    network: Network, training_ppm: ArrayLike, about: Mapping[str, Any] | None = None, advice: str = _ADVICE
) -> Model:
    """Return the cheapest integer form of `network` that agrees with it on the training rows and noisy copies."""
    ppm = condition(training_ppm)
    if not ppm.size or np.isnan(ppm).any():
        raise InputError("Quantising needs complete training readings.")
    arrays = [a for stage in network.root.walk() for layer in stage.layers for a in vars(layer).values()]
    if not all(np.isfinite(a).all() for a in (network.centre, network.spread, *arrays) if isinstance(a, np.ndarray)):
        raise QuantisationError("The model cannot be quantised: a weight is not a number, as when training diverges.")
    trial, typical = agreement.with_noisy_copies(ppm), ppm[:: 1 + len(ppm) // _TYPICAL_ROWS]
    tried: list[Model] = []
    for precision in PRECISIONS:
        try:
            program = lower(network, typical, precision)
            prove(program)
        except ProofError as error:
            if tried:
                break
            raise QuantisationError(f"The model cannot be quantised: {error}. {advice}") from None
        tried.append(Model(network, program, agreement.measure(network, program, trial), dict(about or {})))
        if tried[-1].agreement.passed and tried[-1].agreement.error <= _COMFORTABLE:
            return tried[-1]
    best = min(tried, key=lambda model: (not model.agreement.passed, model.agreement.error))
    if not best.agreement.passed:
        raise QuantisationError(
            f"The model cannot be quantised: at best, its integer form has {best.agreement}, where "
            f"{agreement.CLOSE_SHARE:.1%} and {agreement.CLASS_SHARE:.1%} are needed. {advice}"
        )
    return best
