"""`dgaforge paper`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dgaforge.host_tools.cli.common import FILE, json_option, print_json, print_next, progress
from dgaforge.host_tools.cli.reading_options import labelled_options, print_notes
from dgaforge.host_tools.system.files import refuse_overwrite
from dgaforge.trainer.recipes.options import FEATURE_SETS, NORMALISATIONS, TrainingOptions

if TYPE_CHECKING:
    from dgaforge.trainer.reading import ReadOptions

_KINDS = {"rbf": "hrbf", "mlp": "adaptive-mlp"}


@click.command()
@click.argument("which", type=click.Choice(list(_KINDS), case_sensitive=False))
@click.argument("data", nargs=-1, required=True, type=FILE)
@click.option("--normalisation", type=click.Choice(NORMALISATIONS), help="[default: as the paper chooses]")
@click.option("--features", type=click.Choice(FEATURE_SETS), help="The inputs.  [default: ppm]")
@click.option("--hierarchy", metavar="TREE", help='For rbf: your own, as in "N,((D1,D2),(T1,T2))".')
@click.option("--roc", type=FILE, help="For rbf: draw the ROC curves in this .png, .svg or .pdf file.")
@click.option("--algorithm", metavar="NAME", help="For mlp: only this training algorithm, such as trainbr.")
@click.option("--transfer", metavar="NAME", help="For mlp: only this transfer function, such as tanh.")
@click.option("--folds", type=int, metavar="N", help="Folds of cross-validation.  [default: 4]")
@click.option("--seed", type=int, metavar="N", help="The same data and seed give the same scores.  [default: 0]")
@labelled_options
@json_option
def paper(
    which: str,
    data: tuple[Path, ...],
    roc: Path | None,
    reading: "ReadOptions",
    as_json: bool,
    **choices: Any,
) -> None:
    """Print a paper's tables for your labelled data.

    rbf sets the hierarchical RBF against a flat one, by class and by subnetwork. mlp runs the adaptive search for
    12 training algorithms by 5 transfer functions, which takes minutes.
    """
    if roc and (which != "rbf" or roc.suffix.lower() not in (".png", ".svg", ".pdf")):
        raise click.BadParameter("it is for the rbf paper, and names a .png, .svg or .pdf file.", param_hint="--roc")
    refuse_overwrite(roc, *data)
    from dgaforge.host_tools.cli.paper_tables import print_mlp_tables, print_rbf_tables
    from dgaforge.host_tools.studies.papers import draw_roc, reproduce
    from dgaforge.trainer.estimators.hierarchy import parse_hierarchy
    from dgaforge.trainer.papers.rbf_tables import RbfTables
    from dgaforge.trainer.reading import ReadOptions

    given = {name: value for name, value in choices.items() if value is not None}
    tree: dict[str, Any] = {"hierarchy": parse_hierarchy(given["hierarchy"])} if "hierarchy" in given else {}
    options = TrainingOptions(_KINDS[which], "paper", **given | tree)
    with progress("Training") as report:
        result = reproduce(data, options, reading, report)
    tables = result.tables
    if roc and isinstance(tables, RbfTables):
        draw_roc(tables, roc)
    if as_json:
        print_json(result.to_json())
    else:
        print_notes(result.notes)
        if isinstance(tables, RbfTables):
            print_rbf_tables(tables)
        else:
            print_mlp_tables(tables)
            given |= {"algorithm": tables.best.algorithm, "transfer": tables.best.transfer}
        words = [word for name, value in given.items() for word in (f"--{name}", value)]
        print_next("train", *data, "-o", "model.json", "--recipe", "paper", "--kind", options.kind, *words)
        if reading != ReadOptions():
            click.echo("Add to it the options with which you read the data here.")
