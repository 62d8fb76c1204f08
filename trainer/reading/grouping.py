"""Lets a table's content say which readings belong to one transformer, whatever its columns are called.

One transformer has one reading at a time, its gases seldom fall by half, and a file lists its dates only once. A column
of repeating names under which that becomes true tells transformers apart. If it stays untrue, the user is asked.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from dgaforge.trainer.classes import DESCRIPTIONS
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import Floats, Ints, Mask
from dgaforge.trainer.reading import names
from dgaforge.trainer.reading.clocks import pairs
from dgaforge.trainer.reading.layout import Layout
from dgaforge.trainer.reading.times import CLOCK, Times, holds_dates, resembles_dates
from dgaforge.trainer.wording import listed, quoted

# Two readings are unlike if a gas differs by this factor, once this many ppm are added to drown the noise.
_UNLIKE, _NOISE = 2, 10
# Steps are odd too often for one transformer above this share, and a column must remove this part of them.
_OFTEN, _REMOVED = 0.15, 2 / 3
_MIN_ODD = 2
_LONGER = 1.3
# Among more readings than this, a column is tested on so many of the names under which it differs.
_ENOUGH, _ENOUGH_NAMES = 20_000, 1000
# The share of a column's cells that must be filled: more for words, which may be remarks, than for codes.
_FILLED = {False: 0.9, True: 0.4}
_GRADE = r"(?i)^(status|condition|level|class|stage|alarm)\W*[0-9]"
_SENTENCE = r"^.{61}|^(\S+ ){5}"
_FRACTION = r"^[-+]?[0-9]*[.,][0-9]+$"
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
    restarts: int  # how often, in the file's order, the dates go back and start again
    leaps: int  # to a reading that is not the next one in the file

    def explained_by(self, split: "_Steps") -> bool:
        if 4 * split.total < self.total - self.at_once or not split.total:
            return False  # nearly every reading would stand alone, which proves nothing
        if self.at_once >= max(_MIN_ODD, _OFTEN * self.total) and 10 * split.at_once <= self.at_once:
            return True
        # Series that each run in order, and overlap in time. Two that only follow one another may be one history.
        overlap = self.leaps > self.total - split.total + split.leaps
        if (
            self.restarts
            and not split.restarts
            and overlap
            and 2 * split.total >= self.total
            and split.size < self.size
        ):
            return True
        return self.often(self.odd) and split.odd / split.total <= (1 - _REMOVED) * self.odd / self.total

    def often(self, count: int) -> bool:
        return count >= max(_MIN_ODD, _OFTEN * self.total)


class Grouping:
    """`judged` marks the readings that count as evidence, and `used` the columns that already have a meaning."""

    def __init__(self, layout: Layout, ppm: Floats, times: Times | None, judged: Mask, used: Collection[int]) -> None:
        self.layout, self.ppm, self.judged = layout, ppm, judged
        self.times = np.full(len(ppm), np.datetime64("NaT", "s")) if times is None else times
        dated = np.flatnonzero(judged & ~np.isnat(self.times) & (ppm > 0).any(axis=1))
        self.dated = dated[np.argsort(self.times[dated], kind="stable")]
        self.columns = dict(_name_columns(layout, used))
        # The columns that hold codes such as "TX-12", and those that hold codes or words. Quantities, years, and words
        # under a header that suggests another role, are never taken for names, but the user may be asked about them.
        self.coded: set[int] = set()
        self.worded: list[int] = []
        for at, each in self.columns.items():
            header, coded = layout.header[at], _is_code(each)
            if any(names.role_rank(role, header) is not None for role in ("label", "source", "sample", "fluid")):
                worded = coded = coded and len(dated) > 0 and _repeats(each)
            elif (names.is_id(header) or self._serial(at)) and _repeats(each):
                worded = coded = True
            else:
                worded = _is_worded(each) and not resembles_dates(each)
            self.worded += [at] * worded
            self.coded.update([at] * (worded and coded))

    def find_names(self) -> int | None:
        """Return the column that names the transformers, for a table in which no header does."""
        merged = self._steps(self.dated)
        fitting = {}
        for index in self.worded:
            column = self.columns[index]
            split = self._steps(self.dated, column)
            # Codes that only cut a smooth history into longer steps name something else, such as who took the sample.
            plausible = split.size <= _LONGER * merged.size or merged.often(merged.clashes)
            coded = index in self.coded and _repeats(column) and plausible
            if coded or merged.explained_by(split):
                fitting[index] = (split.at_once, split.odd / max(split.total, 1), -column.n_unique())
        return min(fitting, key=fitting.__getitem__, default=None)

    def keep_apart(self, units: pl.Series, notes: list[str]) -> pl.Series:
        """Lengthen each name that stands for several transformers by the column that tells them apart."""
        doubts: list[tuple[bool, int, int, pl.Series]] = []
        for index, column in self.columns.items():
            pairs = pl.DataFrame({"unit": units, "part": column, "judged": self.judged})
            several = pl.col("part").filter(pl.col("part") != "", "judged").n_unique().over("unit") > 1
            shared = pairs.select(several & (pl.col("unit") != "")).to_series()
            repeats = 0 < 1.5 * pairs.filter(shared).n_unique() <= shared.sum()
            worded = index in self.worded
            if not repeats and not (worded and len(self.dated)):
                continue
            rows = self.dated[shared.to_numpy()[self.dated]]
            if len(rows) > _ENOUGH:
                names_tried = units.filter(shared).unique(maintain_order=True).head(_ENOUGH_NAMES)
                rows = rows[units.is_in(names_tried.implode()).to_numpy()[rows]]
            longer = (units + " " + column).str.strip_chars().zip_with(shared, units)
            merged, split = self._steps(rows, units), self._steps(rows, longer)
            explains = merged.explained_by(split)
            if worded and (explains or (repeats and self._serial(index))):
                notes.append(f"Transformers of one name are kept apart by {self.layout.called(index)}.")
                units, doubts = longer, []
            elif explains or (worded and repeats and split.size <= merged.size):
                whose = units.filter(shared).unique(maintain_order=True)
                doubts.append((not explains, len(whose), index, whose))
        if doubts:
            *_, index, shared = min(doubts)
            notes.append(
                f"Each read as one transformer, though {self.layout.called(index)} differs between its readings:"
                f" {listed(map(quoted, shared))}. If they are several, say --column site={self._option(index)}."
            )
        return units

    def check_named(self, units: pl.Series, notes: list[str]) -> None:
        """Say which names still have unlike readings at one time."""
        before, after = pairs(self.dated[(units != "").to_numpy()[self.dated]], units)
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
        tried = self.columns if merged.restarts or merged.often(max(merged.odd, merged.at_once)) else {}
        likely = [at for at, column in tried.items() if merged.explained_by(self._steps(self.dated, column))]
        worded = sorted(self.worded, key=lambda index: index not in self.coded)
        clashing = merged.often(merged.clashes) or merged.clashes == merged.total > 0
        leaping = 3 * merged.odd >= merged.total and merged.odd >= (1 if self.coded else _MIN_ODD)
        in_blocks = merged.restarts and merged.explained_by(self._steps(self.dated, self._blocks()))
        if clashing or ((likely or in_blocks) and merged.often(merged.odd)) or (worded and leaping):
            cause = "very different readings share a time" if clashing else "the gases leap up and down"
            column = self._option((likely or worded)[0]) if likely or worded else "NAME"
            raise InputError(
                f"{self.layout.body.name} seems to hold several transformers: {cause}. Name their column with"
                f" --column transformer={column}. If it is one transformer, say --column transformer=; to judge each"
                " reading alone, say --column time=."
            )
        if not merged.total:
            kinds = {at for at in worded if names.VAGUE.fullmatch(names.plain(self.layout.header[at]))}
            if repeating := [at for at in worded if at not in kinds and _repeats(self.columns[at])]:
                notes.append(f"If {self._either(repeating)} names transformers, say --column transformer=NAME.")
        elif likely or worded or in_blocks:
            doubt = self._either(likely or worded) or "the dates start again because a column"
            notes.append(f"Read as one transformer. If {doubt} names several, say --column transformer=NAME.")

    def _serial(self, index: int) -> bool:
        """Tell whether a header says that its column names transformers. "Device" may be what measured them."""
        return self.layout.names_units(index) and not names.VAGUE.search(names.plain(self.layout.header[index]))

    def _either(self, columns: list[int]) -> str:
        return " or ".join(map(self.layout.called, columns[:3]))

    def _option(self, index: int) -> str:
        header = self.layout.header
        return quoted(header[index]) if header[index] and header.count(header[index]) == 1 else str(index + 1)

    def _blocks(self) -> pl.Series:
        """Number the stretches of the file within which the dates run one way."""
        rows = np.sort(self.dated)
        steps, starts = np.sign(np.diff(self.times[rows].astype(np.int64))), np.zeros(len(self.times), np.int64)
        starts[rows[1:]] = steps == (1 if steps.sum() < 0 else -1)
        return pl.Series(starts.cumsum()).cast(pl.String)

    def _unlike(self, before: Ints, after: Ints) -> tuple[Mask, Mask]:
        """Tell whether any gas differs greatly, and whether any falls greatly."""
        ratio = (self.ppm[after] + _NOISE) / (self.ppm[before] + _NOISE)
        falls = (ratio < 1 / _UNLIKE).any(axis=1)
        return np.asarray(falls | (ratio > _UNLIKE).any(axis=1)), np.asarray(falls)

    def _steps(self, rows: Ints, units: pl.Series | None = None) -> _Steps:
        if not len(rows):
            return _Steps(0, 0, 0, 0, 0, 0, 0)
        before, after = pairs(rows, units)
        unlike, falls = self._unlike(before, after)
        once = (self.times[before] == self.times[after]) & (np.abs(self.ppm[before] - self.ppm[after]) > 0).any(axis=1)
        size = np.nansum(np.abs(np.log((self.ppm[after] + _NOISE) / (self.ppm[before] + _NOISE)))) / max(len(before), 1)
        in_file = np.sort(rows)
        upper, lower = (self.times[each] for each in pairs(in_file, units))
        restarts = min(int((upper < lower).sum()), int((upper > lower).sum()))
        place = np.zeros(len(self.times), np.int64)
        place[in_file] = np.arange(len(rows))
        counts = once, once & unlike, falls | (once & unlike), np.abs(place[after] - place[before]) > 1
        at_once, clashes, odd, leaps = (int(each.sum()) for each in counts)
        return _Steps(len(before), at_once, clashes, odd, size, restarts, leaps)


def _name_columns(layout: Layout, used: Collection[int]) -> Iterator[tuple[int, pl.Series]]:
    """Yield the columns that could hold names: mostly filled, with words or numbers that differ."""
    for index, header in enumerate(layout.header):
        if index in used or names.is_remark(header) or names.gases_in(header) or names.unit_in(header):
            continue
        column = layout.column(index).str.strip_chars()
        filled = column.filter(column != "")
        top = filled.head(1000)
        coded = _most(top, _IDENTIFIER) and not _most(top, r" .* ")
        if coded and column[0] and top.is_unique().all() and 2 * len(filled) <= len(column):
            column = filled = column.replace("", None).forward_fill()  # merged cells
        if len(filled) < _FILLED[coded] * len(column) or _most(top, f"{CLOCK}|{_GRADE}"):
            continue
        if _most(top, f"{_FRACTION}|{_SENTENCE}") and not _repeats(top):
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


def _is_code(column: pl.Series) -> bool:
    top = column.filter(column != "").head(1000)
    return _most(top, _IDENTIFIER) and not _most(top, _SENTENCE) and _is_worded(top)


def _repeats(column: pl.Series) -> bool:
    filled = column.filter(column != "")
    return 1.5 * filled.n_unique() <= len(filled)
