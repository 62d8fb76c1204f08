"""What the runner needs from an emulated core."""

from typing import NamedTuple, Protocol


class Fault(Exception):
    """The emulated code crashed or did not return. The text completes "the function ..."."""


class Return(NamedTuple):
    """The result register, the instructions or cycles spent, and the lowest stack pointer seen.

    `cycles` is counted only on a Cortex-M0, beside its instructions.
    """

    value: int
    cost: int
    lowest: int
    cycles: int = 0


class Machine(Protocol):
    """A core with an image loaded, and RAM at `scratch` that the image does not use."""

    scratch: range

    def read(self, address: int, size: int) -> bytes: ...

    def write(self, address: int, data: bytes) -> None: ...

    def call(self, entry: int, first: int, second: int, stack: int, limit: int) -> Return:
        """Call a function of two pointers, with the stack growing down from just under `stack`."""
