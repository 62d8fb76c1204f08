"""From a network that another tool trained to a quantised model, held to the original's answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dgaforge.codegen.integer.agreement import with_noisy_copies
from dgaforge.codegen.integer.program import MAX_CLASSES
from dgaforge.codegen.model import Model
from dgaforge.codegen.quantise import QuantisationError, quantise
from dgaforge.host_tools.fitting import classify
from dgaforge.host_tools.training import MAX_ROWS, class_notes, model_json
from dgaforge.trainer.checks import check_choice
from dgaforge.trainer.classes import is_right
from dgaforge.trainer.errors import InputError, UnavailableError
from dgaforge.trainer.evaluation.fingerprints import fingerprints
from dgaforge.trainer.gases import GASES, UNITS_PER_PPM, Floats, Ints, condition
from dgaforge.trainer.importing.chain import Chain, Traced
from dgaforge.trainer.network import RadialLayer
from dgaforge.trainer.reading import Readings, ReadOptions, Source, read_table
from dgaforge.trainer.reading.labelled import MAX_NAME
from dgaforge.trainer.reading.labels import class_of
from dgaforge.trainer.recipes.inputs import flag_range
from dgaforge.trainer.recipes.options import INPUTS
from dgaforge.trainer.synthetic import SOURCE as SYNTHETIC
from dgaforge.trainer.wording import counted, listed, located

SAME_CLASS = 0.99
_ADVICE = "Check --gases and --inputs, or train it again on scaled logarithms, with more weight decay."
_OFFSET_ADVICE = "It adds {:.2g} ppm before its logarithm, and a device adds 0.01 or more. Train it again on log1p."


@dataclass(frozen=True, eq=False)
class Imported:
    """`same_class` is the share of the data's `rows` that get the original's class from the integer model."""

    model: Model
    rows: int
    same_class: float
    notes: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return model_json(self.model) | {"rows": self.rows, "same_class": self.same_class, "notes": self.notes}


def import_model(
    original: str | PathLike[str] | Any,
    data: Source,
    gases: Sequence[str] | None = None,
    *,
    inputs: str = "ppm",
    classes: Sequence[str] | None = None,
    reading: ReadOptions | None = None,
) -> Imported:
    """Quantise an ONNX file or a fitted scikit-learn pipeline, which reads `gases` in that order, as `inputs`.

    `data` holds typical readings in ppm, with or without labels. They set the ranges and measure the agreement.
    """
    reading = reading or ReadOptions()
    check_choice("--inputs", inputs, INPUTS)
    order = _gas_order(original, reading.gases if gases is None else gases)
    traced, answers = _trace(original, order, inputs)
    names, usual = _class_names(traced, classes, reading), traced.chain.gases
    source = dict(zip(order, _columns(data, order), strict=True)) if isinstance(data, np.ndarray) else data
    table = read_table(source, replace(reading, keep_labels=True, labels={}), usual, (), ("label", "source"))
    complete, notes = _complete(table, usual)
    ppm = table.matrix(usual)[complete]
    network = traced.chain.network(names, *flag_range(condition(ppm)), traced.radial)
    synthetic = table.sources is not None and SYNTHETIC in table.sources
    size = [len(x.centres if isinstance(x, RadialLayer) else x.bias) for x in network.root.layers[:-1]]
    about = {
        "design": {"recipe": "imported", "features": "ppm" if network.features.raw else "log", "size": size or [0]},
        "rows": len(ppm),
        "sources": [SYNTHETIC if synthetic else Path(table.name).name],
        "fingerprints": fingerprints(ppm),
    }
    too_fine = 0 < (traced.chain.offset or 0) < 0.5 / UNITS_PER_PPM
    advice = _OFFSET_ADVICE.format(traced.chain.offset) if too_fine else _ADVICE
    model = quantise(network, ppm, about, advice)
    # The logarithm of zero is no number, so there the original has no answer to agree with.
    defined = ppm[(ppm > 0).all(axis=1)] if traced.chain.offset == 0 else ppm
    if not len(defined):
        raise InputError("Every reading has a gas at zero, of which the network takes the logarithm. Is it log1p?")
    if len(defined) < len(ppm):
        notes.append(
            f"The original has no answer for {counted(len(ppm) - len(defined), 'reading')} with a gas at zero,"
            " which this model takes as 0.01 ppm."
        )
    same = _same_class(model, defined, answers, advice)
    notes += [
        *_sense(model, ppm, None if table.labels is None else table.labels[complete], reading),
        *class_notes(model),
    ]
    return Imported(model, len(defined), same, tuple(notes))


def _gas_order(original: Any, gases: Sequence[str]) -> tuple[str, ...]:
    given = tuple(name.strip().upper() for name in (gases.split(",") if isinstance(gases, str) else gases))
    fitted = tuple(str(name).strip().upper() for name in getattr(original, "feature_names_in_", ()))
    if fitted and {*fitted} <= {*GASES}:
        if given and given != fitted:
            raise InputError(f"The pipeline was fitted to {','.join(fitted)}, in that order, not {','.join(given)}.")
        return fitted
    if not given:
        raise InputError("Name the gases in the order in which the network reads them, as in --gases H2,CH4,C2H6.")
    for name in given:
        check_choice("gas", name, GASES)
        if given.count(name) > 1:
            raise InputError(f"--gases names {name} twice.")
    return given


def _trace(original: Any, order: tuple[str, ...], inputs: str) -> tuple[Traced, Callable[[Floats], Ints]]:
    """Also return the original's class indices, as a function of ppm in the usual order."""
    if isinstance(original, str | PathLike):
        if not find_spec("onnx"):
            raise UnavailableError("Reading ONNX needs the onnx package. Install it with: pip install onnx")
        from dgaforge.trainer.importing.from_onnx import trace_onnx

        traced = trace_onnx(Path(original), order, inputs)
        return traced, lambda ppm: traced.chain(ppm).argmax(axis=1)
    from dgaforge.trainer.importing.from_sklearn import sklearn_answers, trace_sklearn

    return trace_sklearn(original, order, inputs), lambda ppm: sklearn_answers(original, Chain.of(order, inputs)(ppm))


