import json
import re
import shutil

import pytest

from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.errors import InputError
from tests.boards import built
from tests.toolchains import toolchain

# strtok, strtol and rand keep state in the library.
SENSOR = """
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "dga_port.h"

static char reply[] = "400,99999999999";

bool dga_port_sensor(uint32_t gas[9])
{
    static bool done;
    if (done) {
        return false;
    }
    done = true;
    gas[0] = strlen(reply);
    const float raw = (float)strtol(strtok(reply, ","), NULL, 10);
    gas[1] = (uint32_t)lroundf(100 * sqrtf(raw));
    gas[2] = (uint32_t)lroundf(100 * logf(raw));
    gas[3] = strtol(strtok(NULL, ","), NULL, 10) > 0 && errno == ERANGE;
    gas[4] = rand() != rand();
    return true;
}
"""

# It counts right quotients and remainders. Signed division is the compiler's own, which must link beside ours.
DIVIDER = """
#include "dga_port.h"

static const volatile uint32_t cases[][4] = {CASES};
static volatile int32_t negative = -100, divisor = 3;

bool dga_port_sensor(uint32_t gas[9])
{
    static bool done;
    if (done) {
        return false;
    }
    done = true;
    gas[0] = gas[1] = 0;
    for (unsigned i = 0; i < sizeof cases / sizeof *cases; i++) {
        gas[0] += cases[i][0] / cases[i][1] == cases[i][2];
        gas[1] += cases[i][0] % cases[i][1] == cases[i][3];
    }
    gas[2] = -(negative / divisor);
    return true;
}
"""


def port(tmp_path, board, sensor=SENSOR):
    folder = shutil.copytree(built(board).folder / "board", tmp_path / "port")
    (folder / "sensor.c").write_text(sensor, encoding="utf-8")
    return folder


@pytest.mark.parametrize(
    "board",
    ["stm32g0b1", "fe310", *(pytest.param(name, marks=pytest.mark.full) for name in ("stm32f405", "atmega328p"))],
)
def test_a_driver_uses_the_c_library_under_gcc(tmp_path, board):
    toolchain(built(board).board.cpu, "gcc")
    firmware = build(built(board).model, port(tmp_path, board), tmp_path / "build", compiler="gcc")
    with VirtualBoard(firmware.folder) as running, connect(Connection(running.port)) as device:
        assert tuple(device.read("live_gas")["live_gas"][:5]) == (15, 2000, 599, 1, 1)
    parts = {part["name"]: part for part in json.loads((firmware.folder / "sbom.cdx.json").read_text())["components"]}
    library = {"fe310": "picolibc", "atmega328p": "avr-libc"}.get(board, "newlib")
    assert re.fullmatch(r"[\d.]+", parts[library]["version"])


@pytest.mark.parametrize("compiler", ["zig", pytest.param("gcc", marks=pytest.mark.full)])
def test_a_cortex_m0_divides_as_python_does(tmp_path, compiler):
    toolchain("cortex-m0", compiler)
    edges = [1, 2, 3, 60, 0xFFFF, 0x10000, 38_500_000, 0x7FFFFFFF, 0x80000000, 0x80000001, 0xFFFFFFFE, 0xFFFFFFFF]
    cases = ", ".join(f"{{{a}u, {b}u, {a // b}u, {a % b}u}}" for a in [0, *edges] for b in edges)
    folder = port(tmp_path, "nrf51", DIVIDER.replace("CASES", cases))
    firmware = build(built("nrf51").model, folder, tmp_path / "build", compiler=compiler)
    with VirtualBoard(firmware.folder) as running, connect(Connection(running.port)) as device:
        assert tuple(device.read("live_gas")["live_gas"][:3]) == (13 * 12, 13 * 12, 33)


def test_a_driver_in_cpp_is_refused_and_not_left_out(tmp_path):
    folder = port(tmp_path, "nrf51")
    (folder / "sensor.c").rename(folder / "sensor.cpp")
    with pytest.raises(InputError, match=r"sensor.cpp.*--sources-only"):
        build(built("nrf51").model, folder, tmp_path / "build")


def test_under_zig_the_error_says_to_use_gcc(tmp_path):
    with pytest.raises(InputError, match=r"sensor.c includes <errno.h>.*--compiler gcc"):
        build(built("nrf51").model, port(tmp_path, "nrf51"), tmp_path / "build")


@pytest.mark.full
@pytest.mark.parametrize("board", ["nrf51", "fe310"])
def test_a_driver_that_wants_a_heap_is_told_that_there_is_none(tmp_path, board):
    toolchain(built(board).board.cpu, "gcc")
    folder = port(tmp_path, board, SENSOR.replace("strlen(reply)", "(uintptr_t)malloc(4)"))
    with pytest.raises(InputError, match="no heap"):
        build(built(board).model, folder, tmp_path / "build", compiler="gcc")
