"""`log`: a monitor's history, from a device."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import FILE, json_option, print_json, print_table, progress
from dgaforge.host_tools.cli.port_options import port_options

if TYPE_CHECKING:
    from dgaforge.host_tools.link.port import Connection

SHOWN = 30


@click.command()
@port_options
@click.option("-o", "--output", type=FILE, help="CSV file for the events and the daily readings.")
@json_option
def log(connection: "Connection", output: Path | None, as_json: bool) -> None:
    """Download a device's events and its history of one reading a day."""
    from dgaforge.host_tools.field.log import read_log
    from dgaforge.host_tools.link.device import connect
    from dgaforge.trainer.wording import counted

    with connect(connection) as device, progress("Downloading") as report:
        result = read_log(device, report)
    if output:
        result.write_csv(output)
    if as_json:
        print_json({"entries": [entry.row() for entry in result.entries], "storage_failed": result.storage_failed})
        return
    events = [entry for entry in result.entries if entry.event != "reading"]
    if events:
        rows = ((e.time or "no date", e.event, e.verdict, e.class_name or "", e.text) for e in events[-SHOWN:])
        print_table(rows, ("time", "event", "verdict", "class", ""))
    shown = f", the last {SHOWN} shown," if len(events) > SHOWN else ""
    readings = counted(len(result.entries) - len(events), "daily reading")
    click.echo(f"{counted(len(events), 'event')}{shown} and {readings}.")
    if result.storage_failed:
        click.echo("The device's storage has failed, so the log lacks what happened since.")
    click.echo(f"Wrote {output}." if output else "-o FILE.csv writes them all.")
