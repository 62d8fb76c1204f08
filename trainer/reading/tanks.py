"""Gives each tank its own rows, in a table whose columns hold several tanks side by side."""

from dataclasses import replace

import numpy as np
import polars as pl

from dgaforge.trainer.gases import FAULT_GASES, GASES
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.layout import Layout
from dgaforge.trainer.wording import listed, quoted


def split_tanks(layout: Layout, notes: list[str]) -> Layout:
    """A tank is what several gases' headers say besides the gas, as "North" is in "North: Hydrogen"."""
    tanks = _tanks(layout)
    if not tanks:
        return layout
    body = layout.body
    gases = {gas: index for columns in tanks.values() for gas, index in columns.items()}
    taken = {index for columns in tanks.values() for index in columns.values()}
    # Other columns stay in their places, so that --column can still give them by number.
    place = dict(zip(gases, sorted(taken), strict=False))
    header = ["" if index in taken else name for index, name in enumerate(layout.header)]
    for gas, index in place.items():
        header[index] = f"{gas} {names.unit_in(layout.header[gases[gas]]) or ''}".strip()
    filled = {
        tank: body.cells[:, list(columns.values())].select(pl.any_horizontal(pl.all() != "")).to_numpy()[:, 0]
        for tank, columns in tanks.items()
    }
    silent = ~np.any(list(filled.values()), axis=0)
    parts, rows = [], []
    for tank, columns in tanks.items():
        moved = {place[gas]: pl.nth(index) for gas, index in columns.items()}
        cells = [moved.get(index, pl.lit("") if index in taken else pl.nth(index)) for index in range(len(header))]
        rows.append(np.flatnonzero(filled[tank] | silent | ~filled[tank].any()))
        named = (cell.alias(str(index)) for index, cell in enumerate([*cells, pl.lit(tank)]))
        parts.append(body.cells[rows[-1]].select(named))
    order = np.argsort(np.concatenate(rows), kind="stable")
    source = np.concatenate(rows)[order]
    body = replace(body, cells=pl.concat(parts)[order], rows=body.rows[source], widths=body.widths[source])
    notes.append(f"Side by side, and read apart: {listed(map(quoted, tanks))}.")
    return replace(layout, body=body, header=(*header, "Tank"), tank=len(header))


def unread_sets(layout: Layout, read: dict[str, int]) -> list[str]:
    """Point to further columns for every fault gas, which may be another tank's or only the same gases corrected."""
    others: dict[str, int] = {}
    for index, header in enumerate(layout.header):
        name = names.gas_name(header)
        if name and not name.exact and index not in read.values() and names.unit_in(header) in (None, "ppm"):
            others.setdefault(name.gas, index)
    gases = [gas for gas in read if gas in FAULT_GASES]
    if len(gases) < 2 or others.keys() & {*gases} != {*gases} or {*gases} & {*layout.options.columns}:
        return []
    first = layout.called(others[gases[0]])
    return [
        f"More gases, such as {first}, are not read. If they are another tank's, add a tank's name to every gas's"
        f" header, or choose them with --column {gases[0]}={first} and so on."
    ]


def _tanks(layout: Layout) -> dict[str, dict[str, int]]:
    """Return the column of each gas of each tank, or nothing unless there are several that leave no doubt."""
    found = {index: name for index, header in enumerate(layout.header) if (name := names.gas_name(header))}
    chosen = {*layout.options.columns} & {*GASES}
    if chosen or any(name.exact and name.gas in FAULT_GASES for name in found.values()):
        return {}
    tanks: dict[str, dict[str, int]] = {}
    for index, name in found.items():
        if tanks.setdefault(names.beside_gas(layout.header[index]), {}).setdefault(name.gas, index) != index:
            return {}
    tanks = {tank: columns for tank, columns in tanks.items() if {*columns} & {*FAULT_GASES}}
    columns = [column for each in tanks.values() for column in each.items()]
    gases = {gas for gas, _ in columns}
    units = {(gas, names.unit_in(layout.header[index]) or "ppm") for gas, index in columns}
    complete = sum({*each} >= gases & {*FAULT_GASES} for each in tanks.values())
    return tanks if complete > 1 and len(units) == len(gases) and "" not in tanks else {}
