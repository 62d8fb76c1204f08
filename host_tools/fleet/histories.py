"""Runs a history of readings through the monitor's reference, and through a device too if one is given."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.history import ANSWERS, Steps, answer_steps, history_modes
from dgaforge.codegen.monitor.rule import VERDICTS, ZONES, Judgement, Paper, Replay
from dgaforge.codegen.monitor.settings import DEFAULTS, SETTINGS, required_gases
from dgaforge.codegen.monitor.words import PAPER_WORDS, reason_words
from dgaforge.host_tools.field.on_device import compare_steps, device_settings
from dgaforge.host_tools.link.device import Device
from dgaforge.host_tools.system.spreadsheet import named, write_csv
from dgaforge.trainer.errors import CheckError, InputError
from dgaforge.trainer.gases import GASES, Ints, to_units
from dgaforge.trainer.progress import Progress
from dgaforge.trainer.reading import Readings, ReadOptions, Source, read_table
from dgaforge.trainer.wording import counted

_MAX_SECONDS = 0xFFFFFFFF


@dataclass(frozen=True)
class Comparison:
    """How many steps the device got right, and in words the first that it did not."""

    agreed: int
    difference: str | None

    def require(self) -> None:
        if self.difference:
            raise CheckError(self.difference)


@dataclass(frozen=True, eq=False)
class Replayed:
    """`table` has a row for each reading, oldest first. `comparison` is None without a device."""

    readings: Readings
    model: Model
    table: pl.DataFrame
    settings: Mapping[str, int]
    notes: tuple[str, ...]
    comparison: Comparison | None

    def verdicts(self) -> dict[str, int]:
        return {verdict: int((self.table["verdict"] == verdict).sum()) for verdict in VERDICTS}

    def changes(self) -> pl.DataFrame:
        """Return each transformer's first valid reading, and those at which its verdict or rise changed.

        Readings with no time have no order, so each of them counts unless it is normal.
        """
        state = pl.struct("verdict", "rising")
        undated = pl.col("time").is_null()
        changed = pl.when(undated).then(pl.col("verdict") != "normal").otherwise(state.ne_missing(state.shift()))
        valid = self.table.filter(pl.col("verdict") != "no-data")
        return valid.filter(self._for_each_transformer(changed))

    def rises(self) -> int:
        """Count the times that `rising` turns on."""
        turns_on = pl.col("rising") > pl.col("rising").shift(fill_value=0)
        return self.table.filter(self._for_each_transformer(turns_on)).height

    def write_csv(self, path: Path) -> None:
        write_csv(path, self.table.to_dict())

    def _for_each_transformer(self, expression: pl.Expr) -> pl.Expr:
        return expression.over("transformer") if "transformer" in self.table.columns else expression


def replay(
    source: Source,
    model: Model,
    options: ReadOptions | None = None,
    settings: Mapping[str, int] = DEFAULTS,
    device: Device | None = None,
    progress: Progress | None = None,
) -> Replayed:
    """Judge each transformer's readings in order of time. With a `device`, its own settings replace `settings`."""
    if device:
        settings = device_settings(device, model)
    required = required_gases(settings)
    readings = read_table(source, options, [gas for gas in required if gas in model.gases], ["time", "transformer"])
    steps, indices = _plan(readings)
    answers = answer_steps(model, steps, settings, None if device else progress)

    comparison = None
    if device:
        comparison = Comparison(len(steps), None)
        if difference := compare_steps(device, steps, answers, progress):
            place = f"{readings.noun} {readings.rows[indices[difference.step]]} of {readings.name}"
            comparison = Comparison(difference.step, f"The device left the reference at {place}: {difference}.")
    table = _table(readings, model, indices, answers)
    return Replayed(readings, model, table, settings, (*readings.notes, *_notes(readings, model, settings)), comparison)


