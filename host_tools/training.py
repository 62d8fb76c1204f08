"""From labelled files to a quantised model. Every score here is the integer model's."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dgaforge.codegen.c.plan import constants_size
from dgaforge.codegen.device import registers
from dgaforge.codegen.integer.program import MAX_CLASSES
from dgaforge.codegen.model import Model, ModelSource, load_model
from dgaforge.host_tools.fitting import Fitter, against, built_in_start, classify, cross_validated, trained_on
from dgaforge.trainer.classes import IEC_CLASSES, NORMAL, class_code, is_choice, meanings, ordered
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.evaluation.fingerprints import among, fingerprints
from dgaforge.trainer.evaluation.samples import Samples
from dgaforge.trainer.evaluation.scores import Answers
from dgaforge.trainer.evaluation.summary import MAX_SOURCES, Evaluation, summarise
from dgaforge.trainer.gases import FAULT_GASES, Mask
from dgaforge.trainer.progress import Progress, silent
from dgaforge.trainer.reading import ReadOptions, Source, TrainingData, read_table, read_training
from dgaforge.trainer.reading.labels import class_of
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.synthetic import SOURCE as SYNTHETIC
from dgaforge.trainer.wording import counted, listed

Data = Source | Sequence[Source]

MAX_ROWS = 200_000
# With fewer rows, a class is neither learned nor tested well.
FEW_ROWS = 10
# A model has kept a built-in class if it names this share of the readings that clearly belong to it.
RETAINED = 0.95


@dataclass(frozen=True, eq=False)
class Training:
    """`evaluation` scores the recipe by cross-validation; `model` is the same recipe on every row."""

    model: Model
    evaluation: Evaluation

    def to_json(self) -> dict[str, Any]:
        return model_json(self.model) | {"evaluation": self.evaluation.to_json()}


def model_json(model: Model) -> dict[str, Any]:
    """Describe a model that was just trained or imported."""
    return {
        "identity": model.identity,
        "gases": model.gases,
        "classes": model.classes,
        "codes": model.codes,
        "design": model.about["design"],
        "constants_bytes": constants_size(model.program),
        "agreement": asdict(model.agreement),
    }


def train(
    data: Data,
    options: TrainingOptions | None = None,
    reading: ReadOptions | None = None,
    progress: Progress = silent,
    *,
    for_firmware: bool = False,
) -> Training:
    """Train on every row, then cross-validate the whole recipe, its own choices included.

    `for_firmware` refuses, before any training, more classes than `build` takes.
    """
    options = options or TrainingOptions()
    samples, notes = read_samples(data, options, reading, registers.MAX_CLASSES if for_firmware else MAX_CLASSES)
    fitter = Fitter(in_class_names(options, samples), progress, fits=1 + options.folds)
    model = fitter.fit(samples)
    if skipped := model.about["design"]["skipped"]:
        notes.append(f"Skipped {counted(len(skipped), 'candidate')}, listed in the model file. The first: {skipped[0]}")
    notes += _losses(model, samples, options.seed) + class_notes(model)
    evaluation = cross_validated(samples, fitter, notes, model, by_source=False)
    about = model.about | {
        "options": asdict(replace(options, confirmed=options.confirmed and Path(options.confirmed).name)),
        "rows": len(samples),
        "sources": np.unique(samples.source)[:MAX_SOURCES].tolist(),
        "cross_validated": asdict(evaluation.summary.scores.overall),
        "fingerprints": fingerprints(samples.ppm),
    }
    if samples.kept:
        about["started_from"] = load_model().identity
    return Training(replace(model, about=about), evaluation)


def _losses(model: Model, samples: Samples, seed: int) -> list[str]:
    """Name the built-in classes that the model has lost. Cross-validation cannot see one that has few rows."""
    if not samples.kept:
        return []
    rows = dict(zip(samples.classes, samples.truth.sum(axis=0), strict=True))
    kept = built_in_start().retention(samples, lambda ppm: classify(model, ppm)[1], seed)
    lost = [f"{name} ({share:.0%})" for name, share in kept.items() if rows[name] < FEW_ROWS and share < RETAINED]
    if not lost:
        return []
    return [
        f"This model knows less than the built-in one about {listed(lost)}. Each figure is the share of made-up"
        " readings of that class which it still names. Your rows are too few to test this. A small network, other"
        " features, a missing gas or an overlapping class of your own can cause it."
    ]


def class_notes(model: Model) -> list[str]:
    """Say what stands between a new model's classes and a device."""
    notes = [
        f"The class {name} would share its code with another, so it has {code} in this model alone. Rename it."
        for name, code in zip(model.classes, model.codes, strict=True)
        if code != class_code(name)
    ]
    if len(model.classes) > registers.MAX_CLASSES:
        notes.append(
            f"With over {registers.MAX_CLASSES} classes, this model is for `generate`; `build` cannot take it."
        )
    return notes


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
    fitter = Fitter(in_class_names(options, samples), progress, fits=paper + options.folds + sources * by_source)
    return cross_validated(samples, fitter, notes, fitter.fit(samples) if paper else None, by_source)


