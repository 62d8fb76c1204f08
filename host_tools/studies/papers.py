"""From labelled files to the tables and figures of the two papers."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dgaforge.codegen.quantise import QuantisationError, quantise
from dgaforge.host_tools.training import Data, in_class_names, read_samples
from dgaforge.trainer.gases import Floats
from dgaforge.trainer.network import Network
from dgaforge.trainer.outputs import replacing
from dgaforge.trainer.papers.mlp_tables import MlpTables, mlp_tables
from dgaforge.trainer.papers.rbf_tables import RbfTables, rbf_tables
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.reading import ReadOptions
from dgaforge.trainer.recipes.options import TrainingOptions


@dataclass(frozen=True)
class Reproduction:
    """`notes` say what was read."""

    tables: RbfTables | MlpTables
    notes: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self.tables) | {"notes": self.notes}


def reproduce(
    data: Data,
    options: TrainingOptions,
    reading: ReadOptions | None = None,
    progress: Progress = silent,
) -> Reproduction:
    """Evaluate as the paper that `options.kind` belongs to does. Like the papers, this scores float networks."""
    samples, notes = read_samples(data, options, reading)
    if options.kinds[0] in ("hrbf", "rbf"):
        return Reproduction(rbf_tables(samples, in_class_names(options, samples), progress), tuple(notes))
    return Reproduction(mlp_tables(samples, options, _refusal, progress), tuple(notes))


def draw_roc(tables: RbfTables, path: Path) -> None:
    """Draw each class's ROC curve for both networks, as the paper's Figures 8 and 9, in the format of the suffix."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "svg.fonttype": "none"}), replacing(path) as scratch:
        figure = Figure(figsize=(11, 5.2), layout="constrained")
        runs = {"Hierarchical RBF": tables.hierarchical, "Flat RBF": tables.flat}
        for axes, (title, run) in zip(figure.subplots(1, 2, squeeze=False)[0], runs.items(), strict=True):
            for score in run.measures.by_class:
                axes.plot(*zip(*score.roc, strict=True), label=f"{score.name}: {score.auroc or '-'}")
            axes.set(title=title, xlabel="1 - specificity", ylabel="Sensitivity")
            axes.legend(title="AUROC, % (95 % interval)", loc="lower right")
        figure.savefig(scratch, format=path.suffix[1:])


def _refusal(network: Network, ppm: Floats) -> str | None:
    try:
        quantise(network, ppm)
    except QuantisationError as error:
        return str(error)
    return None
