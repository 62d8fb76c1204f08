"""From labelled files to a quantised model. Every score here is the integer model's."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from dgaforge.codegen.c.plan import constants_size
from dgaforge.codegen.device import registers
from dgaforge.codegen.integer.program import CERTAIN, MAX_CLASSES, NO_CLASS, Flag
from dgaforge.codegen.model import Model
from dgaforge.codegen.quantise import QuantisationError, quantise
from dgaforge.trainer.classes import ordered
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.evaluation.fingerprints import among, fingerprints
from dgaforge.trainer.evaluation.folds import grouped_folds
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.evaluation.summary import MAX_SOURCES, Evaluation, summarise
from dgaforge.trainer.evaluation.validation import Classifier, out_of_fold
from dgaforge.trainer.gases import FAULT_GASES, Floats, Ints, Mask, to_units
from dgaforge.trainer.network import Network
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.reading import ReadOptions, Source, TrainingData, read_table, read_training
from dgaforge.trainer.reading.labels import class_of
from dgaforge.trainer.recipes.options import AUTO_FLASH, TrainingOptions
from dgaforge.trainer.synthetic import SOURCE as SYNTHETIC
from dgaforge.trainer.wording import counted, listed

Data = Source | Sequence[Source]

MAX_ROWS = 200_000


@dataclass(frozen=True, eq=False)
class Training:
    """`evaluation` scores the recipe by cross-validation; `model` is the same recipe on every row."""

    model: Model
    evaluation: Evaluation

    def to_json(self) -> dict[str, Any]:
        return {
            "identity": self.model.identity,
            "gases": self.model.gases,
            "classes": self.model.classes,
            "design": self.model.about["design"],
            "constants_bytes": constants_size(self.model.program),
            "agreement": asdict(self.model.agreement),
            "evaluation": self.evaluation.to_json(),
        }


def train(
    data: Data,
    options: TrainingOptions | None = None,
    reading: ReadOptions | None = None,
    progress: Progress = silent,
) -> Training:
    """Train on every row, then cross-validate the whole recipe, its own choices included."""
    options = options or TrainingOptions()
    samples, notes = read_samples(data, options, reading)
    fitter = _Fitter(in_class_names(options, samples), progress, fits=1 + options.folds)
    model = fitter.fit(samples)
    if skipped := model.about["design"]["skipped"]:
        notes.append(f"Skipped {counted(len(skipped), 'candidate')}, listed in the model file. The first: {skipped[0]}")
    if len(model.classes) > registers.MAX_CLASSES:
        notes.append(
            f"With over {registers.MAX_CLASSES} classes, this model is for `generate`; `build` cannot take it."
        )
    evaluation = _cross_validate(samples, fitter, notes, model, by_source=False)
    about = model.about | {
        "options": asdict(replace(options, confirmed=options.confirmed and Path(options.confirmed).name)),
        "rows": len(samples),
        "sources": np.unique(samples.source)[:MAX_SOURCES].tolist(),
        "cross_validated": asdict(evaluation.summary.scores.overall),
        "fingerprints": fingerprints(samples.ppm),
    }
    return Training(replace(model, about=about), evaluation)


def cross_validate(
    data: Data,
    options: TrainingOptions | None = None,
    reading: ReadOptions | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score a recipe out of fold, and, if the data has several sources, with each of them left out."""
    options = options or TrainingOptions()
    samples, notes = read_samples(data, options, reading)
    sources = len(np.unique(samples.source))
    by_source = 1 < sources <= MAX_SOURCES
    paper = options.recipe == "paper"
    fitter = _Fitter(in_class_names(options, samples), progress, fits=paper + options.folds + sources * by_source)
    return _cross_validate(samples, fitter, notes, fitter.fit(samples) if paper else None, by_source)


