"""How a probe tells each chip from its relatives, which the tools would program without a word."""

from dataclasses import dataclass

from dgaforge.codegen.cores import CORES
from dgaforge.codegen.device.boards import Board

_CPUID = 0xE000ED00
_STM32_FLASH = 0x08000000
_KB = 1024


@dataclass(frozen=True)
class Mark:
    """Bits of the word at `address`, which must have one of `values`, or else be `least` or more."""

    address: int
    shift: int
    mask: int
    values: tuple[int, ...] = ()
    least: int = 0

    def differs(self, read: str, both: str = "&&") -> str:
        """Return an expression for gdb, Tcl or Python that is true on another chip. `read` has {} for an address."""
        field = f"(({read.format(f'{self.address:#x}')} >> {self.shift}) & {self.mask:#x})"
        return f" {both} ".join(f"{field} != {value:#x}" for value in self.values) or f"{field} < {self.least}"


def core_mark(board: Board) -> Mark | None:
    """Every Arm core has this word, so it is safe to read first."""
    own = {"nrf51": (0xC20,), "stm32g0b1": (0xC60,)}  # a Cortex-M0, and an M0+
    parts = own.get(str(board.chip), CORES[board.cpu].parts)
    return Mark(_CPUID, 4, 0xFFF, parts) if parts else None


def chip_marks(board: Board) -> list[Mark]:
    """Return the chip's number, and then the size of its flash, which must reach the end of storage."""
    end = max(region.origin + region.size for region in (board.flash, board.storage))
    stm32_kb = (end - _STM32_FLASH) // _KB
    match board.chip:
        case "nrf51":  # the size and number of its pages
            return [Mark(0x10000010, 0, 0xFFFF, (_KB,)), Mark(0x10000014, 0, 0xFFFF, least=end // _KB)]
        case "stm32f405":  # revision A gives the number of an STM32F2, whose core differs
            return [Mark(0xE0042000, 0, 0xFFF, (0x413, 0x411)), Mark(0x1FFF7A20, 16, 0xFFFF, least=stm32_kb)]
        case "stm32g0b1":
            return [
                Mark(0x40015800, 0, 0xFFF, (0x467,)),
                Mark(0x1FFF75E0, 0, 0xFFFF, least=stm32_kb),
            ]
    return []


def all_marks(board: Board) -> list[Mark]:
    core = core_mark(board)
    return [core, *chip_marks(board)] if core else []
