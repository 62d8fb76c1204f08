"""The peripherals that the ports use, at the addresses in the data sheets. Oscillators are ready at once."""

import math
from collections.abc import Callable
from typing import ClassVar

from dgaforge.codegen.device.boards import Board
from dgaforge.codegen.device.registers import ResetCause
from dgaforge.host_tools.cores.machine import Fault
from dgaforge.host_tools.cores.simavr_core import RAM_OFFSET, Avr
from dgaforge.host_tools.firmware.virtual.chip import Chip, Storage
from dgaforge.host_tools.firmware.virtual.stm32g0b1 import Stm32g0b1
from dgaforge.host_tools.firmware.virtual.unicorn_chip import FIRST_IRQ_VECTOR, SYSTICK_VECTOR, UnicornChip


class Nrf51(UnicornChip):
    pages = (
        0x10000000,
        0x40000000,
        0x40002400,
        0x40006000,
        0x40008400,
        0x40010000,
        0x50000000,
        0xE000E000,
        0xF0000000,
    )
    pin_numbers: ClassVar = {"drive": 3, "alarm": 2, "health": 1}
    _NVMC_MODE = 0x4001E504
    _RX_READY, _TX_READY, _COMPARED, _INTERRUPTS, _READY = (at // 4 for at in (0x108, 0x11C, 0x144, 0x304, 0x400))

    def wire(self) -> None:
        self._due = math.inf
        self._uart, self._timer = self.plain(0x40002000, 0x400), self.plain(0x40008000, 0x400)  # tasks and events
        self.plain(0x4001E000, 0x1000, watched=True)[self._READY] = 1
        self.values[0x40000100] = 1
        self.set_identifier(0x10000060, 8)
        self.readers |= {
            0x40002518: self._receive,
            0x40008540: lambda: int(self.read_timer() * 1e6),
        }
        self.writers |= {
            0x4000251C: self._send,
            0x40008544: self._compare,
            0x40010600: self.feed_watchdog,
            self._NVMC_MODE: lambda _: self.settle_stores(self.values.get(self._NVMC_MODE) == 1),
            0x4001E508: self._erase_page,
            0x50000508: lambda mask: self.set_pins(mask, 0),
            0x5000050C: lambda mask: self.set_pins(0, mask),
        }

    def run(self) -> float:
        self._uart[self._RX_READY] = bool(self.received)
        return super().run()

    def pending(self) -> int | None:
        if self.received and self._uart[self._INTERRUPTS]:
            return FIRST_IRQ_VECTOR + 2
        if self.now() >= self._due:
            self._timer[self._COMPARED], self._due = 1, math.inf
        return FIRST_IRQ_VECTOR + 8 if self._timer[self._COMPARED] else None

    def next_tick(self) -> float:
        return self._due

    def was_reset(self, cause: ResetCause) -> None:
        self.values[0x40000400] = 2 if cause == ResetCause.WATCHDOG else 4

    def _compare(self, micros: int) -> None:
        """If this computer was slow, and the moment has just passed, it is due now and not after a wrap."""
        now = self.now()
        self._due = now + ((micros - now * 1e6 + 2**31) % 2**32 - 2**31) / 1e6

    def _receive(self) -> int:
        self._uart[self._RX_READY] = len(self.received) > 1
        return self.take_byte()

    def _send(self, byte: int) -> None:
        self._uart[self._TX_READY] = 1
        self.send_byte(byte)

    def _erase_page(self, address: int) -> None:
        if self.values.get(self._NVMC_MODE) == 2:
            self.erase(address)


class Stm32f405(UnicornChip):
    pages = (0x1FFF7000, 0x40003000, 0x40011000, 0x40020000, 0x40023000, 0xE000E000)
    pin_numbers: ClassVar = {"drive": 8, "alarm": 6, "health": 7}
    longest_skip = 0.04
    _HZ = 168e6
    _USART_CONTROL, _FLASH_KEY, _FLASH_CONTROL, _RELOAD = 0x4001100C, 0x40023C04, 0x40023C10, 0xE000E014

    def wire(self) -> None:
        self._wraps = self._wraps_seen = 0
        self._locked = False  # as a debugger may leave it; the firmware must cope with either
        self.values[0x40023874] = 0x0E000000  # power-on
        self.set_identifier(0x1FFF7A10, 12)
        self.readers |= {
            0x40011000: lambda: 0xE0 if self.received else 0xC0,
            0x40011004: self.take_byte,
            0x40023800: lambda: (on := self.values.get(0x40023800, 1) & 0x01010001) | on << 1,  # each is ready
            0x40023808: lambda: (self.values.get(0x40023808, 0) & 3) * 5,  # the chosen clock is in use
            0x40023C0C: lambda: 0,
            self._FLASH_CONTROL: lambda: self._locked << 31,
            0xE000E010: self._systick_control,
            0xE000E018: self._systick_value,
        }
        self.writers |= {
            0x40003000: self.feed_watchdog,
            0x40011004: self.send_byte,
            0x40020018: lambda mask: self.set_pins(mask, mask >> 16),
            self._FLASH_KEY: self._unlock_flash,
            self._FLASH_CONTROL: self._control_flash,
        }

    def pending(self) -> int | None:
        if self.received and self.values.get(self._USART_CONTROL):
            return FIRST_IRQ_VECTOR + 37
        return SYSTICK_VECTOR if self.now() >= self.next_tick() else None

    def next_tick(self) -> float:
        return (self._wraps_seen + 1) * (self.values.get(self._RELOAD, math.inf) + 1) / self._HZ

    def _systick_value(self) -> int:
        period = self.values[self._RELOAD] + 1
        self._wraps, counted = divmod(int(self.read_timer() * self._HZ), period)
        return max(period - 1 - counted, 1)

    def _systick_control(self) -> int:
        wrapped, self._wraps_seen = self._wraps > self._wraps_seen, self._wraps
        return wrapped << 16 | 7

    def _unlock_flash(self, key: int) -> None:
        if not self._locked:
            raise Fault("wrote a key to a flash controller that was not locked")
        self._locked = (self.values.get(self._FLASH_KEY), key) != (0x45670123, 0xCDEF89AB)

    def _control_flash(self, command: int) -> None:
        self.settle_stores(not self._locked and bool(self.values.get(self._FLASH_CONTROL, 0) & 1))
        self._locked |= bool(command >> 31)
        if not self._locked and command & 0x10002 == 0x10002:
            self.erase(0x08000000 + ((command >> 3 & 15) - 4) * 0x20000)


class Fe310(UnicornChip):
    pages = (
        0x02004000,
        0x0200B000,
        0x0C000000,
        0x0C002000,
        0x0C200000,
        0x10000000,
        0x10008000,
        0x10012000,
        0x10013000,
        0x10014000,
    )
    pin_numbers: ClassVar = {"drive": 18, "alarm": 20, "health": 23}
    _HZ = 32768
    _EMPTY = 1 << 31
    _WATCHDOG_FEED, _UART_INTERRUPTS, _MAPPED = 0x10000018, 0x10013010, 0x10014060

    def wire(self) -> None:
        self._command = bytearray()
        self._replies = 0
        self._write_enabled = False
        self.readers |= {
            0x0200BFF8: lambda: int(self.read_timer() * self._HZ),
            0x0200BFFC: lambda: int(self.now() * self._HZ) >> 32,
            0x10008000: lambda: 0xC0000000,
            0x10008004: lambda: 0xC0000000,
            0x10013004: lambda: self.take_byte() if self.received else self._EMPTY,
            0x10013014: lambda: 1,
            0x1001404C: self._spi_reply,
        }
        self.writers |= {
            0x10000000: self._start_watchdog,
            self._WATCHDOG_FEED: self.feed_watchdog,
            0x1001200C: lambda levels: self.set_pins(levels, ~levels),
            0x10013000: self.send_byte,
            0x10014018: self._select_flash,
            0x10014048: self._spi_send,
        }

    def pending(self) -> int | None:
        if self.received and self.values.get(self._UART_INTERRUPTS):
            return 0x8000000B
        return 0x80000007 if self.now() >= self.next_tick() else None

    def next_tick(self) -> float:
        return (self.values.get(0x02004004, 1) << 32 | self.values.get(0x02004000, 0)) / self._HZ

    def _start_watchdog(self, _: int) -> None:
        if self._WATCHDOG_FEED not in self.values:
            raise Fault("started its watchdog without clearing the count, which a reset may leave as it was")

    def _spi_send(self, byte: int) -> None:
        if self.values.get(self._MAPPED) == 0:
            self._command.append(byte)
            self._replies += 1

    def _spi_reply(self) -> int:
        waiting, self._replies = self._replies, max(self._replies - 1, 0)
        return 0 if waiting else self._EMPTY

    def _select_flash(self, _: int) -> None:
        """The flash chip acts on a command when its select line is released."""
        command, self._command = bytes(self._command), bytearray()
        address = 0x20000000 + int.from_bytes(command[1:4])
        if self._write_enabled and command.startswith(b"\x02"):
            self.program(address, command[4:])
        elif self._write_enabled and command.startswith(b"\x20"):
            self.erase(address)
        if command:
            self._write_enabled = command == b"\x06"


class Atmega328p(Chip):
    """simavr models the whole chip, baud rate included. It runs flat out until the firmware sleeps on a quiet line."""

    _HZ = 16_000_000
    _BUSY_STEP, _IDLE_STEP = 0.002, 0.02  # seconds

    def __init__(self, board: Board, image: bytes, storage: Storage) -> None:
        super().__init__()
        self._storage = storage
        self._avr = Avr("atmega328p", self._HZ)
        self._avr.program(0, image)
        self._avr.write(0x54, b"\x01")  # MCUSR: power-on
        self._eeprom = self._avr.eeprom(board.storage.origin + board.storage.size)[board.storage.origin :]
        self._eeprom[:] = storage.memory[:]
        self._asleep = self._started = False
        self._simulated = 0.0  # the time on the host's clock that the chip has reached

    def run(self) -> float:
        idle = self._asleep and not self.received
        if idle and (wait := self._simulated - self.now()) > 0:
            return wait
        # Until the firmware has slept once, its UART may still be off.
        taken = self._avr.receive(bytes(self.received)) if self._started else 0
        for _ in range(taken):
            self.received.popleft()
        step = self._IDLE_STEP if idle else self._BUSY_STEP
        self._avr.offer(self.samples[0] if self.samples else b"")
        self._avr.break_eeprom(broken=self._storage.broken)
        self._asleep = self._avr.step(int(step * self._HZ))
        if self.samples and self._avr.taken():
            self.samples.popleft()
        self._simulated = self.now() if taken or not self._started else self._simulated + step
        self._started |= self._asleep
        self._storage.memory[:] = self._eeprom
        self.sent += self._avr.sent()
        return 0

    def replace_sensor(self, address: int) -> None:
        self._avr.stand_in(address)

    def read_memory(self, address: int, size: int) -> bytes:
        return self._avr.read(address - RAM_OFFSET, size) if address >= RAM_OFFSET else self._avr.fetch(address, size)

    def write_memory(self, address: int, data: bytes) -> None:
        if address >= RAM_OFFSET:
            self._avr.write(address - RAM_OFFSET, data)
        else:
            self._avr.program(address, data)


CHIPS: dict[str, Callable[[Board, bytes, Storage], Chip]] = {
    "nrf51": Nrf51,
    "stm32f405": Stm32f405,
    "fe310": Fe310,
    "atmega328p": Atmega328p,
    "stm32g0b1": Stm32g0b1,
}
