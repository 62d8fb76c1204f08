"""`update`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import FILE, FOLDER, json_option, print_json, progress
from dgaforge.host_tools.cli.port_options import port_options
from dgaforge.host_tools.cli.print_verification import print_verification
from dgaforge.trainer.errors import UnavailableError

if TYPE_CHECKING:
    from dgaforge.host_tools.link.port import Connection


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
@click.option("--image", type=FILE, help="This build, signed elsewhere.  [default: DIR/update.bin]")
@click.option(
    "--count", type=click.IntRange(1, 100_000), default=1000, show_default=True, metavar="N", help="Vectors to verify."
)
@click.option("--unchecked", is_flag=True, help="Send the image whatever it holds, to see the device refuse it.")
@port_options
@json_option
def update(
    folder: Path, image: Path | None, count: int, unchecked: bool, connection: "Connection", as_json: bool
) -> None:
    """Send a signed build to a device over its line, and keep it if it verifies."""
    from dgaforge.host_tools.update.procedure import update as update_device

    try:
        with progress("Updating") as report:
            result = update_device(folder, connection, image=image, checked=not unchecked, count=count, progress=report)
    except KeyboardInterrupt:  # click would exit with the status of a refusal
        raise UnavailableError(
            "The update was interrupted. Run the same command again to go on. "
            "Unless the new firmware was confirmed, the device keeps its old one or returns to it."
        ) from None
    if as_json:
        print_json(result.to_json())
    else:
        resumed = f", from byte {result.resumed_at:,} on," if result.resumed_at else ""
        click.echo(f"Offered an image of {result.size:,} bytes{resumed} in {result.seconds:.1f} s.")
        if result.verification:
            print_verification(result.verification)
        if result.installed:
            click.echo(result.conclusion)
    result.require()
