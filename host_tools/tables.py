"""Writing CSV that a spreadsheet opens safely."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl
from numpy.typing import ArrayLike
from polars import selectors

from dgaforge.host_tools.files import replacing

Column = pl.Series | ArrayLike

_TEXT = selectors.string() | selectors.enum()
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^\s*(-+|[+-][0-9.,]+([eE][+-]?[0-9]+)?)\s*$"


def write_csv(
    path: Path, columns: Mapping[str, Column] | Iterable[tuple[str, Column]], decimals: int | None = None
) -> None:
    """Write named columns as UTF-8, atomically. Names may repeat, and None and NaN become empty cells.

    Text that a spreadsheet would run as a formula gets a leading apostrophe. A file with more than ASCII in it
    gets the byte-order mark without which Excel garbles it.
    """
    pairs = list(columns.items() if isinstance(columns, Mapping) else columns)
    header = pl.DataFrame([[name for name, _ in pairs]], orient="row")
    body = pl.DataFrame([pl.Series(values).alias(str(index)) for index, (_, values) in enumerate(pairs)])
    wide = any(
        column.cast(pl.String).str.contains(r"[^\x00-\x7f]").any()
        for part in (header, body)
        for column in part.select(_TEXT)
    )
    with replacing(path) as scratch, scratch.open("wb") as file:
        _inert(header).write_csv(file, include_header=False, include_bom=wide)
        for part in body.iter_slices(50_000):
            _inert(part).fill_nan(None).write_csv(file, include_header=False, float_precision=decimals)


def _inert(table: pl.DataFrame) -> pl.DataFrame:
    text = _TEXT.cast(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    return table.with_columns(pl.when(risky).then(text.str.replace("^", "'")).when(text != "").then(text).name.keep())
