"""Finds the column of each gas and role, and the unit of each gas."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import FAULT_GASES, GASES
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.grid import TOP, Grid
from dgaforge.trainer.reading.header import find_header, join_header
from dgaforge.trainer.reading.read_options import ROLES, ReadOptions
from dgaforge.trainer.reading.times import CLOCK, DATE, holds_counts, holds_dates, resembles_dates
from dgaforge.trainer.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class Layout:
    """`body` holds the rows below the header. `header` is as the user wrote it, with its rows joined.

    Where each gas of each sample has a row, `stacked` is the column that names the gases. Where tanks stood
    side by side, `tank` is the column that was added to name them.
    """

    body: Grid
    header: tuple[str, ...]
    header_width: int
    title: tuple[str, ...]
    options: ReadOptions
    stacked: int | None = None
    tank: int | None = None

    def column(self, index: int) -> pl.Series:
        return self.body.cells.to_series(index)

    def called(self, index: int) -> str:
        """Name a column for a message."""
        name = self.header[index]
        return quoted(name) + (f" (column {index + 1})" if not name or self.header.count(name) > 1 else "")

    def headings(self) -> pl.Series:
        """Return what stands over each sample of a turned report: the fullest row above its gases, dates first."""
        first = next(index for index, header in enumerate(self.header) if names.gases_in(header))
        blank = pl.repeat("", len(self.body.rows), eager=True)
        return max(
            [blank, *self.body.cells[:, :first]],
            key=lambda cells: ((cells != "").sum(), cells.str.contains(DATE).sum()),
        )

    def find_gas(self, gas: str) -> int | None:
        """An exact name beats one that says more. "Oil Co" or "N2 blanket" counts only among others of its style."""
        if gas in self.options.columns:
            return self._chosen(gas)
        named = {index: name for index, header in enumerate(self.header) if (name := names.gas_name(header))}
        exact = {name.gas for name in named.values() if name.exact}
        loose = {name.gas for name in named.values()} - exact
        if gas in loose and gas not in FAULT_GASES and len(loose) < len(exact):
            return None
        found = [index for index, name in named.items() if name == names.GasName(gas, gas in exact)]
        # Of "H2 (ppm)" and "H2 (%)", the second is a share of the total.
        in_ppm = [index for index in found if names.unit_in(self.header[index]) in (None, "ppm")]
        return self._only(gas, in_ppm or found)

    def find_role(self, role: str) -> int | None:
        if role in self.options.columns:
            return self._chosen(role)
        ranks = self._ranks(role)
        if role == "time":
            ranks = {
                index: rank
                for index, rank in ranks.items()
                if self._share(index, CLOCK) < 0.5 and self._share(index, "[0-9]")
            }
            if not any(holds_dates(self.column(index)) for index in ranks):
                ranks = dict.fromkeys(self._dated(), 0) or ranks
        if role == "transformer":
            ranks = {index: rank for index, rank in ranks.items() if not rank or self.names_units(index)}
        found = [index for index, rank in ranks.items() if rank == min(ranks.values())]
        if role == "transformer" and found:
            groups = self.body.cells[:, found]
            if all(column.n_unique() == groups.n_unique() for column in groups):
                return found[0]
        return self._only(role, found)

    def find_optional(self, role: str, notes: list[str]) -> int | None:
        """Find a role that the work can do without. Doubt about it is noted, unless the user chose its column."""
        try:
            return self.find_role(role)
        except InputError as error:
            if role in self.options.columns:
                raise
            notes.append(f"The {role} column is not read. {error}")
            return None

    def find_split_date(self) -> list[int]:
        """Return the columns of a date that is written as a year, a month and perhaps a day."""
        year, month, day = (list(self._ranks(role)) for role in ("year", "month", "day"))
        return year + month + day[:1] if len(year) == len(month) == 1 and "time" not in self.options.columns else []

    def unread_dates(self) -> Iterator[str]:
        """Say which columns could hold dates, in a table with none: day counts, Unix times, or text with a year."""
        for index, name in enumerate(self.header):
            if "time" in self.options.columns or names.gases_in(name) or names.is_other_date(name):
                continue
            column = self.column(index)
            if holds_counts(column):
                yield f"{self.called(index)} may hold dates as numbers. If so, say --column time={index + 1}."
            elif resembles_dates(column) and not holds_dates(column) and names.role_rank("year", name) is None:
                example = quoted(column.filter(column != "")[0])
                yield f"{self.called(index)} may hold dates, but {example} is not read as one. Write it as 2024-01-31."

    def find_places(self) -> list[int]:
        """Return the columns, such as the site and the tank, that keep apart transformers of one name."""
        if "site" in self.options.columns:
            return [index for index in [self._chosen("site")] if index is not None]
        return [index for index in self._ranks("site") if index != self.tank]

    def find_clock(self) -> int | None:
        """Return the column that holds the time of day apart from the date."""
        ranks = self._ranks("time")
        return min((index for index in ranks if self._share(index, CLOCK) >= 0.5), key=ranks.__getitem__, default=None)

    def scale(self, gas: str, index: int) -> float:
        """Return what one unit of a gas's column is worth in ppm."""
        stated, place = self._stated_unit(index)
        unit = self.options.units.get(gas) or self._general_unit(stated)
        if unit is None and stated not in (None, "ppm"):
            remedy = stated if stated in names.UNITS else "FACTOR"
            raise InputError(
                f"{self.body.name}: {place} gives {gas} in {stated}, not ppm. If that is its concentration in the oil,"
                f" convert it with --unit {gas}={remedy}, or all such gases with --unit {remedy}. If the values are in"
                " ppm after all, say --unit ppm."
            )
        try:
            factor = names.UNITS.get(names.unit_in(unit or "ppm") or "") or float(unit or "")
        except ValueError:
            factor = math.nan
        if not 0 < factor < math.inf:
            raise InputError(f"--unit {unit} is not one of {', '.join(names.UNITS)}, or a factor that gives ppm.")
        return factor

    def missing(self, keys: list[str]) -> InputError:
        near = [header for header in self.header if names.gases_in(header) & set(keys)]
        return InputError(
            f"{self.body.name} has no {', '.join(keys)} column. Name it with --column {keys[0]}=NAME."
            + (" Not taken for a plain concentration: " if near else " The columns are ")
            + f"{listed(map(quoted, near or filter(None, self.header)), 20)}."
        )

    def _general_unit(self, stated: str | None) -> str | None:
        """A unit given for no gas in particular settles the columns in doubt, or if none is, those with no unit."""
        given = self.options.units.get("")
        doubts = {names.unit_in(header) for header in self.header if (name := names.gas_name(header)) and name.exact}
        if stated == "ppm" or (stated is None and doubts - {None, "ppm"}):
            return None
        contradicts = stated in names.UNITS and names.unit_in(given or "") not in (stated, "ppm", None)
        return None if contradicts else given

    def _stated_unit(self, index: int) -> tuple[str | None, str]:
        """Look for the unit in a gas's header, then in a column of units, then above the table."""
        if unit := names.unit_in(self.header[index]):
            return unit, f"the header {self.called(index)}"
        for other, header in enumerate(self.header):
            # Beside a column such as moisture, a unit belongs to that column.
            own = other == index + 1 or sum(map(names.is_unit_header, self.header)) == 1
            if own and names.is_unit_header(header):
                units = {names.unit_in(cell) for cell in self.column(other).unique().head(TOP) if names.is_unit(cell)}
                if len(units) > 1:
                    raise InputError(f"{self.body.name}: {self.called(other)} mixes units. Give each its own file.")
                if units:
                    return units.pop(), f"the column {self.called(other)}"
        # In a title, "45 %" is a value of something else.
        lines = [line for line in self.title if names.is_unit(line) or names.ABOUT_GASES.search(names.plain(line))]
        if self.body.noun == "column":
            lines += [line for line in self.headings() if names.is_unit(line) and names.unit_in(line) != "%"]
        stated = {names.unit_in(re.sub(r"\d\s*(%|pp[mb])", "", line)): line for line in lines}
        stated.pop(None, None)
        if not stated or "ppm" in stated:
            return None, ""
        unit, line = stated.popitem()
        return unit, f"the title {quoted(line)}"

    def _dated(self) -> list[int]:
        """Return the columns that hold dates under any name. In a turned report the first heads the samples."""
        found = [index for index, name in enumerate(self.header) if not names.is_other_date(name)]
        found = [index for index in found if holds_dates(self.column(index)) and not self.names_units(index)]
        if self.body.noun == "column":
            return found[:1]
        # One date all the way down, beside others that change, is the day of the export.
        return [index for index in found if self.column(index).n_unique() > 1] or found

    def names_units(self, index: int) -> bool:
        """Tell whether a column is headed as transformers' names, and holds no kinds of equipment or units."""
        if names.role_rank("transformer", self.header[index]) is None:
            return False
        if any(map(names.is_unit, self.column(index).head(TOP))):
            return False
        return not names.VAGUE.fullmatch(names.plain(self.header[index])) or self._share(index, "[0-9#]") > 0

    def _ranks(self, role: str) -> dict[int, int]:
        ranks = {index: names.role_rank(role, header) for index, header in enumerate(self.header)}
        return {index: rank for index, rank in ranks.items() if rank is not None and self._share(index, r"\S")}

    def _share(self, index: int, pattern: str) -> float:
        """Return the share of a column's first filled cells that match."""
        column = self.column(index)
        matches = column.filter(column != "").head(1000).str.contains(pattern)
        return int(matches.sum()) / max(len(matches), 1)

    def _only(self, key: str, found: list[int]) -> int | None:
        if any(not self.column(index).equals(self.column(found[0])) for index in found[1:]):
            name = self.header[found[0]]
            raise InputError(
                f"{self.body.name}: {key} could be {' or '.join(map(self.called, found[:4]))}. Choose with"
                f" --column {key}={found[0] + 1 if self.header.count(name) > 1 else quoted(name)}, for example."
            )
        return found[0] if found else None

    def _chosen(self, key: str) -> int | None:
        name = self.options.columns[key]
        if not name:
            return None
        for form in (str.strip, names.plain):
            if found := [index for index, header in enumerate(self.header) if form(header) == form(name)]:
                return self._only(key, found)
        if name.isdecimal() and 0 < int(name) <= len(self.header):
            return int(name) - 1
        columns = listed(map(quoted, filter(None, self.header)), 20)
        raise InputError(f"--column {key}: {self.body.name} has no column {quoted(name)}, only {columns}.")


def find_layout(grid: Grid, options: ReadOptions) -> Layout:
    if unknown := {*options.columns} - {*GASES, *ROLES} or {*options.units, *options.gases} - {*GASES, ""}:
        raise InputError(f"{min(unknown)} is not a gas ({', '.join(GASES)}), or for --column {', '.join(ROLES)}.")
    if not any(column.str.contains(r"\S").any() for column in grid.cells):
        raise InputError(f"{grid.name} is empty.")
    grid, at, stacked = find_header(grid, options)
    header, start = join_header(grid, at)
    title = tuple(" ".join(filter(None, row)) for row in grid.cells[max(at - TOP, 0) : at].rows())
    return Layout(grid.take(np.s_[start:]), header, int(grid.widths[at]), title, options, stacked)
