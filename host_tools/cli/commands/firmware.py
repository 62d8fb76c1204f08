"""`build`, `emulate` and `flash`."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from dgaforge.host_tools.cli.common import FILE, FOLDER, json_option, model_option, print_json, print_next
from dgaforge.host_tools.cli.firmware import board_option, print_build


@click.command()
@model_option
@board_option
@click.option("-o", "--output", type=FOLDER, required=True, help="Folder for the images, the model and the sources.")
@click.option("--base", type=int, default=0, show_default=True, help="Address of the first register.")
@click.option("--compiler", type=click.Choice(["zig", "gcc"]), help="[default: zig; gcc for the atmega328p]")
@json_option
def build(model_path: Path | None, board: str, output: Path, base: int, compiler: str | None, as_json: bool) -> None:
    """Compile a model into firmware for a board, and report its size and cost."""
    from dgaforge.codegen.model import load_model
    from dgaforge.host_tools.firmware.build import build as build_firmware

    result = build_firmware(load_model(model_path), board, output, base=base, compiler=compiler)
    if as_json:
        print_json(result.to_json())
    else:
        print_build(result)
        if result.board.chip:
            print_next("emulate", output)


@click.command()
@click.argument("folder", type=FOLDER)
@click.option(
    "--tcp",
    type=click.IntRange(0, 65535),
    help="Listen on this loopback port, or on any if 0.  [default: a pseudo-terminal, where the system has them]",
)
@click.option("--storage", type=FILE, help="File that keeps settings and history between runs.  [default: start blank]")
def emulate(folder: Path, tcp: int | None, storage: Path | None) -> None:
    """Run a build on a virtual board. Prints the port's name, then serves until Ctrl-C."""
    from dgaforge.host_tools.firmware.virtual import VirtualBoard

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), VirtualBoard(folder, storage=storage, tcp=tcp) as board:
        click.echo(board.port)
        for name in board.build.altered():
            click.echo(f"Note: {name} has changed since the build. The board runs firmware.elf as it is.", err=True)
        click.echo(f"A virtual {board.build.board_name} runs model {board.build.identity}. Ctrl-C stops it.", err=True)
        print_next("verify", folder, "--port", board.port)
        board.wait()
