"""Finds a table's header, which may lie under a title, take several rows, or run down a column."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.grid import MAX_COLUMNS, TOP, Grid, count_gases
from dgaforge.trainer.reading.numbers import BELOW_DETECTION
from dgaforge.trainer.reading.read_options import ReadOptions

_VALUE = f"(?i)^[<>]?[0-9.,]+(e[-+]?[0-9]+)?$|{BELOW_DETECTION}"


def find_header(grid: Grid, options: ReadOptions) -> tuple[Grid, int, int | None]:
    """Return the grid, turned if each sample has a column, and the first row that names the most gases.

    Where each gas of each sample has a row, the last item is the column that names the gases.
    """
    given = 0 if grid.kind == "frame" else None
    if options.header_row is not None:
        if options.header_row not in grid.rows:
            raise InputError(f"--header-row: {grid.name} has no row {options.header_row}.")
        given = int(grid.rows.searchsorted(options.header_row))
    if grid.kind != "frame" and (found := _by_number(grid, options, given)):
        return *found, None
    top = grid.cells.slice(given or 0, TOP)
    across = [count_gases(row, options) for row in top.rows()[: TOP if given is None else 1]]
    if max(across) < 3:
        down = [{row: name.gas for row, cell in enumerate(column) if (name := names.gas_name(cell))} for column in top]
        index, gases = max(enumerate(down), key=lambda item: len(item[1]))
        distinct = len(set(gases.values()))
        if len(gases) > 2:
            above = top.head(max(min(gases), 1)).rows() if given is None else [top.row(0)]
            headings = max(above, key=lambda row: sum(map(bool, row)))
            repeated = len(gases) >= max(2 * distinct, 6) or len(grid.rows) > MAX_COLUMNS
            others = headings[:index] + headings[index + 1 :]
            if (repeated or _describes_samples(others)) and not count_gases(others, options):
                return grid, (given or 0) + above.index(headings), index
        if distinct > 2 and given is None:
            return _turned(grid, index), index, None
    if given is not None:
        return grid, given, None
    if not max(across):
        raise InputError(
            f"{grid.name} has no header with gas names, such as H2 or Hydrogen, in its first {TOP} rows."
            + " Cells must be separated by commas, semicolons, tabs or bars." * (grid.kind == "text")
            + " Name other headers with --column H2=NAME, or with no header give each number: --column H2=2."
        )
    return grid, across.index(max(across)), None


def _by_number(grid: Grid, options: ReadOptions, given: int | None) -> tuple[Grid, int] | None:
    """Where gases are given by number and no row names one, the header is above the first reading, or is made up."""
    chosen = [name for key, name in options.columns.items() if key in GASES and name]
    top = grid.cells.slice(given or 0, TOP).rows()
    if not chosen or not all(map(str.isdecimal, chosen)) or any(count_gases(row, options) for row in top):
        return None
    columns = [int(name) - 1 for name in chosen if 0 < int(name) <= grid.cells.width]
    for at, row in enumerate(top, given or 0):
        cells = [row[index].strip() for index in columns]
        counting = [cell for cell in row if cell] in ([*map(str, range(n, n + sum(map(bool, row))))] for n in (0, 1))
        if counting and all(cells) and at == given:
            return None  # a header of column numbers, as a data frame without names is saved
        if counting and all(cells) and at == 0 and len(row) > 2:
            raise InputError(
                f"{grid.name}: row {grid.rows[at]} counts up, like a header of column numbers. If it is one, say"
                f" --header-row {grid.rows[at]}. If it is a reading, put a header above it."
            )
        if all(cells) and not pl.Series(cells).str.contains(_VALUE).any():
            return grid, at
        if pl.Series(cells, dtype=pl.String).str.contains(_VALUE).any():
            body = grid.take(np.s_[at:])
            header = pl.DataFrame({name: f"column {index}" for index, name in enumerate(grid.cells.columns, 1)})
            rows, widths = np.insert(body.rows, 0, 0), np.insert(body.widths, 0, np.bincount(body.widths).argmax())
            return replace(body, cells=pl.concat([header, body.cells]), rows=rows, widths=widths), 0
    return None


def _describes_samples(headings: tuple[str, ...]) -> bool:
    """Tell whether one column holds the values, and another says which sample each belongs to."""
    headings = tuple(heading for heading in headings if not names.is_unit_header(heading))
    roles = ("value", "sample", "time", "transformer")
    counts = [sum(names.role_rank(role, heading) in (0, 1) for heading in headings) for role in roles]
    return counts[0] == 1 and any(counts[1:])


def join_header(grid: Grid, at: int) -> tuple[tuple[str, ...], int]:
    """Join the header with the rows around it that belong to it. Return it, and the first row below them."""
    header, start = list(grid.cells.row(at)), at + 1
    for row in grid.cells[start : start + 3].rows() if grid.kind != "frame" else ():
        lower = [cell if re.search(r"[^-–—:=\s]", cell) else "" for cell in row]
        under_gases = [cell for upper, cell in zip(header, lower, strict=True) if cell and names.gas_name(upper)]
        dashes = any(row) and not any(lower)
        if not (dashes or (under_gases and all(map(_continues_header, under_gases)))):
            break
        header = [f"{a} {b}".strip() if b and a != b else a for a, b in zip(header, lower, strict=True)]
        start += 1
    above = grid.cells.row(at - 1) if at else ()
    if any(above[1:]) and not any(cell.strip().endswith(":") for cell in above):
        # A merged cell keeps its text in its upper left corner: a name over two rows, or a heading over several gases.
        heading, gases = "", [name.gas for cell in header if (name := names.gas_name(cell))]
        side_by_side = len(gases) >= 2 * len(set(gases)) and not any(map(names.changes_meaning, above))
        for index, upper in enumerate(above):
            if not names.gas_name(header[index]):
                header[index], heading = header[index] or upper, ""
            elif names.changes_meaning(heading := upper or heading) or side_by_side:
                header[index] += f" {heading}"
    # A name that is merged over two columns, one for "<" and one for the number, belongs to the second.
    named = [index for index, name in enumerate(header) if names.gas_name(name)]
    paired = all(header[index + 1 : index + 2] == [""] for index in named)
    if paired and not any(column.str.contains("[0-9]").any() for column in grid.cells[start:, named]):
        for index in named:
            header[index : index + 2] = "", header[index]
    return tuple(header), start


def _continues_header(cell: str) -> bool:
    return bool(names.is_unit(cell) or names.gas_name(cell) or names.role_rank("value", cell) == 0)


def _turned(grid: Grid, at: int) -> Grid:
    """Give each sample a row, and move the units up under the gas names."""
    gases = [index for index, cell in enumerate(grid.cells.to_series(at)) if names.gas_name(cell)]
    for index in gases:
        if grid.widths[index] != grid.widths[gases[0]]:
            raise InputError(
                f"{grid.name}: rows {grid.rows[gases[0]]} and {grid.rows[index]} differ in their number of cells."
                " Look for a lost cell, or a separator inside an unquoted one."
            )
    grid = grid.turned()
    units = [any(names.is_unit(row[index]) for index in gases) for row in grid.cells.rows()]
    return grid.take(np.argsort([index > at and not unit for index, unit in enumerate(units)], kind="stable"))
