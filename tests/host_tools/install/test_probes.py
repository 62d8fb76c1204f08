"""What OpenOCD and pyOCD are told to do, carried out on the identifying words of chips, since no probe is attached."""

import os
import subprocess
import sys

import pytest

from dgaforge.codegen.device.boards import load_board
from dgaforge.host_tools.install.flash import flash
from dgaforge.host_tools.install.programmers import TOOLS, Route
from dgaforge.trainer.errors import CheckError, InputError, UnavailableError
from tests.boards import built
from tests.support import need

M0, M0_PLUS, M4 = ({0xE000ED00: cpuid} for cpuid in (0x410CC200, 0x410CC601, 0x410FC241))
CHIPS = {
    "nrf51": M0 | {0x10000010: 1024, 0x10000014: 256},
    "nRF51 of 128 KB": M0 | {0x10000010: 1024, 0x10000014: 128},
    "micro:bit v2": M4 | {0x10000010: 4096, 0x10000014: 128, 0xE0042000: 0},
    "stm32f405": M4 | {0xE0042000: 0x10076413, 0x1FFF7A20: 0x0400C000},
    "STM32F407 of 512 KB": M4 | {0xE0042000: 0x10076413, 0x1FFF7A20: 0x0200C000},
    "STM32F411": M4 | {0xE0042000: 0x10006431, 0x1FFF7A20: 0x0200C000},
    "STM32F429": M4 | {0xE0042000: 0x20016419, 0x1FFF7A20: 0x0800C000},
    "stm32g0b1": M0_PLUS | {0x40015800: 0x10016467, 0x1FFF75E0: 0xFFFF0200},
    "STM32G0B1 of 256 KB": M0_PLUS | {0x40015800: 0x10016467, 0x1FFF75E0: 0xFFFF0100},
    "STM32G071": M0_PLUS | {0x40015800: 0x20006460, 0x1FFF75E0: 0xFFFF0080},
}


def openocd(*arguments):
    need("openocd")
    return subprocess.run(["openocd", *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.mark.parametrize("board", ["nrf51", "stm32f405", "stm32g0b1"])
def test_openocd_accepts_the_configuration_and_programs_only_the_right_chip(board):
    [step] = TOOLS["openocd"].steps(load_board(board), 0, Route(probe="0123"))
    for chip, words in CHIPS.items():
        memory = " ".join(f"{address:#x} {word}" for address, word in words.items())
        stand_ins = [f"proc {name} args {{echo {name}}}" for name in ("init", "halt", "resume", "mmw")]
        stand_ins += [f"proc mrw at {{dict get {{{memory}}} $at}}", "proc program args {echo written; shutdown}"]
        done = openocd("-c", "noinit", *step.arguments[:-1], "; ".join(stand_ins), "-c", step.arguments[-1])
        if chip == board:
            assert done.returncode == 0 and "written" in done.stdout, done.stdout
        else:
            assert done.returncode and "resume\nanother chip" in done.stdout and "written" not in done.stdout, chip


def test_openocd_has_the_probes_number_before_the_hifive1s_file_opens_it():
    [step] = TOOLS["openocd"].steps(load_board("fe310"), 0, Route(probe="0123"))
    done = openocd("-c", "proc init {} {echo opened; shutdown}", "-c", "proc note args {echo $args}", *(
        word.replace("adapter serial 0123", "adapter serial 0123; note numbered") for word in step.arguments
    ))  # fmt: skip
    assert done.returncode == 0 and done.stdout.index("numbered") < done.stdout.index("opened"), done.stdout


# Calls a script's hooks in pyOCD's order.
PYOCD = """#!{python}
import sys
from types import SimpleNamespace
assert {{"--no-wait", "sector", "--no-reset"}} <= set(sys.argv)
image = open("firmware.bin", "rb").read()
target = SimpleNamespace(read32={words}.get, read_memory_block8=lambda at, size: list({flash}))
target.reset = target.resume = lambda: None
hooks = dict(target=target, exceptions=SimpleNamespace(Error=SystemExit))
exec(open(sys.argv[sys.argv.index("--script") + 1]).read(), hooks)
try:
    hooks["did_connect"]()
finally:
    hooks["will_disconnect"]()
"""


@pytest.mark.parametrize(
    ("chip", "contents", "error"),
    [
        ("nrf51", "image", None),
        ("nrf51", "image[:-1] + bytes([image[-1] ^ 1])", CheckError),
        ("nrf51", "sys.exit(0)", UnavailableError),
        ("micro:bit v2", "image", InputError),
        ("nRF51 of 128 KB", "image", InputError),
    ],
)
def test_pyocd_checks_the_chip_and_reads_back(tmp_path, monkeypatch, chip, contents, error):
    folder, program = built("nrf51").folder, tmp_path / "pyocd"
    program.write_text(PYOCD.format(python=sys.executable, words=CHIPS[chip], flash=contents), encoding="utf-8")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    if error:
        with pytest.raises(error):
            flash(folder, Route())
    else:
        assert flash(folder, Route()).written
