"""Puts each transformer's readings in order: by time, or where a file has no dates, by sample number."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from dgaforge.codegen.monitor.rule import DAY
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import Ints, Mask
from dgaforge.trainer.reading import Readings
from dgaforge.trainer.wording import listed, quoted

_MAX_SECONDS = 0xFFFFFFFF
# So many readings within so long a time are an online monitor's. All others are laboratory samples.
MONITOR_READINGS, MONITOR_SPAN = 6, 7 * DAY


@dataclass(frozen=True, eq=False)
class Chronology:
    """The readings that have a place in a history, one history after another, each oldest first."""

    # The index of each reading, the number of its history, and its time in seconds if the file has dates.
    order: Ints
    history: Ints
    seconds: Ints | None

    def only(self, kept: Mask) -> "Chronology":
        """Keep the readings that are marked in `kept`, which is in the file's order."""
        at = kept[self.order]
        return Chronology(self.order[at], self.history[at], None if self.seconds is None else self.seconds[at])

    def starts(self) -> Ints:
        """Return, for each place, the place at which its history starts."""
        return np.searchsorted(self.history, self.history)

    def elapsed(self) -> Ints:
        """Return the seconds since each history's first reading."""
        assert self.seconds is not None
        return self.seconds - self.seconds[self.starts()]

    def line(self) -> Ints:
        """Return times that rise through all the histories, with centuries between one and the next."""
        return self.elapsed() + self.history * 2 * _MAX_SECONDS

    def monitored(self) -> Ints:
        """Return the readings that came from an online monitor."""
        if self.seconds is None:
            return self.order[:0]
        times, which = np.unique(self.line(), return_inverse=True)
        dense = times[MONITOR_READINGS - 1 :] - times[: 1 - MONITOR_READINGS] <= MONITOR_SPAN
        if not dense.any():
            return self.order[:0]
        return self.order[(np.convolve(dense, np.ones(MONITOR_READINGS, dtype=np.int64)) > 0)[which]]


def chronology(readings: Readings, placed: pl.Series, names: pl.Series, notes: list[str]) -> Chronology:
    """Order the readings that are `placed`: in scope, and of a known transformer."""
    if readings.logged and readings.logged.seconds is not None:
        order = np.flatnonzero(placed)
        return Chronology(order, np.zeros_like(order), readings.logged.seconds[order])
    if readings.times is not None:
        key = pl.Series(readings.times.astype("datetime64[ms]")).dt.epoch("s")
    elif readings.sample_numbers is not None:
        key = pl.Series(readings.sample_numbers, nan_to_null=True).cast(pl.Int64)
    else:
        return Chronology(np.zeros(0, np.int64), np.zeros(0, np.int64), None)
    table = pl.DataFrame({"name": names, "key": key, "run": 0}).with_row_index().filter(placed & key.is_not_null())
    index, at = pl.col("index").cast(pl.Int64), pl.col("key")
    if readings.times is None:
        table = _split_where_numbers_restart(table, notes)
    # In a file that runs newest first, the lower of two readings at one time came first.
    table = table.sort(
        index.first().over("name"),
        "run",
        at,
        pl.when((at.first() > at.last()).over("name")).then(-index).otherwise(index),
    )
    order, history, keys = (
        column.to_numpy().astype(np.int64) for column in table.select(index, pl.struct("name", "run").rle_id(), at)
    )
    if readings.times is None:
        return Chronology(order, history, None)
    found = Chronology(order, history, keys)
    if len(late := np.flatnonzero(found.elapsed() > _MAX_SECONDS)):
        ends = order[[found.starts()[late[0]], late[0]]]
        first, last = (f"{readings.times[end]} in {readings.noun} {readings.rows[end]}" for end in ends)
        raise InputError(f"{readings.name} runs from {first} to {last}, over 136 years. Correct the wrong date.")
    return found


def _split_where_numbers_restart(table: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Two series under one name cannot be put in one order, and may be two transformers."""
    step = pl.col("key").diff().sign().fill_null(0)
    turns = (step == pl.when(step.sum() < 0).then(1).otherwise(-1)) & pl.col("key").is_duplicated().any()
    table = table.with_columns(run=turns.cum_sum().over("name"))
    if len(split := table.filter(pl.col("run") > 0)["name"].unique(maintain_order=True)):
        notes.append(
            f"The sample numbers start again for {listed(map(quoted, split))}. Such a name may stand for several"
            " transformers, so the worst of its series' last samples counts."
        )
    return table
