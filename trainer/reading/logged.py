"""Reads a file that `dgaforge log` wrote, in which events and days stand among the readings."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from dgaforge.trainer.gases import FAULT_GASES, Ints, Mask
from dgaforge.trainer.reading.layout import Layout
from dgaforge.trainer.wording import counted

_HEADER = ("number", "time", "event", "text", "verdict", "class", "rising", "alarm")
_READINGS = ("reading", "peak")
_SETTING = r"^(\w+) changed from .* to (\S+)"
_SAMPLE = 30 * 60  # seconds that stand for a time which the device's clock did not see
_BRIEF = 60  # seconds; readings that are closer by an unset clock came with a power-up each


@dataclass(frozen=True, eq=False)
class Logged:
    """`settings` are the last values that the log shows, in the units of the command line.

    If some readings have no date, `seconds` has the time that the device counted up to each reading.
    `confirmed` marks each at which the device confirmed a fault with readings that the log does not hold.
    """

    settings: dict[str, str]
    seconds: Ints | None
    confirmed: Mask


def keep_logged(layout: Layout, notes: list[str]) -> tuple[Layout, Logged | None]:
    """Keep each reading of a device's log once. Days and changes of verdict stand in where the readings are gone."""
    if layout.header[: len(_HEADER)] != _HEADER or not {*FAULT_GASES} <= {*layout.header}:
        return layout, None
    table = pl.DataFrame({name: layout.column(at).str.strip_chars() for at, name in enumerate(layout.header) if name})
    table = table.with_columns(**{name: pl.lit("") for name in ("clock_count", "logged_by") if name not in table})
    joined = table.filter(pl.col("event").is_in(_READINGS))["logged_by"].n_unique() > 1  # logs of several devices
    columns = {"transformer": "logged_by" * joined, **layout.options.columns}
    layout = replace(layout, options=replace(layout.options, columns=columns))
    if joined or columns["transformer"]:
        return replace(layout, body=layout.body.take(np.flatnonzero(table["event"].is_in(_READINGS)))), None
    event, time, count = pl.col("event"), pl.col("time"), pl.col("clock_count").cast(pl.Int64, strict=False)
    reading, day = event.is_in(_READINGS), pl.coalesce(count // 86400, time.str.head(10))
    moment = pl.coalesce(count, time)
    stands_in = pl.any_horizontal(pl.col(FAULT_GASES) != "") & (
        ((event == "day") & ~day.is_in(day.filter(reading).implode()))
        | ((event == "verdict") & ~moment.is_in(moment.filter(reading | (event == "day")).implode()))
    )
    table = table.with_row_index("at").with_columns(
        starts=(event == "start").cum_sum(), cleared=(event == "forget").cum_sum()
    )
    kept = table.filter(reading | stands_in)
    if not kept.height:
        return layout, None
    kept = kept.filter(pl.col("cleared") == pl.col("cleared").max())
    notes.append(f"This is a device's log, whose own last verdict is {kept['verdict'][-1]}.")
    what = "an event or a repeat" + ", or older than the clearing of the trend" * bool(kept["cleared"][0])
    notes.append(f"Left out as {what}: {counted(table.height - kept.height, 'row')}.")

    seconds = None
    if (kept["time"] == "").any() and kept.select(count.is_not_null().all()).item():
        step, undated = count.diff().fill_null(0).clip(0), time == ""
        unseen = undated & ((step < _BRIEF) | (pl.col("starts").diff() > 0))
        clock_was_set = ~undated & undated.shift(fill_value=False) & (step > count // 2)
        steps = pl.when(clock_was_set).then(_SAMPLE).when(unseen).then(step.clip(_SAMPLE)).otherwise(step)
        seconds = kept.select(steps.cum_sum()).to_series().to_numpy()
    fault, whole = pl.col("alarm") == "fault", (event == "reading") & count.is_not_null()  # 0.1.0 kept one a day
    onset = fault & ~fault.shift(fill_value=False) & ~(whole & whole.shift(fill_value=True))
    changes = table.filter(event == "setting")["text"].str.extract_groups(_SETTING).struct.unnest().drop_nulls()
    body = layout.body.take(kept["at"].to_numpy().astype(np.int64))
    return replace(layout, body=body), Logged(dict(changes.rows()), seconds, kept.select(onset).to_series().to_numpy())
