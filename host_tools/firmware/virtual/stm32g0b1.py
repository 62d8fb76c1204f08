"""The STM32G0B1. Firmware that breaks a rule of its clocks, pins or flash is stopped, with the rule's name."""

import math
from functools import partial
from typing import ClassVar

from dgaforge.codegen.device.registers import ResetCause
from dgaforge.host_tools.cores.machine import Fault
from dgaforge.host_tools.firmware.virtual.unicorn_chip import FIRST_IRQ_VECTOR, SYSTICK_VECTOR, UnicornChip

_TIM2, _IWDG, _USART1, _RCC, _FLASH = 0x40000000, 0x40003000, 0x40013800, 0x40021000, 0x40022000
_SYSCFG, _GPIOA, _GPIOB = 0x40010000, 0x50000000, 0x50000400
_BLOCK = 0x400  # bytes of registers that each peripheral has
_TIM2_PSC, _USART1_CR3 = _TIM2 + 0x28, _USART1 + 0x08
_RCC_CFGR, _RCC_PLLCFGR = _RCC + 0x08, _RCC + 0x0C
_FLASH_KEYR, _FLASH_SR, _FLASH_CR, _FLASH_ECCR, _FLASH_OPTR = (_FLASH + at for at in (0x08, 0x10, 0x14, 0x18, 0x20))
_SYSTICK_CTRL, _SYSTICK_LOAD, _NVIC_ENABLE = 0xE000E010, 0xE000E014, 0xE000E100

# Each peripheral's name, and the register and bit that start its clock.
_GATES = {
    _TIM2: ("TIM2", _RCC + 0x3C, 0),
    _SYSCFG: ("SYSCFG", _RCC + 0x40, 0),
    _USART1: ("USART1", _RCC + 0x40, 14),
    _FLASH: ("the flash controller", _RCC + 0x38, 8),
    **{_GPIOA + _BLOCK * port: (f"GPIO{letter}", _RCC + 0x34, port) for port, letter in enumerate("ABCD")},
}
# The pins that USART1 can use, each as its port, number and alternate function.
_USART_PINS = {
    "tx": ((_GPIOA, 9, 1), (_GPIOB, 6, 0), (_GPIOB + _BLOCK, 4, 1)),
    "rx": ((_GPIOA, 10, 1), (_GPIOB, 7, 0), (_GPIOB + _BLOCK, 5, 1)),
    "drive": ((_GPIOA, 12, 1), (_GPIOB, 3, 4)),
}
_OUTPUT, _ALTERNATE = 1, 2
_USART_IRQ = 27
_UE, _RE, _TE, _RXNEIE, _DEM = 1 << 0, 1 << 2, 1 << 3, 1 << 5, 1 << 14
_FORMAT = 0x33FF_9600  # the bits of USART_CR1 that can change only while the USART is off
_PLLON, _PLLREN = 1 << 24, 1 << 28
_PG, _PER, _BKER, _STRT, _LOCK = 1 << 0, 1 << 1, 1 << 13, 1 << 16, 1 << 31
_NSWAP_BANK, _ECCD = 1 << 20, 1 << 31
_ORIGIN, _PAGE, _BANK, _UNIT = 0x08000000, 2048, 0x40000, 8
_INTERNAL_HZ, _HIGHEST_HZ, _HZ_PER_WAIT_STATE = 16e6, 64e6, 24e6


