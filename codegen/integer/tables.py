"""The interpolated tables, at each of the precisions that the quantiser tries."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dgaforge.codegen.integer import program as ir
from dgaforge.trainer.gases import Floats


@dataclass(frozen=True)
class Precision:
    tanh_reach: int  # the table spans this much on each side of zero
    tanh_steps: int  # entries for each unit of input
    exp2_steps: int
    headroom: bool = False  # smaller weights, which the Cortex-M0 and the AVR multiply faster
    row_shifts: bool = False  # a shift for each neuron, rather than one for the layer

    def tables(self) -> ir.Tables:
        octave = _entries(lambda m: np.log2(1 + m) * ir.ONE, 0, 1, 32)
        exp2 = _entries(lambda x: np.exp2(-x) * ir.ONE, 0, 16, self.exp2_steps)
        tanh = _entries(
            lambda x: (np.tanh(x) + 1) * ir.VALUE_MAX / 2, -self.tanh_reach, self.tanh_reach, self.tanh_steps
        )
        # With level ends, a core may saturate a position's whole part and leave its fraction as it is.
        end = tanh[1] // 2
        tanh = (end, end, *tanh[2:-2], ir.VALUE_MAX - end, ir.VALUE_MAX - end)
        # Adding 4 makes log2's shift by 3 round to nearest. A certain class gets exactly 1 from exp2's first entry.
        return ir.Tables(tuple(entry + 4 for entry in octave), (ir.ONE, *exp2[1:]), tanh)


# Cheapest first.
PRECISIONS = (
    Precision(4, 16, 8, headroom=True),
    Precision(4, 16, 8),
    Precision(8, 16, 8),
    Precision(8, 16, 16, row_shifts=True),
    Precision(8, 32, 32, row_shifts=True),
    Precision(8, 64, 64, row_shifts=True),
)


def _entries(function: Callable[[Floats], Floats], start: int, stop: int, steps: int) -> ir.Vector:
    """Sample a function so that the chords cross the curve, which halves the error of interpolation."""
    samples = function(np.arange(start * steps - 1, stop * steps + 2) / steps)
    return tuple(np.rint(samples[1:-1] - np.diff(samples, 2) / 12).astype(int).tolist())
