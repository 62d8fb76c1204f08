"""The monitor's regression vectors as files: CSV that can be read back, or C."""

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
from dgaforge.codegen.trials.answers import FIELDS, Trial
from dgaforge.codegen.trials.c_trials import render_trials
from dgaforge.host_tools.system.spreadsheet import write_csv
from dgaforge.host_tools.vectors.expected import reference_trials
from dgaforge.host_tools.vectors.saved import (
    extension_of,
    numbers_in,
    provenance,
    read_columns,
    read_content,
)
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.outputs import write_file

FORMAT = "dgaforge-monitor-vectors"
VERSION = 1
MAX_ACTIONS = 1000  # in one history, whose words a device counts in 16 bits

_CALLS = {code.name.lower(): code for code in Code if code >= Code.START}
_GAS_COLUMNS = [f"{gas}_centippm" for gas in GASES]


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


def holds_trials(path: Path) -> bool:
    return FORMAT.encode() in read_content(path, 4096)
