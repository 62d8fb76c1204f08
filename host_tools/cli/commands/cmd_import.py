"""`import`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import FILE, json_option, print_json, print_next, print_table
from dgaforge.host_tools.cli.reading_options import importing_options, print_notes
from dgaforge.host_tools.report.summaries import model_rows
from dgaforge.host_tools.system.files import refuse_overwrite
from dgaforge.trainer.recipes.options import INPUTS

if TYPE_CHECKING:
    from dgaforge.trainer.reading import ReadOptions


@click.command("import")
@click.argument("network", type=FILE, metavar="MODEL.onnx")
@click.argument("data", type=FILE)
@click.option("-o", "--output", required=True, type=FILE, metavar="MODEL.json", help="The model file to write.")
@click.option(
    "--inputs",
    type=click.Choice(INPUTS, case_sensitive=False),
    default="ppm",
    show_default=True,
    help="What the network takes of each gas. log is natural, and log1p is log(1 + ppm).",
)
@click.option("--classes", metavar="N,PD,...", help="The classes, in the network's order.  [default: its own names]")
@importing_options
@json_option
def import_(
    network: Path, data: Path, output: Path, inputs: str, classes: str | None, reading: "ReadOptions", as_json: bool
) -> None:
    """Quantise a dense network from an ONNX file, and hold it to the original's answers.

    DATA holds typical readings in ppm, such as those that trained it. It needs no labels.

    \b
    dgaforge import net.onnx lab.csv --gases H2,CH4,C2H6,C2H4,C2H2 --inputs log1p -o model.json
    """
    from dgaforge.host_tools.importer import import_model

    refuse_overwrite(output, network, data)
    result = import_model(network, data, inputs=inputs, classes=classes, reading=reading)
    result.model.save(output)
    if as_json:
        print_json({"output": str(output)} | result.to_json())
        return
    print_notes(result.notes)
    click.echo()
    kept = ("Original's class", f"on {result.same_class:.2%} of {result.rows:,} readings")
    print_table([*model_rows(result), kept])
    click.echo(f"\nWrote {output}.")
    print_next("make", "-m", output)
