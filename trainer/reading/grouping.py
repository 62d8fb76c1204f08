"""Lets a table's content say which readings belong to one transformer, whatever its columns are called.

One transformer has one reading at a time, and its gases seldom fall by half. A column of repeating names under which
that becomes true tells transformers apart. If it stays untrue, the user is asked.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from dgaforge.trainer.classes import DESCRIPTIONS
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import Floats, Ints, Mask
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.layout import Layout
from dgaforge.trainer.reading.times import CLOCK, Times, holds_dates
from dgaforge.trainer.wording import listed, quoted

# Two readings are unlike if a gas differs by this factor, once this many ppm are added to drown the noise.
_UNLIKE, _NOISE = 2, 10
# Steps are odd too often for one transformer above this share, and a column must remove this part of them.
_OFTEN, _REMOVED = 0.15, 2 / 3
_MIN_ODD = 2
_LONGER = 1.3
# The share of a column's cells that must be filled: more for words, which may be remarks, than for codes.
_FILLED = {False: 0.9, True: 0.4}
# A sentence, a measurement or a grade.
_NO_NAME = r"^.{61}|^(\S+ ){5}|^[-+]?[0-9]*[.,][0-9]+$|(?i)^(status|condition|level|class|stage|alarm)\W*[0-9]"
_IDENTIFIER = r"\pL.*[0-9]|[0-9].*[-_/#].*\pL"
_QUANTITY = r"(?i)^[<>]?[-+0-9.,e ]+ ?(%|°?[cf]|[kmg]?(v|va|w|a|hz)|pp[mb]|l|kg)?$|^n\.?d\b"


@dataclass(frozen=True)
class _Steps:
    """Counts of the steps from one reading of a history to its next."""

    total: int
    at_once: int  # between different readings at one time
    clashes: int  # between unlike readings at one time
    odd: int  # clashes, and steep falls
    size: float  # the mean change of a gas, as a logarithm

    def explained_by(self, split: "_Steps") -> bool:
        if 4 * split.total < self.total - self.at_once or not split.total:
            return False  # nearly every reading would stand alone, which proves nothing
        if self.at_once >= max(_MIN_ODD, _OFTEN * self.total) and 10 * split.at_once <= self.at_once:
            return True
        return self.often(self.odd) and split.odd / split.total <= (1 - _REMOVED) * self.odd / self.total

    def often(self, count: int) -> bool:
        return count >= max(_MIN_ODD, _OFTEN * self.total)


class Grouping:
    """`judged` marks the readings that count as evidence, and `used` the columns that already have a meaning."""

    def __init__(self, layout: Layout, ppm: Floats, times: Times | None, judged: Mask, used: Collection[int]) -> None:
        self.layout, self.ppm = layout, ppm
        self.times = np.full(len(ppm), np.datetime64("NaT", "s")) if times is None else times
        dated = np.flatnonzero(judged & ~np.isnat(self.times) & (ppm > 0).any(axis=1))
        self.dated = dated[np.argsort(self.times[dated], kind="stable")]
        self.columns = dict(_name_columns(layout, used, times is not None))
        numbered = {at for at, each in self.columns.items() if names.is_id(layout.header[at]) and _repeats(each)}
        # The columns that hold codes such as "TX-12", and those that hold codes or words rather than quantities.
        self.coded = {at for at, each in self.columns.items() if _is_worded(each) and _is_identifier(each)} | numbered
        self.worded = [at for at, each in self.columns.items() if _is_worded(each) or at in numbered]

    def find_names(self) -> int | None:
        """Return the column that names the transformers, for a table in which no header does."""
        merged = self._steps(self.dated)
        fitting = {}
        for index, column in self.columns.items():
            split = self._steps(self.dated, column)
            # Codes that only cut a smooth history into longer steps name something else, such as who took the sample.
            plausible = split.size <= _LONGER * merged.size or merged.often(merged.clashes)
            coded = index in self.coded and _repeats(column) and plausible
            if index in self.worded and (coded or merged.explained_by(split)):
                fitting[index] = (split.at_once, split.odd / max(split.total, 1), -column.n_unique())
        return min(fitting, key=fitting.__getitem__, default=None)

    def keep_apart(self, units: pl.Series, notes: list[str]) -> pl.Series:
        """Lengthen each name that stands for several transformers by the column that tells them apart."""
        for index, column in self.columns.items():
            if not len(self.dated) or index not in self.worded:
                continue
            pairs = pl.DataFrame({"unit": units, "part": column})
            several = pl.col("part").filter(pl.col("part") != "").n_unique().over("unit") > 1
            shared = pairs.select(several & (pl.col("unit") != "")).to_series()
            rows = self.dated[shared.to_numpy()[self.dated]]
            longer = (units + " " + column).str.strip_chars().zip_with(shared, units)
            if len(rows) and self._steps(rows, units).explained_by(self._steps(rows, longer)):
                notes.append(f"Transformers of one name are kept apart by {self.layout.called(index)}.")
                units = longer
        return units

    def check_named(self, units: pl.Series, notes: list[str]) -> None:
        """Say which names still have unlike readings at one time."""
        before, after = self._pairs(self.dated[(units != "").to_numpy()[self.dated]], units)
        once = self.times[before] == self.times[after]
        if len(clashing := after[once][self._unlike(before[once], after[once])[0]]):
            found = listed(map(quoted, units.gather(clashing).unique(maintain_order=True)))
            notes.append(
                f"Very different readings share a name and a time: {found}. If they are not of one transformer,"
                " name the column that tells them apart with --column site=NAME."
            )

    def check_one(self, notes: list[str]) -> None:
        """Refuse to take the readings for one transformer's, if they do not look it."""
        merged = self._steps(self.dated)
        likely = [at for at, column in self.columns.items() if merged.explained_by(self._steps(self.dated, column))]
        worded = sorted(self.worded, key=lambda index: index not in self.coded)
        clashing = merged.often(merged.clashes) or merged.clashes == merged.total > 0
        leaping = 3 * merged.odd >= merged.total and merged.odd >= (1 if self.coded else _MIN_ODD)
        if clashing or (likely and merged.often(merged.odd)) or (worded and leaping):
            cause = "very different readings share a time" if clashing else "the gases leap up and down"
            column = self.layout.called((likely or worded)[0]).split(" (column")[0] if likely or worded else "NAME"
            raise InputError(
                f"{self.layout.body.name} seems to hold several transformers: {cause}. Name their column with"
                f" --column transformer={column}. If it is one transformer, say --column transformer=; to judge each"
                " reading alone, say --column time=."
            )
        if worded and merged.total:
            notes.append(
                f"Read as one transformer. If {' or '.join(map(self.layout.called, worded[:3]))} names several, say"
                " --column transformer=NAME."
            )

    def _pairs(self, rows: Ints, units: pl.Series | None) -> tuple[Ints, Ints]:
        """Return each reading that has a next in its history, and that next. `rows` are in order of time."""
        if units is None or not len(rows):
            return rows[:-1], rows[1:]
        codes = units.cast(pl.Categorical).to_physical().to_numpy()
        rows = rows[np.argsort(codes[rows], kind="stable")]
        same = codes[rows[:-1]] == codes[rows[1:]]
        return rows[:-1][same], rows[1:][same]

    def _unlike(self, before: Ints, after: Ints) -> tuple[Mask, Mask]:
        """Tell whether any gas differs greatly, and whether any falls greatly."""
        ratio = (self.ppm[after] + _NOISE) / (self.ppm[before] + _NOISE)
        falls = (ratio < 1 / _UNLIKE).any(axis=1)
        return np.asarray(falls | (ratio > _UNLIKE).any(axis=1)), np.asarray(falls)

    def _steps(self, rows: Ints, units: pl.Series | None = None) -> _Steps:
        if not len(rows):
            return _Steps(0, 0, 0, 0, 0)
        before, after = self._pairs(rows, units)
        unlike, falls = self._unlike(before, after)
        once = (self.times[before] == self.times[after]) & (np.abs(self.ppm[before] - self.ppm[after]) > 0).any(axis=1)
        size = np.nansum(np.abs(np.log((self.ppm[after] + _NOISE) / (self.ppm[before] + _NOISE)))) / max(len(before), 1)
        return _Steps(
            len(before), int(once.sum()), int((once & unlike).sum()), int((falls | (once & unlike)).sum()), size
        )


