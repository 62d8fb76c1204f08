"""What `build` and `make` share."""

from typing import TYPE_CHECKING

import click

from dgaforge.codegen.device.boards import BOARDS
from dgaforge.host_tools.cli.common import print_table

if TYPE_CHECKING:
    from dgaforge.host_tools.firmware.manifest import Build

board_option = click.option(
    "--board",
    default=BOARDS[0],
    show_default=True,
    metavar="BOARD",
    help=f"{', '.join(BOARDS)}, or the folder of your own port.",
)


def print_build(build: "Build") -> None:
    size = build.footprint
    ram = size.ram + size.stack
    cost = "not measured, as simavr is not installed"
    if size.worst is not None:
        cost = f"{size.mean:,} {size.unit}; worst measured {size.worst:,} (emulated core)"
    click.echo(f"Built model {build.identity} for {build.board_name} with {build.compiler}, in {build.folder}")
    print_table(
        [
            ("Flash", f"{size.flash:,} of {size.flash_size:,} bytes ({size.flash / size.flash_size:.0%})"),
            ("RAM", f"{ram:,} of {size.ram_size:,} bytes ({ram / size.ram_size:.0%}), with the stack"),
            ("Stack", f"{size.stack:,} bytes"),
            ("Diagnosis", cost),
        ]
    )
