"""Writing CSV that a spreadsheet opens safely."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl
from numpy.typing import ArrayLike

from dgaforge.host_tools.files import replacing

Column = pl.Series | ArrayLike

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
    text = pl.col(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
    inert = pl.when(risky).then(text.str.replace("^", "'")).when(text != "").then(text).name.keep()
    wide = any(column.str.contains(r"[^\x00-\x7f]").any() for part in (header, body) for column in part.select(text))
    with replacing(path) as scratch, scratch.open("wb") as file:
        header.with_columns(inert).write_csv(file, include_header=False, include_bom=wide)
        body.with_columns(inert).fill_nan(None).write_csv(file, include_header=False, float_precision=decimals)
