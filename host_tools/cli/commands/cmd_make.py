"""`make`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.board_options import board_option, print_build
from dgaforge.host_tools.cli.common import FILE, FOLDER, json_option, model_option, print_json, print_next, progress
from dgaforge.host_tools.cli.print_verification import print_verification
from dgaforge.host_tools.cli.reading_options import labelled_options
from dgaforge.host_tools.cli.training_options import print_training, training_options
from dgaforge.trainer.recipes.options import TrainingOptions

if TYPE_CHECKING:
    from dgaforge.trainer.reading import ReadOptions


@click.command()
@click.argument("data", nargs=-1, type=FILE)
@click.option("-o", "--output", type=FOLDER, default="dgaforge-out", show_default=True, help="Folder to write.")
@board_option
@model_option
@training_options
@labelled_options
@json_option
def make(
    data: tuple[Path, ...],
    output: Path,
    board: str,
    model_path: Path | None,
    training: TrainingOptions | None,
    reading: "ReadOptions",
    as_json: bool,
) -> None:
    """Train if given data, then build firmware and verify it on a virtual board.

    DATA is a CSV file or workbook of labelled readings. Without it, the built-in model is used, or that of -m.

    \b
    dgaforge make
    dgaforge make lab.csv --board stm32f405 -o fw
    """
    from dgaforge.codegen.model import load_model
    from dgaforge.host_tools import make as work

    if any(path.suffix.lower() == ".json" for path in data):
        raise click.UsageError("DATA is a table of labelled readings. Give a model file with -m.")
    model = load_model(model_path) if model_path else None
    with progress("Making") as report:
        made = work.make(
            output, data or None, model=model, board=board, options=training, reading=reading, progress=report
        )
    if as_json:
        print_json(made.to_json())
    else:
        if made.training:
            print_training(made.training)
            click.echo()
        print_build(made.build)
        click.echo("\nOn a virtual board:")
        print_verification(made.verification)
        click.echo(f"Report: {made.report}")
        if made.passed:
            print_next("flash", output, "--port", "PORT")
    made.require()
