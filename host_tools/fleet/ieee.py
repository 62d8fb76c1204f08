"""The DGA status of IEEE C57.104-2019 for laboratory samples, by the standard's flow chart."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from dgaforge.host_tools.fleet.chronology import Chronology
from dgaforge.host_tools.system.spreadsheet import named
from dgaforge.trainer.gases import Floats, Ints

# Each row has a half for O2/N2 up to `SEALED`, and then one for a higher or an unknown ratio.
SEALED = 0.2
# Levels in ppm. Each half has a column for an unknown age, and for under 10, 10 to 30, and over 30 years.
AGES = (10, 30)
TABLE_1 = {
    "H2": (80, 75, 75, 100, 40, 40, 40, 40),
    "CH4": (90, 45, 90, 110, 20, 20, 20, 20),
    "C2H6": (90, 30, 90, 150, 15, 15, 15, 15),
    "C2H4": (50, 20, 50, 90, 50, 25, 60, 60),
    "C2H2": (1, 1, 1, 1, 2, 2, 2, 2),
    "CO": (900, 900, 900, 900, 500, 500, 500, 500),
    "CO2": (9000, 5000, 10000, 10000, 5000, 3500, 5500, 5500),
}
TABLE_2 = {
    "H2": (200, 200, 200, 200, 90, 90, 90, 90),
    "CH4": (150, 100, 150, 200, 50, 60, 60, 30),  # the 30 is as printed
    "C2H6": (175, 70, 175, 250, 40, 30, 40, 40),
    "C2H4": (100, 40, 95, 175, 100, 80, 125, 125),
    "C2H2": (2, 2, 2, 4, 7, 7, 7, 7),
    "CO": (1100, 1100, 1100, 1100, 600, 600, 600, 600),
    "CO2": (12500, 7000, 14000, 14000, 7000, 5000, 8000, 8000),
}
# Gains in ppm since the sample before. 0 stands for "any increase".
TABLE_3 = {
    "H2": (40, 25),
    "CH4": (30, 10),
    "C2H6": (25, 7),
    "C2H4": (20, 20),
    "C2H2": (0, 0),
    "CO": (250, 175),
    "CO2": (2500, 1750),
}
# Rates in ppm a year. Each half has a column for samples that span under `LONG_MONTHS`, and one for longer.
TABLE_4 = {
    "H2": (50, 20, 25, 10),
    "CH4": (15, 10, 4, 3),
    "C2H6": (15, 9, 3, 2),
    "C2H4": (10, 7, 7, 5),
    "C2H2": (0, 0, 0, 0),
    "CO": (200, 100, 100, 80),
    "CO2": (1750, 1000, 1000, 800),
}
RATE_SAMPLES = (3, 6)
SHORTEST_MONTHS, LONG_MONTHS, LONGEST_MONTHS = 4, 10, 24

_TABLES: Mapping[int, Mapping[str, tuple[int, ...]]] = {1: TABLE_1, 2: TABLE_2, 3: TABLE_3, 4: TABLE_4}
_YEAR = 365 * 86_400
_PLACES = 6  # differences are rounded, so that 0.3 - 0.1 meets a limit of 0.2
_WORDS = {
    1: "{gas} at or above {limit:,} ppm",
    2: "{gas} above {limit:,} ppm",
    3: "{gas} up {limit:,} ppm or more since the sample before",
    4: "{gas} rising {limit:,} ppm a year or more",
}
_ANY = {3: "{gas} up since the sample before", 4: "{gas} rising over several samples"}


def ieee_status(ppm: Mapping[str, Floats], ages: Floats | None, samples: Chronology) -> tuple[pl.Series, pl.Series]:
    """Return each reading's status, 1 to 3, and the limit that decided it. A check that lacks data is skipped.

    Of several limits that give the status, the one that is passed by the largest factor is named.
    """
    count = len(next(iter(ppm.values())))
    status, excess, cell = np.ones(count, np.int8), np.zeros(count), np.zeros(count, np.int16)
    words = [""]
    for table, gas, rows, values, column in _checks(ppm, ages, samples):
        limits = _TABLES[table][gas]
        limit = np.array(limits, dtype=np.float64)[column]
        hit = np.flatnonzero(values > limit if table == 2 or not limits[0] else values >= limit)
        at, value, limit = rows[hit], values[hit], limit[hit]
        grade = 2 + ((value > limit) & (table in (2, 4)))
        factor = value / np.maximum(limit, 1) + (limit == 0)
        wins = (grade > status[at]) | ((grade == status[at]) & (factor > excess[at]))
        at = at[wins]
        status[at], excess[at], cell[at] = grade[wins], factor[wins], len(words) + column[hit[wins]]
        words += [f"{(_WORDS if each else _ANY)[table].format(gas=gas, limit=each)} (Table {table})" for each in limits]
    distinct = tuple(dict.fromkeys(words))
    return pl.Series(status), named(distinct, [distinct.index(text) for text in words]).gather(cell)


def _checks(
    ppm: Mapping[str, Floats], ages: Floats | None, samples: Chronology
) -> Iterator[tuple[int, str, Ints, Floats, Ints]]:
    """Yield a table's number, a gas, the readings that can be checked, their values, and their columns of the table."""
    everyone = np.arange(len(next(iter(ppm.values()))))
    half = np.ones_like(everyone)
    if "O2" in ppm and "N2" in ppm:
        half -= (ppm["N2"] > 0) & (np.round(ppm["O2"] - SEALED * ppm["N2"], _PLACES) <= 0)
    by_age = 4 * half + (0 if ages is None else np.select([ages < AGES[0], ages <= AGES[1], ages > AGES[1]], [1, 2, 3]))
    order = samples.order
    follows = np.flatnonzero(np.diff(samples.history) == 0) + 1
    rated, windows, long = _windows(samples)
    for gas in (gas for gas in TABLE_1 if gas in ppm):
        yield 1, gas, everyone, ppm[gas], by_age
        yield 2, gas, everyone, ppm[gas], by_age
        series = ppm[gas][order]
        yield 3, gas, order[follows], np.round(series[follows] - series[follows - 1], _PLACES), half[order[follows]]
        yield 4, gas, order[rated], _slopes(series, rated, windows), 2 * half[order[rated]] + long


