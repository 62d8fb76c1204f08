"""`build`, `emulate` and `flash`."""

import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.board_options import board_option, print_build
from dgaforge.host_tools.cli.common import FILE, FOLDER, json_option, model_option, print_json, print_next, progress
from dgaforge.host_tools.cli.port_options import base_address, optional_port_options
from dgaforge.host_tools.cli.print_verification import print_verification

if TYPE_CHECKING:
    from dgaforge.host_tools.link.port import Connection


@click.command()
@model_option
@board_option
@click.option("-o", "--output", type=FOLDER, required=True, help="Folder for the images, the model and the sources.")
@click.option(
    "--base", type=base_address, default="0", metavar="N", help="Address of the first register.  [default: 0]"
)
@click.option("--compiler", type=click.Choice(["zig", "gcc"]), help="[default: zig; gcc for the atmega328p]")
@click.option("--key", type=FILE, help="Ed25519 key, private or public. Adds a boot loader, for dgaforge update.")
@click.option("--sources-only", is_flag=True, help="Write the sources for your own build, and compile nothing.")
@json_option
def build(
    model_path: Path | None,
    board: str,
    output: Path,
    base: int,
    compiler: str | None,
    key: Path | None,
    sources_only: bool,
    as_json: bool,
) -> None:
    """Compile a model into firmware for a board, and report its size and cost."""
    from dgaforge.codegen.model import load_model
    from dgaforge.host_tools.firmware.build import build as build_firmware
    from dgaforge.host_tools.firmware.build import write_sources

    if sources_only:
        if key:
            raise click.UsageError("A boot loader needs a whole build, so --key does not go with --sources-only.")
        names = write_sources(load_model(model_path), board, output, base=base)
        if as_json:
            print_json({"files": names})
        else:
            click.echo(f"Wrote {len(names)} files to {output}. Start from {output / 'src' / 'dga_device.h'}.")
        return
    result = build_firmware(load_model(model_path), board, output, base=base, compiler=compiler, key=key)
    if as_json:
        print_json(result.to_json())
    else:
        print_build(result)
        if result.board.chip:
            print_next("emulate", output)


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option(
    "--tcp",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="Listen on this loopback port, or on any if 0.  [default: a pseudo-terminal, where the system has them]",
)
@click.option("--storage", type=FILE, help="File that keeps settings and history between runs.  [default: start blank]")
def emulate(folder: Path, tcp: int | None, storage: Path | None) -> None:
    """Run a build on a virtual board. Prints the port's name, then serves until Ctrl-C."""
    from dgaforge.host_tools.firmware.virtual import VirtualBoard

    with suppress(KeyboardInterrupt), VirtualBoard(folder, storage=storage, tcp=tcp) as board:
        click.echo(board.port)
        for name in board.build.altered():
            click.echo(f"Note: {name} has changed since the build. The board runs firmware.elf as it is.", err=True)
        updated = board.flash is not None and not board.flash.holds(board.build)
        runs = "the firmware of its last update" if updated else f"model {board.build.identity}"
        click.echo(f"A virtual {board.build.board_name} runs {runs}. Ctrl-C stops it.", err=True)
        with redirect_stdout(sys.stderr):  # the port is all that a script has to read
            print_next(*(["status"] if updated else ["verify", folder]), "--port", board.port)
        board.wait()


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option(
    "--tool",
    type=click.Choice(["pyocd", "openocd", "stm32flash", "avrdude", "gdb"]),
    help="[default: the board's usual one]",
)
@click.option("--gdb", metavar="HOST:PORT", help="Flash through this gdb server.")
@click.option("--probe", metavar="SERIAL", help="Which probe pyOCD or OpenOCD takes, if there are several.")
@click.option("--interface", metavar="NAME", help="The probe's kind, for OpenOCD.  [default: cmsis-dap or stlink]")
@click.option("--board", metavar="NAME", help="The board that is attached. An image for another is refused.")
@click.option("--dry-run", is_flag=True, help="Check the build and print the tool's commands, but do not run them.")
@optional_port_options
@json_option
def flash(
    folder: Path,
    tool: str | None,
    gdb: str | None,
    probe: str | None,
    interface: str | None,
    board: str | None,
    dry_run: bool,
    connection: "Connection | None",
    as_json: bool,
) -> None:
    """Put a build on a board, keeping its settings and history. With --port, verify it too."""
    from dgaforge.host_tools.install.flash import flash as flash_firmware
    from dgaforge.host_tools.install.programmers import Route

    with progress("Flashing") as report:
        route = Route(connection, gdb, probe, interface)
        result = flash_firmware(folder, route, tool=tool, board=board, dry_run=dry_run, progress=report)
    if as_json:
        print_json(result.to_json())
    elif dry_run:
        click.echo("\n".join(result.commands))
    else:
        click.echo(f"Wrote model {result.build.identity} to the {result.build.board_name} with {result.tool}.")
        if result.verification:
            print_verification(result.verification)
        else:
            print_next("verify", folder, "--port", "PORT")
    if result.verification:
        result.verification.require()
