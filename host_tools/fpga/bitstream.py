"""Builds a generated core, behind its serial top level, into a bitstream for the iCE40 UP5K."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from dgaforge.codegen import verilog
from dgaforge.codegen.templates import rename
from dgaforge.host_tools.fpga.synthesis import NETLIST_JSON, synthesise
from dgaforge.host_tools.fpga.tools import require, run, scratch_copy
from dgaforge.host_tools.generated.folder import Library, open_library
from dgaforge.trainer.errors import CheckError, InputError
from dgaforge.trainer.outputs import write_file

LOGIC_CELLS, BLOCK_RAMS, MULTIPLIERS = 5280, 30, 8  # in the UP5K


@dataclass(frozen=True)
class Bitstream:
    """The cells are those of the core and its top level together. `mhz` is nextpnr's estimate of the fastest clock."""

    logic_cells: int
    luts: int
    flip_flops: int
    block_rams: int
    multipliers: int
    mhz: float


def build_bitstream(
    core: Library | str | PathLike[str], output: str | PathLike[str], mhz: float = verilog.TARGET_MHZ
) -> Bitstream:
    """Write `output`, unless the design does not fit or cannot run at `mhz`."""
    library, output = core if isinstance(core, Library) else open_library(Path(core)), Path(output)
    folder, name = library.folder, library.name
    if library.language != "verilog":
        raise InputError(f"{folder} holds C. Write a core with `dgaforge generate --lang verilog`.")
    if output.suffix.lower() != ".bin":
        raise InputError(f"End the bitstream's name with .bin, unlike {output.name}.")
    require("yosys", "nextpnr-ice40", "icepack")
    with scratch_copy(folder, name, verilog.CORE, verilog.MEMORY, verilog.TOP, verilog.PINS) as scratch:
        cells = synthesise(scratch, f"{name}_up5k", rename(verilog.CORE, name), rename(verilog.TOP, name))
        if cells.block_rams > BLOCK_RAMS:
            raise InputError(
                f"The model needs {cells.block_rams} block RAMs, and the UP5K has {BLOCK_RAMS}. "
                "Train a smaller model, or use the core in a larger FPGA."
            )
        options = f"-q --up5k --package sg48 --json {NETLIST_JSON} --asc top.asc --report report.json --seed 1"
        timing = ["--freq", str(mhz), "--timing-allow-fail"]
        run(scratch, "nextpnr-ice40", *options.split(), *timing, "--pcf", rename(verilog.PINS, name))
        report = json.loads((scratch / "report.json").read_bytes())
        reached = min(clock["achieved"] for clock in report["fmax"].values())
        if reached < mhz:
            raise CheckError(f"The design reaches {reached:.1f} MHz, short of {mhz:g} MHz. No bitstream was written.")
        run(scratch, "icepack", "top.asc", "top.bin")
        write_file(output, (scratch / "top.bin").read_bytes())
    logic_cells = report["utilization"]["ICESTORM_LC"]["used"]
    return Bitstream(logic_cells, cells.luts, cells.flip_flops, cells.block_rams, cells.multipliers, round(reached, 1))
