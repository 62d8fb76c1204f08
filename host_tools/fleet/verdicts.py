"""Takes every reading through the alarm rule: in its history if it has a time, and otherwise alone."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.history import Steps, history_modes
from dgaforge.codegen.monitor.rule import CO, VERDICTS, Judgement, Paper, Reason, Replay, Verdict
from dgaforge.codegen.monitor.single import single_judgements
from dgaforge.codegen.monitor.words import PAPER_WORDS
from dgaforge.host_tools.fleet.chronology import Chronology
from dgaforge.host_tools.fleet.limits import Limits
from dgaforge.host_tools.fleet.reasons import Reasons, ppm_words
from dgaforge.host_tools.fleet.stepping import judge_steps
from dgaforge.host_tools.system.spreadsheet import named
from dgaforge.trainer.gases import FAULT_GASES, GASES, MAX_PPM, UNITS_PER_PPM, Floats, Ints, Mask, to_units
from dgaforge.trainer.progress import Progress
from dgaforge.trainer.reading import Readings

OUT_OF_SCOPE = "out-of-scope"
STATES = (*VERDICTS, OUT_OF_SCOPE)
ALARMS = ("fault", "watch")
CHUNK = 50_000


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
) -> tuple[pl.DataFrame, Reasons]:
    """Return the verdict, alarm, rising and paper_rule of each reading, in the file's order, and the reasons.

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
    reasons, verdict = Reasons(fields), np.where(in_scope, column["verdict"], len(VERDICTS))
    for gas, rows in readings.at_least.items():
        bound = pl.col("bound")
        parts = pl.col("reason").str.split(f"{gas} at " + ppm_words(bound + 1))
        reasons.reword(rows, parts.list.join(f"{gas} above " + ppm_words(bound)), bound=to_units(readings.ppm[gas]))
        # A lower bound can raise an alarm, but cannot show that a gas is low.
        if gas in FAULT_GASES:
            rows = rows[verdict[rows] == Verdict.NORMAL]
            verdict[rows] = Verdict.NO_DATA
            reasons.reword(rows, pl.lit(f"{gas} is over its instrument's range"))
    typed = column["gas"] != CO
    for gas in (gas for gas in FAULT_GASES if gas in ppm):
        typed |= ppm[gas] > limits.ppm("watch", gas, names)
    if readings.out_of_scope is not None:
        reasons.reword(np.flatnonzero(~in_scope), pl.format("out of scope: {}", "mark"), mark=readings.out_of_scope)
    table = pl.DataFrame(
        {
            "verdict": named(STATES, verdict),
            "alarm": named(STATES, np.where(in_scope, column["alarm"], len(VERDICTS))),
            "rising": column["rising"].astype(np.int8),
            "pending": column["reason"] == Reason.UNCONFIRMED,
            "typed": typed & (column["verdict"] >= Verdict.WATCH),
            "paper_rule": named(tuple(PAPER_WORDS[code] for code in Paper), column["paper"]),
        }
    )
    return table, reasons
