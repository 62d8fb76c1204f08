"""`log` and `feed`: the readings that a device has taken, and one more."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import FILE, json_option, print_json, print_table, progress
from dgaforge.host_tools.cli.port_options import port_options
from dgaforge.host_tools.cli.report_option import report_option
from dgaforge.host_tools.system.files import refuse_overwrite
from dgaforge.trainer.errors import InputError

if TYPE_CHECKING:
    from dgaforge.host_tools.field.log import Log
    from dgaforge.host_tools.link.port import Connection

SHOWN_EVENTS, SHOWN_READINGS = 30, 10


@click.command()
@port_options
@click.option("-o", "--output", type=FILE, help="CSV file for every entry.")
@click.option("--latest", is_flag=True, help="Fetch only the last 300 readings, which is quicker.")
@report_option
@json_option
def log(connection: "Connection", output: Path | None, latest: bool, report_path: Path | None, as_json: bool) -> None:
    """Download a device's latest readings, each day's highest values, and its events."""
    from dgaforge.host_tools.field.log import read_log
    from dgaforge.host_tools.link.device import connect

    refuse_overwrite(output)
    with connect(connection) as device, progress("Downloading") as report:
        result = read_log(device, report, latest=latest)
    if not as_json:  # first, so that a file that cannot be written does not lose a long download
        _print_log(result)
    if output:
        result.write_csv(output)
    if report_path:
        from dgaforge.host_tools.report.device_log import log_page

        log_page(result).write(report_path)
    if as_json:
        print_json(result.to_json())
    else:
        click.echo(f"Wrote {output}." if output else "-o FILE.csv writes them all.")
        click.echo(f"Wrote {report_path}." if report_path else "--report FILE.html draws them.")


def _print_log(result: "Log") -> None:
    from dgaforge.host_tools.field.live import gas_words
    from dgaforge.trainer.wording import counted

    print_table([("Device", result.identity.hardware), *result.verdict.rows()])
    shown = sorted(result.events[-SHOWN_EVENTS:] + result.readings[-SHOWN_READINGS:], key=lambda entry: entry.number)
    rows = [
        (e.time or "no date", e.event, e.verdict, e.class_name or "", e.text if e.is_event else gas_words(e.ppm))
        for e in shown
    ]
    if rows:
        click.echo()
        print_table(rows, ("time", "event", "verdict", "class", ""))
    counts = counted(len(result.readings), "reading"), counted(len(result.days), "day")
    click.echo(f"\n{', '.join(counts)} and {counted(len(result.events), 'event')}; the latest are shown.")
    if result.storage_failed:
        click.echo("The device's storage has failed, so the log lacks what happened since.")


@click.command()
@click.argument("gases", nargs=-1, required=True, metavar="GAS=PPM...")
@port_options
@click.option("--unlock", is_flag=True, help="Allow it: the reading counts as real, and can raise the alarm pin.")
@click.option("--time", metavar="TIME", help="When it was sampled: now, or 2030-06-01T12:00Z.  [default: its clock]")
@json_option
def feed(gases: tuple[str, ...], connection: "Connection", unlock: bool, time: str | None, as_json: bool) -> None:
    """Send one reading to a device, and show its verdict.

    \b
    dgaforge feed --port COM3 --unlock H2=20 CH4=9 C2H6=4 C2H4=2 C2H2=0
    dgaforge feed --port COM3 --unlock "H2=>5000" CH4=900 C2H6=80 C2H4=700 C2H2=600
    """
    from dgaforge.host_tools.field.feed import feed as send
    from dgaforge.host_tools.link.device import connect

    if not unlock:
        raise InputError("A reading stays in the device's trend and can raise its alarm. Add --unlock to send it.")
    with connect(connection) as device:
        now = send(device, " ".join(gases), time)
    if as_json:
        print_json(now.to_json())
    else:
        print_table([*now.rows(), *(("Health", text) for text in now.health.problems)])
