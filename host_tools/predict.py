"""Diagnoses each reading of a table: the verdict and the action, the model's class, and the classical methods."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from dgaforge.codegen.model import ModelSource, load_model
from dgaforge.codegen.monitor.settings import Assignments
from dgaforge.host_tools.fleet.assessment import Assessment
from dgaforge.host_tools.fleet.limits import general_limits, with_logged_limits
from dgaforge.host_tools.system.spreadsheet import write_csv
from dgaforge.trainer.classical import TITLES
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.reading import Readings, ReadOptions, Source, read_table
from dgaforge.trainer.wording import quoted


@dataclass(frozen=True, eq=False)
class Prediction(Assessment):
    @cached_property
    def answers(self) -> pl.DataFrame:
        """A row for each reading, in the file's order. `class` and `p_<class>` are the model's raw answer."""
        chances = (self.judged[f"p_{name}"] for name in self.model.classes)
        findings = ("remark", "reason", "action", "ieee_status", "ieee_reason", "likely")
        return self.judged.select("class", "verdict", *chances, *TITLES, *findings)

    def parts(self) -> dict[str, Any]:
        return super().parts() | {"rows": self.judged.select("row").hstack(self.answers)}

    def write_csv(self, path: str | PathLike[str]) -> None:
        """Write the user's columns, then the answers."""
        own = zip(self._own_header(), self.readings.cells, strict=True)
        write_csv(Path(path), [*own, *self.answers.to_dict().items()], decimals=5)

    def _own_header(self) -> list[str]:
        """Rename the user's columns that share a name with an answer, such as the true `class` of a labelled file."""
        header, taken = list(self.readings.header), self.answers.columns
        for index, name in enumerate(header):
            if name.strip() in taken:
                while name.strip() in taken or name in header:
                    name = f"input_{name.strip()}"
                header[index] = name
        return header


def predict(
    source: Source | Readings,
    model: ModelSource = None,
    reading: ReadOptions | None = None,
    settings: Assignments | None = None,
    *,
    limits: Source | None = None,
    progress: Progress = silent,
) -> Prediction:
    """Diagnose every reading with the integer reference, and rank the transformers, as `replay` does.

    `settings` are in the command line's units, as in {"watch_h2": 120}, and `limits` is a table of each transformer's
    own. A reading that lacks a gas keeps its place, with no class.
    """
    model = load_model(model)
    notes: list[str] = []
    general = general_limits(model.gases, settings, notes)
    if not isinstance(source, Readings):
        source = read_table(source, reading, model.gases, optional_roles=["time", "transformer"])
    general = with_logged_limits(general, source, settings, notes)
    result = Prediction.of(source, model, general, limits, reading, notes, progress)
    names = zip(source.header, result._own_header(), strict=True)
    renamed = (f"Your column {quoted(old)} is written as {quoted(new)}." for old, new in names if old != new)
    return replace(result, notes=(*result.notes, *renamed))
