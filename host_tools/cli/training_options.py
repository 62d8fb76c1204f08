"""The options of every command that trains, and how training and scores are printed."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from dgaforge.host_tools.cli.common import FILE, print_table
from dgaforge.host_tools.cli.reading_options import Command, print_notes
from dgaforge.host_tools.report import summaries
from dgaforge.trainer.recipes import options as choices

if TYPE_CHECKING:
    from dgaforge.host_tools.training import Training
    from dgaforge.trainer.evaluation.summary import Summary


def _hidden(context: click.Context, option: click.Parameter, value: str | None) -> tuple[int, ...] | None:
    try:
        return None if value is None else tuple(map(int, value.split(",")))
    except ValueError:
        raise click.BadParameter(f"write the neurons of each layer, as in 5,5, not {value!r}.") from None


def _hierarchy(context: click.Context, option: click.Parameter, value: str | None) -> object:
    if value is None:
        return None
    from dgaforge.trainer.estimators.hierarchy import parse_hierarchy

    return parse_hierarchy(value)


def _choice(name: str, values: tuple[str, ...], text: str) -> Callable[[Command], Command]:
    return click.option(name, type=click.Choice(values, case_sensitive=False), help=text)


_OPTIONS = (
    _choice("--kind", choices.KINDS, "The network.  [default: auto, the best that fits --flash]"),
    _choice("--recipe", choices.RECIPES, "The most accurate way to train, or the papers'.  [default: field]"),
    _choice("--features", choices.FEATURE_SETS, "The inputs.  [default: steps; for the papers, ppm]"),
    click.option("--hidden", callback=_hidden, metavar="5,5", help="An MLP's neurons, by layer."),
    click.option(
        "--transfer", metavar="NAME", help="An MLP's function: tanh, relu, logistic, elliott, softmax or linear."
    ),
    click.option("--centres", type=int, metavar="N", help="An RBF's centres for each class or branch."),
    click.option("--hierarchy", callback=_hierarchy, metavar="TREE", help='For hrbf, as in "N,((D1,D2),(T1,T2))".'),
    click.option("--algorithm", metavar="NAME", help="For the paper's MLP: trainbr, trainlm, trainscg, ..."),
    _choice("--normalisation", choices.NORMALISATIONS, "For the papers' networks."),
    _choice(
        "--t12",
        choices.T12_READINGS,
        "A label such as T12 or D1/D2 as either class, or as one of its own.  [default: either; for the papers, class]",
    ),
    click.option("--confirmed", type=FILE, help="Lists the readings that inspection confirmed, which count more."),
    click.option(
        "--flash",
        type=int,
        metavar="BYTES",
        help=f"Most bytes of flash for the model.  [default: {choices.AUTO_FLASH} for auto]",
    ),
    click.option(
        "--from-scratch", is_flag=True, default=None, help="Learn from these rows alone, without the built-in model."
    ),
    click.option("--folds", type=int, metavar="N", help="Folds of cross-validation.  [default: 4]"),
    click.option("--seed", type=int, metavar="N", help="The same data and seed give the same model.  [default: 0]"),
)


def training_options(command: Command) -> Command:
    """Hand the command `training`: a `TrainingOptions`, or None if the user gave none of them."""

    @wraps(command)
    def run(*args: object, **values: Any) -> object:
        given = {field.name: values.pop(field.name) for field in fields(choices.TrainingOptions)}
        given = {name: value for name, value in given.items() if value is not None}
        return command(*args, training=choices.TrainingOptions(**given) if given else None, **values)

    decorated: Command = run
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def print_training(result: "Training") -> None:
    """Print what was read, the model, and its cross-validated score."""
    print_notes(result.evaluation.notes)
    click.echo()
    print_table(summaries.model_rows(result))
    print_headline(result.evaluation.summary)


def print_headline(summary: "Summary") -> None:
    click.echo(f"\nScored on {summary.method}. In %, with 95 % intervals:")
    _table(summaries.headline_rows(summary))
    if summary.built_in:
        click.echo()
        _table(*summaries.rivalry_table(summary.built_in))
        click.echo(summaries.rivalry_text(summary.built_in))


def print_details(summary: "Summary") -> None:
    scores = summary.scores
    click.echo("\nRows by label (down) and answer (across):")
    _table([(label, *counts) for label, counts in scores.confusion.items()], ("", *scores.classes))
    tables = (summaries.class_table(summary), summaries.part_table(summary), *summaries.method_tables(summary))
    for rows, header in tables:
        if rows:
            click.echo()
            _table(rows, header)


def _table(rows: list[Any], header: tuple[str, ...] = ()) -> None:
    print_table([["-" if cell is None else cell for cell in row] for row in rows], header)
