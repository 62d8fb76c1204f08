"""Joins labelled tables into complete training data, and states what was left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from dgaforge.trainer.classes import IEC_EQUIVALENT, ordered
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import FAULT_GASES, GASES, Floats, condition
from dgaforge.trainer.reading.grid import Source
from dgaforge.trainer.reading.read_options import ReadOptions
from dgaforge.trainer.reading.table import Readings, Texts, read_table
from dgaforge.trainer.wording import counted, listed, located, quoted

Strings = NDArray[np.str_]

MAX_NAME = 200


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Complete, labelled readings. A transformer is "" if unknown, and a source is the file's name by default."""

    gases: tuple[str, ...]
    ppm: Floats
    labels: Strings
    transformers: Strings
    sources: Strings
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def classes(self) -> tuple[str, ...]:
        return ordered(np.unique(self.labels))


def read_training(
    sources: Source | Sequence[Source], options: ReadOptions | None = None, model_gases: Sequence[str] | None = None
) -> TrainingData:
    """Read one labelled table or several. To score a model, pass its gases: one class is then enough."""
    options = options or ReadOptions()
    fixed = tuple(model_gases or options.gases)
    several = sources if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]
    if not several:
        raise InputError("No data file is given.")
    tables = [read_table(source, options, fixed, ("label", "transformer", "source")) for source in several]
    notes = [note for table in tables for note in table.notes]
    labels = _joined(tables, [table.labels for table in tables])
    ppm = np.concatenate([table.matrix(GASES) for table in tables])
    usable = (labels != "") & ~np.isnan(ppm).all(axis=1)
    for table in tables:
        if bad := [gas for gas in fixed or GASES if gas in table.problems]:
            raise InputError(
                f"{table.name}: {table.problems[bad[0]]} Training needs each gas to be a number, below detection"
                ' ("<0.5", "ND") or empty. --gases leaves out a whole column.'
            )
    offered = [gas for gas in GASES if gas in fixed or (not fixed and any(gas in table.ppm for table in tables))]
    gases = tuple(model_gases) if model_gases else _choose_gases(offered, ppm[usable], options, notes)
    ppm = ppm[:, [GASES.index(gas) for gas in gases]]

    keep = np.ones(len(labels), dtype=bool)
    reasons = {"no label": labels == ""} | {"no gas measured": np.isnan(ppm).all(axis=1)}
    reasons |= {f"no {gas}": np.isnan(column) for gas, column in zip(gases, ppm.T, strict=True)}
    reasons["every gas zero"] = (condition(ppm) == 0).all(axis=1)
    ends = np.cumsum([len(table) for table in tables])
    for reason, rows in reasons.items():
        for table, dropped in zip(tables, np.split(rows & keep, ends[:-1]), strict=True):
            if dropped.any():
                notes.append(f"Left out of {table.name}, with {reason}: {located(table.rows[dropped], table.noun)}.")
        keep &= ~rows
    if not keep.any():
        raise InputError(
            " ".join(
                ["No labelled, complete reading is left.", *(note for note in notes if note.startswith("Left out"))]
            )
        )

    labels = _one_vocabulary(labels[keep], notes)
    classes = ordered(np.unique(labels))
    names = listed(table.name for table in tables)
    if len(classes) < 2 and not model_gases:
        raise InputError(f"{names}: every reading has the one class {quoted(classes[0])}. Training needs at least two.")
    counts = listed((f"{name} {(labels == name).sum()}" for name in classes), 20)
    notes.append(f"Using {counted(len(labels), 'reading')} of {', '.join(gases)}: {counts}.")
    transformers = _joined(tables, [table.transformers for table in tables])
    origins = _joined(tables, [table.sources for table in tables])
    files = np.repeat([Path(table.name).name for table in tables], [len(table) for table in tables])
    origins = np.where(origins == "", files, origins)
    return TrainingData(gases, ppm[keep], labels, transformers[keep], origins[keep], tuple(notes))


def _joined(tables: list[Readings], columns: list[Texts | None]) -> Strings:
    parts = [
        np.full(len(table), "") if column is None else column for table, column in zip(tables, columns, strict=True)
    ]
    joined = np.concatenate(parts)
    if len(longest := max(joined, key=len)) > MAX_NAME:
        raise InputError(f"{quoted(longest)} is past the limit of {MAX_NAME} characters for a label or a name.")
    return joined.astype(str)


def _choose_gases(offered: list[str], ppm: Floats, options: ReadOptions, notes: list[str]) -> tuple[str, ...]:
    """By default a gas goes if it would cost a tenth of the rows, or half of them for a gas that faults make."""
    if not options.gases and (absent := [gas for gas in FAULT_GASES if gas not in offered]):
        notes.append(f"No column for {', '.join(absent)}. If there is one, name it with --column {absent[0]}=NAME.")
    kept = []
    for gas in offered:
        gaps = int(np.isnan(ppm[:, GASES.index(gas)]).sum())
        choice = options.gaps or ("drop-rows" if options.gases else None)
        if gaps == len(ppm) and not options.gases:
            choice = "drop-gas"
        choice = choice or ("drop-gas" if gaps > len(ppm) * (0.5 if gas in FAULT_GASES else 0.1) else "drop-rows")
        if not gaps or choice == "drop-rows":
            kept.append(gas)
        if gaps:
            done, other = ("those rows are", "drop-gas") if choice == "drop-rows" else ("the gas is", "drop-rows")
            hint = f" (the other choice is --gaps {other})" if gaps < len(ppm) else ""
            notes.append(f"{gas} is missing in {gaps:,} of {len(ppm):,} readings, so {done} dropped{hint}.")
    if not kept:
        raise InputError("Every gas has gaps, so none is left. Keep the complete rows with --gaps drop-rows.")
    return tuple(kept)


def _one_vocabulary(labels: Strings, notes: list[str]) -> Strings:
    """Where the data has both LED and D1, they are one class. So are the paper's other names for IEC's classes."""
    present = set(np.unique(labels))
    if not present & {"D1", "D2", "T1", "T2", "T12", "T3"} or not present & IEC_EQUIVALENT.keys():
        return labels
    renamed = ", ".join(f"{old} as {new}" for old, new in IEC_EQUIVALENT.items() if old in present)
    notes.append(f"The labels mix two sets of codes, so these are read as IEC's: {renamed}.")
    return np.array([IEC_EQUIVALENT.get(label, label) for label in labels])
