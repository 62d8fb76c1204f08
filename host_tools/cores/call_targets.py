"""Finds where a Cortex-M0's calls through a register go. Clang makes such calls to save space."""

from contextlib import suppress

from dgaforge.host_tools.cores.armv6m import Executor, State
from dgaforge.host_tools.cores.instructions import Flow, Instruction
from dgaforge.host_tools.cores.routines import Routines, Unbounded

_STACK = 0x3900_0000
_LOST_IN_A_CALL = (0, 1, 2, 3, 12, 14)


def known_targets(routines: Routines, steps: dict[int, Instruction]) -> dict[int, int]:
    """Return the target of each such call in a routine, where every path to it gives the same."""
    entry, executor = min(steps), Executor(routines)
    before = {entry: State([*[None] * 13, _STACK, None, None])}
    cases = [address + step.size for address, step in steps.items() if step.flow is not Flow.NEXT]
    pending = [entry]
    while pending:
        address = pending.pop()
        step, state = steps[address], before[address].copy()
        if step.flow in (Flow.CALL, Flow.CALL_BY_REGISTER):
            state.registers = [None if k in _LOST_IN_A_CALL else value for k, value in enumerate(state.registers)]
        elif step.flow is Flow.NEXT and step.size == 2:
            with suppress(Unbounded):  # a store through a pointer leaves the compiler's own slots alone
                executor.run(state, address, routines.read(address, 2) or 0)
        onward = [address + step.size] * (step.flow in (Flow.NEXT, Flow.BRANCH, Flow.CALL, Flow.CALL_BY_REGISTER))
        onward += (
            cases if step.flow is Flow.SWITCH else [step.target] * (step.target != entry or step.flow is not Flow.CALL)
        )
        for following in filter(steps.__contains__, onward):
            known = before.get(following)
            merged = state.copy()
            merged.absorb(known or state)
            if merged != known:
                before[following] = merged
                pending.append(following)
    calls = (address for address in before if steps[address].flow is Flow.CALL_BY_REGISTER)
    targets = {address: before[address].registers[(routines.read(address, 2) or 0) >> 3 & 15] for address in calls}
    return {address: target & ~1 for address, target in targets.items() if target}
