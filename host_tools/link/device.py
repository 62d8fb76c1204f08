"""One device on the bus, whose registers are read and written by name."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from pymodbus.pdu import ModbusPdu
from pymodbus.pdu.data_message import (
    PDUreadHoldingRegisters,
    PDUreadWriteMultipleRegisters,
    PDUwriteMultipleRegisters,
)

from dgaforge.codegen.device.fields import Register, Value
from dgaforge.codegen.device.registers import BLOCKS, MAP_VERSION, REGISTERS, SIGNATURE
from dgaforge.host_tools.link.bus import ILLEGAL_FUNCTION, ILLEGAL_VALUE, Accept, Bus, LineError, RefusedError
from dgaforge.host_tools.link.port import Connection, ConnectionSource, Port
from dgaforge.trainer.errors import UnavailableError

Values = dict[str, Any]
Words = Sequence[int]

MAX_READ = PDUreadHoldingRegisters.MAX_COUNT
_TEXT_PIECE = 16  # words
SIGNATURE_WORDS = REGISTERS["signature"].encode(SIGNATURE)
# Where a maker is likely to have put the registers, roundest first.
ROUND_BASES = tuple(dict.fromkeys(base for step in (1000, 0x1000, 0x100, 100) for base in range(0, 0xFF00, step)))


class ForeignDeviceError(UnavailableError):
    """Something answers, but not with the register map."""


class Device:
    """Every request is repeated until it is answered, so every write must be safe to repeat."""

    def __init__(self, bus: Bus, address: int) -> None:
        self.bus = bus
        self.address = address
        self.base = 0
        self._has_function_23: bool | None = None  # until it has been tried
        self._owed: set[tuple[int, int]] = set()  # function and size of replies that may still be on their way

    @property
    def connection(self) -> Connection:
        return replace(self.bus.port.connection, address=self.address, base=self.base or None)

    def locate(self, bases: Sequence[int]) -> None:
        """Find the register map at one of `bases`."""
        where = self.connection
        for self.base in bases:
            try:
                *signature, version = self._read(0, 3)
            except RefusedError as error:
                if error.code == ILLEGAL_FUNCTION:
                    break
                continue
            if signature == SIGNATURE_WORDS:
                if version > MAP_VERSION:
                    raise UnavailableError(f"The device at {where} has register map {version}. Upgrade dgaforge.")
                return
            if signature == SIGNATURE_WORDS[::-1]:
                raise UnavailableError(f"The device at {where} swaps words. Its Modbus stack must send the high first.")
        raise ForeignDeviceError(
            f"The device at {where} is not a dgaforge device. "
            "Check --address, or give --base if its maker moved the registers."
        )

    def read(self, *names: str) -> Values:
        """Read registers. Neighbours share a request, so their values come from one instant."""
        values: Values = {}
        for run in _runs(names):
            values |= _decode(run, self._read(run[0].address, run[-1].end - run[0].address))
        return values

    def read_text(self, name: str) -> str:
        """Read a text as far as it goes, in short pieces, because a long reply seldom survives a bad line."""
        register = REGISTERS[name]
        words: list[int] = []
        while len(words) < register.size and 0 not in words:
            words += self._read(register.address + len(words), min(_TEXT_PIECE, register.size - len(words)))
        return str(register.decode(words))

    def write(self, **values: Value) -> None:
        """Write registers, in the map's order. Neighbours share a request, so the device takes all or none."""
        for run in _runs(list(values), gapless=True):
            self._write(run[0].address, _encode(run, values))

    def exchange(self, written: Mapping[str, Value], *names: str, accept: Callable[[Values], bool]) -> Values:
        """Write neighbouring registers and read others in one request. `accept` must know its own reply."""
        [given], [run] = _runs(list(written), gapless=True), _runs(names)
        count = run[-1].end - run[0].address
        words = self.exchange_words(
            given[0], _encode(given, written), run[0], count, lambda words: accept(_decode(run, words))
        )
        return _decode(run, words)

    def exchange_words(
        self,
        target: Register,
        words: Words,
        source: Register,
        count: int,
        accept: Callable[[Words], bool],
        *,
        once: bool = False,
    ) -> Words:
        """Write `words` from `target` on, then read `count` words from `source` on."""
        request = PDUreadWriteMultipleRegisters(
            True,
            self.address,
            address=self.base + source.address,
            count=count,
            write_address=self.base + target.address,
            registers=list(words),
        )
        if self._has_function_23 is not False:
            try:
                reply = self._ask(request, 5 + 2 * count, _sized(count, accept), once=once)
            except RefusedError as error:
                if error.code != ILLEGAL_FUNCTION:
                    raise
            except LineError:  # some gateways drop a function that they do not know, or blame the device
                if self._has_function_23 or not self.bus.port.gateway:
                    raise
            else:
                self._has_function_23 = True
                return reply.registers
        self._write(target.address, words, once=once)
        self._has_function_23 = False
        return self._read(source.address, count, accept, once=once)

    def _read(self, at: int, count: int, accept: Callable[[Words], bool] | None = None, *, once: bool = False) -> Words:
        request = PDUreadHoldingRegisters(True, self.address, address=self.base + at, count=count)
        if accept is None:
            self._let_late_replies_pass(request, 5 + 2 * count)
        return self._ask(request, 5 + 2 * count, _sized(count, accept), once=once).registers

    def _write(self, at: int, words: Words, *, once: bool = False) -> None:
        request = PDUwriteMultipleRegisters(True, self.address, address=self.base + at, registers=list(words))
        self._let_late_replies_pass(request, 8)
        self._ask(request, 8, lambda reply: (reply.address, reply.count) == (request.address, len(words)), once=once)

    def _ask(self, request: ModbusPdu, size: int, accept: Accept, *, once: bool = False) -> ModbusPdu:
        shape, repeats = (request.function_code, size), self.bus.quality.repeats
        try:
            reply = self._ask_past_damage(request, size, accept, once=once)
        except LineError:
            self._owed.add(shape)
            raise
        self._owed = {shape} if self.bus.quality.repeats > repeats else set()
        return reply

    def _ask_past_damage(self, request: ModbusPdu, size: int, accept: Accept, *, once: bool) -> ModbusPdu:
        """A request that loses a final zero keeps a good CRC, and is refused for its length. So ask twice."""
        try:
            return self.bus.ask(request, size, accept, once=once)
        except RefusedError as error:
            if error.code != ILLEGAL_VALUE:
                raise
        return self.bus.ask(request, size, accept, once=once)

    def _let_late_replies_pass(self, request: ModbusPdu, size: int) -> None:
        """Modbus replies do not name their request. They do keep their order, so one of another size clears the way."""
        if (request.function_code, size) in self._owed:
            function = PDUreadHoldingRegisters.function_code
            self._read(0, next(count for count in range(1, MAX_READ) if (function, 5 + 2 * count) not in self._owed))


