"""Simulates a generated core as it stands on disk, under a fresh test bench."""

import re
from dataclasses import dataclass
from pathlib import Path

from dgaforge.codegen import verilog
from dgaforge.codegen.model import Model
from dgaforge.codegen.templates import rename
from dgaforge.codegen.verilog.microcode import translate
from dgaforge.host_tools.fpga.synthesis import NETLIST_VERILOG, synthesise
from dgaforge.host_tools.fpga.tools import absent, require, run, scratch_copy
from dgaforge.host_tools.vectors.expected import SavedVectors, reference_vectors
from dgaforge.trainer.errors import InputError, UnavailableError

# The programs that each simulator needs, the faster simulator first.
SIMULATORS = {"verilator": ("verilator", "make", "c++"), "icarus": ("iverilog", "vvp")}
FAST_COUNT = 2000
SIMULATION_TIMEOUT = 24 * 3600  # seconds; the bench itself stops a core that does not answer
_SUMMARY = re.compile(r"^(\d+) of \d+ vectors match, (\d+) resets, at most (\d+) cycles$", re.MULTILINE)
_FAULT = re.compile(r"^(?:Vector \d|  expected|  got|FAIL).*", re.MULTILINE)


@dataclass(frozen=True)
class CoreCheck:
    """A vector that the core never answered counts as a mismatch. `longest` and `bound` are latencies in cycles."""

    passed: bool
    simulator: str
    netlist: bool
    vectors: int
    mismatches: int
    resets: int
    longest: int
    bound: int
    faults: list[str]


def check_core(
    folder: Path,
    model: Model,
    name: str = "dga",
    count: int | None = None,
    seed: int = 0,
    simulator: str | None = None,
    netlist: bool = False,
    *,
    vectors: SavedVectors | None = None,
) -> CoreCheck:
    """Compare the core, or with `netlist` what Yosys makes of it, with `vectors` or else with the reference."""
    simulator = _choose(simulator)
    require(*SIMULATORS[simulator], *(["yosys"] if netlist else []))
    if count is None:
        count = FAST_COUNT if simulator == "verilator" and not netlist else verilog.BENCH_VECTORS
    vectors = vectors or reference_vectors(model, count, seed)
    total, bound = len(vectors.gas), translate(model.program).latency
    with scratch_copy(folder, name, verilog.CORE, verilog.MEMORY) as scratch:
        for path, text in verilog.render_bench(model, vectors.gas, vectors.expected, name).items():
            (scratch / path).parent.mkdir(exist_ok=True)
            (scratch / path).write_bytes(text.encode())
        sources = [rename(verilog.CORE, name)]
        if netlist:
            models = synthesise(scratch, f"{name}_core", *sources).cell_models
            sources = ["-DNO_ICE40_DEFAULT_ASSIGNMENTS", str(models), NETLIST_VERILOG]
        command = _build(scratch, simulator, name, [*sources, rename(verilog.BENCH, name)])
        output = run(scratch, *command, timeout=SIMULATION_TIMEOUT, check=False)
    summary, faults = _SUMMARY.search(output), _FAULT.findall(output)
    if summary is None:
        raise InputError(f"The simulation ended before the test bench did:\n{output.strip()[-1000:]}")
    matches, resets, longest = map(int, summary.groups())
    passed = matches == total and not faults
    return CoreCheck(passed, simulator, netlist, total, total - matches, resets, longest, bound, faults)


def _choose(simulator: str | None) -> str:
    if simulator is not None and simulator not in SIMULATORS:
        raise InputError(f"There is no simulator {simulator!r}. Choose {' or '.join(SIMULATORS)}.")
    chosen = simulator or next((name for name, programs in SIMULATORS.items() if not absent(*programs)), None)
    if chosen is None:
        raise UnavailableError(
            "Checking Verilog needs a simulator, and neither Verilator nor Icarus Verilog is ready on PATH. On Debian "
            "or Ubuntu: sudo apt install verilator make g++ (faster), or sudo apt install iverilog. On other "
            "systems, the OSS CAD Suite has both."
        )
    return chosen


def _build(scratch: Path, simulator: str, name: str, sources: list[str]) -> list[str]:
    """Compile the bench, and return the command that runs it."""
    top = f"{name}_core_tb"
    if simulator == "icarus":
        run(scratch, "iverilog", "-g2005", "-s", top, "-o", "bench", *sources)
        return ["vvp", "-n", "bench"]
    options = "--cc --exe --build -j 0 -O3 -MAKEFLAGS OPT_FAST=-O2 -Wno-fatal -Wno-lint --prefix Vbench -o bench"
    clock = [f"-D{name.upper()}_EXTERNAL_CLOCK", rename(verilog.CLOCK, name)]
    run(scratch, "verilator", *options.split(), "--top-module", top, *clock, *sources)
    return [str(scratch / "obj_dir" / "bench")]
