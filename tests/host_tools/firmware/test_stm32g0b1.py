"""The virtual STM32G0B1 stops a port that breaks a rule of the chip, and the real port survives torn flash."""

import shutil

import pytest

from dgaforge.codegen.device.registers import UNLOCK_KEY, Status
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.firmware.virtual.stm32g0b1 import Stm32g0b1
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.errors import CheckError, DgaError
from tests.boards import built


def mistaken(tmp_path, file, right, wrong):
    port = shutil.copytree(built("stm32g0b1").folder / "board", tmp_path / "port")
    text = (port / file).read_text(encoding="utf-8")
    assert right in text
    (port / file).write_text(text.replace(right, wrong), encoding="utf-8")
    return build(built("stm32g0b1").model, port, tmp_path / "build").folder


def store(running, baud):
    with connect(Connection(running.port)) as device:
        device.write(unlock=UNLOCK_KEY)
        device.write(baud=baud)


def stored(running):
    with connect(Connection(running.port)) as device:
        values = device.read("baud", "status")
    assert not values["status"] & Status.STORAGE_FAILED
    return values["baud"]


def rare(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize(
    ("file", "right", "wrong", "message"),
    [
        ("port.c", "SYSCFGEN | USART1EN;", "SYSCFGEN;", "used USART1 while its clock was off"),
        rare("port.c", "SYSCFGEN | USART1EN;", "USART1EN;", "used SYSCFG while its clock was off"),
        rare("port.c", "RCC_APBENR1 |= TIM2EN;", "", "used TIM2 while its clock was off"),
        rare("pins.h", "RCC_IOPENR |= BIT(pin / 16u);", "RCC_IOPENR = 1;", "used GPIOB while its clock was off"),
        rare("port.c", "WAIT_STATES = 2", "WAIT_STATES = 1", "too few wait states"),
        rare("port.c", "#define CORE_MHZ 64u", "#define CORE_MHZ 72u", "outside its range"),
        rare("port.c", "| RXNEIE | TE | RE;", "| RXNEIE | TE | RE | UE;", "format of USART1 while it was on"),
        rare("flash.c", "FLASH_KEYR = 0x45670123u;", "", "wrong or needless key"),
        rare("flash.c", "if (FLASH_CR & LOCK) {", "if (0) {", "while it was locked"),
        rare("flash.c", "begin(PG)", "begin(0)", "without unlocking it and setting PG"),
        rare("flash.c", "REG(address + 4u) = second;", "", "not as two words"),
        rare("flash.c", "upper != swapped ? BKER : 0u", "0u", "outside its storage"),
        ("flash.c", "REG(address) = first;", "address &= ~8u; REG(address) = first;", "twice without erasing"),
    ],
)
def test_a_port_that_breaks_a_rule_is_stopped(tmp_path, file, right, wrong, message):
    with pytest.raises(CheckError, match=message), VirtualBoard(mistaken(tmp_path, file, right, wrong)) as running:
        store(running, 9600)


@pytest.mark.full
@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [("pins.h", "DRIVE_FUNCTION = 4", "DRIVE_FUNCTION = 1"), ("port.c", "USART_CR3 = DEM;", "")],
)
def test_without_its_direction_pin_it_is_silent(tmp_path, file, right, wrong):
    with VirtualBoard(mistaken(tmp_path, file, right, wrong)) as running, pytest.raises(DgaError):
        store(running, 9600)


@pytest.mark.parametrize("options", [Stm32g0b1.options, Stm32g0b1.options & ~(1 << 20)], ids=["plain", "swapped"])
def test_torn_units_lose_only_their_own_record_in_either_bank(options, monkeypatch):
    monkeypatch.setattr(Stm32g0b1, "options", options)
    with VirtualBoard(built("stm32g0b1").folder) as running:
        memory = running.storage.memory
        store(running, 9600)
        before = memory[:]
        store(running, 38400)
        units = [at for at in range(0, len(before), 8) if memory[at : at + 8] != before[at : at + 8]]
        free = [at + 8 for at in units if memory[at + 8 : at + 2048].startswith(b"\xff" * 64)]
        assert len(units) > 8 and free
        for at in units + free:
            running.storage.tear(at)
        running.reset()
        assert stored(running) == 9600
        store(running, 57600)
        running.reset()
        assert stored(running) == 57600
