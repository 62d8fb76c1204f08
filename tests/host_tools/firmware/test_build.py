import json
import re
import shutil
import subprocess

import pytest

from dgaforge.codegen.device.boards import BOARDS
from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.manifest import load_build
from dgaforge.trainer.errors import InputError
from tests.boards import built
from tests.models import example, network
from tests.support import dgaforge, need
from tests.toolchains import toolchain


def port_with(tmp_path, board, **changes):
    folder = shutil.copytree(built(board).folder / "board", tmp_path / "port", dirs_exist_ok=True)
    data = json.loads((folder / "board.json").read_bytes()) | changes
    (folder / "board.json").write_text(json.dumps(data), encoding="utf-8")
    return folder


@pytest.mark.parametrize("board", BOARDS)
def test_a_build_repeats_byte_for_byte_and_holds_no_path(tmp_path, board):
    first = built(board)
    manifest = json.loads(dgaforge("build", "--board", board, "-o", tmp_path, "--json").stdout)
    assert manifest == first.to_json() == load_build(tmp_path).to_json()
    assert load_build(tmp_path).altered() == []
    assert not re.search(rb"/(tmp|usr|opt|home|root)/|site-packages", first.elf.read_bytes())


@pytest.mark.parametrize("board", BOARDS)
def test_the_three_images_agree_with_binutils(tmp_path, board):
    program = {"fe310": "riscv64-unknown-elf", "atmega328p": "avr"}.get(board, "arm-none-eabi") + "-objcopy"
    need(program)
    folder = built(board).folder
    for source in (["firmware.elf"], ["-I", "ihex", "firmware.hex"]):
        command = [program, "-O", "binary", "--gap-fill", "0xFF", *source, tmp_path / "raw"]
        assert subprocess.run(command, cwd=folder, capture_output=True, check=True).stderr == b""
        assert (tmp_path / "raw").read_bytes() == (folder / "firmware.bin").read_bytes()


@pytest.mark.parametrize("board", BOARDS)
def test_the_sources_compile_without_a_warning(board):
    target = built(board)
    flags = ["-Os", "-std=gnu99", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror", "-fsyntax-only"]
    units = [name for name in target.sha256 if name.endswith(".c")]
    assert toolchain(target.board.cpu, "gcc", *flags).run("-Isrc", "-Iboard", *units, cwd=target.folder) == ""


@pytest.mark.parametrize(("board", "tools"), [("stm32f405", "arm-none-eabi"), ("fe310", "riscv64-unknown-elf")])
@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_code_that_runs_while_flash_is_busy_needs_nothing_in_flash(board, tools, compiler):
    """No emulator takes flash away meanwhile, so the code is read instead."""
    need(f"{tools}-objdump")
    firmware = built(board, compiler)
    listing = subprocess.check_output([f"{tools}-objdump", "-d", "-j", ".data", firmware.elf], text=True)
    flash = firmware.board.flash
    addresses = [int(text, 16) for text in re.findall(r"(?:\.word\s+0x|[\s,])([0-9a-f]{7,8})(?= <|$)", listing, re.M)]
    assert "<dga_rtu_received>:" in listing and len(addresses) > 10
    assert [hex(address) for address in addresses if 0 <= address - flash.origin < flash.size] == []


def test_sources_for_a_core_with_no_compiler_here(tmp_path):
    port = port_with(tmp_path, "nrf51", cpu="portable", name="mine")
    assert "--sources-only" in dgaforge("build", "--board", port, "-o", tmp_path / "out", status=2).stderr
    dgaforge("build", "--board", port, "-o", tmp_path / "out", "--sources-only", "--base", "0xFA0")
    assert "DGA_BASE_ADDRESS 4000u" in (tmp_path / "out/src/dga_map.h").read_text(encoding="utf-8")
    assert toolchain("portable", "gcc").run("-std=c99", "-fsyntax-only", *(tmp_path / "out/src").glob("*.c")) == ""


def test_the_report(tmp_path):
    text, size = dgaforge("build", "-o", tmp_path).stdout, load_build(tmp_path).footprint
    assert size.flash == (tmp_path / "firmware.bin").stat().st_size
    for figure in (size.flash, size.ram + size.stack, size.stack, size.worst, size.cycles, size.cycle_bound):
        assert f"{figure:,}" in text


@pytest.mark.parametrize(
    ("board", "compiler"), [("nrf51", "zig"), ("nrf51", "gcc"), ("fe310", "zig"), ("atmega328p", "gcc")]
)
def test_an_image_too_large_for_flash_is_refused_with_the_excess(tmp_path, board, compiler):
    fitting = built(board, None if compiler == "zig" or board == "atmega328p" else compiler)
    port = port_with(tmp_path, board, flash=[fitting.board.flash.origin, fitting.footprint.flash - 1000])
    with pytest.raises(InputError, match=r"1,000 bytes over its [\d,]+ bytes of flash"):
        build(fitting.model, port, tmp_path / "out", compiler=compiler)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("short", "message"), [(8, "the stack are 8 bytes over"), (2000, "bytes of RAM")])
