"""What `build` and `make` share."""

from typing import TYPE_CHECKING

import click

from dgaforge.codegen.device.boards import BOARDS
from dgaforge.host_tools.cli.common import print_table
from dgaforge.host_tools.report.summaries import footprint_rows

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
    click.echo(f"Built model {build.identity} for {build.board_name} with {build.compiler}, in {build.folder}")
    print_table(footprint_rows(build.footprint))
    if build.update:
        from dgaforge.host_tools.update.offer import signing_advice

        click.echo(f"A boot loader stands in front of it, and trusts the key {build.update['key'][:16]}.")
        click.echo(signing_advice(build))
