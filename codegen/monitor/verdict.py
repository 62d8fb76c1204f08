"""The verdict, and the cause that it names. `verdict.c.j2` is the same in C."""

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import CO, CO2, CONFIRMING, Judgement, Paper, Reason, Verdict
from dgaforge.codegen.monitor.state import State
from dgaforge.codegen.monitor.trend import WRAP, scale
from dgaforge.trainer.gases import MISSING

Cause = tuple[int, int, int, int, int]  # gravity, reason, gas, amount, days
_NO_CAUSE: Cause = (0, 0, 0, 0, 0)
_NO_DATA, _NORMAL, _WATCH, _FAULT = map(int, Verdict)

CLEARING, HIGH, VERY_HIGH, RISING, UNCONFIRMED, FAULT_CLEARING, FAULT_HIGH, FAULT_RISING, SEVERE = map(
    int, rule.Gravity
)


def paper(co: int, co2: int, verdict: int) -> int:
    if MISSING in (co, co2) or co2 == 0:
        return Paper.NOT_MEASURED
    if verdict >= _WATCH and co > rule.PAPER_CO and co2 < rule.PAPER_LOW_RATIO * co:
        return Paper.INVOLVED
    return Paper.AGEING if co2 > rule.PAPER_CO2 and co2 > rule.PAPER_HIGH_RATIO * co else Paper.NONE


def cause_of(state: State, gas: int) -> tuple[Cause, bool]:
    """Return the gravest thing that is true now of a gas with a standing alarm, and whether it is rising."""
    track = state.tracks[gas]
    level, limits, clock = track.level, track.limits, state.line.clock
    half = track.step_of(False) >> 1
    start = track.fast if track.hold or level > track.fast.origin + half else track.slow
    rising = bool(track.hold or track.rise) and level > start.origin + half
    if track.hold and level > limits.severe:
        latest = track.sample[0]
        return (SEVERE, Reason.SEVERE, gas, latest if latest > limits.severe else level, 0), rising
    if rising:
        span = max(((clock - start.since) & WRAP) - track.absent, state.line.gap)  # the clock lacks the latest gap
        days = max(scale(span, 1, rule.DAY), 1)
        return (FAULT_RISING if track.hold else RISING, Reason.RISING, gas, level - start.origin, days), True
    if level > limits.fault:
        if not track.hold and clock >= rule.FAULT_HOLD:
            return (VERY_HIGH, Reason.STEADY, gas, level, 0), False
        return (FAULT_HIGH if track.hold else VERY_HIGH, Reason.ABOVE, gas, limits.fault, 0), False
    if track.hold:
        return (FAULT_CLEARING, Reason.CLEARING, gas, limits.fault, 0), False
    if level > limits.watch:
        return (HIGH, Reason.ABOVE, gas, limits.watch, 0), False
    return (CLEARING, Reason.CLEARING, gas, limits.watch, 0) if track.watch else _NO_CAUSE, False


def gravest_cause(state: State) -> tuple[int, bool, Cause]:
    """Return the alarm, whether a gas is rising, and the gravest cause."""
    gravest, rising = _NO_CAUSE, False
    for gas in rule.MILDEST_FIRST:
        track = state.tracks[gas]
        if track.hold or track.watch or track.rise:
            cause, rises = cause_of(state, gas)
            rising = rising or rises
            if cause[0] >= gravest[0]:
                gravest = cause
    return _FAULT if gravest[0] >= FAULT_CLEARING else _WATCH if gravest[0] else _NORMAL, rising, gravest


def unconfirmed_cause(state: State, values: list[int], cause: Cause) -> Cause:
    """Return a gas that is past a limit in this reading but not yet in its level, if that is graver."""
    for gas in rule.MILDEST_FIRST:
        track, value = state.tracks[gas], values[gas]
        limits = track.limits
        if limits.watch < value != MISSING:
            unusual = min(limits.fault, track.level + 2 * track.step_of(False))
            if track.is_over_mark(value):
                passed = max(limits.severe if value > limits.severe else limits.fault, track.mark)
                cause = UNCONFIRMED, Reason.UNCONFIRMED, gas, passed, 0
            elif cause[0] <= HIGH and not track.watch and (track.count < CONFIRMING or value > unusual):
                cause = HIGH, Reason.UNCONFIRMED, gas, limits.watch, 0
    return cause


def conclude(state: State, values: list[int], culprit: int) -> Judgement:
    """A sensor that is not measuring gives no data, unless its live gases give more. Frozen values that are a
    fault still show it."""
    alarm, rising, cause = gravest_cause(state)
    verdict, sensor = alarm, state.sensor
    if alarm != _FAULT and (cause := unconfirmed_cause(state, values, cause))[0]:
        verdict = _WATCH
    if sensor:
        silent = min(values[:CO]) == MISSING and not (sensor == Reason.FROZEN and alarm == _FAULT)
        if silent or verdict == _NORMAL:
            verdict, cause = _NO_DATA, (0, sensor, culprit, 0, 0)
    return Judgement(verdict, alarm, int(rising), *cause[1:], paper(values[CO], values[CO2], verdict))
