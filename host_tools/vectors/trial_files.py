"""The monitor's regression vectors: which histories there are, and their files."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from dgaforge.codegen.library import check_prefix
from dgaforge.codegen.model import Model, ModelSource, load_model
from dgaforge.codegen.monitor.rule import RULE_VERSION
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.codegen.trials.actions import Action, Code
from dgaforge.codegen.trials.answers import FIELDS, Trial, answer_trials
from dgaforge.codegen.trials.c_trials import render_trials
from dgaforge.codegen.trials.stories import chosen_stories, fixed_stories, story
from dgaforge.host_tools.system.spreadsheet import write_csv
from dgaforge.host_tools.vectors.saved import (
    SavedVectors,
    extension_of,
    numbers_in,
    provenance,
    read_columns,
    read_content,
    read_vectors,
    reference_vectors,
)
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.outputs import write_file

FORMAT = "dgaforge-monitor-vectors"
VERSION = 1
MAX_HISTORIES = 5000
MAX_ACTIONS = 1000  # in one history, whose words a device counts in 16 bits
EXTRA = 20  # histories from the seed, after the chosen ones

_CALLS = {code.name.lower(): code for code in Code if code >= Code.START}
_GAS_COLUMNS = [f"{gas}_centippm" for gas in GASES]


def reference_trials(model: Model, count: int | None = None, seed: int = 0, *, for_device: bool = False) -> list[Trial]:
    """Return the histories that were chosen to reach the whole rule, and some new ones; or `count` in all.

    `for_device` keeps only the first of them, which a serial line has time for.
    """
    stories = chosen_stories("device") + fixed_stories() + ([] if for_device else chosen_stories("library"))
    count = len(stories) + (0 if for_device else EXTRA) if count is None else count
    if not 1 <= count <= MAX_HISTORIES or seed < 0:
        raise InputError(f"The number of histories must be from 1 to {MAX_HISTORIES:,}, and the seed not negative.")
    stories += [story((seed + 1) << 32 | number) for number in range(count - len(stories))]
    return answer_trials(model, stories[:count])


@dataclass(frozen=True)
class Standard:
    """What `check` or `verify` is to expect. `words` name the same again on a command line."""

    vectors: SavedVectors
    trials: Sequence[Trial]
    words: list[object]


def choose_standard(
    model: Model,
    *,
    count: int,
    seed: int = 0,
    saved: Path | None = None,
    history: int | None = None,
    for_device: bool = False,
) -> Standard:
    """A `saved` file replaces the vectors of its own kind. `history` keeps only the one of that number."""
    if saved and _holds_trials(saved):
        vectors, trials = reference_vectors(model, count), read_trials(saved, model)
    else:
        vectors = read_vectors(saved, model) if saved else reference_vectors(model, count, seed)
        trials = reference_trials(model, None, seed, for_device=for_device and not history)
    if history is not None:
        if history not in (numbers := [trial.number for trial in trials]):
            raise InputError(f"There is no history {history}; they are numbered {min(numbers)} to {max(numbers)}.")
        trials = [trials[numbers.index(history)]]
    return Standard(vectors, trials, ["--vectors", saved] if saved else ["--seed", seed] * (seed != 0))


def write_monitor_vectors(
    path: str | PathLike[str], model: ModelSource = None, count: int | None = None, seed: int = 0, name: str = "dga"
) -> list[Trial]:
    """Write CSV, or C for the library called `name`, as the file's extension says."""
    path, model = Path(path), load_model(model)
    extension = extension_of(path)
    check_prefix(name)
    trials = reference_trials(model, count, seed)
    if extension != ".csv":
        write_file(path, render_trials(model, trials, name, header=extension == ".h"))
        return trials
    actions = [action for trial in trials for action in trial.actions]
    answers = np.vstack([trial.expected for trial in trials])
    columns = {
        "history": [trial.number for trial in trials for _ in trial.actions],
        "call": [action.code.name.lower() for action in actions],
        "setting": [action.setting or None for action in actions],
        "value": [action.value for action in actions],
        "time": [action.time for action in actions],
        **dict(zip(_GAS_COLUMNS, np.array([action.gas for action in actions]).T, strict=True)),
        **dict(zip(FIELDS, answers.T, strict=True)),
        "rule": [RULE_VERSION] * len(actions),
    }
    series = {title: pl.Series(values) for title, values in columns.items()}
    write_csv(path, series | provenance(model, FORMAT, VERSION, len(actions)))
    return trials


def read_trials(path: Path, model: Model) -> list[Trial]:
    """Read a CSV file that was written for this model. The answers are the file's, not the reference's."""
    table = read_columns(path, model, FORMAT, VERSION, "call")
    history, value, time, rule, *gases = (
        numbers_in(path, table, title, pl.UInt32).to_list()
        for title in ("history", "value", "time", "rule", *_GAS_COLUMNS)
    )
    if other := set(rule) - {RULE_VERSION}:
        raise InputError(f"{path} is for version {other.pop()} of the alarm rule, not {RULE_VERSION}. Write it again.")
    expected = np.column_stack([numbers_in(path, table, title, pl.UInt32).to_numpy() for title in FIELDS])
    settings = table.get("setting", [None] * len(history))
    actions = []
    for row, (call, setting, gas) in enumerate(zip(table["call"], settings, zip(*gases, strict=True), strict=True)):
        code, first = _CALLS.get(call), row == 0 or history[row] != history[row - 1]
        if code is None or (code == Code.START) != first or (setting in SETTINGS) != (code in (Code.SET, Code.SETTLE)):
            raise InputError(f"{path} is damaged: vector {row + 1} has a call or a setting that cannot stand there.")
        actions.append(Action(code, value[row], time[row], gas, setting if setting in SETTINGS else ""))
    trials = []
    for number, group in groupby(range(len(actions)), history.__getitem__):
        if len(rows := list(group)) > MAX_ACTIONS:
            raise InputError(f"In {path}, history {number} has over {MAX_ACTIONS:,} calls. Split it.")
        trials.append(Trial(number, [actions[row] for row in rows], expected[rows]))
    return trials


def _holds_trials(path: Path) -> bool:
    return FORMAT.encode() in read_content(path, 4096)
