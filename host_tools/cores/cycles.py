"""Bounds the cycles of one call on a Cortex-M0, for every input.

The compiled code is run with its input unknown. Counters and pointers stay known, so each loop turns as often as it
does on the chip. A branch on an unknown value is followed both ways, and where the ways meet, the longer one counts.
"""

from functools import cache

from dgaforge.host_tools.cores.armv6m import LR, PC, SP, TAKEN, Executor, State, cycles
from dgaforge.host_tools.cores.image import Image
from dgaforge.host_tools.cores.instructions import Flow, Instruction, thumb
from dgaforge.host_tools.cores.routines import Unbounded, routines_of

_INPUT, _OUTPUT, _STACK, _CALLER = 0x3800_0000, 0x3800_1000, 0x3900_0000, 0x3A00_0001  # clear of any image
_MOST_TURNS = 1 << 15  # of the loops in one function; a model that fits any flash makes fewer
_MOST_STEPS = 20_000_000
# States that are kept apart in one turn of a loop. Beyond that, the most alike are merged, which is safe and fast, but
# can lose a value that the compiler has made a counter of. The search then tries again with more.
_FEW_STATES, _MANY_STATES = 8, 128
_DEEPEST = 32


def bound_cycles(image: Image, function: str) -> int:
    """Raise `Unbounded` for code with a loop or a jump that depends on the input. The function takes two pointers."""
    try:
        return _Search(image, _FEW_STATES).longest(image.symbols[function] & ~1)
    except Unbounded:
        return _Search(image, _MANY_STATES).longest(image.symbols[function] & ~1)


class _Search:
    def __init__(self, image: Image, most: int) -> None:
        self._most = most
        self._routines, self._place = routines_of(image), image.place
        self._executor, self._steps = Executor(self._routines), 0
        self._decode, self._order = cache(self._read), cache(self._sort)

    def longest(self, entry: int) -> int:
        start = State([_INPUT, _OUTPUT, *[None] * 11, _STACK, _CALLER, None])
        ends = self._call(entry, start, 0)
        if any(state.registers[PC] != _CALLER for state in ends):
            raise Unbounded(f"a jump out of {self._place(entry)} cannot be followed")
        return max(state.cycles for state in ends)

    def _call(self, entry: int, start: State, depth: int) -> list[State]:
        """Return the states in which a function can be left, each with where it goes in its program counter."""
        if depth > _DEEPEST:
            raise Unbounded(f"the calls at {self._place(entry)} nest too deeply")
        (rank, joins), routine = self._order(entry), self._routines.at(entry)
        # Paths wait by the turns that they have made and then in the order of flow, so all arrive before one goes on.
        waiting, returned = {(0, 0, entry): [start]}, list[State]()
        while waiting:
            turns, _, address = key = min(waiting)
            if turns > _MOST_TURNS:
                raise Unbounded(f"the loop at {self._place(address)} depends on the input")
            for state in _merged(waiting.pop(key), self._most):
                for last, following, onward in self._run(address, state, joins, depth):
                    if following in rank:
                        looped, onward.registers[PC] = rank[following] <= rank[last], None
                        onward.history = hash((onward.history, following)) if looped else onward.history
                        waiting.setdefault((turns + looped, rank[following], following), []).append(onward)
                    elif (target := onward.registers[PC]) is None:
                        raise Unbounded(f"the jump at {self._place(last)} cannot be followed")
                    elif routine.start < target < routine.stop:  # a case of a switch
                        returned += self._call(target & ~1, onward, depth + 1)
                    else:
                        returned.append(onward)
        for state in returned:  # the function's own frame no longer matters
            top = state.registers[SP] or 0
            state.memory = {place: byte for place, byte in state.memory.items() if place >= top}
        return _merged(returned, self._most)

    def _run(self, address: int, state: State, joins: set[int], depth: int) -> list[tuple[int, int | None, State]]:
        """Run to a branch or a join. Return the last address, the next one if it is known, and the state there."""
        while True:
            op, step = self._decode(address)
            following = address + step.size
            state.cycles += cycles(op)
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise Unbounded("the code has too many paths to follow")
            if step.flow is Flow.JUMP:
                return [(address, step.target, state)]
            if step.flow is Flow.BRANCH:
                taken = state.holds(op >> 8 & 15)
                ways: list[tuple[int, int | None, State]] = [] if taken else [(address, following, state)]
                if taken is not False:
                    away = state if taken else state.copy()
                    away.cycles += TAKEN
                    ways.append((address, step.target, away))
                return ways
            callee = state.registers[op >> 3 & 15] if step.flow is Flow.CALL_BY_REGISTER else step.target
            if callee:
                state.registers[LR] = following | 1
                ends = self._call(callee & ~1, state, depth + 1)  # GCC's helper for a switch returns to the case
                return [(address, following if end.registers[PC] == following | 1 else None, end) for end in ends]
            self._executor.run(state, address, op)
            if step.flow is not Flow.NEXT:
                return [(address, None, state)]
            if following in joins:
                return [(address, following, state)]
            address = following

    def _read(self, address: int) -> tuple[int, Instruction]:
        word = self._routines.read(address, 4) or self._routines.read(address, 2)
        if word is None:
            raise Unbounded(f"the code runs to {address:#x}")
        step, routine = thumb(address, word, []), self._routines.at(address)
        if step.flow is Flow.CALL and routine.start < step.target < routine.stop:  # Thumb jumps far with bl
            step = Instruction(step.size, Flow.JUMP, step.target)
        return word & 0xFFFF, step

    def _sort(self, entry: int) -> tuple[dict[int, int], set[int]]:
        """Rank a function's instructions so that only a loop leads to a lower rank, and find where paths join."""
        finished: list[int] = []
        seen, joins, path = {entry}, set[int](), [(entry, self._successors(entry))]
        while path:
            remaining = path[-1][1]
            if not remaining:
                finished.append(path.pop()[0])
            elif (following := remaining.pop()) in seen:
                joins.add(following)
            else:
                seen.add(following)
                path.append((following, self._successors(following)))
        return {address: rank for rank, address in enumerate(reversed(finished))}, joins

    def _successors(self, address: int) -> list[int]:
        _, step = self._decode(address)
        onward = (
            [address + step.size] if step.flow in (Flow.NEXT, Flow.BRANCH, Flow.CALL, Flow.CALL_BY_REGISTER) else []
        )
        onward = [following for following in onward if not self._routines.is_data(following)]
        return onward + [step.target] * (step.flow in (Flow.JUMP, Flow.BRANCH))


def _merged(states: list[State], most: int) -> list[State]:
    """Merge the states that agree wherever both know a value. The others are different turns, routes or winners."""
    kept: list[State] = []
    for state in sorted(states, key=lambda state: len(state.memory) - state.registers.count(None)):
        alike = [other for other in kept if other.history == state.history]
        if agreeing := next((other for other in kept if not other.contradicts(state)), None):
            agreeing.absorb(state)
        elif len(alike) >= most:
            min(alike, key=state.distance).absorb(state)
        else:
            kept.append(state)
    return kept
