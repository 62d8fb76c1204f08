"""`train` and `evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from dgaforge.host_tools.cli.common import FILE, json_option, model_option, print_json, print_next, progress
from dgaforge.host_tools.cli.reading_options import labelled_options, print_notes
from dgaforge.host_tools.cli.report_option import report_option
from dgaforge.host_tools.cli.training_options import print_details, print_headline, print_training, training_options
from dgaforge.host_tools.system.files import refuse_overwrite
from dgaforge.trainer.recipes.options import TrainingOptions

if TYPE_CHECKING:
    from dgaforge.trainer.reading import ReadOptions

data_argument = click.argument("data", nargs=-1, required=True, type=FILE)


@click.command()
@data_argument
@click.option("-o", "--output", required=True, type=FILE, metavar="MODEL.json", help="The model file to write.")
@training_options
@labelled_options
@json_option
def train(
    data: tuple[Path, ...], output: Path, training: TrainingOptions | None, reading: "ReadOptions", as_json: bool
) -> None:
    """Train a model on labelled readings, quantise it, and cross-validate it."""
    from dgaforge.host_tools import training as work

    refuse_overwrite(output, *data, Path(training.confirmed) if training and training.confirmed else None)
    with progress("Training") as report:
        result = work.train(data, training, reading, report)
    result.model.save(output)
    if as_json:
        print_json({"output": str(output)} | result.to_json())
        return
    print_training(result)
    click.echo(f"\nWrote {output}.")
    print_next("generate", "-m", output, "-o", "dga")


@click.command()
@data_argument
@model_option
@training_options
@labelled_options
@report_option
@json_option
def evaluate(
    data: tuple[Path, ...],
    model_path: Path | None,
    training: TrainingOptions | None,
    reading: "ReadOptions",
    report_path: Path | None,
    as_json: bool,
) -> None:
    """Score a model on labelled readings, beside the classical methods.

    With any training option, such as --recipe field, it cross-validates that way of training instead.
    """
    from dgaforge.codegen.model import load_model
    from dgaforge.host_tools import training as work

    if training and model_path:
        raise click.UsageError("Give -m to score a saved model, or training options to cross-validate, not both.")
    model = None
    if training:
        with progress("Cross-validating") as report:
            result = work.cross_validate(data, training, reading, report)
    else:
        model = load_model(model_path)
        result = work.evaluate(data, model, reading)
    if report_path:
        from dgaforge.host_tools.report.evaluation import evaluation_page

        evaluation_page(result, data, model, training).write(report_path)
    if as_json:
        print_json(result.to_json())
        return
    print_notes(result.notes)
    print_headline(result.summary)
    print_details(result.summary)
    click.echo(
        f"\nWrote {report_path}." if report_path else "\n--report FILE.html adds the ROC and calibration curves."
    )
