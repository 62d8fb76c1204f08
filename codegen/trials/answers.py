"""What the reference answers to each action of a trial, as `dga_trial_answer` gives it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.history import diagnose_steps
from dgaforge.codegen.monitor.judge import Monitor
from dgaforge.codegen.monitor.rule import HOUR, Judgement
from dgaforge.codegen.monitor.settings import default_settings, settle
from dgaforge.codegen.trials.actions import WRAP, Action, Code, Mark, encode

MULTIPLIER = 16777619  # odd, so that no change to a single value leaves a hash as it was

_KEPT = ("pin", "unacknowledged", "began", "sensor", "save")
_JUDGED = (*Judgement._fields, *_KEPT)
# Each answer, and where the C finds it. `state` is a hash of all the bytes of dga_monitor_t.
FIELDS = {
    "returned": "trial->returned",
    **{name: f"trial->result.{name}" for name in (*_JUDGED, "zone")},
    "class_index": "trial->result.diagnosis.class_index",
    "flags": "trial->result.diagnosis.flags",
    "probability": "probability_of(&trial->result.diagnosis)",
    "state": "trial->state_hash",
}
_DIAGNOSED = slice(1 + len(_JUDGED), -1)


@dataclass(frozen=True, eq=False)
class Trial:
    """`expected` has a row of `FIELDS` for each action."""

    number: int
    actions: Sequence[Action]
    expected: NDArray[np.uint32]

    @cached_property
    def words(self) -> list[list[int]]:
        return encode(self.actions)

    @cached_property
    def digests(self) -> list[int]:
        """The hash of all answers so far, after each action."""
        weight = pow(MULTIPLIER, len(FIELDS), WRAP + 1)
        return list(accumulate(hash_rows(self.expected).tolist(), lambda so_far, row: (so_far * weight + row) & WRAP))


def hash_rows(table: NDArray[np.uint8] | NDArray[np.uint32]) -> NDArray[np.uint32]:
    """Return for each row what `hash = hash * MULTIPLIER + value` gives, from 0."""
    weights = np.array([pow(MULTIPLIER, power, WRAP + 1) for power in range(table.shape[1])], dtype=np.uint32)
    hashes: NDArray[np.uint32] = table @ weights[::-1]
    return hashes


def hash_states(states: Sequence[bytes]) -> NDArray[np.uint32]:
    return hash_rows(np.frombuffer(b"".join(states), dtype=np.uint8).reshape(len(states), -1))


def answer_trials(model: Model, histories: Iterable[Sequence[Action]]) -> list[Trial]:
    """Number the histories from 1, and give each the reference's answers."""
    histories = list(histories)
    actions = [action for history in histories for action in history]
    rows, states = [], []
    monitor, time = Monitor(), 0
    for action in actions:
        if action.code == Code.START:
            monitor, time = Monitor(default_settings(model.gases)), 0
        rows.append(_act(monitor, action, time))
        states.append(monitor.to_bytes())
        time = action.time if action.code == Code.READ else time
    table = np.zeros((len(actions), len(FIELDS)), dtype=np.uint32)
    table[:, : _DIAGNOSED.start], table[:, -1] = rows, hash_states(states)
    reads = np.array([action.code == Code.READ for action in actions])
    table[reads, _DIAGNOSED] = diagnose_steps(model, np.array([action.gas for action in actions], np.uint32)[reads])
    parts = np.split(table, np.cumsum([len(history) for history in histories])[:-1])
    return [Trial(number, *pair) for number, pair in enumerate(zip(histories, parts, strict=True), start=1)]


def _act(monitor: Monitor, action: Action, latest: int) -> tuple[int, ...]:
    """Any call but a reading is followed by dga_monitor_standing, which leaves the other answers at zero."""
    code, value, returned = action.code, action.value, False
    if code == Code.READ:
        if value:  # seldom, and testing a flag is slow
            monitor.elapse((action.time - latest) & WRAP if value & Mark.SEEN else 0)
            monitor.alone |= bool(value & Mark.ALONE)
            monitor.fresh, monitor.faulty = bool(value & Mark.FRESH), value // Mark.FAULTY
        judgement = monitor.step(action.time, action.gas)
        return monitor.taken, *judgement, *(getattr(monitor, name) for name in _KEPT)
    if code == Code.START:
        monitor.alone = bool(value)
    elif code in (Code.SET, Code.SETTLE):
        wanted = {**monitor.settings, action.setting: value}
        if returned := code == Code.SET or settle(monitor.settings, wanted):
            monitor.configure(wanted)
    elif code == Code.POWER_UP:
        monitor.power_up()
    elif code == Code.ELAPSE:
        monitor.elapse(value)
    elif code == Code.ACKNOWLEDGE:
        monitor.acknowledge()
    elif code == Code.FORGET:
        monitor.forget()
    else:
        returned = value > monitor.settings["stale_hours"] * HOUR
    alarm, rising = monitor.standing()
    standing = {"alarm": alarm, "rising": rising} | {name: getattr(monitor, name) for name in _KEPT[:3]}
    return returned, *(standing.get(name, 0) for name in _JUDGED)