def evaluate(data: Data, model: Model, reading: ReadOptions | None = None) -> Evaluation:
    """Score a model on the rows that it was not trained on. If there are none, the result says so."""
    table = read_training(data, reading, model.gases)
    samples, notes = _samples(table, model.classes), _notes(table)
    if not samples.truth.any():
        raise InputError(
            f"None of the labels ({listed(table.classes)}) is a class of the model ({listed(model.classes)}). "
            "Say what they mean with --label LABEL=CLASS."
        )
    if unknown := ordered(samples.labels[~samples.truth.any(axis=1)]):
        notes.append(f"The model has no class for {listed(unknown)}, so those rows count as wrong.")
    try:
        seen = among(samples.ppm, model.about.get("fingerprints", ""))
    except (ValueError, TypeError):
        raise InputError("The model file's record of its training rows is damaged. Restore it from a copy.") from None
    related = np.isin(samples.groups, samples.groups[seen])
    if related.all():
        method = f"{counted(len(samples), 'row')} that model {model.identity} was trained on, or their relatives"
        notes.append("These scores flatter the model. To cross-validate instead, give --recipe field and no model.")
    else:
        if related.any():
            notes.append(
                f"Left out: {counted(related.sum(), 'row')} that the model was trained on, or their relatives."
            )
        samples = samples.take(~related)
        method = f"{counted(len(samples), 'row')} that model {model.identity} was not trained on"
    probability, predicted, flagged = _classify(model, samples.ppm)
    answers = Answers(samples, probability, predicted)
    return Evaluation(summarise(method, answers, flagged, held_out=not related.all()), answers, tuple(notes))


def read_samples(data: Data, options: TrainingOptions, reading: ReadOptions | None) -> tuple[Samples, list[str]]:
    """Return the training rows, and lines that say what was read."""
    table = read_training(data, reading)
    classes, notes = table.classes, _notes(table)
    if len(table) > MAX_ROWS:
        raise InputError(f"{len(table):,} readings are past the limit of {MAX_ROWS:,} for training. Use a sample.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"The data has {len(classes)} classes, and a model takes up to {MAX_CLASSES}. "
            "Name the right column with --column label=NAME, or merge labels with --label LABEL=CLASS."
        )
    t12 = options.t12 or ("class" if options.recipe == "paper" else "either")
    if t12 == "either" and {"T1", "T12", "T2"} <= set(classes):
        classes = tuple(name for name in classes if name != "T12")
        notes.append('T12 is read as "T1 or T2". To score it strictly, as a class of its own, use --t12 class.')
    samples = _samples(table, classes)
    if not samples.groups.any():
        raise InputError(
            "Every reading is of one transformer, or a copy of one sample, so none can be held out to test a model. "
            "Add readings of other transformers, or ignore the column with --column transformer=."
        )
    if options.confirmed:
        samples = replace(samples, confirmed=_confirmed(samples, options.confirmed, reading))
        name = Path(options.confirmed).name
        notes.append(f"Confirmed by inspection, as they are in {name}: {samples.confirmed.sum():,} rows.")
    return samples, notes


def in_class_names(options: TrainingOptions, samples: Samples) -> TrainingOptions:
    """Read the names in a hierarchy as the labels were read, so that the file's own words serve in both."""
    if not options.hierarchy:
        return options
    from dgaforge.trainer.estimators.hierarchy import renamed

    spellings = {name.casefold(): name for name in samples.classes}

    def as_read(name: str) -> str:
        return name if name in samples.classes else spellings.get(str(name).casefold()) or class_of(str(name)) or name

    return replace(options, hierarchy=renamed(options.hierarchy, as_read))


def _notes(table: TrainingData) -> list[str]:
    synthetic = int((table.sources == SYNTHETIC).sum())
    warning = f"Synthetic data, in {counted(synthetic, 'row')}: scores on it say nothing about real transformers."
    return [*table.notes, *([warning] if synthetic else [])]


def _samples(table: TrainingData, classes: tuple[str, ...]) -> Samples:
    return Samples.of(table.ppm, table.gases, table.labels, classes, table.transformers, table.sources)


