"""A Modbus master inside the virtual board's own thread. It never times out or repeats, so each run is the same."""

import struct
from collections.abc import Mapping, Sequence

from pymodbus.framer.base import FramerRTU

from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.device.registers import BLOCKS, DEFAULT_ADDRESS, REGISTERS, UNLOCK_KEY
from dgaforge.host_tools.firmware.virtual import VirtualBoard

ADDRESS, VALUE, FAILED = 2, 3, 4  # exceptions
MAX_READ = 125
_READ, _WRITE = 3, 16
_BLOCK_OF = {register.name: block.title for block in BLOCKS for register in block.registers}


class Wrong(Exception):
    """The firmware did not do what it should. The text says how."""


def expect(what: str, actual: object, wanted: object) -> None:
    if actual != wanted:
        raise Wrong(f"{what} is {actual}, not {wanted}")


class Master:
    """A request that is refused returns its exception code."""

    def __init__(self, board: VirtualBoard) -> None:
        self.board = board
        self.address = DEFAULT_ADDRESS
        self.requests = 0

    def read_words(self, at: int, count: int) -> list[int] | int:
        reply = self._ask(self.address, struct.pack(">BHH", _READ, self.board.build.base + at, count))
        return reply if isinstance(reply, int) else list(struct.unpack(f">{len(reply) // 2}H", reply[1:]))

    def write_words(self, at: int, words: Sequence[int], *, broadcast: bool = False) -> int:
        head = struct.pack(">BHHB", _WRITE, self.board.build.base + at, len(words), 2 * len(words))
        reply = self._ask(0 if broadcast else self.address, head + struct.pack(f">{len(words)}H", *words))
        return reply if isinstance(reply, int) else 0

    def read(self, *names: str) -> dict[str, Value]:
        """Read each block's registers with one request."""
        values: dict[str, Value] = {}
        for title in dict.fromkeys(map(_BLOCK_OF.get, names)):
            run = [REGISTERS[name] for name in names if _BLOCK_OF[name] == title]
            first, end = min(register.address for register in run), max(register.end for register in run)
            if isinstance(words := self.read_words(first, end - first), int):
                raise Wrong(f"a read of {run[0].name} is refused with exception {words}")
            values |= {r.name: r.decode(words[r.address - first : r.end - first]) for r in run}
        return values

    def number(self, name: str) -> int:
        value = self.read(name)[name]
        assert isinstance(value, int)
        return value

    def compare(self, wanted: Mapping[str, Value]) -> None:
        for name, value in self.read(*wanted).items():
            expect(name, value, wanted[name])

    def write(self, refusal: int = 0, **values: Value) -> None:
        """Write neighbouring registers in one request, which must get that exception."""
        words = [word for name, value in values.items() for word in REGISTERS[name].encode(value)]
        self.write_into(next(iter(values)), 0, words, refusal)

    def write_into(self, name: str, offset: int, words: Sequence[int], refusal: int = 0) -> None:
        code = self.write_words(REGISTERS[name].address + offset, words)
        expect(f"the exception for {len(words)} words written at word {offset} of {name}", code, refusal)

    def unlock(self) -> None:
        self.write(unlock=UNLOCK_KEY)

    def _ask(self, address: int, request: bytes) -> bytes | int:
        frame = bytes([address, *request])
        reply = self.board.ask(frame + FramerRTU.compute_CRC(frame).to_bytes(2))
        self.requests += 1
        if not address:
            expect("the reply to a broadcast", reply.hex() or "none", "none")
            return b""
        if len(reply) < 5 or FramerRTU.compute_CRC(reply) or reply[0] != address:
            raise Wrong(f"the reply to function {request[0]} is {reply.hex() or 'missing'}")
        return reply[2] if reply[1] & 0x80 else reply[2:-2]
