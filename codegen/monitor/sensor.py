"""Whether the sensor is measuring. `sensor.c.j2` is the same in C."""

from collections.abc import Sequence

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import CO, CO2, Reason
from dgaforge.codegen.monitor.state import State
from dgaforge.trainer.gases import MISSING

_FAULT_GASES = range(CO)


def count_present(values: Sequence[int]) -> int:
    """Return how many values are measured and above zero."""
    return len(values) - values.count(0) - values.count(MISSING)


def emptiness(values: Sequence[int]) -> int:
    """Return `BLANK` or `DROP_OUT` for the seven gases of a reading that says nothing, or else 0."""
    if min(values[:CO]) == MISSING:
        return Reason.BLANK
    return Reason.DROP_OUT if values.count(0) >= rule.DROP_OUT_GASES and not count_present(values) else 0


def is_degassed(state: State, values: list[int]) -> bool:
    """Whether the gases that still read above zero have halved, taken together."""
    present = [gas for gas in range(CO2) if 0 < values[gas] < MISSING]
    return 2 * sum(values[gas] for gas in present) < sum(state.tracks[gas].level for gas in present)


def is_lone(state: State, gas: int) -> bool:
    """Whether a gas is one that the monitor lacks, so that a value of it is a laboratory's, or one resample. A
    single gas that was absent is a channel that has come back."""
    track = state.tracks[gas]
    gap = rule.LAB_GAP if track.run > 1 or not track.count else track.run * rule.RESAMPLE_GAP
    again = not gap and state.line.run == rule.WINDOW  # a resample may precede the monitor's next reading
    if not (track.absent > gap or again) or track.run == rule.WINDOW or state.line.lab:
        return False
    return sum(other.run < rule.WINDOW for other in state.tracks[:CO]) > 1


def drop_dead(state: State, values: list[int]) -> int:
    """Blank each gas that fell to zero from a real level, and return a bit for each. A laboratory can report
    one gas as zero. If all read zero, they count as one."""
    zeros = [gas for gas in _FAULT_GASES if values[gas] == 0 and not is_lone(state, gas)]
    every = not count_present(values[:CO])
    if (state.line.lab and not every) or is_degassed(state, values):
        return 0
    stood = {gas: state.tracks[gas].ranked(1) for gas in zeros}
    dead = [gas for gas in zeros if stood[gas] > min(rule.DEAD_FLOOR, state.limits[gas].watch)]
    if every and (dead or sum(stood.values()) > rule.DEAD_FLOOR):
        dead = zeros
    for gas in dead:
        values[gas] = MISSING
    return sum(1 << gas for gas in dead)


def is_frozen(state: State, values: list[int]) -> bool:
    if state.copies < rule.FROZEN_READINGS - 1:
        return False
    return state.still >= (rule.FROZEN_TIME if count_present(values) >= rule.FROZEN_GASES else rule.FEW_FROZEN_TIME)


def ailment(state: State, values: list[int]) -> tuple[int, int]:
    """Return what is wrong with the sensor as a reason and its gas, and blank the channels that are dead."""
    if is_frozen(state, values):
        values[:] = [MISSING] * len(values)
        return Reason.FROZEN, 0
    dead = drop_dead(state, values) if 0 in values else 0
    if state.faulty:
        return Reason.SENSOR_FAULT, 0
    if dead:
        return Reason.DEAD, next(gas for gas in _FAULT_GASES if dead >> gas & 1)
    for gas in state.required:
        if values[gas] == MISSING:
            return Reason.MISSING, gas
    return 0, 0
