"""Diagnoses each reading of a table: the model's class, the verdict from the gas levels, and the classical methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from dgaforge.codegen.integer.program import CERTAIN, NO_CLASS, Flag
from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor import VERDICTS, single_verdicts
from dgaforge.codegen.monitor.settings import DEFAULTS
from dgaforge.host_tools.system.spreadsheet import named, write_csv
from dgaforge.trainer.classical import diagnose
from dgaforge.trainer.gases import Floats, to_units
from dgaforge.trainer.reading import Readings, ReadOptions, Source, read_table, read_typed
from dgaforge.trainer.wording import located, quoted

_CHUNK = 50_000
_OUT_OF_RANGE = "outside the training range"


@dataclass(frozen=True, eq=False)
class Prediction:
    """`answers` has a row for each reading: class, verdict, p_<class>, the classical methods and a remark."""

    readings: Readings
    model: Model
    settings: Mapping[str, int]
    answers: pl.DataFrame
    notes: tuple[str, ...]

    def verdicts(self) -> dict[str, int]:
        return {verdict: int((self.answers["verdict"] == verdict).sum()) for verdict in VERDICTS}

    def fleet(self) -> pl.DataFrame | None:
        """Count each transformer's verdicts, worst first, with the commonest classes of its abnormal readings."""
        if self.readings.transformers is None:
            return None
        verdict = pl.col("verdict")
        abnormal = pl.col("class").filter(verdict.is_in(["watch", "fault"])).drop_nulls()
        return (
            self.answers.select("class", "verdict", transformer=pl.Series(self.readings.transformers, dtype=pl.String))
            .group_by("transformer", maintain_order=True)
            .agg(*((verdict == name).sum().alias(name) for name in reversed(VERDICTS)), abnormal.mode().sort())
            .sort("fault", "watch", descending=True, maintain_order=True)
        )

    def write_csv(self, path: Path) -> None:
        """Write the user's columns, then the answers."""
        own = zip(_own_header(self.readings, self.answers), self.readings.cells, strict=True)
        write_csv(path, [*own, *self.answers.to_dict().items()], decimals=5)


def predict(
    source: Source, model: Model, options: ReadOptions | None = None, settings: Mapping[str, int] = DEFAULTS
) -> Prediction:
    """Diagnose every reading with the integer reference. One that lacks a gas keeps its place, with no class."""
    return _diagnose(read_table(source, options, model.gases, optional_roles=["transformer"]), model, settings)


def predict_typed(
    text: str, model: Model, options: ReadOptions | None = None, settings: Mapping[str, int] = DEFAULTS
) -> Prediction:
    """Diagnose one reading typed as "H2=120 CH4=35 ..."."""
    return _diagnose(read_typed(text, options), model, settings)


def _diagnose(readings: Readings, model: Model, settings: Mapping[str, int]) -> Prediction:
    ppm = readings.ppm | {gas: np.full(len(readings), np.nan) for gas in model.gases if gas not in readings.ppm}
    answers = pl.concat(
        _answers({gas: column[start : start + _CHUNK] for gas, column in ppm.items()}, model, settings)
        for start in range(0, len(readings), _CHUNK)
    )
    notes = list(readings.notes)
    for cause in answers["remark"].drop_nulls().unique().sort():
        rows = readings.rows[answers["remark"].eq_missing(cause).to_numpy()]
        lead = "Doubtful class" if cause == _OUT_OF_RANGE else "No class"
        notes.append(f"{lead}, {cause}: {located(rows, readings.noun)}.")
    for old, new in zip(readings.header, _own_header(readings, answers), strict=True):
        if old != new:
            notes.append(f"Your column {quoted(old)} is written as {quoted(new)}.")
    return Prediction(readings, model, settings, answers, tuple(notes))


def _answers(ppm: Mapping[str, Floats], model: Model, settings: Mapping[str, int]) -> pl.DataFrame:
    inputs = np.stack([ppm[gas] for gas in model.gases], axis=1)
    result = model.classify(to_units(inputs))
    probability = np.where((result.class_index == NO_CLASS)[:, None], np.nan, result.probability / CERTAIN)
    # Each set of missing gases has a remark, whose index has one bit for each gas.
    lacking = [[gas for bit, gas in enumerate(model.gases) if bits >> bit & 1] for bits in range(2 ** len(model.gases))]
    remarks = (
        "",
        *(f"no {', '.join(gases)}" for gases in lacking[1:-1]),
        "no gas value",
        "every gas zero",
        _OUT_OF_RANGE,
    )
    missing = np.isnan(inputs) @ (1 << np.arange(len(model.gases)))
    causes = [missing > 0, result.flags & Flag.ALL_ZERO > 0, result.flags & Flag.OUT_OF_RANGE > 0]
    remark = np.select(causes, [missing, len(lacking), len(lacking) + 1], 0)
    return pl.DataFrame(
        {
            "class": named(model.classes, result.class_index),
            "verdict": named(VERDICTS, single_verdicts(ppm, settings)),
            **{f"p_{name}": column for name, column in zip(model.classes, probability.T, strict=True)},
            **{method: named(found.names, found.index) for method, found in diagnose(ppm).items()},
            "remark": named(remarks, remark),
        },
        nan_to_null=True,
    )


def _own_header(readings: Readings, answers: pl.DataFrame) -> list[str]:
    """Rename the user's columns that share a name with an answer, such as the true `class` of a labelled file."""
    header = list(readings.header)
    for index, name in enumerate(header):
        if name.strip() in answers.columns:
            while name.strip() in answers.columns or name in header:
                name = f"input_{name.strip()}"
            header[index] = name
    return header
