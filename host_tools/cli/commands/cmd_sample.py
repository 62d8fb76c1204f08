"""`dgaforge sample`."""

from pathlib import Path

import click

from dgaforge.host_tools.cli.common import FILE, json_option, print_json, print_next


@click.command()
@click.option("-o", "--output", type=FILE, required=True, help="CSV file to write.")
@click.option("--rows", type=int, default=268, show_default=True, metavar="N", help="Number of readings.")
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, show_default=True, metavar="N", help="Seed of the random numbers."
)
@json_option
def sample(output: Path, rows: int, seed: int, as_json: bool) -> None:
    """Write synthetic readings of nine gases in nine classes.

    They exercise every part of the tool. A score on them says nothing about real transformers.
    """
    from dgaforge.host_tools.studies.sample import write_sample

    write_sample(output, rows, seed)
    if as_json:
        print_json({"output": str(output), "rows": rows, "seed": seed, "synthetic": True})
    else:
        click.echo(f"Wrote {rows} synthetic readings to {output}. They are for trying the tool, not for diagnosis.")
        print_next("make", output)