@contextmanager
def connect(connection: ConnectionSource) -> Iterator[Device]:
    """Open the port and find the device's registers."""
    connection = Connection.of(connection)
    with closing(Port(connection)) as port:
        device = Device(Bus(port), connection.address)
        device.locate(ROUND_BASES if connection.base is None else [connection.base])
        yield device


def _sized(count: int, accept: Callable[[Words], bool] | None) -> Accept:
    return lambda reply: len(reply.registers) == count and (accept is None or accept(reply.registers))


def _runs(names: Sequence[str], *, gapless: bool = False) -> list[list[Register]]:
    """Group registers into what one request can cover."""
    wanted = {REGISTERS[name] for name in names}
    runs: list[list[Register]] = []
    for block in BLOCKS:
        run: list[Register] = []
        for register in filter(wanted.__contains__, block.registers):
            if not run or register.end - run[0].address > MAX_READ or (gapless and register.address != run[-1].end):
                runs.append(run := [])
            run.append(register)
    return runs


def _encode(run: Sequence[Register], values: Mapping[str, Value]) -> list[int]:
    return [word for register in run for word in register.encode(values[register.name])]


def _decode(run: Sequence[Register], words: Words) -> Values:
    first = run[0].address
    return {register.name: register.decode(words[register.address - first : register.end - first]) for register in run}
