"""The journal alone, on simulated flash that programs each unit once and tears it when the power is cut."""

import subprocess
from pathlib import Path

import pytest

from dgaforge.codegen.templates import source
from tests.toolchains import toolchain


@pytest.fixture(scope="module", params=[4, 8, 16, 32])
def cut_power(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    for path in (
        "monitor/dga_store.c",
        "monitor/dga_store.h",
        "device/dga_port.h",
        "device/dga_crc.c",
        "device/dga_crc.h",
    ):
        (folder / Path(path).name).write_text(source(path), encoding="utf-8")
    sizes = {"PAGE_SIZE": 2048, "PAGE_COUNT": 6, "PROGRAM_SIZE": request.param}
    lines = ["#define DGA_MAP_ROM\n", *(f"#define DGA_{n} {v}u\n" for n, v in sizes.items())]
    (folder / "dga_map.h").write_text("".join(lines), encoding="utf-8")
    compiler = toolchain("portable", "gcc", "-O1", "-fsanitize=undefined", "-fno-sanitize-recover", "-I.")
    compiler.run(Path(__file__).with_name("power_cuts.c"), "-o", "cuts", cwd=folder)

    def run(*arguments):
        done = subprocess.run([folder / "cuts", *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return map(int, done.stdout.split())

    return run


CUTS = [3000, pytest.param(50_000, marks=pytest.mark.full)]


@pytest.mark.parametrize("cuts", CUTS)
def test_cuts_lose_nothing_acknowledged_and_no_unit_is_programmed_twice(cut_power, cuts):
    appends, torn_reads, cut_erases, repeats, layouts = cut_power(cuts, 1, 0)
    assert appends > cuts / 2 and torn_reads > cuts and cut_erases > cuts / 50 and layouts > 10 and repeats == 0


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("flash", [1, 2], ids=["refuses", "takes"])
def test_a_cut_that_left_no_trace_loses_nothing_and_with_error_correction_only_repeats_zeros(cut_power, flash, cuts):
    *_, repeats, _ = cut_power(cuts, 2, flash)
    assert repeats > 10
