"""Synthesis for the iCE40 with Yosys."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from dgaforge.host_tools.fpga.tools import run

NETLIST_JSON = "netlist.json"
NETLIST_VERILOG = "netlist.v"


@dataclass(frozen=True)
class Synthesis:
    luts: int
    flip_flops: int
    block_rams: int
    multipliers: int
    cell_models: Path  # Yosys's Verilog models of the cells, for simulating the netlist


def synthesise(folder: Path, top: str, *sources: str) -> Synthesis:
    """Leave the netlist in `folder`, as NETLIST_JSON and NETLIST_VERILOG."""
    # One net for each bit spares a simulator from following false loops through the bits of a vector.
    script = f"synth_ice40 -dsp -top {top} -json {NETLIST_JSON}; splitnets; write_verilog -noattr {NETLIST_VERILOG}"
    run(folder, "yosys", "-q", "-l", "yosys.log", "-p", script, *sources)
    cells = json.loads((folder / NETLIST_JSON).read_bytes())["modules"][top]["cells"]
    luts, flip_flops, block_rams, multipliers = (
        sum(cell["type"].startswith(family) for cell in cells.values())
        for family in ("SB_LUT4", "SB_DFF", "SB_RAM", "SB_MAC16")
    )
    log = (folder / "yosys.log").read_text(encoding="utf-8", errors="replace")
    models = re.findall(r"Verilog-2005 frontend: (.*cells_sim\.v)", log)[0]
    return Synthesis(luts, flip_flops, block_rams, multipliers, Path(models))