def _class_names(traced: Traced, classes: Sequence[str] | None, reading: ReadOptions) -> tuple[str, ...]:
    count = len(traced.labels) if traced.radial else traced.chain.width
    if count > MAX_CLASSES:
        raise InputError(f"The network has {count} classes, and a model takes up to {MAX_CLASSES}.")
    given = classes.split(",") if isinstance(classes, str) else () if classes is None else classes
    own, names = (tuple(_as_class(label, reading) for label in labels) for labels in (traced.labels, given))
    if not (names := names or own):
        raise InputError(f"The network does not name its {count} classes. List them in its order with --classes.")
    if len(names) != count:
        raise InputError(f"The network has {count} classes, and {len(names)} are named: {listed(names)}.")
    if any(name != other and name in own for name, other in zip(names, own, strict=False)):
        raise InputError(f"The network's own classes are {','.join(own)}. --classes may rename them, not reorder them.")
    if len(set(names)) < count or not all(0 < len(name) <= MAX_NAME for name in names):
        raise InputError(
            f"The classes {listed(names)} need distinct names of 1 to {MAX_NAME} characters. Use --classes."
        )
    return names


def _as_class(label: object, reading: ReadOptions) -> str:
    """Read a name as the labels of a training file are read, so that "Partial discharge" gets the code of PD."""
    name = reading.labels.get(str(label).strip(), str(label).strip())
    return name if reading.keep_labels else class_of(name) or name


def _columns(array: Any, gases: tuple[str, ...]) -> Any:
    if array.ndim != 2 or array.shape[1] != len(gases):
        raise InputError(f"The data has the shape {array.shape}, and needs a column for each of {', '.join(gases)}.")
    return array.T


def _complete(table: Readings, gases: tuple[str, ...]) -> tuple[Any, list[str]]:
    if len(table) > MAX_ROWS:
        raise InputError(f"{len(table):,} readings are past the limit of {MAX_ROWS:,} for importing. Use a sample.")
    complete, notes = condition(table.matrix(gases)).sum(axis=1) > 0, list(table.notes)
    if not complete.any():
        raise InputError(f"{table.name} has no reading with all of {', '.join(gases)}.")
    if not complete.all():
        notes.append(f"Left out, with a gas missing or every gas zero: {located(table.rows[~complete], table.noun)}.")
    return complete, notes


def _same_class(model: Model, ppm: Floats, answers: Callable[[Floats], Ints], advice: str) -> float:
    """Return the share of the readings that keep their class, or refuse the model if they or their copies do not."""
    trial = with_noisy_copies(ppm)
    same = classify(model, trial)[1] == answers(trial)
    on_data, on_copies = float(same[: len(ppm)].mean()), float(same[len(ppm) :].mean())
    if min(on_data, on_copies) < SAME_CLASS:
        raise QuantisationError(
            f"The integer model gives the original's class on {on_data:.2%} of {counted(len(ppm), 'reading')} and"
            f" {on_copies:.2%} of their noisy copies, where {SAME_CLASS:.0%} is needed. {advice}"
        )
    return on_data


def _sense(model: Model, ppm: Floats, labels: Any, reading: ReadOptions) -> list[str]:
    """Show the answers. No file tells whether --gases, --inputs and --classes are right, and this would."""
    predicted = model.predict(ppm)
    counts = (f"{name} {(predicted == name).sum():,}" for name in model.classes)
    notes = [f"Its classes for these readings: {listed(counts, 20)}."]
    if labels is not None:
        pairs, rows = np.unique(np.column_stack([predicted, labels.astype(str)]), axis=0, return_counts=True)
        truths = [_as_class(label, reading) for _, label in pairs]
        named = np.array([any(is_right(name, truth) for name in model.classes) for truth in truths])
        right = np.array([is_right(answer, truth) for (answer, _), truth in zip(pairs, truths, strict=True)])
        if named.any():
            notes.append(
                f"It gives the label of {rows[right].sum() / rows[named].sum():.1%} of"
                f" {counted(rows[named].sum(), 'reading')},"
                " which may have trained it. If you expect more, check --gases, --inputs and --classes."
            )
    return notes
