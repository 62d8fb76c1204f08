"""How each core runs a layer best. None of these choices changes a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    name: str
    title: str
    unroll: int  # rows of up to this many weights are written out in full
    held: int = 0  # up to this many inputs stay in registers for a whole layer
    paired: bool = False  # two products at a time, so rows start on a word
    unsigned: bool = False  # unsigned loads or products are cheaper, so signed numbers are stored with an offset


TARGETS = {
    target.name: target
    for target in (
        Target("portable", "any core", unroll=16),
        Target("cortex-m0", "Cortex-M0", unroll=32, unsigned=True),
        Target("cortex-m4", "Cortex-M4", unroll=64, held=12, paired=True),
        Target("rv32", "RV32IMC", unroll=48, held=16),
        Target("avr", "8-bit AVR", unroll=0, unsigned=True),
    )
}
