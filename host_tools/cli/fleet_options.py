"""The options and the terminal output that `predict` and `replay` share."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from dgaforge.host_tools.cli.common import FILE, print_table

if TYPE_CHECKING:
    import polars as pl

    from dgaforge.host_tools.fleet.assessment import Assessment

SHOWN = 30
SHOWN_APART = 10
_RECORDS = 10_000


def _changes(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    return {name: text for name, _, text in (value.partition("=") for value in values)}


set_option = click.option(
    "--set", "settings", multiple=True, callback=_changes, metavar="NAME=VALUE", help="A setting: watch_h2=120."
)
limits_option = click.option(
    "--limits", type=FILE, help="A table of transformers' own settings, headed as transformer,watch_h2,fault_h2."
)


def print_parts(parts: Mapping[str, Any]) -> None:
    """Print a result as JSON. A table gets a line for each record, and is never held whole as text."""
    import polars as pl

    for number, (name, part) in enumerate(parts.items()):
        click.echo(f"{',' if number else '{'}\n  {json.dumps(name)}: ", nl=False)
        if not isinstance(part, pl.DataFrame):
            click.echo(json.dumps(part), nl=False)
            continue
        for at, rows in enumerate(part.iter_slices(_RECORDS)):
            click.echo(("," if at else "[") + ",".join(f"\n    {json.dumps(row)}" for row in rows.to_dicts()), nl=False)
        click.echo("\n  ]" if part.height else "[]", nl=False)
    click.echo("\n}")


def print_rows(title: str, table: "pl.DataFrame", header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print rows that were drawn from `table`, without the columns that are empty, and say how many are left out."""
    cells = [["" if cell is None else cell for cell in row] for row in rows]
    if not cells:
        return
    kept = [at for at in range(len(header)) if any(row[at] != "" for row in cells)]
    click.echo(f"\n{title}" + f", {len(cells)} of {table.height:,}" * (len(cells) < table.height) + ":")
    print_table(([row[at] for at in kept] for row in cells), [header[at] for at in kept])


def print_readings(title: str, result: "Assessment", table: "pl.DataFrame", most: int) -> None:
    from dgaforge.trainer.wording import printable

    rows = (
        (row["row"], printable(row["transformer"]), *_findings(row)) for row in table.head(most).iter_rows(named=True)
    )
    print_rows(title, table, (result.readings.noun, "transformer", *_headings()), rows)


def print_fleet(result: "Assessment") -> None:
    """Print what is listed apart, the ranked transformers, and the count of verdicts."""
    from dgaforge.codegen.about import likely_record
    from dgaforge.host_tools.report.summaries import when
    from dgaforge.trainer.wording import printable

    units, noun = result.transformers, result.readings.noun
    rows = (
        (rank if units.height > 1 else None, printable(row["transformer"]), when(row, noun), *_findings(row))
        for rank, row in enumerate(units.head(SHOWN).iter_rows(named=True), 1)
    )
    title = "Transformers, worst first" if units.height > 1 else "The transformer's state"
    print_rows(title, units, ("#", "transformer", "judged by", *_headings()), rows)
    if result.readings.transformers is not None:
        print_readings("Readings with no transformer's name, worst first", result, result.unnamed, SHOWN_APART)
    elif result.unnamed.height:
        print_readings("Readings, worst first", result, result.unnamed, SHOWN)
    print_readings("Out of scope", result, result.out_of_scope, SHOWN)
    counts = ", ".join(f"{count:,} {name}" for name, count in result.verdicts().items() if count)
    click.echo(f"\nVerdicts of all readings: {counts}.")
    if result.judged["likely"].count() and (record := likely_record(result.model.about)):
        click.echo(record)


def _headings() -> tuple[str, ...]:
    from dgaforge.trainer.gases import FAULT_GASES

    return "verdict", "action", "likely", "IEEE", *FAULT_GASES, "reason"


def _findings(row: dict[str, Any]) -> tuple[object, ...]:
    from dgaforge.host_tools.report.summaries import ppm_text
    from dgaforge.trainer.gases import FAULT_GASES

    gases = (ppm_text(row[gas]) for gas in FAULT_GASES)
    return row["verdict"], row["action"], row["likely"], row["ieee_status"], *gases, row["reason"]
