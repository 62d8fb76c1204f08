"""The state that each transformer is in, and the one order in which every view lists transformers and readings."""

from datetime import UTC, datetime, timedelta

import polars as pl

from dgaforge.host_tools.fleet.limits import Limits
from dgaforge.host_tools.fleet.triage import Action
from dgaforge.host_tools.fleet.verdicts import ALARMS, OUT_OF_SCOPE
from dgaforge.trainer.gases import FAULT_GASES

# Worst first. What was not measured may hide a fault, so it comes before what is normal.
CONCERN = ("fault", "watch", "no-data", "normal")
# Half as long again as the usual year between laboratory samples.
OVERDUE = timedelta(days=548)
GASES_SHOWN = (*FAULT_GASES, "CO", "CO2")

_verdict, _time, _place, _reason = pl.col("verdict"), pl.col("time"), pl.col("place"), pl.col("reason")
_concern = pl.coalesce(*(pl.when(_verdict == name).then(-at) for at, name in enumerate(CONCERN)), -len(CONCERN))
_valid = _verdict != "no-data"


def ranked(table: pl.DataFrame) -> pl.DataFrame:
    """Sort by verdict and then by danger. An urgent fault leads the faults, and the IEEE status leads the normal."""
    lead = (
        pl.when(_verdict == "normal").then(pl.col("ieee_status").fill_null(1)).otherwise(pl.col("action") == "urgent")
    )
    order = table.select(pl.arg_sort_by(_concern, lead, "danger", descending=True, maintain_order=True)).to_series()
    return table[order]


def states(table: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Rank the transformers of judged readings that are in scope, each by the worst reading that nothing supersedes.

    That is the latest valid reading of a history, or any reading that has no place in one.
    """
    table = table.filter(_verdict != OUT_OF_SCOPE) if OUT_OF_SCOPE in table["verdict"] else table
    slim = table.select("transformer", "verdict", "action", "ieee_status", "danger", "history", "place", "time")
    slim = slim.with_row_index()
    placed = slim.drop_nulls("place").sort("place")
    ends = placed.group_by("history").agg(
        index=pl.coalesce(pl.col("index").filter(_valid).last(), pl.col("index").last()),
        last=pl.col("index").last(),
        since=_time.filter(_valid).filter(_verdict.filter(_valid).ne_missing(_verdict.filter(_valid).shift())).last(),
    )
    latest = _lapsed(table[ends["index"]].with_columns(ends["since"]), table[ends["last"]], limits)
    # Among readings in no order, one that lacks data hides none that has it.
    known = pl.col("transformer").is_in(latest["transformer"].implode())
    grade = pl.when(_place.is_null()).then(pl.when(_valid).then(_concern).when(~known).then(-len(CONCERN)))
    grades = slim.select("transformer", grade=grade.cast(pl.Int8))
    gravest = grades.select(pl.col("grade") == pl.col("grade").max().over("transformer")).to_series()  # fewer to sort
    alone = slim.drop("history", "place", "time").filter(gravest)
    alone = table[ranked(alone).unique("transformer", keep="first", maintain_order=True)["index"]]
    worst = ranked(pl.concat([latest, alone], how="diagonal").sort("row", "transformer"))
    worst = worst.unique("transformer", keep="first", maintain_order=True)
    return ranked(_with_past(worst, table, limits))


def _stale(table: pl.DataFrame, limits: Limits) -> pl.Expr:
    hours = pl.Series([limits.of(name)["stale_hours"] for name in table["transformer"]], dtype=pl.Int64)
    return pl.duration(hours=pl.lit(hours))


def _lapsed(latest: pl.DataFrame, last: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """An alarm stands through readings that lack data. As on a device, normal lapses once it is stale."""
    later = latest["place"] != last["place"]
    silent = (pl.lit(last["time"]) - _time > _stale(latest, limits)).fill_null(True) & later
    latest = latest.with_columns(silent=silent)
    lapses = pl.col("silent") & (_verdict == "normal")
    return latest.with_columns(
        *(pl.when(lapses).then(last[name]).otherwise(name).alias(name) for name in ("verdict", "action", "reason")),
        *(pl.when(~lapses).then(name).alias(name) for name in ("ieee_status", "ieee_reason", "since")),
    )


def _with_past(worst: pl.DataFrame, table: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Count each transformer's verdicts, and add to its reason the last alarm that was worse, and any lack of news."""
    each = table.group_by("transformer", "verdict").agg(pl.len(), _time.max(), pl.col("sample").max())
    counts = each.group_by("transformer").agg(
        *(pl.col("len").filter(_verdict == name).sum().alias(name) for name in CONCERN),
        readings=pl.col("len").sum(),
        newest=_time.filter(_valid).max(),
        **{f"last_{name}": _time.filter(_verdict == name).max() for name in ALARMS},
        **{f"sample_{name}": pl.col("sample").filter(_verdict == name).max() for name in ALARMS},
    )
    worst = worst.join(counts, "transformer", maintain_order="left", nulls_equal=True)
    # A mistyped year must not make every other transformer overdue.
    past = table["time"].filter(table["time"] <= datetime.now(UTC).replace(tzinfo=None))
    newest = pl.lit(past.max() or table["time"].max(), table["time"].dtype)
    allowed = pl.when("monitored").then(_stale(worst, limits)).otherwise(OVERDUE)
    overdue = (newest - pl.col("newest") > allowed).fill_null(False)
    worst = worst.with_columns(
        overdue=overdue,
        **{
            f"last_{name}": pl.coalesce(_day(f"last_{name}"), "sample " + pl.col(f"sample_{name}").cast(pl.String))
            for name in ALARMS
        },
    )
    earlier = pl.coalesce(
        pl.when(_verdict != "fault").then("last fault " + _at("last_fault")),
        pl.when(~_verdict.is_in(ALARMS)).then("last watch " + _at("last_watch")),
    )
    news = pl.coalesce(
        pl.when("overdue").then("overdue: no valid reading since " + _day("newest")),
        pl.when("silent").then(pl.lit("no valid reading since")),
        pl.when(_time.is_null() & pl.col("newest").is_not_null()).then(pl.lit("this reading has no date")),
    )
    resample = pl.lit("resample within 30 days", Action)
    return worst.with_columns(
        reason=pl.concat_str(_reason, earlier, news, separator="; ", ignore_nulls=True),
        action=pl.when(pl.col("overdue") & (pl.col("action") > resample)).then(resample).otherwise("action"),
    ).drop("newest", "silent", *(f"sample_{name}" for name in ALARMS))


def _at(column: str) -> pl.Expr:
    return pl.col(column).str.replace("^sample", "in sample")


def _day(column: str) -> pl.Expr:
    return pl.col(column).dt.strftime("%Y-%m-%d")
