"""Where a reading stands in its transformer's life: its number among the samples, and the transformer's age."""

from collections.abc import Collection

import numpy as np
import polars as pl

from dgaforge.trainer.gases import Floats
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.layout import Layout
from dgaforge.trainer.reading.times import Times

_YEAR = r"(?:^|[^0-9])((?:19|20)[0-9]{2})(?:[^0-9]|$)"
_OLDEST = 150  # years
_LARGEST = 10**15  # that a float holds exactly
_MOST = 0.8


def sample_numbers(layout: Layout, units: pl.Series, used: Collection[int], notes: list[str]) -> Floats | None:
    """Find the whole numbers that order each transformer's samples: by their header, or as they count up from 1."""
    named = units != ""
    first = units.is_first_distinct() & named
    if first.sum() == named.sum():
        return None
    chosen = "sample" in layout.options.columns
    for index in [layout.find_role("sample")] if chosen else range(len(layout.header)):
        if index is None or index in used:
            continue
        numbers = layout.column(index).str.strip_chars().str.strip_suffix(".0").cast(pl.Int64, strict=False)
        if numbers.filter(named).count() < _MOST * int(named.sum()) or not numbers.is_between(0, _LARGEST).all():
            continue
        header, number = layout.header[index], pl.col("number")
        table = pl.DataFrame({"number": numbers, "unit": units}).filter(named)
        counts, differs = table.select(
            counts=(number == number.rank("ordinal").over("unit")).mean(),
            differs=pl.struct("number", "unit").is_first_distinct().mean(),
        ).row(0)
        headed = any(names.role_rank(role, header) is not None for role in ("sample", "year"))
        if chosen or (headed and differs >= _MOST) or (counts >= _MOST and first.sum() > 1):
            notes.append(f"With no dates, each transformer's samples are ordered by {layout.called(index)}.")
            return numbers.cast(pl.Float64).to_numpy()
    return None


def ages(layout: Layout, times: Times | None, notes: list[str]) -> Floats | None:
    """Return the age in years at each sample, from a column of ages, or from the year of manufacture and the date."""
    if (index := layout.find_optional("age", notes)) is not None:
        cells = layout.column(index).str.extract(r"^\s*([0-9]+[.,]?[0-9]*)\s*(?:[yajA年]\pL*)?\s*$")
        years = cells.str.replace(",", ".").cast(pl.Float64).to_numpy()
    elif times is not None and (index := layout.find_optional("built", notes)) is not None:
        sampled = np.where(np.isnat(times), np.nan, times.astype("datetime64[Y]").astype(np.int64) + 1970)
        years = sampled - layout.column(index).str.extract(_YEAR).cast(pl.Float64).to_numpy()
    else:
        return None
    notes.append(f"The age, which chooses the IEEE limits, is from {layout.called(index)}.")
    return np.where((years >= 0) & (years <= _OLDEST), years, np.nan)