def evaluate(data: Data, model: ModelSource = None, reading: ReadOptions | None = None) -> Evaluation:
    """Score a model, by default the built-in one, on rows that did not train it. If all did, the result says so."""
    model, built_in = load_model(model), load_model()
    table = read_training(data, reading, model.gases)
    samples, notes = _samples(table, model.classes), _notes(table)
    if not samples.truth.any():
        raise InputError(
            f"None of the labels ({listed(table.classes)}) is a class of the model ({listed(model.classes)}). "
            "Say what they mean with --label LABEL=CLASS."
        )
    if unknown := ordered(samples.labels[~samples.truth.any(axis=1)]):
        notes.append(f"The model has no class for {listed(unknown)}, so those rows count as wrong.")
    related = trained_on(model, samples)
    if "started_from" in model.about:
        related |= trained_on(built_in, samples)
        if not {*built_in.gases} <= {*model.gases}:
            notes.append("Without all five fault gases, public rows that taught the built-in model are not recognised.")
    if model.about.get("design", {}).get("recipe") == "imported":
        notes.append("Of the rows that trained an imported model, only those that were given to `import` are known.")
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
    answers = Answers(samples, *classify(model, samples.ppm))
    summary = summarise(method, answers, held_out=not related.all())
    if summary.held_out and model.identity != built_in.identity:
        summary = replace(summary, built_in=against(built_in, answers.take(~trained_on(built_in, samples))))
    return Evaluation(summary, answers, tuple(notes))


def read_samples(
    data: Data, options: TrainingOptions, reading: ReadOptions | None, most_classes: int = MAX_CLASSES
) -> tuple[Samples, list[str]]:
    """Return the training rows, and lines that say what was read."""
    table = read_training(data, reading)
    classes, notes = table.classes, _notes(table)
    if len(table) > MAX_ROWS:
        raise InputError(f"{len(table):,} readings are past the limit of {MAX_ROWS:,} for training. Use a sample.")
    start = built_in_start() if _starts_from_built_in(table, options) else None
    t12 = options.t12 or ("class" if options.recipe == "paper" else "either")
    for label in filter(is_choice, table.classes):
        if t12 == "either" and (start or {*meanings(label)} <= {*classes}):
            classes = tuple(name for name in classes if name != label)
            notes.append(
                f'{label} is read as "{" or ".join(meanings(label))}". To score it strictly, as a class of its own,'
                " use --t12 class."
            )
    known = start.classes_with(classes) if start else classes
    if len(known) > most_classes:
        added = f", {len(known)} with the built-in model's (--from-scratch leaves those out)" * (known != classes)
        holder = "a model" if most_classes == MAX_CLASSES else "firmware"
        raise InputError(
            f"The data has {len(classes)} classes{added}, and {holder} takes up to {most_classes}. "
            "Name the right column with --column label=NAME, or merge labels with --label LABEL=CLASS."
        )
    samples = replace(_samples(table, known), kept=start.kept(known) if start else ())
    notes += _coverage(samples)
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


def _starts_from_built_in(table: TrainingData, options: TrainingOptions) -> bool:
    """It does if they share a gas, and it can name most of their faults. A hierarchy fixes the classes."""
    if options.from_scratch or options.recipe != "field" or options.hierarchy or not {*FAULT_GASES} & {*table.gases}:
        return False
    named = [name for name in table.classes if {*meanings(name)} <= {*IEC_CLASSES}]
    return bool(np.isin(table.labels[table.labels != NORMAL], named).mean() >= 0.5)


def _coverage(samples: Samples) -> list[str]:
    """Name the classes that have few rows or none."""
    rows = dict(zip(samples.classes, samples.truth.sum(axis=0).tolist(), strict=True))
    notes = []
    if samples.kept:
        lacking = [name for name in samples.kept if not rows[name]]
        keeps = f", and keeps its {listed(lacking)}, for which there are no rows" * bool(lacking)
        notes.append(f"Training starts from the built-in model{keeps}. --from-scratch does without it.")
    else:
        lacking = [c for c in IEC_CLASSES if not any(c in meanings(name) for name in rows)]
        if {*IEC_CLASSES} <= {*lacking, NORMAL}:
            healthy = " Healthy oil will get one of them too, since no row is labelled N." * (NORMAL in lacking)
            notes.append(
                f"No label is an IEC fault, so the model knows your classes alone.{healthy} If a label means an IEC"
                " class, say so with --label LABEL=CLASS, and training can start from the built-in model."
            )
        elif lacking:
            notes.append(f"There are no rows of {listed(lacking)}, so the model will give such readings a wrong class.")
    if few := [f"{name} ({count})" for name, count in rows.items() if 0 < count < FEW_ROWS]:
        notes.append(f"Too few rows, under {FEW_ROWS}, to learn or test well: {listed(few, 20)}.")
    return notes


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


def _confirmed(samples: Samples, path: str | PathLike[str], reading: ReadOptions | None) -> Mask:
    gases = tuple(gas for gas in samples.gases if gas in FAULT_GASES) or samples.gases
    known = fingerprints(read_table(path, reading or ReadOptions(), gases).matrix(gases))
    confirmed = among(samples.ppm[:, np.isin(samples.gases, gases)], known)
    if not confirmed.any():
        raise InputError(f"No reading of {path} is in the training data. To train on it, give it as data too.")
    return confirmed
