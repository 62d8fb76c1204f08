"""Runs a recipe to a quantised model, and cross-validates it. Every score here is the integer model's."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from dgaforge.codegen.c.plan import constants_size
from dgaforge.codegen.integer.program import CERTAIN, NO_CLASS, Flag
from dgaforge.codegen.model import Model, load_model
from dgaforge.codegen.quantise import QuantisationError, quantise
from dgaforge.trainer.evaluation.fingerprints import copies
from dgaforge.trainer.evaluation.folds import grouped_folds
from dgaforge.trainer.evaluation.rivalry import Rivalry, rivalry
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.evaluation.summary import Evaluation, summarise
from dgaforge.trainer.evaluation.validation import Classifier, out_of_fold, unflattering
from dgaforge.trainer.gases import Floats, Ints, Mask, to_units
from dgaforge.trainer.network import Network
from dgaforge.trainer.progress import Progress
from dgaforge.trainer.recipes.options import AUTO_FLASH, TrainingOptions
from dgaforge.trainer.recipes.start import Start
from dgaforge.trainer.wording import counted, listed


def built_in_start() -> Start:
    model = load_model()
    return Start(model.network, model.about["faults"], np.array(model.about["limits"]))


@dataclass
class Fitter:
    """Runs a recipe, which may keep only a network that quantises and fits, and reports on `fits` runs as one job."""

    options: TrainingOptions
    progress: Progress
    fits: int
    done: int = 0

    def fit(self, samples: Samples) -> Model:
        """If `samples` keeps classes of the built-in model, start from that."""
        # scikit-learn takes a second to import, which scoring a saved model does not need.
        from dgaforge.trainer.papers.recipe import fit_paper
        from dgaforge.trainer.recipes.field import fit_field

        budget = self.options.flash or (AUTO_FLASH if self.options.kind == "auto" else None)
        start = built_in_start() if samples.kept else None
        # The integer form must also hold where only the built-in model has taught.
        ppm = np.vstack([samples.ppm, start.rehearsal(samples, self.options.seed).x[::5]]) if start else samples.ppm
        models: dict[Network, Model] = {}

        def accept(network: Network) -> str | None:
            try:
                models[network] = quantise(network, ppm)
            except QuantisationError as error:
                return str(error)
            size = constants_size(models[network].program)
            if budget and size > budget:
                return f"its constants take {size:,} bytes, and the budget is {budget:,} (--flash)."
            return None

        def report(done: int, total: int) -> None:
            self.progress(min(100 * self.done + 100 * done // total, 100 * self.fits), 100 * self.fits)

        with threadpool_limits(1):  # faster on small matrices, and the sums no longer depend on the core count
            if self.options.recipe == "paper":
                network, design = fit_paper(samples, self.options, accept, report)
            else:
                network, design = fit_field(samples, self.options, accept, report, start)
        report(1, 1)
        self.done += 1
        return replace(models[network], about={"design": {"recipe": self.options.recipe} | design})

    def classifier(self, samples: Samples) -> Classifier:
        model = self.fit(samples)
        return lambda ppm: classify(model, ppm)


def cross_validated(
    samples: Samples, fitter: Fitter, notes: list[str], whole: Model | None, by_source: bool
) -> Evaluation:
    """`whole` was trained on every row, and gives the papers' kind of score."""
    built_in = load_model()
    seen = trained_on(built_in, samples)
    blind = not {*built_in.gases} <= {*samples.gases}
    tainted = (seen | blind) & bool(samples.kept)
    # A score on a small remnant would say little, so then every row is scored.
    scored = ~tainted | (tainted.mean() > 0.5)
    if tainted.any():
        cause = f"The built-in model was trained on {counted(tainted.sum(), 'row')} or their relatives"
        doubt = "Without all five fault gases, any of these rows may have trained the built-in model"
        twice = "so they are scored both with its help and from scratch, and the lower result is shown"
        notes.append(f"{doubt if blind else cause}, {twice if scored.all() else 'so they are not scored'}.")

    def answered(fold: Ints) -> Answers:
        aided = out_of_fold(samples, fold, fitter.classifier)
        if not (tainted & scored).any():
            return aided
        return unflattering(aided, out_of_fold(samples, fold, fitter.classifier, tainted))

    fold = grouped_folds(samples.labels, samples.groups, fitter.options.folds, fitter.options.seed)
    answers = answered(fold)
    classes = zip(samples.classes, samples.truth.T, strict=True)
    if lone := [name for name, rows in classes if name not in samples.kept and not np.ptp(fold[rows])]:
        notes.append(f"Too few unrelated rows to test {listed(lone)}: in cross-validation they count as wrong.")
    left_out = answered(np.unique(samples.source, return_inverse=True)[1]).take(scored) if by_source else None
    method = f"{counted(scored.sum(), 'row')}, cross-validated in {fold.max() + 1} folds that keep relatives together"
    summary = summarise(method, answers.take(scored), left_out=left_out)
    summary = replace(summary, built_in=against(built_in, answers.take(~seen)))
    if whole and fitter.options.recipe == "paper":
        summary = replace(summary, training_score=float(Answers(samples, *classify(whole, samples.ppm)).right.mean()))
    return Evaluation(summary, answers.take(scored), tuple(notes))


def against(rival: Model, answers: Answers) -> Rivalry | None:
    """Compare `answers` with those of another model, if they have its gases."""
    samples = answers.samples
    if not len(samples) or not {*rival.gases} <= {*samples.gases}:
        return None
    probability, predicted, _ = classify(rival, samples.columns(rival.gases))
    return rivalry(answers, rival.classes, probability, predicted)


def trained_on(model: Model, samples: Samples) -> Mask:
    """Mark the rows that `model` was trained on, and their relatives. Without all its gases, none can be told."""
    if not {*model.gases} <= {*samples.gases}:
        return np.zeros(len(samples), dtype=bool)
    seen = copies(samples.columns(model.gases), model.about.get("fingerprints", ""))
    return np.isin(samples.groups, samples.groups[seen])


def classify(model: Model, ppm: Floats) -> tuple[Floats, Ints, Mask]:
    """Return the probabilities, the class indices with -1 for none, and the range flags."""
    result = model.classify(to_units(ppm))
    predicted = np.where(result.class_index == NO_CLASS, -1, result.class_index.astype(np.int64))
    return result.probability / CERTAIN, predicted, (result.flags & Flag.OUT_OF_RANGE) != 0
