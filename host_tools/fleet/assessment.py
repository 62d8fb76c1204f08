"""Every conclusion about a table of readings. `predict` and `replay` both return one, and every view only shows it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from dgaforge.codegen.about import likely_record
from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.rule import VERDICTS
from dgaforge.codegen.monitor.settings import required_gases
from dgaforge.host_tools.fleet import ranking
from dgaforge.host_tools.fleet.chronology import Chronology, chronology
from dgaforge.host_tools.fleet.diagnoses import diagnoses
from dgaforge.host_tools.fleet.ieee import ieee_status
from dgaforge.host_tools.fleet.limits import Limits, with_own_limits
from dgaforge.host_tools.fleet.ranking import CONCERN, GASES_SHOWN
from dgaforge.host_tools.fleet.reasons import Reasons
from dgaforge.host_tools.fleet.triage import triage
from dgaforge.host_tools.fleet.verdicts import ALARMS, OUT_OF_SCOPE, judge, levels
from dgaforge.trainer.classes import NORMAL
from dgaforge.trainer.progress import Progress
from dgaforge.trainer.reading import Readings, ReadOptions, Source
from dgaforge.trainer.wording import counted

_verdict = pl.col("verdict")
_FINDINGS = ("verdict", "action", "reason", "likely", "duval_triangle_1", "ieee_status", "ieee_reason", "rising")


@dataclass(frozen=True, eq=False)
class Assessment:
    """`judged` has a row for each reading, in the file's order. The other tables' `index` is a row of it."""

    readings: Readings
    model: Model
    limits: Limits
    histories: Chronology
    judged: pl.DataFrame
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        readings: Readings,
        model: Model,
        limits: Limits,
        own_limits: Source | None,
        reading: ReadOptions | None,
        notes: list[str],
        progress: Progress | None = None,
    ) -> Self:
        notes, count = [*readings.notes, *notes], len(readings)
        named = readings.transformers is not None
        names = pl.Series(readings.transformers, dtype=pl.String) if named else pl.repeat("", count, eager=True)
        if own_limits is not None:
            encoding = (reading or ReadOptions()).encoding
            limits = with_own_limits(limits, own_limits, encoding, filter(None, names.unique()), notes)
        scope = readings.out_of_scope
        in_scope = pl.repeat(True, count, eager=True) if scope is None else scope.is_null()
        histories = chronology(readings, in_scope & (names != "") if named else in_scope, names, notes)
        table, reasons = judge(readings, model, limits, names, histories, in_scope.to_numpy(), progress)
        table = _with_triage(table.hstack(_facts(readings, names, histories)), reasons, readings, histories, limits)
        table = table.hstack(diagnoses(readings, model, in_scope.to_numpy(), table["typed"].to_numpy(), notes))
        return cls(readings, model, limits, histories, table, (*notes, *_notes(readings, limits, table)))

    @property
    def settings(self) -> Mapping[str, int]:
        """The general settings, as a device stores them."""
        return self.limits.general

    @cached_property
    def transformers(self) -> pl.DataFrame:
        """A row for each transformer in scope, worst first. A dated file that names none is one, with no name."""
        table = self._listed()
        if self.readings.transformers is None and not len(self.histories.order):
            table = table.clear()
        elif self.readings.transformers is not None and "" in table["transformer"]:
            table = table.filter(pl.col("transformer") != "")
        more = ("since", "overdue", "last_fault", "last_watch", "readings", *CONCERN)
        return self._shown(ranking.states(table, self.limits), *more)

    @cached_property
    def unnamed(self) -> pl.DataFrame:
        """The readings in scope that belong to no known transformer, worst first."""
        if self.readings.transformers is None and len(self.histories.order):
            return self._shown(self.judged.clear())
        return self._shown(ranking.ranked(self._listed().filter(pl.col("transformer") == "", _verdict != OUT_OF_SCOPE)))

    @cached_property
    def out_of_scope(self) -> pl.DataFrame:
        """The latest reading of each tap changer and each unit with another fluid, and every one that has no name."""
        table = self._listed().filter(_verdict == OUT_OF_SCOPE).sort("time", "sample", maintain_order=True)
        unit = pl.struct("transformer", "reason", pl.when(pl.col("transformer") == "").then("row"))
        table = table.with_columns(readings=pl.len().over(unit)).filter(unit.is_last_distinct())
        return self._shown(table.sort("danger", descending=True, maintain_order=True), "readings")

    def history(self, transformer: str) -> pl.DataFrame:
        """Return a transformer's readings that have a time or a sample number, oldest first."""
        table = self._listed().filter(pl.col("transformer") == transformer).drop_nulls("place")
        table = table.drop_nulls("time") if table["time"].count() else table
        return self._shown(table.sort("place"), "alarm", "paper_rule")

    def changes(self) -> pl.DataFrame:
        """Return each transformer's first valid reading, and those at which its verdict or rise changed.

        Readings with no place in a history have no order, so each of them counts unless it is normal.
        """
        state = pl.struct("verdict", "rising")
        changed = state.ne_missing(state.shift()).over("history")
        valid = self._listed().filter(_verdict.is_in(["normal", *ALARMS])).sort("place", maintain_order=True)
        table = valid.filter(pl.when(pl.col("place").is_null()).then(_verdict != "normal").otherwise(changed))
        return self._shown(table.sort("time", nulls_last=True, maintain_order=True), "alarm", "paper_rule")

    def rises(self) -> int:
        """Count the times that `rising` turns on."""
        table = self.judged.select("rising", "history", "place").drop_nulls().sort("place")
        return table.filter((pl.col("rising") > pl.col("rising").shift(fill_value=0)).over("history")).height

    def verdicts(self) -> dict[str, int]:
        """Count the readings of each verdict, and those out of scope if there are any."""
        counts = {name: int((self.judged["verdict"] == name).sum()) for name in (*VERDICTS, OUT_OF_SCOPE)}
        return {name: count for name, count in counts.items() if count or name != OUT_OF_SCOPE}

    def to_json(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        return {
            name: part.to_dicts() if isinstance(part, pl.DataFrame) else part for name, part in self.parts().items()
        }

    def parts(self) -> dict[str, Any]:
        """Return the same with its lists as tables. Of readings with no name, the normal are left out."""
        return {
            "model": self.model.identity,
            "readings": len(self.readings),
            "notes": self.notes,
            "verdicts": self.verdicts(),
            "likely_record": likely_record(self.model.about),
            "transformers": self.transformers.drop("index"),
            "unnamed": self.unnamed.filter(_verdict != "normal").drop("index"),
            "out_of_scope": self.out_of_scope.drop("index"),
        }

    def iso(self, column: str) -> pl.Expr:
        return pl.col(column).dt.strftime("%Y-%m-%dT%H:%M:%S" + "+00:00" * self.readings.utc)

    def _listed(self) -> pl.DataFrame:
        others = ("transformer", "class", "danger", "time", "sample", "row", "index", "history", "place", "paper_rule")
        return self.judged.select(*_FINDINGS, *others, "alarm", "typed", "monitored", *GASES_SHOWN)

    def _shown(self, table: pl.DataFrame, *more: str) -> pl.DataFrame:
        """Keep what a reader needs. A fault type stands only beside an alarm for a fault gas, and N never does."""
        alarm = pl.col("typed")
        table = table.with_columns(
            *(self.iso(name) for name in ("time", "since") if name in table.columns),
            pl.when(alarm).then("duval_triangle_1"),
            pl.when(alarm & (pl.col("class").cast(pl.String) != NORMAL)).then("class"),
        )
        return table.select(
            "transformer", *_FINDINGS, "class", "danger", "time", "sample", "row", *more, *GASES_SHOWN, "index"
        )


def _facts(readings: Readings, names: pl.Series, histories: Chronology) -> pl.DataFrame:
    """Return what the file says of each reading, and its place in the histories."""

    def blank(kind: pl.DataType) -> pl.Series:
        return pl.repeat(None, len(readings), dtype=kind, eager=True)

    times, numbers = readings.times, readings.sample_numbers
    monitored = np.zeros(len(readings), dtype=bool)
    monitored[histories.monitored()] = True
    table = pl.DataFrame(
        {
            "transformer": names,
            "time": blank(pl.Datetime("ms")) if times is None else times.astype("datetime64[ms]"),
            "sample": blank(pl.Int32()) if numbers is None else pl.Series(numbers, nan_to_null=True).cast(pl.Int64),
            "row": readings.rows,
            "history": blank(pl.Int32()).scatter(histories.order, histories.history),
            "place": blank(pl.Int32()).scatter(histories.order, np.arange(len(histories.order))),
            "monitored": monitored,
            **{gas: readings.ppm[gas] if gas in readings.ppm else blank(pl.Float64()) for gas in GASES_SHOWN},
        },
        nan_to_null=True,
    )
    return table.with_row_index()


def _with_triage(
    table: pl.DataFrame, reasons: Reasons, readings: Readings, histories: Chronology, limits: Limits
) -> pl.DataFrame:
    """Add the IEEE status of laboratory samples, and then the action. Status 1 is never given for lack of data."""
    ppm, valid = levels(readings), table["verdict"] != "no-data"
    status, words = ieee_status(ppm, readings.ages, histories.only((valid & ~table["monitored"]).to_numpy()))
    given = ~pl.col("monitored") & (_verdict != OUT_OF_SCOPE) & (valid | (status > 1))
    table = table.with_columns(ieee_status=pl.when(given).then(status), ieee_reason=pl.when(given).then(words))
    return triage(table, reasons, ppm, histories.only(valid.to_numpy()), limits)


def _notes(readings: Readings, limits: Limits, table: pl.DataFrame) -> list[str]:
    notes = []
    if readings.times is not None and (undated := table.filter(pl.col("place").is_null())["time"].null_count()):
        notes.append(f"Judged alone: {counted(undated, 'reading')} with no time.")
    if readings.transformers is not None and (unnamed := int((table["transformer"] == "").sum())):
        notes.append(f"Judged alone, and listed apart: {counted(unnamed, 'reading')} with no transformer's name.")
    required = required_gases(limits.general)
    if absent := [gas for gas in required if gas not in readings.ppm or np.isnan(readings.ppm[gas]).all()]:
        rest = ",".join(gas for gas in required if gas not in absent)
        remedy = f" If the monitor does not measure it, use --set required_gases={rest}." if rest else ""
        notes.append(f"No reading can be normal without {', '.join(absent)}.{remedy}")
    if own := limits.changed():
        notes.append(f"Settings other than the defaults: {', '.join(own)}.")
    return notes
