"""`config`: show and change a device's settings."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from dgaforge.host_tools.cli.common import json_option, print_json, print_next, print_table
from dgaforge.host_tools.cli.port_options import port_options
from dgaforge.trainer.errors import InputError

if TYPE_CHECKING:
    from dgaforge.host_tools.link.port import Connection


@click.command()
@click.argument("assignments", nargs=-1, metavar="[NAME=VALUE]...")
@port_options
@click.option("--unlock", is_flag=True, help="Allow the changes. The device is locked again afterwards.")
@click.option("--clock", metavar="TIME", help="Set the clock: now, or a time such as 2030-06-01T12:00Z.")
@click.option(
    "--acknowledge", is_flag=True, help="Drop the alarm pin. The verdict stays, and more gas raises it again."
)
@click.option("--forget", is_flag=True, help="Clear the alarms and the trend, as for another transformer.")
@click.option("--force", metavar="VERDICT", help="Start commissioning mode: show no-data, normal, watch or fault.")
@click.option("--force-gas", multiple=True, metavar="GAS=PPM", help="With --force: show this value. Repeatable.")
@click.option("--force-unhealthy", is_flag=True, help="With --force: drop the health pin.")
@click.option("--minutes", type=int, metavar="N", help="With --force: end after this long.  [default: 30]")
@click.option("--end-force", is_flag=True, help="End commissioning mode now.")
@json_option
def config(assignments: tuple[str, ...], connection: "Connection", unlock: bool, as_json: bool, **options: Any) -> None:
    """Show a device's settings, or change them and read them back.

    \b
    dgaforge config --port COM3
    dgaforge config --port COM3 --unlock address=12 baud=9600 fault_c2h2=5 --clock now
    dgaforge config --port COM3 --unlock "name=T2 Main tank"
    dgaforge config --port COM3 --unlock --acknowledge
    """
    from dgaforge.host_tools.field.changes import Changes
    from dgaforge.host_tools.field.config import configure
    from dgaforge.host_tools.link.device import connect

    changes = Changes(assignments, **options)
    if changes and not unlock:
        raise InputError("The settings are locked, and nothing was changed. Add --unlock to change them.")
    with connect(connection) as device:
        result = configure(device, changes)
    if as_json:
        print_json(asdict(result))
    elif not changes:
        print_table(result.settings.items(), ("Setting", "Value"))
    else:
        rows = [(name, before, result.settings[name]) for name, before in result.before.items()]
        if rows or changes.forget:
            print_table(rows + [("alarms and trend", "", "cleared")] * changes.forget, ("Setting", "Was", "Reads back"))
        for note in result.notes:
            click.echo(note)
        print_next("status", *result.connection.options())
