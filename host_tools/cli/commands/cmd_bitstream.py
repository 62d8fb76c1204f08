"""`dgaforge bitstream`."""

from dataclasses import asdict
from pathlib import Path

import click

from dgaforge.host_tools.cli.common import FILE, FOLDER, json_option, print_json, print_table


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("-o", "--output", type=FILE, required=True, help="File to write: NAME.bin.")
@click.option(
    "--mhz", type=click.IntRange(1, 200), metavar="N", help="Clock rate that the design must reach.  [default: 24]"
)
@json_option
def bitstream(folder: Path, output: Path, mhz: int | None, as_json: bool) -> None:
    """Build a generated Verilog core for the iCE40 UP5K.

    It needs Yosys, nextpnr and IceStorm, and takes the top level and the pins from DIR/up5k.
    """
    from dgaforge.codegen.verilog import TARGET_MHZ
    from dgaforge.host_tools.fpga.bitstream import BLOCK_RAMS, LOGIC_CELLS, MULTIPLIERS, build_bitstream
    from dgaforge.host_tools.generated.folder import open_library

    library = open_library(folder)
    built, edited = build_bitstream(library, output, mhz or TARGET_MHZ), library.edited()
    if as_json:
        print_json({"file": str(output), "model": library.model.identity, "edited": edited} | asdict(built))
        return
    click.echo(f"Wrote {output} for the iCE40 UP5K. These figures include the serial port.")
    parts = f"{built.luts:,} LUTs and {built.flip_flops:,} flip-flops"
    rows = {
        "Model": library.model.identity,
        "Edited": " ".join(edited),
        "Logic cells": f"{built.logic_cells:,} of {LOGIC_CELLS:,}, for {parts}",
        "Block RAMs": f"{built.block_rams} of {BLOCK_RAMS}",
        "Multipliers": f"{built.multipliers} of {MULTIPLIERS}",
        "Clock": f"up to {built.mhz} MHz, as nextpnr estimates it",
    }
    print_table(row for row in rows.items() if row[1])
    click.echo("Next: load it with your board's programmer, such as iceprog.")
