"""The settings that each transformer is judged by: the defaults, the user's changes, and a table of its own limits."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from dgaforge.codegen.monitor.settings import (
    SETTINGS,
    Assignments,
    assignment_texts,
    change_settings,
    default_settings,
    parse_settings,
)
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import UNITS_PER_PPM, Floats, Ints
from dgaforge.trainer.reading import Readings, ReadOptions, Source, names
from dgaforge.trainer.reading.grid import TOP, load_grid
from dgaforge.trainer.wording import counted, listed, quoted


@dataclass(frozen=True)
class Limits:
    """Settings as a device stores them. `own` has those of each transformer that has limits of its own."""

    defaults: Mapping[str, int]
    general: Mapping[str, int]
    own: Mapping[str, Mapping[str, int]] = field(default_factory=dict)

    def of(self, transformer: str | None) -> Mapping[str, int]:
        return self.own.get(transformer or "", self.general)

    def changed(self, transformer: str | None = None) -> list[str]:
        """Say how a transformer's settings differ from the general ones, or those from the defaults."""
        base, settings = (self.defaults, self.general) if transformer is None else (self.general, self.of(transformer))
        return [f"{name}={SETTINGS[name].show(value)}" for name, value in settings.items() if value != base[name]]

    def choices(self, transformers: pl.Series) -> tuple[list[dict[str, int]], Ints]:
        """Return the distinct sets of settings, and which of them each of `transformers` takes."""
        distinct: dict[tuple[int, ...], int] = {tuple(self.general.values()): 0}
        number = {name: distinct.setdefault(tuple(own.values()), len(distinct)) for name, own in self.own.items()}
        chosen = transformers.replace_strict(number, default=0).to_numpy() if number else np.zeros(len(transformers))
        return [dict(zip(self.general, values, strict=True)) for values in distinct], chosen.astype(np.int64)

    def ppm(self, kind: str, gas: str, transformers: pl.Series) -> Floats | float:
        """Return a limit such as the "watch" limit of "H2", for each of `transformers`, or one for all."""
        name = f"{kind}_{gas.lower()}"
        general = self.general[name] / UNITS_PER_PPM
        own = {unit: settings[name] / UNITS_PER_PPM for unit, settings in self.own.items()}
        return transformers.replace_strict(own, default=general).to_numpy() if {*own.values()} - {general} else general


def general_limits(gases: Sequence[str], changes: Assignments | None, notes: list[str]) -> Limits:
    """Start from the defaults for a model of these `gases`."""
    return _changed(default_settings(gases), changes or {}, notes)


def with_logged_limits(limits: Limits, readings: Readings, changes: Assignments | None, notes: list[str]) -> Limits:
    """Judge a device's log by the limits that it shows the device to have had, under the user's `changes`."""
    if readings.logged and readings.logged.settings:
        try:
            typed = [*assignment_texts(readings.logged.settings), *assignment_texts(changes or ())]
            return _changed(limits.defaults, typed, [])
        except InputError as error:
            notes.append(f"The limits in the device's log are not used. {error}")
    return limits


def _changed(defaults: Mapping[str, int], changes: Assignments, notes: list[str]) -> Limits:
    settings, lowered = change_settings(defaults, parse_settings(assignment_texts(changes)))
    notes += lowered
    return Limits(defaults, settings)


def with_own_limits(limits: Limits, source: Source, encoding: str, units: Iterable[str], notes: list[str]) -> Limits:
    """Read a table with a row for each transformer and a column for each setting. An empty cell changes nothing."""
    grid = load_grid(source, ReadOptions(encoding=encoding))
    rows = grid.cells.rows()
    at = next((at for at, row in enumerate(rows[:TOP]) if any(_setting(cell) in SETTINGS for cell in row)), None)
    if at is None:
        raise InputError(f"{grid.name} has no header of settings. Write one such as: transformer,watch_h2,fault_h2")
    columns = {index: _setting(cell) for index, cell in enumerate(rows[at]) if _looks_like_a_setting(cell)}
    others = [index for index, cell in enumerate(rows[at]) if index not in columns and cell.strip()]
    if not others or len({*columns.values()}) < len(columns):
        raise InputError(f"{grid.name} needs one column that names the transformer, and one for each setting.")
    key = next((index for index in others if names.role_rank("transformer", rows[at][index]) is not None), others[0])
    own: dict[str, dict[str, int]] = {}
    for number, row in zip(grid.rows[at + 1 :], rows[at + 1 :], strict=True):
        name, typed = row[key].strip(), [f"{each}={_point(row[i])}" for i, each in columns.items() if row[i].strip()]
        if not typed:
            continue
        try:
            if not name or name in own:
                raise InputError(f"{quoted(name)} has limits twice." if name else "The transformer has no name.")
            if any(cell.strip() for cell in row[grid.widths[at] :]):
                raise InputError("There are more cells than the header has.")
            own[name], lowered = change_settings(limits.general, parse_settings(typed))
        except InputError as error:
            raise InputError(f"{grid.name}, row {number}: {error}") from None
        notes += [f"{quoted(name)}: {note}" for note in lowered]
    present = {*units}
    if not own.keys() & present:
        raise InputError(
            f"{grid.name} has limits for no transformer of the readings. It names {listed(map(quoted, own)) or 'none'},"
            f" and the readings name {listed(map(quoted, sorted(present))) or 'none'}."
        )
    if absent := [name for name in own if name not in present]:
        notes.append(f"With limits of their own, but no readings: {listed(map(quoted, absent))}.")
    own = {name: settings for name, settings in own.items() if name in present}
    notes.append(f"With limits of their own: {counted(len(own), 'transformer')} ({listed(map(quoted, own))}).")
    return Limits(limits.defaults, limits.general, own)


def _setting(header: str) -> str:
    return re.sub(r" ppm$", "", names.plain(header)).replace(" ", "_")


def _looks_like_a_setting(header: str) -> bool:
    """A misspelt setting must be refused, where a column of comments may be passed over."""
    starts = {name.partition("_")[0] for name in SETTINGS} - {"lab"}
    return _setting(header) in SETTINGS or _setting(header).partition("_")[0] in starts or bool(names.gases_in(header))


def _point(cell: str) -> str:
    """Read a decimal comma. Limits have two decimals at most, so "1,500" is left to be refused."""
    return re.sub(r"^([0-9]+),([0-9]{1,2})$", r"\1.\2", cell.strip())
