"""A sample of all the gases, and what they say of each other. `oil.c.j2` is the same in C."""

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import C2H2, C2H6, CO, CO2, CONFIRMING, LAB_GAP, WINDOW
from dgaforge.codegen.monitor.sensor import is_lone
from dgaforge.codegen.monitor.state import State
from dgaforge.codegen.monitor.timeline import LONGEST, credit, forward
from dgaforge.codegen.monitor.trend import Moment, scale
from dgaforge.trainer.gases import MISSING


def is_fault(state: State) -> bool:
    h2, ch4, c2h6, c2h4, c2h2, _ = state.tracks
    return bool(h2.hold or ch4.hold or c2h6.hold or c2h4.hold or c2h2.hold)


def is_low(state: State) -> bool:
    """Whether no fault gas is high, but for C2H6, which some oils make as they age."""
    h2, ch4, _, c2h4, c2h2, _ = state.tracks
    return all(track.level <= track.limits.watch for track in (h2, ch4, c2h4, c2h2))


def stand_above(state: State, after: int, before: int) -> bool:
    """Whether the fault gases, taken together, stand above the middle of a change from `before` to `after`."""
    tracks = state.tracks[:CO]
    least = scale(sum(track.fast.value for track in tracks), (after + before) >> 1, before)
    return sum(max(track.level, track.sample[0]) for track in tracks) >= least


def standard_of(state: State) -> int:
    """Return the level of CO. A monitor that has none makes do with the gases that an arc makes least of."""
    h2, ch4, c2h6, c2h4, _, co = state.tracks
    return co.level if co.count else (ch4.level + c2h6.level + c2h4.level or h2.level)


def follow_standard(state: State, values: list[int]) -> None:
    """CO and CO2 are an internal standard. If both fall, the oil was degassed or the sensor's gain fell. If both
    rise alike, the gas is seeping back, or the gain rose and the other gases with it. A fault in paper makes far
    more CO, which is then rising itself. Without CO2, CO shows a fall that the fault gases share, and its rebound.
    A makeshift standard is itself fault gas, so it must halve, and it excuses nothing for long or during a fault."""
    co, co2, (old_co, before) = standard_of(state), state.co2.level, state.standard
    makeshift = not state.tracks[CO].count
    paired = values[CO2] != MISSING and not makeshift
    if not paired:  # no more can seep back than was lost
        co = min(co, state.ceiling) if state.rebound else co
        co2, before = co, old_co
    if not ((values[CO] != MISSING or (makeshift and not is_fault(state))) and co and co2):
        return
    if old_co and before:
        moved = scale(co, before, old_co)  # what CO2 would be, had it moved as CO did
        low, high, margin = min(moved, co2), max(moved, co2), before >> rule.STANDARD_SHIFT
        fell = high + (high if makeshift else margin) < before and (paired or not stand_above(state, high, before))
        rose = low > before + margin and not state.line.lab and not state.tracks[CO].rise
        fresh = co <= old_co + rule.STANDARD_FLOOR and is_low(state)  # new oil gains both fast
        alike = rose and paired and 3 * (low - before) > 2 * (high - before) and not fresh
        if not (fell or (rose and state.rebound) or (alike and stand_above(state, low, before))):
            return
        if fell and not state.line.lab:
            state.ceiling = max(state.ceiling if state.rebound else 0, old_co)
            state.rebound = rule.DIP_PERIODS + 1 if makeshift else rule.REBOUND_PERIODS
        elif co + (co >> rule.STANDARD_SHIFT) > state.ceiling:
            state.rebound = 0
        for track in state.tracks:
            track.rescale(low if fell else high, before)
    state.standard = co, state.co2.level


def count_moving(state: State) -> int:
    return sum(track.level > track.fast.value + (track.step_of(False) >> 1) for track in state.tracks[:CO])


def add_gas(state: State, gas: int, value: int, confirmed: bool, now: Moment) -> None:
    track, lab = state.tracks[gas], now.lab or is_lone(state, gas)
    first = track.count < (CONFIRMING if confirmed or lab else WINDOW)  # a baseline needs a true median
    before = track.sample[0] if lab and track.count else MISSING  # was a laboratory's too
    track.measure_noise(value, lab)
    track.add_sample(value, confirmed or lab)
    if first and track.count >= CONFIRMING:
        track.start(min(track.level, before), now.clock)


def judge_gas(state: State, gas: int, patient: bool, now: Moment) -> None:
    """Judge a gas by its own time, since it may be measured less often than the others."""
    track, lone = state.tracks[gas], is_lone(state, gas)
    if track.absent:
        span = min(track.absent + now.passed, LONGEST)
        passed = span if lone or now.lab else max(credit(span), now.passed)
        now = Moment(now.clock, passed, now.owed, now.lab or lone, now.shaken, now.intact and not lone)
    if track.count >= CONFIRMING:
        wait = patient and gas != C2H2 and track.count > CONFIRMING
        harmless = gas == CO or (gas == C2H6 and is_low(state))
        if track.find_new_gas(gas, track.ranked(1) if wait else track.level, harmless, now):
            state.pin = state.unacknowledged = True
        track.keep_watch(now)
    if lone:
        track.end_period(now.passed, now)
    if state.line.lab or (lone and track.absent > rule.RESAMPLE_GAP):
        track.run = 0
    else:
        track.run = WINDOW - 1 if track.absent > LAB_GAP else min(track.run + 1, WINDOW)
    track.absent = 0


def count_period(state: State, now: Moment) -> None:
    state.period = min(state.period + now.passed, LONGEST)
    if state.period < rule.PERIOD:
        return
    length = state.period if now.lab or state.line.patchy else rule.PERIOD
    for track in state.tracks:
        if track.run or now.lab:
            track.end_period(length, now)
    state.period -= length
    if state.line.shaken and not is_fault(state):
        state.line.shaken -= 1
    if state.line.patchy:
        state.line.patchy -= 1
    if state.rebound:  # a slow rebound adds up over the periods
        state.rebound -= 1
    else:
        state.standard = standard_of(state), state.co2.level


def take_sample(state: State, values: list[int], confirmed: bool) -> None:
    line = state.line
    pace = line.pace_of()
    line.note_sample()
    passed = 0 if state.copies else line.passed  # equal values may be a frozen sensor
    line.passed -= passed
    now = Moment(line.clock, passed, min(forward(line.owed), rule.LONGEST_STEP), line.lab > 0, line.shaken > 0, False)
    for gas, track in enumerate(state.tracks):
        if values[gas] == MISSING:
            track.absent = min(track.absent + passed, LONGEST)
        else:
            add_gas(state, gas, values[gas], confirmed, now)
    if values[CO2] != MISSING:
        state.co2.add_sample(values[CO2], confirmed)
    follow_standard(state, values)
    now.intact = 0 < values[CO] < MISSING and not (state.rebound or line.lab)

    # Three spikes in one channel can be chance, so a gas that moves alone needs four samples. C2H2 cannot wait.
    patient = not confirmed and pace < rule.SLOW_GAP and count_moving(state) < 2
    for gas in range(CO2):
        if values[gas] != MISSING:
            judge_gas(state, gas, patient, now)
    count_period(state, now)
