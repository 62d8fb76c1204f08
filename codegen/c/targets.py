"""How each core runs a layer best. None of these choices changes a result."""

from dataclasses import dataclass

from dgaforge.codegen.c.packing import Kind


@dataclass(frozen=True)
class Target:
    name: str
    title: str
    packing: Kind
    unroll: int  # rows of up to this many weights are written out in full; longer ones loop
    held: int = 0  # up to this many inputs stay in registers for a whole layer
    dsp: bool = False  # it has a dual multiply-accumulate, and saturates in one instruction
    unsigned: bool = False  # only unsigned loads are cheap, so logarithms are stored with an offset


TARGETS = {
    target.name: target
    for target in (
        Target("portable", "any core", "signed", unroll=16),
        Target("cortex-m0", "Cortex-M0", "summed", unroll=32, unsigned=True),
        Target("cortex-m4", "Cortex-M4", "signed", unroll=64, held=10, dsp=True),
        Target("rv32", "RV32IMC", "signed", unroll=32, held=12),
        Target("avr", "8-bit AVR", "crossed", unroll=10),
    )
}