def test_too_little_ram_is_refused(tmp_path, short, message):
    fitting = built("nrf51")
    port = port_with(tmp_path, "nrf51", ram=["0x20000000", fitting.footprint.ram + fitting.footprint.stack - short])
    with pytest.raises(InputError, match=message):
        build(fitting.model, port, tmp_path / "out")


def with_sensor(tmp_path, board, body):
    port = port_with(tmp_path, board)
    (port / "sensor.c").write_text(f'#include "dga_port.h"\nbool dga_port_sensor(uint32_t gas[9]) {{ {body} }}\n')
    return port


@pytest.mark.parametrize(("board", "size"), [("nrf51", 13000), ("atmega328p", 1100)])
def test_a_driver_whose_stack_does_not_fit_is_refused(tmp_path, board, size):
    port = with_sensor(tmp_path, board, f"volatile uint8_t line[{size}]; line[gas[0]] = 0; return line[1];")
    with pytest.raises(InputError, match=r"the variables and the stack are [\d,]+ bytes over"):
        build(example(), port, tmp_path / "out")


def test_a_driver_whose_stack_has_no_bound_is_named(tmp_path):
    port = with_sensor(tmp_path, "nrf51", "static bool (*volatile read)(uint32_t *); return read && !read(gas);")
    text = dgaforge("build", "--board", port, "-o", tmp_path / "out").stdout
    assert "The stack has no bound, because dga_port_sensor calls through a pointer." in text
    assert not load_build(tmp_path / "out").footprint.stack_bounded and built("nrf51").footprint.stack_bounded


@pytest.mark.parametrize("hidden", [(100, 100), (130, 130)])
def test_a_model_too_large_for_the_atmega(tmp_path, hidden):
    toolchain("avr")
    with pytest.raises(InputError, match=r"does not fit the atmega328p: .* [\d,]+ bytes over"):
        build(quantise(*network(hidden=hidden)), "atmega328p", tmp_path)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "reads versions 1 and 2"),
        ({"cpu": "z80"}, "cpu must be"),
        ({"name": "a*/b"}, "name must be"),
        ({"flash": [0]}, "cannot be used"),
        ({"page_size": 0}, "storage needs"),
        ({"storage": [0, 8192]}, "outside flash"),
    ],
)
def test_a_bad_board_file_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        build(example(), port_with(tmp_path, "nrf51", **changes), tmp_path / "out")


def test_bad_options(tmp_path):
    assert "nrf51, stm32f405" in dgaforge("build", "--board", "esp32", "-o", tmp_path, status=2).stderr
    assert "base address" in dgaforge("build", "--base", 65000, "-o", tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "not a build folder"),
        ("", "cannot be read"),
        ("[]", "cannot be read"),
        ("{}", "has no 'format'"),
        ('{"format": "dgaforge-firmware", "version": 3, "generator": "dgaforge 9"}', "dgaforge 9 wrote it"),
    ],
)
def test_a_bad_manifest_is_named(tmp_path, text, message):
    if text is not None:
        (tmp_path / "manifest.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_build(tmp_path)
