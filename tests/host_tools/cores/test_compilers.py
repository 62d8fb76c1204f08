import shutil

import pytest

from dgaforge.codegen.cores import BY_CODE, CORES
from dgaforge.host_tools.cores.compilers import find_compiler, own_compiler
from dgaforge.trainer.errors import InputError, UnavailableError
from tests.support import need

ARM = "arm-none-eabi-gcc"


@pytest.mark.parametrize(
    ("cpu", "command", "flags", "found"),
    [
        ("cortex-m0", None, "-O2", "cortex-m0"),
        ("cortex-m0", "zig", "-mcpu=cortex-m4 -mthumb", "cortex-m4"),
        ("cortex-m4", ARM, "", "cortex-m4"),
        ("portable", ARM, "-mcpu=cortex-m0plus", "cortex-m0"),
        ("cortex-m0", f"{ARM} -mcpu=cortex-m7", "-Os", "cortex-m4"),
        ("cortex-m4", ARM, "-mcpu=cortex-m3", "cortex-m3"),
        ("cortex-m4", ARM, "-mcpu=cortex-m33+nodsp", "cortex-m33"),
        ("portable", "clang", "--target=riscv32-unknown-elf", "rv32"),
        ("portable", "avr-gcc", "-mmcu=atmega2560", "avr"),
        ("portable", "clang", "", "portable"),
    ],
)
def test_the_flags_choose_the_core(cpu, command, flags, found):
    if command not in (None, "zig"):
        need(command.split()[0])
    assert own_compiler(cpu, command, flags).cpu == found


@pytest.mark.parametrize(
    ("cpu", "command", "flags", "message"),
    [
        ("cortex-m4", "clang", "", "builds for this computer, not cortex-m4"),
        ("portable", ARM, "", "cannot be emulated"),
        ("cortex-m4", ARM, "-mbig-endian", "the emulator lacks"),
        ("avr", "zig", "", "zig cannot build for avr"),
        ("rv32", "zig", '-DA="b', "quotation mark"),
        ("rv32", "zig", "--no-such-flag", "no-such-flag"),
    ],
)
def test_a_compiler_that_cannot_serve_is_refused(cpu, command, flags, message):
    if command != "zig":
        need(command)
    with pytest.raises(InputError, match=message):
        own_compiler(cpu, command, flags)


def test_released_cores_keep_their_register_codes():
    assert [BY_CODE[code].name for code in range(5)] == ["portable", "cortex-m0", "cortex-m4", "rv32", "avr"]
    assert list(BY_CODE) == list(range(len(CORES)))


def test_spaces_and_backslashes_survive(tmp_path):
    need("clang")
    program = tmp_path / "my tools" / "clang"
    program.parent.mkdir()
    program.symlink_to(shutil.which("clang"))
    compiler = own_compiler("portable", str(program), r'-I"C:\My Board\inc" -IC:\sdk')
    assert compiler.flags == (r"-IC:\My Board\inc", r"-IC:\sdk")


def test_a_missing_compiler_is_named_with_its_package(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match="apt install gcc-avr"):
        find_compiler("avr")
    assert find_compiler("cortex-m0").version().startswith("clang")
