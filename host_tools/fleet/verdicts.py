"""Takes every reading through the alarm rule: in its history if it has a time, and otherwise alone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.history import Steps, answer_steps, history_modes
from dgaforge.codegen.monitor.rule import VERDICTS, Judgement, Paper, Replay, Verdict
from dgaforge.codegen.monitor.words import PAPER_WORDS, reason_words
from dgaforge.host_tools.fleet.chronology import Chronology
from dgaforge.host_tools.fleet.coming import single_judgements
from dgaforge.host_tools.fleet.limits import Limits
from dgaforge.host_tools.system.spreadsheet import named
from dgaforge.trainer.gases import FAULT_GASES, GASES, UNITS_PER_PPM, Floats, Ints, Mask, to_units
from dgaforge.trainer.progress import Progress
from dgaforge.trainer.reading import Readings

OUT_OF_SCOPE = "out-of-scope"
STATES = (*VERDICTS, OUT_OF_SCOPE)
ALARMS = ("fault", "watch")
CHUNK = 50_000
QUIET = "no gas above its watch limit"


def levels(readings: Readings) -> dict[str, Floats]:
    """Return the gases as they are judged. ">35" is above a limit of 35, by the least step."""
    ppm = dict(readings.ppm)
    for gas, rows in readings.at_least.items():
        ppm[gas] = ppm[gas].copy()
        ppm[gas][rows] += 1 / UNITS_PER_PPM
    return ppm


@dataclass(frozen=True, eq=False)
class Plan:
    """Steps of the monitor, and the index of each one's reading."""

    steps: Steps
    order: Ints


def plan(ppm: Mapping[str, Floats], histories: Chronology, alone: Ints) -> Plan:
    """Lay out the dated `histories`, and then the readings that each stand `alone`."""
    dated = histories.order if histories.seconds is not None else alone[:0]
    order = np.concatenate([dated, alone])
    absent = np.full(len(order), np.nan)
    gas = np.stack([to_units(ppm[gas][order] if gas in ppm else absent) for gas in GASES], axis=1)
    mode, time = np.full(len(order), Replay.FIRST | Replay.ALONE), np.zeros(len(order), np.int64)
    if len(dated):
        time[: len(dated)] = histories.elapsed()
        mode[: len(dated)] = history_modes(histories.line(), gas[: len(dated)])
        mode[histories.starts()] |= Replay.FIRST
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
    """Return the verdict, alarm, rising, reason and paper_rule of each reading, in the file's order."""
    ppm, width = levels(readings), len(Judgement._fields)
    fields = np.zeros((len(readings), width), np.int32)
    for settings, rows in limits.groups(names):
        waiting = np.zeros(len(readings), dtype=bool)
        waiting[rows] = in_scope[rows]
        dated = plan(ppm, histories.only(waiting), rows[:0])
        if len(dated.order):
            fields[dated.order] = answer_steps(model, dated.steps, settings, progress)[:, :width]
            waiting[dated.order] = False
        alone = np.flatnonzero(waiting)
        for part in (alone[start : start + CHUNK] for start in range(0, len(alone), CHUNK)):
            fields[part] = single_judgements({gas: column[part] for gas, column in ppm.items()}, settings)
    column = dict(zip(Judgement._fields, fields.T, strict=True))
    reason, verdict = _reasons(pl.DataFrame(column)), np.where(in_scope, column["verdict"], len(VERDICTS))
    # A lower bound can raise an alarm, but cannot show that a gas is low.
    for gas in (gas for gas in FAULT_GASES if gas in readings.at_least):
        rows = readings.at_least[gas][verdict[readings.at_least[gas]] == Verdict.NORMAL]
        verdict[rows] = Verdict.NO_DATA
        reason = reason.scatter(rows, f"{gas} is over its instrument's range")
    if readings.out_of_scope is not None and not in_scope.all():
        reason = ("out of scope: " + readings.out_of_scope.cast(pl.String)).fill_null(reason)
    return pl.DataFrame(
        {
            "verdict": named(STATES, verdict),
            "alarm": named(STATES, np.where(in_scope, column["alarm"], len(VERDICTS))),
            "rising": column["rising"].astype(np.int8),
            "reason": reason,
            "paper_rule": named(tuple(PAPER_WORDS[code] for code in Paper), column["paper"]),
        }
    )


def _reasons(judgements: pl.DataFrame) -> pl.Series:
    """Word each distinct judgement once."""
    distinct = judgements.unique()
    words = pl.Series("words", [reason_words(Judgement(*row)) or QUIET for row in distinct.iter_rows()])
    return judgements.join(distinct.with_columns(words), judgements.columns, maintain_order="left")["words"]
