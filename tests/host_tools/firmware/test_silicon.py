"""What real chips need of the ports, though an emulator would run without it."""

import json
import shutil

import pytest

from dgaforge.codegen.device.registers import UNLOCK_KEY, ResetCause
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.firmware.virtual.chip import Storage
from dgaforge.host_tools.firmware.virtual.chips import CHIPS
from dgaforge.host_tools.firmware.virtual.unicorn_chip import SERIAL
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from tests.boards import built
from tests.toolchains import toolchain

UCSR0A, UBRR0 = 0x8000C0, 0x8000C4


def powered(firmware):
    return CHIPS[firmware.board.chip](firmware.board, firmware.flash_contents(), Storage(firmware.board, None))


def started(chip):
    while not chip.run():
        pass
    return chip


@pytest.mark.parametrize(("revision", "needed"), [(0, True), (1, True), (3, True), (4, False), (9, False)])
def test_the_nrf51_powers_its_ram_and_mends_anomaly_26_only_where_it_is(revision, needed):
    chip = powered(built("nrf51"))
    chip.values |= {0xF0000FE0: 1, 0xF0000FE4: 0x40, 0xF0000FE8: revision << 4 | 0xC, 0x40000524: 0x10000}
    values = started(chip).values
    assert (values[0x40000524], values[0x40000554]) == (0x10003, 3)
    assert (values.get(0x40000504), values.get(0x40006C18)) == ((0xC007FFDF, 0x8000) if needed else (None, None))


def test_the_nrf51s_uart_keeps_its_pins_unless_board_json_moves_it(tmp_path):
    port = shutil.copytree(built("nrf51").folder / "board", tmp_path / "port")
    data = json.loads((port / "board.json").read_bytes())
    data["pins"] |= {"tx": 18, "rx": 16, "drive": 20}
    (port / "board.json").write_text(json.dumps(data), encoding="utf-8")
    moved = build(built("nrf51").model, port, tmp_path / "build")
    for firmware, pins in ((built("nrf51"), (24, 25)), (moved, (18, 16))):
        values = started(powered(firmware)).values
        assert (values[0x4000250C], values[0x40002514]) == pins
    with VirtualBoard(moved.folder) as running, connect(Connection(running.port)) as device:
        assert device.read("baud") == {"baud": 19200}


def test_the_fe310_reads_its_flash_at_half_the_cores_rate():
    assert started(powered(built("fe310"))).values[0x10014000] == 0


def test_the_stm32g0b1_runs_at_64_mhz_and_stays_open_to_a_debugger():
    chip = powered(built("stm32g0b1"))
    chip.values[0x40022000] |= 0x10000  # it was blank at power-on
    values = started(chip).values
    assert values[0x40022000] & 0x50107 == 0x40002
    assert (chip._hz, values[0x40000028] + 1, round(64e6 / values[0x4001380C], -2)) == (64e6, 64, 19200)


@pytest.mark.parametrize(("board", "size"), [("stm32g0b1", 12), ("stm32f405", 12), ("nrf51", 8), ("fe310", 0)])
def test_the_serial_number_is_the_chips(board, size):
    with VirtualBoard(built(board).folder) as running, connect(Connection(running.port)) as device:
        assert device.read("serial") == {"serial": SERIAL[12 - size :].hex().upper()}


@pytest.mark.parametrize("board", ["stm32g0b1", "nrf51"])
def test_the_ports_headers_work_from_cpp(board):
    folder = built(board).folder
    compiler = toolchain("cortex-m0", "gcc", "-x", "c++", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-Isrc")
    assert compiler.run(*(folder / "board").glob("*.h"), cwd=folder) == ""


def test_three_nops_follow_the_stm32f405s_sleep():
    assert built("stm32f405").flash_contents().count(b"\x30\xbf" + 3 * b"\x00\xbf") == 1


@pytest.mark.parametrize(("baud", "bridge"), [(9600, 9615), (19200, 19231), (38400, 38462), (57600, 58824)])
def test_the_uno_has_the_rate_of_its_usb_bridge(baud, bridge):
    with VirtualBoard(built("atmega328p").folder) as running, connect(Connection(running.port)) as device:
        device.write(unlock=UNLOCK_KEY)
        device.write(baud=baud)
        device.read("baud")
        divider = int.from_bytes(running._chip.read_memory(UBRR0, 2), "little") + 1
        divider *= 8 if running._chip.read_memory(UCSR0A, 1)[0] & 2 else 16
    assert round(16e6 / divider) == bridge


HANGS_ONCE = """
#include <avr/eeprom.h>
#include <avr/io.h>

#include "dga_port.h"

/* As the stock boot loader does. */
__attribute__((naked, used, section(".init5"))) static void clear_the_cause(void)
{
    MCUSR = 0;
}

bool dga_port_sensor(uint32_t gas[9])
{
    if (eeprom_read_byte((uint8_t *)100)) {
        eeprom_write_byte((uint8_t *)100, 0);
        for (;;) {
        }
    }
    return false;
}
"""


@pytest.mark.full
@pytest.mark.parametrize(("hangs", "cause"), [(True, ResetCause.WATCHDOG), (False, ResetCause.UNKNOWN)])
def test_the_uno_knows_a_watchdog_reset_though_its_boot_loader_clears_the_cause(tmp_path, hangs, cause):
    port = shutil.copytree(built("atmega328p").folder / "board", tmp_path / "port")
    (port / "sensor.c").write_text(HANGS_ONCE.replace("if (", f"if ({hangs:d} && "), encoding="utf-8")
    firmware = build(built("atmega328p").model, port, tmp_path / "build")
    with VirtualBoard(firmware.folder) as running, connect(Connection(running.port)) as device:
        assert device.read("reset_cause") == {"reset_cause": cause}
