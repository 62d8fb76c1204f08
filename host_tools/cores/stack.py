"""Bounds the stack of a linked program, for every input, from its frames and its call graph.

A routine's frame is the compiler's own figure, or the sum of all that its instructions put on the stack if that is
more, as it is where assembly pushes. The call graph is read from the instructions, so it includes the compiler's
helpers and any C library.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from dgaforge.codegen.cores import CORES
from dgaforge.host_tools.cores.call_targets import known_targets
from dgaforge.host_tools.cores.image import Image
from dgaforge.host_tools.cores.instructions import DECODERS, Flow, Instruction, signed
from dgaforge.host_tools.cores.routines import Routine, Unbounded, routines_of

_EXCEPTION_FRAME = 36  # eight words that a Cortex-M saves, and one that aligns them
_NMI_AND_FAULT = slice(2, 4)  # the vectors whose priorities are fixed above all others
_LONG_RETURN_ADDRESS = 6  # the AVR family whose return addresses have three bytes
_PADDING = (0x0000, 0x0001, 0x46C0, 0xBF00, 0xD4D4)
_VENEER = re.compile(r"__Thumb\w*?Thunk_(.+)|__(.+)_veneer")  # what a linker adds for a call that is out of reach
_SWITCH_HELPERS = re.compile(r"__tablejump2?__|__gnu_thumb1_case_\w+")


@dataclass(frozen=True)
class StackBound:
    """If `unbounded` gives a reason, `size` covers only what could be followed, and is no bound."""

    size: int
    unbounded: str | None = None

    @property
    def sentence(self) -> str:
        return f"The stack has no bound, because {self.unbounded}."


def bound_call(image: Image, *functions: str) -> StackBound:
    """Bound the stack that the deepest of these calls takes, with its return address and with no interrupt."""
    graph = _CallGraph(image)
    return graph.bound(graph.return_address + max(graph.depth(image.symbols[function]) for function in functions))


def bound_firmware(image: Image) -> StackBound:
    """Bound the deepest chain of calls from reset, with every interrupt handler nested on top of it."""
    graph, family = _CallGraph(image), CORES[image.cpu].family.name
    if family == "arm":
        table = min((section for section in image.sections if section.data), key=lambda section: section.load_address)
        count = graph.routines.objects.get(table.address, len(table.data)) // 4
        vectors = [graph.routines.read(table.address + 4 * index, 4) or 0 for index in range(count)]
        start, entry = vectors[1], _EXCEPTION_FRAME
        handlers = [vector for vector in (*vectors[_NMI_AND_FAULT], *set(vectors[_NMI_AND_FAULT.stop :])) if vector]
    else:
        start, entry = image.symbols["main" if family == "avr" else "board_start"], graph.return_address
        handlers = [routine.start for routine in graph.routines.sized if graph.is_handler(routine)]
    return graph.bound(graph.return_address + graph.depth(start) + sum(entry + graph.depth(at) for at in handlers))


@dataclass
class _Node:
    frame: int = 0
    calls: set[Routine] = field(default_factory=set)
    jumps: set[Routine] = field(default_factory=set)


class _CallGraph:
    def __init__(self, image: Image) -> None:
        self.routines, self._family = routines_of(image), CORES[image.cpu].family.name
        long = image.machine_flags & 0x7F == _LONG_RETURN_ADDRESS
        self.return_address = 2 + long if self._family == "avr" else 0
        self._doubts: list[str] = []
        self._depths: dict[Routine, int] = {}
        self._node = cache(self._read)

    def bound(self, size: int) -> StackBound:
        return StackBound(size, next(iter(self._doubts), None))

    def depth(self, address: int) -> int:
        routine = self._find(address & ~1)
        return self._descend(routine, []) if routine else 0

    def is_handler(self, routine: Routine) -> bool:
        return any(step.flow is Flow.RETURN_FROM_INTERRUPT for _, step in self._instructions(routine))

    def _descend(self, routine: Routine, path: list[Routine]) -> int:
        if routine in path:
            self._doubts.append(f"{routine.name} can call itself")
            return 0
        if routine not in self._depths:
            self._depths[routine] = self._follow_jumps(routine, [], [*path, routine])
        return self._depths[routine]

    def _follow_jumps(self, routine: Routine, jumped: list[Routine], path: list[Routine]) -> int:
        """Assembly may jump in circles between routines, which takes no more stack on a second round."""
        node, jumped = self._node(routine), [*jumped, routine]
        called = [self.return_address + self._descend(callee, path) for callee in _in_order(node.calls)]
        onward = [self._follow_jumps(other, jumped, path) for other in _in_order(node.jumps) if other not in jumped]
        return node.frame + max([0, *called, *onward])

    def _read(self, routine: Routine) -> _Node:
        node, steps = _Node(), list(self._instructions(routine))
        node.frame = self._frame(routine, [step.growth for _, step in steps])
        if veneer := _VENEER.fullmatch(routine.name):
            node.jumps = {other for other in self.routines.sized if other.name in veneer.groups()}
            if node.jumps:
                return node
        if self.routines.image.cpu == "cortex-m0" and any(step.flow is Flow.CALL_BY_REGISTER for _, step in steps):
            known = known_targets(self.routines, dict(steps))
            steps = [(at, Instruction(2, Flow.CALL, known[at]) if at in known else step) for at, step in steps]
        for _, step in steps:
            inside = routine.start <= step.target < routine.stop
            if step.flow is Flow.CALL and not (inside and step.target != routine.start):  # Thumb jumps far with bl
                node.calls.update(filter(None, [self._find(step.target)]))
            elif step.flow in (Flow.JUMP, Flow.BRANCH) and not inside:
                node.jumps.update(filter(None, [self._find(step.target)]))
            elif step.flow is Flow.CALL_BY_REGISTER or (
                step.flow is Flow.JUMP_BY_REGISTER and not self._switches(routine)
            ):
                self._doubts.append(f"{routine.name} calls through a pointer")
        # Assembly may run on into the routine that follows it. After a jump or a return, there is only padding.
        flows = [step.flow for address, step in steps if self.routines.read(address, 2) not in _PADDING]
        if flows and flows[-1] in (Flow.NEXT, Flow.BRANCH) and self.routines.frame(routine) is None:
            node.jumps.update(filter(None, [self._find(routine.stop)]))
        return node

    def _frame(self, routine: Routine, growths: list[int | None]) -> int:
        pushed, stated = sum(growth or 0 for growth in growths), self.routines.frame(routine)
        size = max(stated.size - self.return_address, 0) if stated else 0
        if None not in growths:
            return max(size, pushed)
        if not (stated and stated.whole):
            self._doubts.append(f"the frame of {routine.name} has no fixed size")
        return size + pushed

    def _switches(self, routine: Routine) -> bool:
        if self._family == "riscv":
            return self.routines.has_jump_table(routine)
        return bool(_SWITCH_HELPERS.fullmatch(routine.name))

    def _find(self, address: int) -> Routine | None:
        try:
            return self.routines.at(address)
        except Unbounded as reason:
            self._doubts.append(str(reason))
            return None

    def _instructions(self, routine: Routine) -> Iterator[tuple[int, Instruction]]:
        address, read = routine.start, self.routines.read
        before: list[int] = []
        while address < routine.stop:
            if self._family == "arm" and self.routines.is_data(address):
                address += 2
                continue
            word = read(address, 4) or read(address, 2) or 0
            step = DECODERS[self._family](address, word, before)
            if step.literal:
                step = Instruction(step.size, growth=max(-signed(read(step.literal, 4) or 0, 32), 0))
            yield address, step
            before.append(word)
            address += step.size


def _in_order(routines: set[Routine]) -> list[Routine]:
    return sorted(routines, key=lambda routine: routine.start)
