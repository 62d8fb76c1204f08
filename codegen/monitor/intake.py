"""Which readings are samples, and which cannot wait. `intake.c.j2` is the same in C."""

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.oil import is_fault
from dgaforge.codegen.monitor.rule import C2H2, CO, CONFIRMING, SAMPLE_GAP, WINDOW
from dgaforge.codegen.monitor.sampling import take_sample
from dgaforge.codegen.monitor.sensor import count_present, drop_dead, is_frozen
from dgaforge.codegen.monitor.state import State
from dgaforge.codegen.monitor.timeline import LONGEST, forward
from dgaforge.trainer.gases import MISSING


def is_arcing(state: State, values: list[int]) -> bool:
    """Whether C2H2 is over its mark, a second gas has jumped with it, and no further reading can be awaited: the
    C2H2 is severe, or the readings are days apart."""
    c2h2, value = state.tracks[C2H2], values[C2H2]
    if value == MISSING or not c2h2.is_over_mark(value):
        return False
    pairs = zip(state.tracks[:C2H2], values, strict=False)
    jumped = any(track.level + track.step_of(False) < other < MISSING for track, other in pairs)
    sparse = state.line.gap > rule.RESAMPLE_GAP and state.line.pace_of() >= rule.POWER_UP_ALLOWANCE
    return jumped and (value > c2h2.limits.severe or sparse)


def is_urgent(state: State, values: list[int]) -> bool:
    """Whether a reading is too grave to wait for the median."""
    over, severe = 0, False
    for track, value in zip(state.tracks, values, strict=False):
        if value != MISSING and track.is_over_mark(value):
            over += 1
            severe = severe or value > track.limits.severe
    state.streak = min(state.streak + 1, CONFIRMING) if over > 1 else 0
    urgent = state.streak == CONFIRMING or (severe and (over > 1 or state.severe))
    state.severe = severe
    return urgent or is_arcing(state, values)


def is_doubtful(state: State, values: list[int]) -> bool:
    """Whether a reading shows a fall and no rise, and the fall has yet to last for the time of a sample. That is
    asked of a monitor's fall by two steps, by three quarters of one in a fault, and by a quarter if no real time has
    passed."""
    line = state.line
    hasty, fell, rose = line.waited < SAMPLE_GAP, False, False
    for track, value in zip(state.tracks, values, strict=False):
        if value != MISSING:
            quarter = track.step_of(False) >> 2
            rose = rose or value > track.level + 2 * quarter
            if hasty:  # nor may it push out a rise that came in real time, and awaits confirming
                fell = fell or value + quarter < (track.level if line.owed < SAMPLE_GAP else track.ranked(WINDOW - 1))
            elif not (line.lab or track.absent):
                fell = fell or value + quarter * (3 if track.hold else 8) < track.level
    soon = forward(line.waited) + SAMPLE_GAP
    state.due = min(state.due or soon, soon) if fell and not rose else 0
    return line.waited < state.due


def is_below_limits(state: State) -> bool:
    return all(max(track.level, track.sample[0]) <= track.limits.fault for track in state.tracks)


def is_measurement(state: State, time: int, values: list[int], code: int) -> bool:
    """Move to a reading that is no plain repeat, and return whether it is a new measurement."""
    line = state.line
    same = line.started and code == line.values
    asleep = SAMPLE_GAP if line.woke else 0  # a device with no clock was off for some time, too
    line.advance(time)
    if not same:
        echoed = state.copies and count_present(values) >= rule.FROZEN_GASES
        state.echoes = min(state.echoes + 1, rule.ECHOES) if echoed else 0
    if same and line.gap <= rule.LAB_GAP and count_present(values):
        state.copies = min(state.copies + 1, rule.FROZEN_READINGS)
        state.still = min(state.still + max(line.gap, asleep), LONGEST)
    else:
        state.copies = state.still = 0
    if is_frozen(state, values):
        line.passed = line.owed = line.waited = 0
        return False
    polled = line.gap < SAMPLE_GAP or state.echoes == rule.ECHOES
    return not (same and polled) or state.fresh or line.since >= rule.RESEND_TIME


def take_reading(state: State, values: list[int], code: int, woke: bool) -> bool:
    """Take a new measurement, and return whether the state should be saved. The first after a power-up is no burst,
    and may be the last, so it is not doubted."""
    line = state.line
    line.note_reading(code, state.alone)
    live = values.copy()
    if 0 in values:
        drop_dead(state, live)
    waiting = state.streak, state.severe
    confirmed = is_urgent(state, live) or line.lab > 0
    timely = confirmed or line.since >= SAMPLE_GAP
    for track, value in zip(state.tracks[:CO], live, strict=False):  # a gas may be measured less often than the others
        timely = timely or (value != MISSING and (track.absent >= SAMPLE_GAP or not track.count))
    if (is_doubtful(state, live) and not woke) or not timely:
        return waiting != (state.streak, state.severe)
    faulted = is_fault(state)
    state.due = min(state.due, SAMPLE_GAP)
    if woke and line.lab:  # the oil aged while the device was off
        state.period = min(state.period + max(line.since - forward(line.waited), 0), LONGEST)
    elif line.lab and line.waited < SAMPLE_GAP:  # a resample is the level at once, so in no real time it lowers none
        live = [max(value, window.level) for value, window in zip(live, (*state.tracks, state.co2), strict=True)]
    take_sample(state, live, confirmed)
    if is_fault(state):
        state.began = state.began if faulted else line.time
    elif state.pin and is_below_limits(state):
        state.pin = False
    return True