def _confirmed(samples: Samples, path: str | Path, reading: ReadOptions | None) -> Mask:
    gases = tuple(gas for gas in samples.gases if gas in FAULT_GASES) or samples.gases
    known = fingerprints(read_table(path, reading or ReadOptions(), gases).matrix(gases))
    confirmed = among(samples.ppm[:, np.isin(samples.gases, gases)], known)
    if not confirmed.any():
        raise InputError(f"No reading of {path} is in the training data. To train on it, give it as data too.")
    return confirmed


@dataclass
class _Fitter:
    """Runs a recipe, which may keep only a network that quantises and fits, and reports on `fits` runs as one job."""

    options: TrainingOptions
    progress: Progress
    fits: int
    done: int = 0

    def fit(self, samples: Samples) -> Model:
        # scikit-learn takes a second to import, which scoring a saved model does not need.
        from dgaforge.trainer.papers.recipe import fit_paper
        from dgaforge.trainer.recipes.field import fit_field

        budget = self.options.flash or (AUTO_FLASH if self.options.kind == "auto" else None)
        models: dict[Network, Model] = {}

        def accept(network: Network) -> str | None:
            try:
                models[network] = quantise(network, samples.ppm)
            except QuantisationError as error:
                return str(error)
            size = constants_size(models[network].program)
            if budget and size > budget:
                return f"its constants take {size:,} bytes, and the budget is {budget:,} (--flash)."
            return None

        def report(done: int, total: int) -> None:
            self.progress(100 * self.done + 100 * done // total, 100 * self.fits)

        recipe = fit_paper if self.options.recipe == "paper" else fit_field
        with threadpool_limits(1):  # faster on small matrices, and the sums no longer depend on the core count
            network, design = recipe(samples, self.options, accept, report)
        report(1, 1)
        self.done += 1
        return replace(models[network], about={"design": {"recipe": self.options.recipe} | design})


def _cross_validate(
    samples: Samples, fitter: _Fitter, notes: list[str], whole: Model | None, by_source: bool
) -> Evaluation:
    """`whole` was trained on every row, and gives the papers' kind of score."""
    flags: list[Mask] = []

    def fit(training: Samples) -> Classifier:
        model = fitter.fit(training)

        def classify(ppm: Floats) -> tuple[Floats, Ints]:
            probability, predicted, flagged = _classify(model, ppm)
            flags.append(flagged)
            return probability, predicted

        return classify

    fold = grouped_folds(samples.labels, samples.groups, fitter.options.folds, fitter.options.seed)
    answers = out_of_fold(samples, fold, fit)
    flagged = np.concatenate([np.zeros(0, dtype=bool), *flags])
    lone = [name for name, rows in zip(samples.classes, samples.truth.T, strict=True) if not np.ptp(fold[rows])]
    if lone:
        notes.append(f"Too few unrelated rows to test {listed(lone)}: in cross-validation they count as wrong.")
    source = np.unique(samples.source, return_inverse=True)[1]
    left_out = out_of_fold(samples, source, fit) if by_source else None
    method = f"{counted(len(samples), 'row')}, cross-validated in {fold.max() + 1} folds that keep relatives together"
    summary = summarise(method, answers, flagged, left_out=left_out)
    if whole and fitter.options.recipe == "paper":
        right = Answers(samples, *_classify(whole, samples.ppm)[:2]).right
        summary = replace(summary, training_score=float(right.mean()))
    return Evaluation(summary, answers, tuple(notes))


def _classify(model: Model, ppm: Floats) -> tuple[Floats, Ints, Mask]:
    result = model.classify(to_units(ppm))
    predicted = np.where(result.class_index == NO_CLASS, -1, result.class_index.astype(np.int64))
    return result.probability / CERTAIN, predicted, (result.flags & Flag.OUT_OF_RANGE) != 0
