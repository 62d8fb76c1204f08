"""What kind of fault each reading points to, by the model and by the classical methods."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from dgaforge.codegen.integer.program import CERTAIN, NO_CLASS, Flag
from dgaforge.codegen.model import Model
from dgaforge.host_tools.fleet.verdicts import CHUNK
from dgaforge.host_tools.system.spreadsheet import named
from dgaforge.trainer.classes import NORMAL
from dgaforge.trainer.classical import diagnose
from dgaforge.trainer.gases import Floats, Ints, Mask, to_units
from dgaforge.trainer.likely import SURELY_NORMAL, likely_mask, likely_text
from dgaforge.trainer.reading import Readings
from dgaforge.trainer.wording import located

UNCLEAR = "unclear"
_DOUBTS = ("a gas is over range", "outside the training range")


def diagnoses(readings: Readings, model: Model, in_scope: Mask, alarm: Mask, notes: list[str]) -> pl.DataFrame:
    """Return each reading's class, p_<class>, classical methods and remark, and where there is an `alarm`, `likely`."""
    ppm = readings.ppm | {gas: np.full(len(readings), np.nan) for gas in model.gases if gas not in readings.ppm}
    bounded = np.zeros(len(readings), dtype=bool)
    for gas in readings.at_least.keys() & {*model.gases}:
        bounded[readings.at_least[gas]] = True
    table = pl.concat(
        _part(
            {gas: np.where(in_scope[part], each[part], np.nan) for gas, each in ppm.items()},
            model,
            in_scope[part],
            alarm[part],
            bounded[part],
        )
        for part in (np.s_[start : start + CHUNK] for start in range(0, len(readings), CHUNK))
    )
    for cause in table["remark"].drop_nulls().unique().sort():
        rows = readings.rows[table["remark"].eq_missing(cause).to_numpy()]
        notes.append(
            f"{'Doubtful class' if cause in _DOUBTS else 'No class'}, {cause}: {located(rows, readings.noun)}."
        )
    return table


def _part(ppm: Mapping[str, Floats], model: Model, in_scope: Mask, alarm: Mask, bounded: Mask) -> pl.DataFrame:
    inputs = np.stack([ppm[gas] for gas in model.gases], axis=1)
    result = model.classify(to_units(inputs))
    probability = np.where((result.class_index == NO_CLASS)[:, None], np.nan, result.probability / CERTAIN)
    # Each set of missing gases has a remark, whose index has one bit for each gas.
    lacking = [[gas for bit, gas in enumerate(model.gases) if bits >> bit & 1] for bits in range(2 ** len(model.gases))]
    others = ("out of scope", "every gas zero", *_DOUBTS)
    remarks = ("", *(f"no {', '.join(gases)}" for gases in lacking[1:-1]), "no gas value", *others)
    missing = np.isnan(inputs) @ (1 << np.arange(len(model.gases)))
    causes = [~in_scope, result.flags & Flag.ALL_ZERO > 0, bounded, result.flags & Flag.OUT_OF_RANGE > 0]
    remark = np.where(in_scope & (missing > 0), missing, np.select(causes, len(lacking) + np.arange(len(others))))
    return pl.DataFrame(
        {
            "class": named(model.classes, result.class_index),
            **{f"p_{name}": column for name, column in zip(model.classes, probability.T, strict=True)},
            **{method: named(found.names, found.index) for method, found in diagnose(ppm).items()},
            "remark": named(remarks, remark),
            "likely": _likely(model.classes, probability, np.flatnonzero(alarm & (result.class_index != NO_CLASS))),
        },
        nan_to_null=True,
    )


def _likely(classes: tuple[str, ...], probability: Floats, rows: Ints) -> pl.Series:
    """The gases have raised the alarm, so N is no answer. Where the model is sure of it, the fault is unclear."""
    faults = [index for index, name in enumerate(classes) if name != NORMAL]
    if not len(rows):
        return pl.repeat(None, len(probability), dtype=pl.String, eager=True)
    chances = probability[rows][:, faults]
    names, best = [classes[index] for index in faults], chances.argmax(axis=1)
    sets = likely_mask(names, chances, best) @ (1 << np.arange(len(faults)))
    _, firsts, which = np.unique(sets, return_index=True, return_inverse=True)  # to word each set once
    choice = np.zeros(len(probability), np.int64)
    choice[rows] = np.where(1 - chances.sum(axis=1) >= SURELY_NORMAL, 1, 2 + which)
    return pl.Series([None, UNCLEAR, *likely_text(names, chances[firsts], best[firsts]).tolist()]).gather(choice)
