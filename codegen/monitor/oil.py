"""A sample of all the gases, and what they say of each other. `oil.c.j2` is the same in C."""

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import C2H2, C2H6, CO, CO2, CONFIRMING
from dgaforge.codegen.monitor.state import State
from dgaforge.codegen.monitor.timeline import LONGEST, forward
from dgaforge.codegen.monitor.trend import Moment, scale
from dgaforge.trainer.gases import MISSING


def is_fault(state: State) -> bool:
    h2, ch4, c2h6, c2h4, c2h2, _ = state.tracks
    return bool(h2.hold or ch4.hold or c2h6.hold or c2h4.hold or c2h2.hold)


def have_followed(state: State, after: int, before: int) -> bool:
    """Whether the fault gases, taken together, have risen by half as much as from `before` to `after`."""
    tracks = state.tracks[:CO]
    least = scale(sum(track.fast.value for track in tracks), (after + before) >> 1, before)
    return sum(max(track.level, track.sample[0]) for track in tracks) >= least


def follow_standard(state: State, values: list[int]) -> None:
    """CO and CO2 are an internal standard. If both fall, the oil was degassed or the sensor's gain fell. If both
    rise alike, the gas is seeping back, or the gain rose and the other gases with it. A fault in paper makes far
    more CO, which is then rising itself."""
    co, co2, (old_co, before) = state.tracks[CO].level, state.co2.level, state.standard
    if values[CO] == MISSING or values[CO2] == MISSING or not (co and co2):
        return
    if old_co and before:
        moved = scale(co, before, old_co)  # what CO2 would be, had it moved as CO did
        low, high, margin = min(moved, co2), max(moved, co2), before >> rule.STANDARD_SHIFT
        fell = high + margin < before
        rose = low > before + margin and 3 * (low - before) > 2 * (high - before)
        rose = rose and not state.line.lab and not state.tracks[CO].rise
        if not (fell or (rose and (state.rebound or have_followed(state, low, before)))):
            return
        if fell and not state.line.lab:
            state.rebound = rule.REBOUND_PERIODS
        for track in state.tracks:
            track.rescale(high, before)
    state.standard = co, co2


def count_moving(state: State) -> int:
    return sum(track.level > track.fast.value + (track.step_of(False) >> 1) for track in state.tracks[:CO])


def is_stray(state: State) -> bool:
    """Whether C2H6 is the only high gas, as when some oils age."""
    h2, ch4, _, c2h4, c2h2, _ = state.tracks
    return all(track.level <= track.limits.watch for track in (h2, ch4, c2h4, c2h2))


def count_period(state: State, now: Moment) -> None:
    state.period = min(state.period + now.passed, LONGEST)
    if state.period < rule.PERIOD:
        return
    length = state.period if now.lab else rule.PERIOD
    for track in state.tracks:
        track.end_period(length, now)
    state.period -= length
    if state.line.shaken and not is_fault(state):
        state.line.shaken -= 1
    if state.rebound:  # a slow rebound adds up over the periods
        state.rebound -= 1
    else:
        state.standard = state.tracks[CO].level, state.co2.level


def take_sample(state: State, values: list[int], confirmed: bool) -> None:
    line, tracks = state.line, state.tracks
    pace = line.pace_of()
    line.note_sample()
    passed = 0 if state.copies else line.passed  # equal values may be a frozen sensor
    line.passed -= passed
    now = Moment(line.clock, passed, min(forward(line.owed), rule.LONGEST_STEP), line.lab > 0, line.shaken > 0)
    live = []
    for gas, track in enumerate(tracks):
        if values[gas] != MISSING:
            first = track.count < (CONFIRMING if confirmed else rule.WINDOW)  # a baseline needs a true median
            track.measure_noise(values[gas], now.lab)
            track.add_sample(values[gas], confirmed)
            if track.count >= CONFIRMING:
                live.append(gas)
                if first:
                    track.start(track.level, now.clock)
    if values[CO2] != MISSING:
        state.co2.add_sample(values[CO2], confirmed)
    follow_standard(state, values)

    # Three spikes in one channel can be chance, so a gas that moves alone needs four samples. C2H2 cannot wait.
    patient = not confirmed and pace < rule.SLOW_GAP and count_moving(state) < 2
    for gas in live:
        track = tracks[gas]
        wait = patient and gas != C2H2 and track.count > CONFIRMING
        harmless = gas == CO or (gas == C2H6 and is_stray(state))
        if track.find_new_gas(gas, track.ranked(1) if wait else track.level, harmless, now):
            state.pin = state.unacknowledged = True
        track.keep_watch(now)
    count_period(state, now)
