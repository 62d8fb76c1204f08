"""`dgaforge replay`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import FILE, json_option, model_option, progress
from dgaforge.host_tools.cli.fleet_options import SHOWN, limits_option, print_fleet, print_parts, print_rows, set_option
from dgaforge.host_tools.cli.port_options import optional_port_options
from dgaforge.host_tools.cli.reading_options import history_options, print_notes
from dgaforge.host_tools.cli.report_option import report_option
from dgaforge.host_tools.system.files import refuse_overwrite

if TYPE_CHECKING:
    from dgaforge.host_tools.fleet.histories import Replayed
    from dgaforge.host_tools.link.port import Connection
    from dgaforge.trainer.reading import ReadOptions


@click.command()
@click.argument("history", type=FILE)
@model_option
@click.option("-o", "--output", type=FILE, help="CSV file for every reading's verdict.")
@set_option
@limits_option
@report_option
@json_option
@optional_port_options
@history_options
def replay(
    history: Path,
    model_path: Path | None,
    output: Path | None,
    settings: dict[str, str],
    limits: Path | None,
    report_path: Path | None,
    as_json: bool,
    connection: "Connection | None",
    reading: "ReadOptions",
) -> None:
    """Judge a monitor's export or a fleet's laboratory samples, as a device would have.

    With --port a device takes every step too, with its own settings, and must agree. Its live state is not touched.

    For a monitor that lacks a gas, name those that it has: --set required_gases=H2,C2H2.
    """
    from dgaforge.host_tools.fleet.histories import replay as run

    refuse_overwrite(output, history, model_path, limits)
    with progress("Replaying") as report:
        result = run(history, model_path, reading, settings, limits=limits, connection=connection, progress=report)
    if not as_json:  # first, so that a file that cannot be written does not lose the outcome of a long run
        print_notes(result.notes)
        _print_replay(result)
    if output:
        result.write_csv(output)
    if report_path:
        from dgaforge.host_tools.report.replay import replay_page

        replay_page(result).write(report_path)
    if as_json:
        print_parts(result.parts() | {"output": output and str(output)})
    else:
        click.echo(f"Wrote {output}." if output else "-o FILE.csv writes every reading's verdict.")
        click.echo(f"Wrote {report_path}." if report_path else "--report FILE.html draws the trends.")
    result.require()


def _print_replay(result: "Replayed") -> None:
    from dgaforge.host_tools.report.summaries import when
    from dgaforge.trainer.wording import counted

    if result.transformers.height == 1:
        changes = result.changes()
        rows = (
            (when(row, result.readings.noun), row["verdict"], row["likely"], "yes" * row["rising"], row["reason"])
            for row in changes.tail(SHOWN).iter_rows(named=True)
        )
        print_rows("The latest changes", changes, ("from", "verdict", "likely", "rising", "reason"), rows)
    print_fleet(result)
    click.echo(f"Rising turned on {counted(result.rises(), 'time')}.")
    if result.comparison and not result.comparison.difference:
        click.echo(f"The device agreed with the reference on all {result.comparison.agreed:,} steps.")