def _name_columns(layout: Layout, used: Collection[int], dated: bool) -> Iterator[tuple[int, pl.Series]]:
    """Yield the columns that could hold names: mostly filled, with a few words or whole numbers that differ."""
    for index, header in enumerate(layout.header):
        if index in used or names.is_remark(header) or names.gases_in(header) or names.unit_in(header):
            continue
        column = layout.column(index).str.strip_chars()
        filled = column.filter(column != "")
        top = filled.head(1000)
        coded = _is_identifier(top) and not _most(top, r" .* ")
        # A header that suggests another role is overruled only by codes that repeat through time.
        other = any(names.role_rank(role, header) is not None for role in ("label", "source", "sample", "fluid"))
        if other and not (dated and coded and _repeats(column)):
            continue
        if coded and column[0] and top.is_unique().all() and 2 * len(filled) <= len(column):
            column = filled = column.replace("", None).forward_fill()  # merged cells
        if len(filled) < _FILLED[coded] * len(column) or _most(top, f"{_NO_NAME}|{CLOCK}"):
            continue
        distinct = filled.unique()
        few = {*distinct.head(len(DESCRIPTIONS) + 1).str.to_uppercase()}
        classes = few <= {*DESCRIPTIONS, "NORMAL"} and not all(name.startswith("T") for name in few)
        if len(distinct) > 1 and not classes and not few <= {"TRUE", "FALSE", "YES", "NO"} and not holds_dates(top):
            yield index, column


def _most(cells: pl.Series, pattern: str) -> bool:
    return 2 * int(cells.str.contains(pattern).sum()) > len(cells)


def _is_worded(column: pl.Series) -> bool:
    return not _most(column.filter(column != "").head(1000), _QUANTITY)


def _is_identifier(column: pl.Series) -> bool:
    return _most(column.filter(column != "").head(1000), _IDENTIFIER)


def _repeats(column: pl.Series) -> bool:
    filled = column.filter(column != "")
    return 1.5 * filled.n_unique() <= len(filled)
