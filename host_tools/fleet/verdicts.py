"""Takes every reading through the alarm rule: in its history if it has a time, and otherwise alone."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.history import Steps, history_modes
from dgaforge.codegen.monitor.rule import CO, VERDICTS, Judgement, Paper, Reason, Replay, Verdict
from dgaforge.codegen.monitor.settings import show_ppm
from dgaforge.codegen.monitor.single import single_judgements
from dgaforge.codegen.monitor.words import PAPER_WORDS, reason_words
from dgaforge.host_tools.fleet.chronology import Chronology
from dgaforge.host_tools.fleet.limits import Limits
from dgaforge.host_tools.fleet.stepping import judge_steps
from dgaforge.host_tools.system.spreadsheet import named
from dgaforge.trainer.gases import FAULT_GASES, GASES, MAX_PPM, UNITS_PER_PPM, Floats, Ints, Mask, to_units
from dgaforge.trainer.progress import Progress
from dgaforge.trainer.reading import Readings

OUT_OF_SCOPE = "out-of-scope"
STATES = (*VERDICTS, OUT_OF_SCOPE)
ALARMS = ("fault", "watch")
CHUNK = 50_000
QUIET = "no gas above its watch limit"
_ANY_LEVEL = 123_456_789  # stands in a wording for the level


def levels(readings: Readings) -> dict[str, Floats]:
    """Return the gases as they are judged. ">35" is above a limit of 35, by the least step."""
    ppm = {gas: np.minimum(each, MAX_PPM) if (each > MAX_PPM).any() else each for gas, each in readings.ppm.items()}
    for gas, rows in readings.at_least.items():
        ppm[gas] = ppm[gas].copy()
        ppm[gas][rows] += 1 / UNITS_PER_PPM
    return ppm


@dataclass(frozen=True, eq=False)
class Plan:
    """Steps of the monitor, and the index of each one's reading."""

    steps: Steps
    order: Ints


def plan(readings: Readings, histories: Chronology, alone: Ints) -> Plan:
    """Lay out the dated `histories`, and then the readings that each stand `alone`."""
    ppm = levels(readings)
    dated = histories.order if histories.seconds is not None else alone[:0]
    order = np.concatenate([dated, alone])
    absent = np.full(len(order), np.nan)
    gas = np.stack([to_units(ppm[gas][order] if gas in ppm else absent) for gas in GASES], axis=1)
    mode, time = np.full(len(order), Replay.FIRST | Replay.ALONE), np.zeros(len(order), np.int64)
    if len(dated):
        time[: len(dated)] = histories.elapsed()
        for start, end in pairwise([*np.unique(histories.starts()).tolist(), len(dated)]):
            mode[start:end] = history_modes(time[start:end], gas[start:end])
        if readings.logged:
            mode[np.flatnonzero(readings.logged.confirmed[dated])] |= Replay.ALONE
    return Plan(Steps(mode, time, gas), order)


def judge(
    readings: Readings,
    model: Model,
    limits: Limits,
    names: pl.Series,
    histories: Chronology,
    in_scope: Mask,
    progress: Progress | None,
) -> pl.DataFrame:
    """Return the verdict, alarm, rising, reason and paper_rule of each reading, in the file's order.

    `pending` marks a level that waits to be confirmed, and `typed` an alarm that is not for CO alone.
    """
    ppm, (choices, chosen) = levels(readings), limits.choices(names)
    fields, waiting = np.zeros((len(readings), len(Judgement._fields)), np.int32), in_scope.copy()
    dated = plan(readings, histories, histories.order[:0])
    fields[dated.order] = judge_steps(model, dated.steps, choices, chosen[dated.order], progress)
    waiting[dated.order] = False
    del dated
    alone = np.flatnonzero(waiting)[np.argsort(chosen[waiting], kind="stable")]
    cuts = np.union1d(np.flatnonzero(np.diff(chosen[alone])) + 1, np.arange(CHUNK, len(alone), CHUNK))
    for part in np.split(alone, cuts) if len(alone) else ():
        fields[part] = single_judgements({gas: each[part] for gas, each in ppm.items()}, choices[chosen[part[0]]])
    column = dict(zip(Judgement._fields, fields.T, strict=True))
    reason, verdict = reasons(fields), np.where(in_scope, column["verdict"], len(VERDICTS))
    # A lower bound can raise an alarm, but cannot show that a gas is low.
    for gas in (gas for gas in FAULT_GASES if gas in readings.at_least):
        rows = readings.at_least[gas][verdict[readings.at_least[gas]] == Verdict.NORMAL]
        verdict[rows] = Verdict.NO_DATA
        reason = reason.scatter(rows, f"{gas} is over its instrument's range")
    for gas, rows in readings.at_least.items():
        exact = (f"{gas} at {show_ppm(units)}" for units in to_units(ppm[gas][rows]).tolist())
        bound = (f"{gas} above {show_ppm(units)}" for units in to_units(readings.ppm[gas][rows]).tolist())
        reason = reason.scatter(rows, list(map(str.replace, reason.gather(rows), exact, bound)))
    typed = column["gas"] != CO
    for gas in (gas for gas in FAULT_GASES if gas in ppm):
        typed |= ppm[gas] > limits.ppm("watch", gas, names)
    if readings.out_of_scope is not None and not in_scope.all():
        reason = ("out of scope: " + readings.out_of_scope.cast(pl.String)).fill_null(reason)
    return pl.DataFrame(
        {
            "verdict": named(STATES, verdict),
            "alarm": named(STATES, np.where(in_scope, column["alarm"], len(VERDICTS))),
            "rising": column["rising"].astype(np.int8),
            "reason": reason,
            "pending": column["reason"] == Reason.UNCONFIRMED,
            "typed": typed & (column["verdict"] >= Verdict.WATCH),
            "paper_rule": named(tuple(PAPER_WORDS[code] for code in Paper), column["paper"]),
        }
    )


def reasons(fields: NDArray[np.int32]) -> pl.Series:
    """Word the fields of many judgements. Each wording is made once, and a level is then written into it."""
    column = dict(zip(Judgement._fields, fields.T, strict=True))
    level = np.isin(column["reason"], (Reason.SEVERE, Reason.STEADY))
    kinds = pl.DataFrame(column | {"amount": np.where(level, _ANY_LEVEL, column["amount"])})
    key = np.zeros(len(fields), np.int64)
    for each in kinds:  # the fields' ranges multiply to far less than 64 bits
        key = key * (int(each.to_numpy().max()) + 1) + each.to_numpy()
    _, firsts, kind = np.unique(key, return_index=True, return_inverse=True)
    words = pl.Series([reason_words(Judgement(*row)) or QUIET for row in kinds[firsts].iter_rows()])
    rows = np.flatnonzero(level)
    lead, tail = words.str.split_exact(show_ppm(_ANY_LEVEL), 1).struct.unnest()[kind[rows]]
    figures = pl.Series(column["amount"][rows] / UNITS_PER_PPM).cast(pl.String).str.strip_suffix(".0")
    return reworded(words.gather(kind), rows, lead + figures + " ppm" + tail)


def reworded(texts: pl.Series, rows: Ints, words: pl.Series) -> pl.Series:
    """Put `words` at `rows`. It is quicker than `scatter`, which writes every text anew."""
    if not len(rows):
        return texts
    source = np.zeros(len(texts), np.uint32)
    source[rows] = 1 + np.arange(len(rows))
    return words.rechunk().gather(np.maximum(source, 1) - 1).zip_with(pl.Series(source > 0), texts)