def _plan(readings: Readings) -> tuple[Steps, Ints]:
    """Return the steps, and the reading of each. A reading with no time is a history of its own."""
    gas = to_units(readings.matrix(GASES))
    times = np.full(len(readings), np.datetime64("NaT", "s")) if readings.times is None else readings.times
    mode, seconds = np.full(len(readings), Replay.FIRST | Replay.ALONE), np.zeros(len(readings), dtype=np.int64)
    histories = []
    for group in readings.groups().values():
        dated = group[~np.isnat(times[group])]
        if not len(dated):
            continue
        if times[dated[0]] > times[dated[-1]]:  # newest first, so of two readings at one time the lower came first
            dated = dated[::-1]
        dated = dated[np.argsort(times[dated], kind="stable")]
        seconds[dated] = (times[dated] - times[dated[0]]).astype(np.int64)
        if seconds[dated[-1]] > _MAX_SECONDS:
            first, last = (f"{times[at]} in {readings.noun} {readings.rows[at]}" for at in dated[[0, -1]])
            raise InputError(f"{readings.name} runs from {first} to {last}, over 136 years. Correct the wrong date.")
        mode[dated] = history_modes(seconds[dated], gas[dated])
        histories.append(dated)
    indices = np.concatenate([*histories, np.flatnonzero(np.isnat(times))])
    return Steps(mode[indices], seconds[indices], gas[indices]), indices


def _table(readings: Readings, model: Model, indices: Ints, answers: Ints) -> pl.DataFrame:
    column = dict(zip(ANSWERS, answers.T, strict=True))
    words = cache(lambda *fields: reason_words(Judgement(*fields)) or None)
    judgements = zip(*(column[name].tolist() for name in ANSWERS[: len(Judgement._fields)]), strict=True)
    times = None if readings.times is None else readings.times[indices].astype("datetime64[ms]")
    units = {} if readings.transformers is None else {"transformer": readings.transformers[indices].astype(str)}
    table = pl.DataFrame(
        {
            "time": pl.Series(times) if times is not None else pl.Series([None] * len(indices), dtype=pl.Datetime),
            **units,
            "verdict": named(VERDICTS, column["verdict"]),
            "class": named(model.classes, column["class"]),
            "rising": column["rising"],
            "reason": pl.Series([words(*fields) for fields in judgements], dtype=pl.String),
            "alarm": named(VERDICTS, column["alarm"]),
            "duval_triangle_1": named(ZONES, column["zone"]),
            "paper_rule": named(tuple(PAPER_WORDS[code] for code in Paper), column["paper"]),
            **{gas: ppm[indices] for gas, ppm in readings.ppm.items()},
            "row": readings.rows[indices],
        }
    )
    iso = pl.col("time").dt.strftime("%Y-%m-%dT%H:%M:%S" + "+00:00" * readings.utc)
    return table.sort("time", nulls_last=True, maintain_order=True).with_columns(iso).fill_nan(None)


def _notes(readings: Readings, model: Model, settings: Mapping[str, int]) -> list[str]:
    notes = []
    if readings.times is None:
        notes.append("There is no time column, so each reading is judged alone, with no trend. See --column time=NAME.")
    elif undated := int(np.isnat(readings.times).sum()):
        notes.append(f"Judged alone, and written last: {counted(undated, 'reading')} with no time.")
    if unknown := [gas for gas in model.gases if gas not in readings.ppm]:
        notes.append(f"No reading has a class: the model needs {', '.join(unknown)}.")
    required = required_gases(settings)
    if absent := [gas for gas in required if gas not in readings.ppm or np.isnan(readings.ppm[gas]).all()]:
        rest = ",".join(gas for gas in required if gas not in absent)
        remedy = f" If the monitor does not measure it, use --set required_gases={rest}." if rest else ""
        notes.append(f"No reading can be normal without {', '.join(absent)}.{remedy}")
    if own := [f"{name}={SETTINGS[name].show(value)}" for name, value in settings.items() if value != DEFAULTS[name]]:
        notes.append(f"Settings other than the defaults: {', '.join(own)}.")
    return notes
