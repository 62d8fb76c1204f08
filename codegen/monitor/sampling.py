"""Takes a sample of all the gases, and judges each. `sampling.c.j2` is the same in C."""

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.oil import count_moving, follow_standard, have_halved, is_fault, is_low, standard_of
from dgaforge.codegen.monitor.rule import C2H2, C2H6, CO, CO2, CONFIRMING, LAB_GAP, WINDOW
from dgaforge.codegen.monitor.sensor import is_lone
from dgaforge.codegen.monitor.state import State
from dgaforge.codegen.monitor.timeline import LONGEST, credit, forward
from dgaforge.codegen.monitor.trend import Moment, towards
from dgaforge.trainer.gases import MISSING


def add_gas(state: State, gas: int, value: int, confirmed: bool, now: Moment) -> None:
    track, lab = state.tracks[gas], now.lab or is_lone(state, gas)
    first = track.count < (CONFIRMING if confirmed or lab else WINDOW)  # a baseline needs a true median
    before = track.sample[0] if lab and track.count else MISSING  # was a laboratory's too
    track.measure_noise(value, lab)
    track.add_sample(value, confirmed or lab)
    if first and track.count >= CONFIRMING:
        track.start(min(track.level, before), now.clock)
        state.standard = 0, 0  # it must date from the same sample


def judge_gas(state: State, gas: int, patient: bool, now: Moment) -> None:
    """Judge a gas by its own time, since it may be measured less often than the others."""
    track, lone = state.tracks[gas], is_lone(state, gas)
    if track.absent or lone:
        span = min(track.absent + now.passed, LONGEST)
        passed = span if lone or now.lab else max(credit(span), now.passed)
        now = Moment(now.clock, passed, now.owed, now.lab or lone, now.shaken, now.intact)
    if track.count >= CONFIRMING:
        wait = patient and gas != C2H2 and track.count > CONFIRMING
        harmless = gas == CO or (gas == C2H6 and is_low(state))
        if track.find_new_gas(gas, track.ranked(1) if wait else track.level, harmless, now):
            state.pin = state.unacknowledged = True
        track.keep_watch(now)
    if lone:
        track.end_period(gas, now.passed, now)
    if state.line.lab or (lone and track.absent > rule.RESAMPLE_GAP):
        track.run = 0
    else:
        track.run = WINDOW - 1 if track.absent > LAB_GAP else min(track.run + 1, WINDOW)
    track.absent = 0


def count_period(state: State, now: Moment) -> None:
    state.period = min(state.period + now.passed, LONGEST)
    if state.period < rule.PERIOD:
        return
    length = state.period if now.lab or now.passed > rule.PERIOD else rule.PERIOD
    for gas, track in enumerate(state.tracks):
        if track.run or now.lab:
            track.end_period(gas, length, now)
    state.period -= length
    if state.line.shaken and not is_fault(state):
        state.line.shaken -= 1
    if state.line.patchy:
        state.line.patchy -= 1
    if state.rebound:  # a slow rebound adds up over the periods
        state.rebound -= 1
    else:
        co, ceiling = standard_of(state), state.ceiling
        state.ceiling = towards(ceiling, ceiling + (ceiling >> rule.STANDARD_SHIFT), co) if ceiling else co
        state.standard = co, state.co2.level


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
    now.intact = not have_halved(state) if now.lab else 0 < values[CO] < MISSING and not state.rebound

    # Three spikes in one channel can be chance, so a gas that moves alone needs four samples. C2H2 cannot wait.
    patient = not confirmed and pace < rule.SLOW_GAP and count_moving(state) < 2
    for gas in range(CO2):
        if values[gas] != MISSING:
            judge_gas(state, gas, patient, now)
    count_period(state, now)
