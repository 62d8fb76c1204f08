"""Reads dates and times. Whether the day or the month comes first is settled for the whole column, or refused."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.reading.grid import Grid
from dgaforge.trainer.wording import quoted

Times = NDArray[np.datetime64]

# What looks like a date, and a time of day alone.
DATE = (
    r"[0-9]+[-/.年년] ?[0-9]+[-/.月월] ?[0-9]+|[0-9]\pL{3}[0-9]{4}"
    r"|[0-9]+\W+\pL{3,}\W+[0-9]{2}|\pL{3,}\W+[0-9]+\W+[0-9]{4}"
)
_MONTH_ALONE = r"^([0-9]{4}[-/][0-9]{1,2}|([0-9]{1,2}|\pL{3,})[-/ ][0-9]{4})$"
# A short text that starts or ends with a year, as "18 Ocak 2024", "Q3/2023" and "18012024" do. "TX-2019" is a name.
_WITH_YEAR = (
    r"^((19|20)[0-9]{2}(\D.{0,24})?|([0-9]{1,2}\D.{0,14}|[0-9]{3,4}|[HQhq][1-4]\W*|\pL{3,}\.?( [0-9]{1,2},?)? )"
    r"(19|20)[0-9]{2}(\D.{0,16})?)$"
    r"|(?i)^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[-/ ][0-9]{2}$"
)
CLOCK = r"^\s*[0-9]{1,2}[:h][0-9]{2}"

_MONTHS = (
    "jan|jän|ene|gen",
    "feb|f[eé]v",
    "m[aä]a?r|mr[tz]",
    "a[pbv]r",
    "ma[yig]|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|ago|ao[uû]",
    "se[pt]",
    "o[ckut]t",
    "nov",
    "d[eéi][cz]",
)
_STAMP = (
    r"^(?<a>[0-9]{1,4})(?<mark>[-/.年년 ]) ?(?<b>[0-9]{1,2})[-/.月월 ] ?(?<c>[0-9]{4}|[0-9]{1,2})[日일.]?"
    r"(?:[t ,_]+(?<hour>[0-9]{1,2})[:h.](?<minute>[0-9]{2})(?:[:.](?<second>[0-9]{2})(?:[.,][0-9]+)?)?"
    r" ?(?:(?<half>[ap])\.? ?m\.?)?"
    r" ?(?<zone>z|utc|gmt)? ?(?:(?<sign>[+-])(?<hours>[0-9]{1,2}):?(?<minutes>[0-9]{2})?)?)?$"
)
# Where the year, the month and the day stand.
_ORDERS = {"dmy": "cba", "mdy": "cab", "ymd": "abc"}


def read_times(grid: Grid, cells: pl.Series, clock: int | None, order: str | None) -> tuple[Times, bool, str]:
    """Return the times (NaT if unreadable), whether they had zones and are now UTC, and the order of their parts."""
    cells = cells.str.strip_chars()
    if clock is not None:
        hour = grid.cells.to_series(clock)
        cells = (cells.str.replace(" 00:00(:00)?$", "") + " " + hour).zip_with(hour.str.contains(CLOCK), cells)
    parts = _parts(cells)
    orders = {name: parts.select(_moment(name)).to_series() for name in _ORDERS}
    order = order or _settle(
        grid, cells, orders, dotted=not parts["mark"].is_in(["/", "-"]).filter(~parts["named"]).any()
    )
    times, zoned = orders[order], parts["zone"].is_not_null() | parts["sign"].is_not_null()
    local = ~zoned & times.is_not_null()
    if zoned.any() and local.any():
        row = local.arg_true()[0]
        raise InputError(
            f"{grid.name}, {grid.noun} {grid.rows[row]}: {quoted(cells[row])} has no time zone, but others have."
        )
    times = times.fill_null(_from_counts(cells))
    order = order if parts["a"].str.len_bytes().lt(4).any() else "ymd"
    return times.to_numpy().astype("datetime64[s]"), bool(zoned.any()), order


def holds_dates(cells: pl.Series) -> bool:
    """Tell whether nearly all of a column's first filled cells are dates, in any order of their parts."""
    cells = cells.filter(cells != "").head(200).str.strip_chars()
    if not cells.str.contains(f"{DATE}|{_MONTH_ALONE}|^(19|20)[0-9]{{6}}").any():
        return False
    dates = _parts(cells).select(pl.coalesce(map(_moment, _ORDERS))).to_series()
    return bool(dates.count() > 0.7 * len(cells))


def resembles_dates(cells: pl.Series) -> bool:
    """Tell whether a column's first filled cells each have a year, and differ, whether or not they can be read."""
    cells = cells.filter(cells != "").head(200).str.strip_chars()
    return cells.n_unique() > 1 and bool(cells.str.contains(_WITH_YEAR).sum() > 0.9 * len(cells))


def holds_counts(cells: pl.Series) -> bool:
    """Tell whether all of a column's first filled cells are numbers that could count days or seconds."""
    times = _from_counts(cells.head(200).replace("", None).drop_nulls())
    return not times.has_nulls() and times.n_unique() > 1


