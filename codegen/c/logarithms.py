"""Plans each logarithm's search for a number's top bit, which is shorter where its range is known."""

from dataclasses import dataclass

from dgaforge.codegen.integer import program as ir
from dgaforge.trainer.gases import MAX_UNITS

TOP_BITS = 6  # a core with a table finds the top bit among this many in one step
# For each number of TOP_BITS bits, the shift that moves its top bit to the top; two to a little-endian entry.
_SHIFTS = [TOP_BITS - number.bit_length() for number in range(1 << TOP_BITS)]
TOP_TABLE = tuple(low | high << 8 for low, high in zip(_SHIFTS[::2], _SHIFTS[1::2], strict=True))


@dataclass(frozen=True)
class Logarithm:
    """log2(x) - base, for x with its top bit at a position from `least` to `most`."""

    least: int
    most: int
    base: int

    def steps(self, left: int = 1) -> list[tuple[int, int]]:
        """Halve the positions until `left` remain. In each step, x moves up by `shift` if it is below 2 ** `bit`."""
        count, steps = self.most - self.least + 1, []
        while count > left:
            steps.append((self.most - count // 2 + 1, count // 2))
            count -= count // 2
        return steps


def of_gases(logs: ir.Log2, base: int) -> Logarithm:
    largest = max(map(len, logs.totals)) * (MAX_UNITS + logs.offset)
    return Logarithm(logs.offset.bit_length() - 1, largest.bit_length() - 1, base >> ir.LOG_BITS)


def of_total(program: ir.Program) -> Logarithm:
    """The total of a softmax holds the winner's 1, and at most 1 for each other score."""
    return Logarithm(ir.ONE_BITS, (program.score_count * ir.ONE).bit_length() - 1, ir.ONE_BITS)


OF_ELLIOTT = Logarithm(ir.ELLIOTT_BITS, 30, ir.ELLIOTT_BITS)