class Stm32g0b1(UnicornChip):
    pages = (0x1FFF7000, _TIM2, _IWDG, _SYSCFG, 0x40013000, _RCC, _FLASH, _GPIOA, 0xE000E000)
    pin_numbers: ClassVar = {"alarm": 5, "health": 4}  # of port B
    options = 0xFFFFFEAA  # the option bytes, as they leave the factory

    def wire(self) -> None:
        self._hz, self._prescaler = _INTERNAL_HZ, 0
        self._ticked = self._counted_from = 0.0
        self._locked, self._levels = True, 0
        self._joined: set[str] = set()
        self.values |= {_RCC: 0x500, _RCC + 0x38: 0x100, _RCC + 0x60: 0x0C000000, _FLASH: 0x00040600}
        self.values |= {_FLASH_OPTR: self.options, _GPIOA: 0xEBFFFFFF} | {
            _GPIOA + _BLOCK * n: 0xFFFFFFFF for n in (1, 2)
        }
        self.set_identifier(0x1FFF7590, 12)
        self.readers |= {
            _TIM2 + 0x24: self._count,
            _USART1 + 0x1C: lambda: 0xE0 if self._receiving() else 0xC0,
            _USART1 + 0x24: self.take_byte,
            _RCC: lambda: self.values[_RCC] & ~(_PLLON << 1) | (self.values[_RCC] & _PLLON) << 1,  # it locks at once
            _RCC_CFGR: lambda: (chosen := self._value(_RCC_CFGR)) & ~0x38 | (chosen & 7) << 3,
            _FLASH_SR: self._flash_status,
            _FLASH_CR: lambda: self._value(_FLASH_CR) & ~(_LOCK | _STRT) | self._locked << 31,
        }
        self.writers |= {
            _TIM2 + 0x14: self._update_timer,
            _IWDG: self.feed_watchdog,
            _USART1: self._control_usart,
            **dict.fromkeys((_USART1 + 0x04, _USART1_CR3, _USART1 + 0x0C), self._set_usart_format),
            _USART1 + 0x28: self._transmit,
            _RCC_CFGR: self._switch_clock,
            _RCC_PLLCFGR: self._set_pll,
            _FLASH: lambda access: self._check_wait_states(access, self._hz),
            _FLASH_KEYR: self._unlock_flash,
            _FLASH_CR: self._control_flash,
            _GPIOB + 0x18: self._set_levels,
            _SYSTICK_CTRL: lambda _: self._tick(),
        }
        for port in (_GPIOA, _GPIOB, _GPIOB + _BLOCK):
            self.writers |= {port + at: partial(self._configure_pins, port + at) for at in (0x00, 0x20, 0x24)}
        self._ecc_flags = [0, 0]
        for bank in (0, 1):
            self.readers[_FLASH_ECCR + 4 * bank] = partial(self._ecc_flags.__getitem__, bank)
            self.writers[_FLASH_ECCR + 4 * bank] = partial(self._clear_ecc_flags, bank)

    def check_access(self, address: int) -> None:
        if gate := _GATES.get(address & -_BLOCK):
            name, register, bit = gate
            if not self._value(register) >> bit & 1:
                raise Fault(f"used {name} while its clock was off")

    def pending(self) -> int | None:
        if self._receiving() and self._value(_USART1) & _RXNEIE and self._value(_NVIC_ENABLE) >> _USART_IRQ & 1:
            return FIRST_IRQ_VECTOR + _USART_IRQ
        if self.now() < self.next_tick():
            return None
        self._tick()
        return SYSTICK_VECTOR

    def next_tick(self) -> float:
        running = self._value(_SYSTICK_CTRL) & 7 == 7
        return self._ticked + (self._value(_SYSTICK_LOAD) + 1) / self._hz if running else math.inf

    def read_torn(self, address: int) -> None:
        self._ecc_flags[self._swapped() ^ (address - _ORIGIN) // _BANK] |= _ECCD

    def was_reset(self, cause: ResetCause) -> None:
        self.values[_RCC + 0x60] = 0x24000000 if cause == ResetCause.WATCHDOG else 0x14000000

    def _value(self, address: int) -> int:
        return self.values.get(address, 0)

    def _tick(self) -> None:
        self._ticked = self.now()

    def _count(self) -> int:
        running = self._value(_TIM2) & 1
        return int((self.read_timer() - self._counted_from) * self._hz / (self._prescaler + 1)) if running else 0

    def _update_timer(self, _: int) -> None:
        self._prescaler, self._counted_from = self._value(_TIM2_PSC), self.now()

    def _set_pll(self, _: int) -> None:
        if self.values[_RCC] & _PLLON:
            raise Fault("changed the PLL while it ran")

    def _switch_clock(self, choice: int) -> None:
        hz, pll = _INTERNAL_HZ, self._value(_RCC_PLLCFGR)
        if choice & 7:
            if (choice & 7, pll & 3) != (2, 2) or not (self.values[_RCC] & _PLLON and pll & _PLLREN):
                raise Fault("chose a clock that does not run; this board has no crystal")
            oscillator = hz / ((pll >> 4 & 7) + 1) * (pll >> 8 & 0x7F)
            hz = oscillator / ((pll >> 29) + 1)
            if not 96e6 <= oscillator <= 344e6 or not pll >> 29 or hz > _HIGHEST_HZ:
                raise Fault(f"ran the PLL outside its range, at {oscillator / 1e6:g} MHz for {hz / 1e6:g} MHz")
        self._check_wait_states(self.values[_FLASH], hz)
        self._hz = hz

    def _check_wait_states(self, access: int, hz: float) -> None:
        if hz > ((access & 7) + 1) * _HZ_PER_WAIT_STATE:
            raise Fault(f"ran at {hz / 1e6:g} MHz with too few wait states for flash")

    def _mode(self, port: int, pin: int) -> int:
        return self.values[port] >> 2 * pin & 3

    def _configure_pins(self, address: int, value: int) -> None:
        self.values[address] = value
        self._joined = {
            job
            for job, pins in _USART_PINS.items()
            for port, pin, function in pins
            if self._mode(port, pin) == _ALTERNATE
            and self._value(port + 0x20 + pin // 8 * 4) >> pin % 8 * 4 & 15 == function
        }
        self._set_levels(0)

    def _set_levels(self, mask: int) -> None:
        self._levels = self._levels & ~(mask >> 16) | mask & 0xFFFF
        self.pins = {
            name: self._mode(_GPIOB, pin) == _OUTPUT and bool(self._levels >> pin & 1)
            for name, pin in self.pin_numbers.items()
        }

    def _control_usart(self, control: int) -> None:
        if (control ^ self._value(_USART1)) & _FORMAT:
            self._set_usart_format(control)

    def _set_usart_format(self, _: int) -> None:
        if self._value(_USART1) & _UE:
            raise Fault("changed the format of USART1 while it was on")

    def _receiving(self) -> bool:
        return bool(self.received) and "rx" in self._joined and self._value(_USART1) & (_UE | _RE) == _UE | _RE

    def _transmit(self, byte: int) -> None:
        on = self._value(_USART1) & (_UE | _TE) == _UE | _TE
        self.driving = on and self._joined >= {"tx", "drive"} and bool(self._value(_USART1_CR3) & _DEM)
        self.send_byte(byte)

    def _swapped(self) -> bool:
        return not self.values[_FLASH_OPTR] & _NSWAP_BANK

    def _clear_ecc_flags(self, bank: int, flags: int) -> None:
        self._ecc_flags[bank] &= ~flags

    def _unlock_flash(self, key: int) -> None:
        expected = 0xCDEF89AB if self.values.get(_FLASH_KEYR) == 0x45670123 else 0x45670123
        if not self._locked or key != expected:
            raise Fault("wrote a wrong or needless key to the flash controller")
        self._locked = key != 0xCDEF89AB

    def _flash_status(self) -> int:
        """Nothing stays busy, and a broken rule stops the chip, so no flag is ever set."""
        stores = self.take_stores()
        if stores and (self._locked or self._value(_FLASH_CR) & (_PG | _PER) != _PG):
            raise Fault(f"wrote to flash at {stores[0][0]:#x} without unlocking it and setting PG")
        while stores:
            (address, first), (following, second), *stores = *stores, *[(0, b"")] * (len(stores) == 1)
            if address % _UNIT or (following, len(first), len(second)) != (address + 4, 4, 4):
                raise Fault(f"programmed flash at {address:#x}, and not as two words of one 64-bit unit")
            self.program(address, first + second)
        return 0

    def _control_flash(self, command: int) -> None:
        self._flash_status()
        if self._locked and command != command & 0xC0000000:
            raise Fault("gave a command to the flash controller while it was locked")
        self._locked |= bool(command & _LOCK)
        if command & _STRT:
            if command & 0x8007 != _PER:
                raise Fault("started an operation on flash that is not the erasure of one page")
            self.erase(_ORIGIN + _BANK * (bool(command & _BKER) ^ self._swapped()) + _PAGE * (command >> 3 & 0x7F))