def _parts(cells: pl.Series) -> pl.DataFrame:
    """Split each cell into numbers. A date with a month's name is first rewritten as day, month, year."""
    text = cells.str.normalize("NFKC").str.to_lowercase()
    if text.str.contains(_MONTH_ALONE).any():  # a month stands for its first day
        text = text.str.replace(r"^([0-9]{4})[-/]([0-9]{1,2})$", "$1-$2-1")
        text = text.str.replace(r"^([0-9]{1,2})[-/ ]([0-9]{4})$", "$2-$1-1").str.replace(r"^\pL+\W[0-9]{4}$", "1 $0")
    text = text.str.replace(r"^([0-9]{8})[t _]?([0-9]{2})([0-9]{2})([0-9]{2}z?)$", "$1 $2:$3:$4")
    text = text.str.replace(r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])\b", "$1-$2-$3")
    if text.str.contains("[时午]").any():
        text = text.str.replace("([0-9]+)时([0-9]+)分(?:([0-9]+)秒)?", " $1:$2:$3").str.strip_chars_end(":")
        text = text.str.replace("上午 ?(.*)", " $1 am").str.replace("下午 ?(.*)", " $1 pm")
    named = text.str.contains(r"^[0-9\W]{0,5}\pL{2}")
    if named.any():
        text = text.str.replace(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", "")
        text = text.str.replace(r"^(\pL+)\W+([0-9]{1,2})(?:st|nd|rd|th)?\W+", "$2 $1 ")
        for number, month in enumerate(_MONTHS, 1):
            text = text.str.replace(rf"^([0-9]+)(?:st|nd|rd|th| de)?\W*(?:{month})\pL*(?: de)?\W*", f"$1-{number}-")
    parts = text.str.extract_groups(_STAMP).struct.unnest()
    return parts.with_columns(named=named)


def _moment(order: str) -> pl.Expr:
    """Read the parts in one order, unless a four-digit year in front or a month's name leaves no doubt."""

    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64)

    year, month, day = (
        pl.when(number("a") > 99)
        .then(number(iso))
        .when(pl.col("named") & (order == "mdy"))
        .then(number(dmy))
        .otherwise(number(asked))
        for iso, dmy, asked in zip(_ORDERS["ymd"], _ORDERS["dmy"], _ORDERS[order], strict=True)
    )
    year = pl.when(year > 99).then(year).otherwise((year + 40) % 100 + 1960)
    hour, minute, second, hours, minutes = (
        number(name).fill_null(0) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    offset = (hours * 60 + minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    date = (year * 10_000 + month * 100 + day).cast(pl.String).str.to_datetime("%Y%m%d", time_unit="ms", strict=False)
    valid = (year >= 1900) & (month <= 12) & (day <= 31) & (hour <= 24) & (minute < 60) & (second <= 60)
    return pl.when(valid).then(date + pl.duration(hours=hour, minutes=minute - offset, seconds=second, time_unit="ms"))


def _from_counts(cells: pl.Series) -> pl.Series:
    """Read a spreadsheet's count of days, or Unix time in seconds or milliseconds. Their ranges do not meet."""
    count = pl.first().str.replace(",", ".").cast(pl.Float64, strict=False)
    seconds = (
        pl.when(count.is_between(25_569, 73_050)).then((count - 25_569) * 86_400)
        .when(count.is_between(3e8, 4.1e9)).then(count)
        .when(count.is_between(3e11, 4.1e12)).then(count / 1000)
    )  # fmt: skip
    return cells.to_frame().select((seconds.round().cast(pl.Int64) * 1000).cast(pl.Datetime("ms"))).to_series()


def _settle(grid: Grid, cells: pl.Series, orders: dict[str, pl.Series], dotted: bool) -> str:
    """Return the one order that reads every date that any order reads. With dots, the day is usually first."""

    def place(row: int) -> str:
        return f"{quoted(cells[row])} in {grid.noun} {grid.rows[row]}"

    def span(name: str) -> float:
        return float(np.ptp(orders[name].drop_nulls().to_physical().to_numpy()))

    dmy, mdy, ymd = orders.values()
    only_dmy, only_mdy = (dmy.is_not_null() & mdy.is_null()).arg_true(), (mdy.is_not_null() & dmy.is_null()).arg_true()
    if len(only_dmy) and len(only_mdy):
        raise InputError(
            f"{grid.name}: {place(only_dmy[0])} has the day first, but {place(only_mdy[0])} the month."
            " Correct the file, or keep one kind with --dates dmy or --dates mdy."
        )
    best = "mdy" if len(only_mdy) else "dmy"
    rivals = [] if len(only_dmy) or len(only_mdy) or dotted else ["mdy"]
    # Days mistaken for two-digit years scatter a history over decades, so the year is first only if that is tighter.
    if ymd.count() and ymd.count() >= orders[best].count() and (not orders[best].count() or span("ymd") < span(best)):
        rivals.append("ymd")
    for rival in rivals:
        if len(rows := orders[rival].ne_missing(orders[best]).arg_true()):
            raise InputError(
                f"{grid.name}: the date {place(rows[0])} can be read in two ways."
                f" Give the order of day, month and year: --dates {best} or --dates {rival}."
            )
    return best
