"""The library is clean under the strictest settings that makers use."""

import subprocess
from itertools import product

import pytest

from dgaforge.codegen.cores import CORES
from dgaforge.host_tools.cores.compilers import own_compiler
from dgaforge.host_tools.generated.folder import generate
from dgaforge.host_tools.vectors.saved import write_vectors
from tests.models import KINDS, example
from tests.support import need
from tests.toolchains import toolchain

STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wsign-conversion", "-Wshadow", "-Wundef", "-Wpedantic", "-Werror"]
LANGUAGES = {"c99": ["-std=c99", "-Wmissing-prototypes", "-Wstrict-prototypes"], "c++": ["-x", "c++", "-std=c++11"]}
CLANG = {
    "portable": "",
    "cortex-m0": "--target=thumbv6m-none-eabi -ffreestanding",
    "cortex-m4": "--target=thumbv7em-none-eabihf -mcpu=cortex-m4 -ffreestanding",
    "cortex-m3": "--target=thumbv7m-none-eabi -ffreestanding",
    "cortex-m33": "--target=thumbv8m.main-none-eabi -mcpu=cortex-m33 -ffreestanding",
    "rv32": "--target=riscv32-unknown-elf -march=rv32imc -ffreestanding",
    "avr": "",  # Clang sees the kernel's plain C path
}


def sampled(*choices):
    """Every model with every choice; by default, one model for each, taking turns."""
    for (turn, choice), (index, kind) in product(enumerate(product(*choices)), enumerate(KINDS)):
        yield pytest.param(*choice, kind, marks=() if index == 5 * turn % len(KINDS) else pytest.mark.full)


def sources(folder, kind, cpu):
    generate(example(kind), folder, cpu)
    write_vectors(folder / "src" / "vectors.c", example(kind), 8)
    return sorted((folder / "src").glob("*.c"))


@pytest.mark.parametrize(("cpu", "family", "kind"), list(sampled(CORES, ["gcc", "clang"])))
def test_c99_and_cpp_give_no_warning(cpu, family, kind, tmp_path):
    if family == "clang":
        need("clang")
    compiler = own_compiler("portable", "clang", CLANG[cpu]) if family == "clang" else toolchain(cpu, "gcc")
    units = sources(tmp_path, kind, cpu)
    for flags in LANGUAGES.values():
        # Some of GCC's warnings come only from its optimiser.
        work = "-fsyntax-only" if family == "clang" else "-S"
        assert compiler.run(*flags, *STRICT, "-O2", work, *units, cwd=tmp_path) == ""


def test_the_default_dialect_of_avr_cpp_serves(tmp_path):
    """Before C++11, stdint.h hides its limits."""
    assert toolchain("avr").run("-x", "c++", "-fsyntax-only", *sources(tmp_path, "mlp", "avr")) == ""


@pytest.mark.parametrize(("cpu", "kind"), list(sampled(CORES)))
def test_cppcheck_finds_nothing(cpu, kind, tmp_path):
    need("cppcheck")
    options = [
        "--quiet",
        "--force",
        "--std=c99",
        "--enable=warning,style,performance,portability",
        "--error-exitcode=1",
    ]
    platform = "avr8" if cpu == "avr" else "unix32"
    command = ["cppcheck", *options, f"--platform={platform}", *sources(tmp_path, kind, cpu)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
