"""Runs histories of readings through the monitor's reference, and through a device too if one is given."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from dgaforge.codegen.model import Model, ModelSource, load_model
from dgaforge.codegen.monitor.history import answer_steps
from dgaforge.codegen.monitor.settings import Assignments, required_gases
from dgaforge.host_tools.fleet.assessment import Assessment
from dgaforge.host_tools.fleet.limits import general_limits, with_logged_limits
from dgaforge.host_tools.fleet.verdicts import OUT_OF_SCOPE, plan
from dgaforge.host_tools.system.spreadsheet import write_csv
from dgaforge.trainer.errors import CheckError, InputError
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.reading import ReadOptions, Source, read_table

if TYPE_CHECKING:
    from dgaforge.host_tools.link.device import Device
    from dgaforge.host_tools.link.port import ConnectionSource


@dataclass(frozen=True)
class Comparison:
    """How many steps the device got right, and in words the first that it did not."""

    agreed: int
    difference: str | None

    def require(self) -> None:
        if self.difference:
            raise CheckError(self.difference)


@dataclass(frozen=True, eq=False)
class Replayed(Assessment):
    """`comparison` is None without a device."""

    comparison: Comparison | None = None

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row for each reading, oldest first, and last those with no time."""
        table = self.judged.with_columns(
            pl.Series(gas, ppm, nan_to_null=True) for gas, ppm in self.readings.ppm.items()
        )
        return table.sort("time", "place", nulls_last=True, maintain_order=True).select(
            self.iso("time"),
            *["transformer"] * (self.readings.transformers is not None),
            *("verdict", "class", "rising", "reason", "alarm", "duval_triangle_1", "paper_rule"),
            *self.readings.ppm,
            *("row", "action", "ieee_status", "ieee_reason", "likely"),
        )

    @property
    def passed(self) -> bool:
        return not (self.comparison and self.comparison.difference)

    def require(self) -> None:
        """Raise if a device left the reference."""
        if self.comparison:
            self.comparison.require()

    def write_csv(self, path: str | PathLike[str]) -> None:
        write_csv(Path(path), self.table.to_dict())

    def parts(self) -> dict[str, Any]:
        device = self.comparison and vars(self.comparison)
        return super().parts() | {"rises": self.rises(), "changes": self.changes().drop("index"), "device": device}


def replay(
    source: Source,
    model: ModelSource = None,
    reading: ReadOptions | None = None,
    settings: Assignments | None = None,
    *,
    limits: Source | None = None,
    connection: "ConnectionSource | Device | None" = None,
    progress: Progress = silent,
) -> Replayed:
    """Judge each transformer's readings in order of time, and rank the transformers.

    `settings` are in the command line's units, as in {"watch_h2": 120}, and `limits` is a table of each transformer's
    own. The device at `connection`, which may be open already, takes every step too, with its own settings.
    """
    if connection is None:
        return _replay(source, load_model(model), reading, settings, limits, None, progress)
    if settings or limits is not None:
        raise InputError("On a device its own settings apply. Leave --set and --limits out, or use config.")
    from dgaforge.host_tools.link.device import Device, connect

    with nullcontext(connection) if isinstance(connection, Device) else connect(connection) as device:
        result = _replay(source, load_model(model), reading, None, None, device, silent)
        return replace(result, comparison=_compare(result, device, progress))


def _replay(
    source: Source,
    model: Model,
    reading: ReadOptions | None,
    settings: Assignments | None,
    limits: Source | None,
    device: "Device | None",
    progress: Progress,
) -> Replayed:
    notes: list[str] = []
    general = general_limits(model.gases, settings, notes)
    if device:
        from dgaforge.host_tools.field.on_device import device_settings

        general = replace(general, general=device_settings(device, model))
    needed = [gas for gas in required_gases(general.general) if gas in model.gases]
    readings = read_table(source, reading, needed, ["time", "transformer"])
    general = general if device else with_logged_limits(general, readings, settings, notes)
    if readings.times is None and not readings.logged:
        notes.append("There is no time column, so each reading is judged alone, with no trend. See --column time=NAME.")
    return Replayed.of(readings, model, general, limits, reading, notes, progress)


def _compare(result: Replayed, device: "Device", progress: Progress) -> Comparison:
    from dgaforge.host_tools.field.on_device import compare_steps

    readings, judged = result.readings, result.judged
    alone = (judged["place"].is_null() | (result.histories.seconds is None)) & (judged["verdict"] != OUT_OF_SCOPE)
    planned = plan(readings, result.histories, np.flatnonzero(alone))
    expected = answer_steps(result.model, planned.steps, result.limits.general)
    if difference := compare_steps(device, planned.steps, expected, progress):
        place = f"{readings.noun} {readings.rows[planned.order[difference.step]]} of {readings.name}"
        return Comparison(difference.step, f"The device left the reference at {place}: {difference}.")
    return Comparison(len(planned.order), None)
