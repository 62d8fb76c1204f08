"""`dgaforge replay`."""

from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import FILE, json_option, model_option, print_json, print_table, progress
from dgaforge.host_tools.cli.port_options import optional_port_options
from dgaforge.host_tools.cli.reading_options import history_options, print_notes
from dgaforge.host_tools.cli.report_option import report_option
from dgaforge.host_tools.system.files import refuse_overwrite

if TYPE_CHECKING:
    from dgaforge.host_tools.fleet.histories import Replayed
    from dgaforge.host_tools.link.port import Connection
    from dgaforge.trainer.reading import ReadOptions

SHOWN = 30


@click.command()
@click.argument("history", type=FILE)
@model_option
@click.option("-o", "--output", type=FILE, help="CSV file for every reading's verdict.")
@click.option("--set", "assignments", multiple=True, metavar="NAME=VALUE", help="A setting: watch_h2=120. Repeatable.")
@report_option
@json_option
@optional_port_options
@history_options
def replay(
    history: Path,
    model_path: Path | None,
    output: Path | None,
    assignments: tuple[str, ...],
    report_path: Path | None,
    as_json: bool,
    connection: "Connection | None",
    reading: "ReadOptions",
) -> None:
    """Judge a monitor's export or a series of laboratory samples, as a device would have.

    With --port a device takes every step too, with its own settings, and must agree. Its live state is not touched.

    For a monitor that lacks a gas, name those that it has: --set required_gases=H2,C2H2.
    """
    from dgaforge.codegen.model import load_model
    from dgaforge.codegen.monitor.settings import DEFAULTS, parse_settings
    from dgaforge.host_tools.fleet.histories import replay as run
    from dgaforge.host_tools.link.device import connect

    if connection and assignments:
        raise click.UsageError("With --port the device's own settings apply. Leave --set out, or use config.")
    refuse_overwrite(output, history, model_path)
    model, settings = load_model(model_path), {**DEFAULTS, **parse_settings(assignments)}
    with connect(connection) if connection else nullcontext() as device, progress("Replaying") as report:
        result = run(history, model, reading, settings, device, report)
    if not as_json:  # first, so that a file that cannot be written does not lose the outcome of a long run
        print_notes(result.notes)
        _print_replay(result)
    if output:
        result.write_csv(output)
    if report_path:
        from dgaforge.host_tools.report.replay import replay_page

        replay_page(result).write(report_path)
    if as_json:
        print_json(
            {
                "model": model.identity,
                "readings": result.table.height,
                "notes": result.notes,
                "verdicts": result.verdicts(),
                "rises": result.rises(),
                "changes": result.changes().to_dicts(),
                "device": result.comparison and asdict(result.comparison),
                "output": output and str(output),
            }
        )
    else:
        click.echo(f"Wrote {output}." if output else "-o FILE.csv writes every reading's verdict.")
        click.echo(
            f"Wrote {report_path}." if report_path else "--report FILE.html draws the trends, and ranks a fleet."
        )
    if result.comparison:
        result.comparison.require()


def _print_replay(result: "Replayed") -> None:
    from dgaforge.trainer.wording import counted, printable

    changes = result.changes()
    unit = ["transformer"] if "transformer" in changes.columns else []
    rows = []
    for change in changes.tail(SHOWN).iter_rows(named=True):
        fault_names = [change[name] or "" for name in ("class", "duval_triangle_1")]
        rows.append(
            (
                change["time"] or f"row {change['row']}",
                *(printable(change[name]) or "(no name)" for name in unit),
                change["verdict"],
                *(["", ""] if change["verdict"] == "normal" else fault_names),
                "yes" * change["rising"],
                change["reason"] or "",
            )
        )
    if rows:
        click.echo(f"\nThe last {SHOWN} of {changes.height:,} changes:" if changes.height > SHOWN else "")
        print_table(rows, ("from", *unit, "verdict", "class", "Duval", "rising", "reason"))
    counts = ", ".join(f"{count:,} {name}" for name, count in result.verdicts().items() if count)
    click.echo(f"\nVerdicts: {counts}. Rising turned on {counted(result.rises(), 'time')}.")
    if result.comparison and not result.comparison.difference:
        click.echo(f"The device agreed with the reference on all {result.comparison.agreed:,} steps.")
