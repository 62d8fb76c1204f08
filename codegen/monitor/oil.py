"""What the gases say of each other. `oil.c.j2` is the same in C."""

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import CO, CO2, H2
from dgaforge.codegen.monitor.state import State
from dgaforge.codegen.monitor.trend import scale
from dgaforge.trainer.gases import MISSING


def is_fault(state: State) -> bool:
    h2, ch4, c2h6, c2h4, c2h2, _ = state.tracks
    return bool(h2.hold or ch4.hold or c2h6.hold or c2h4.hold or c2h2.hold)


def is_low(state: State) -> bool:
    """Whether no fault gas is high, but for C2H6, which some oils make as they age."""
    h2, ch4, _, c2h4, c2h2, _ = state.tracks
    return all(track.level <= track.limits.watch for track in (h2, ch4, c2h4, c2h2))


def stand_above(state: State, after: int, before: int) -> bool:
    """Whether each fault gas that is large enough to tell stands above the middle of a change from `before` to
    `after`. H2 often has a sensor of its own, so of a sudden change a hydrocarbon's word overrides it."""
    middle, above, final = (after + before) >> 1, True, False
    for gas, track in enumerate(state.tracks[:CO]):
        stood, now = min(track.fast.value, track.peak), max(track.level, track.sample[0]) + track.scatter_of()
        if track.run and stood > track.limits.rise:
            above = (above or not final) and now >= scale(stood, middle, before)
            final = gas != H2 or state.co2.ranked(0) >= middle
    return above


def have_halved(state: State) -> bool:
    """Whether most of the fault gases have halved since the period began."""
    halved = [2 * track.level < track.peak for track in state.tracks[:CO] if track.peak]
    return 2 * sum(halved) > len(halved)


def standard_of(state: State) -> int:
    """Return the level of CO. A monitor that has none makes do with the gases that an arc makes least of."""
    h2, ch4, c2h6, c2h4, _, co = state.tracks
    return co.level if co.count else (ch4.level + c2h6.level + c2h4.level or h2.level)


def follow_standard(state: State, values: list[int]) -> None:
    """CO and CO2 are an internal standard. If both fall, the oil was degassed or the sensor's gain fell. If both
    rise alike, the gas is seeping back, or the gain rose and the other gases with it. A fault in paper makes far
    more CO, which is then rising itself, and no gain more than doubles. Without CO2, CO shows a fall that the fault
    gases share, and its rebound. A makeshift standard is itself fault gas, so it must halve, excuses nothing for long,
    and no gas in a fault."""
    co, co2, (old_co, before) = standard_of(state), state.co2.level, state.standard
    makeshift = not state.tracks[CO].count
    paired = values[CO2] != MISSING and not makeshift
    if not paired:  # no more can seep back than was lost
        co = min(co, state.ceiling) if state.rebound else co
        co2, before = co, old_co
    if (values[CO] == MISSING and not makeshift) or not (co and co2):
        return
    if old_co and before:
        moved = scale(co, before, old_co)  # what CO2 would be, had it moved as CO did
        low, high, margin = min(moved, co2), max(moved, co2), before >> rule.STANDARD_SHIFT
        fell = high + (high if makeshift else margin) < before and (paired or not stand_above(state, high, before))
        rose = low > before + margin and not state.line.lab and not state.tracks[CO].rise
        fresh = co <= old_co + rule.STANDARD_FLOOR and is_low(state)  # new oil gains both fast
        alike = rose and paired and 3 * (low - before) > 2 * (high - before) and not fresh
        bounded, seeping = co <= 2 * state.ceiling or not state.ceiling, state.rebound > 0
        if not (fell or (rose and seeping) or (alike and bounded and stand_above(state, low, before))):
            return
        if fell and not state.line.lab:
            state.ceiling = max(state.ceiling if seeping else 0, old_co)
            state.rebound = rule.DIP_PERIODS + 1 if makeshift else rule.REBOUND_PERIODS
        elif co + (co >> rule.STANDARD_SHIFT) > state.ceiling:
            state.rebound = 0
        for track in state.tracks:
            if not (makeshift and track.hold):
                track.rescale(low if fell else high, before, seeping)
    state.standard = co, state.co2.level


def count_moving(state: State) -> int:
    return sum(track.level > track.fast.value + (track.step_of(False) >> 1) for track in state.tracks[:CO])