def _windows(samples: Chronology) -> tuple[Ints, Floats, Ints]:
    """Return the places that have a rate; for each, the years back to its samples, or NaN; and 1 for a long span."""
    fewest, most = RATE_SAMPLES
    if samples.seconds is None or not len(samples.order):
        return np.zeros(0, np.int64), np.zeros((most, 0)), np.zeros(0, np.int64)
    seconds, places, starts = samples.seconds, np.arange(len(samples.order)), samples.starts()
    days = pl.from_epoch(pl.Series(seconds), "s").dt.date()

    def after(months: int) -> Ints:
        return days.dt.offset_by(f"{months}mo").to_physical().to_numpy()

    today, expires = after(0), after(LONGEST_MONTHS)
    back = np.maximum(places - np.arange(most)[:, None], 0)
    within = (places - np.arange(most)[:, None] >= starts) & (expires[back] >= today)
    oldest = places - within.sum(axis=0) + 1
    rated = np.flatnonzero((within.sum(axis=0) >= fewest) & (after(SHORTEST_MONTHS)[oldest] <= today))
    years = np.where(within, (seconds[back] - seconds) / _YEAR, np.nan)
    return rated, years[:, rated], (after(LONG_MONTHS)[oldest] <= today)[rated].astype(np.int64)


def _slopes(series: Floats, rated: Ints, years: Floats) -> Floats:
    """Fit a line by least squares. A gas has a rate only if its samples are enough, and span as much as the others'."""
    gain = series[np.maximum(rated - np.arange(len(years))[:, None], 0)] - series[rated]
    known = ~np.isnan(gain) & ~np.isnan(years)
    count, x, y = known.sum(axis=0), np.where(known, years, 0), np.where(known, gain, 0)
    whole = (count >= RATE_SAMPLES[0]) & (x.min(axis=0) == np.nan_to_num(years).min(axis=0))
    spread = np.where(whole, count * (x * x).sum(axis=0) - x.sum(axis=0) ** 2, np.nan)
    return np.asarray(np.round((count * (x * y).sum(axis=0) - x.sum(axis=0) * y.sum(axis=0)) / spread, _PLACES))
