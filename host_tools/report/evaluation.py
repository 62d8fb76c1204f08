"""The report of `evaluate`: how good a model is, beside the classical methods."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgaforge.codegen.model import Model
from dgaforge.host_tools.report.drawing import BLUE, GREY, WIDTH, canvas, class_colours, data_address
from dgaforge.host_tools.report.duval import SYMBOLS, Group, duval_plots
from dgaforge.host_tools.report.model_facts import class_words, model_cautions, model_section
from dgaforge.host_tools.report.page import Block, Cell, Key, Page, Plot, Plots, Section, Table, reading_notes
from dgaforge.host_tools.report.summaries import (
    class_table,
    headline_rows,
    method_tables,
    part_table,
    rivalry_table,
    rivalry_text,
    settings_text,
)
from dgaforge.trainer.evaluation.comparison import comparable
from dgaforge.trainer.evaluation.metrics import Calibration, Estimate, proportion
from dgaforge.trainer.evaluation.scores import Answers, Scores
from dgaforge.trainer.evaluation.summary import Evaluation, Summary
from dgaforge.trainer.recipes.options import TrainingOptions
from dgaforge.trainer.synthetic import SOURCE as SYNTHETIC
from dgaforge.trainer.wording import counted

_DASHES = {"━━": "solid", "╍╍": "dashed", "┅┅": "dotted"}
_SCORE_TERMS = (
    "In %, with 95 % intervals. Calibration error is the mean gap between an answer's probability and how often it is"
    " right. The range flag marks a reading outside the gas levels of the training data."
)
_RIVALRY_TERMS = "On the rows that trained neither model, and whose labels the built-in one can name."
_RELATIVES = "Relatives are copies of a reading, and readings of one transformer. "
_CLASS_TERMS = (
    "Each class against the rest, in %, with 95 % intervals. PPV is how often that answer is right, NPV how often"
    " another answer rightly rules the class out, and AUROC the area under its curve."
)
_METHOD_TERMS = (
    "In %. Answers is how often a method gives a diagnosis at all. A family is partial discharge, discharge or thermal."
    " The last columns split the fault type by label. A dash marks a method whose answers are not IEC fault types."
)


def evaluation_page(
    result: Evaluation, files: Sequence[Path] = (), model: Model | None = None, options: TrainingOptions | None = None
) -> Page:
    """`model` is the one that was scored. A cross-validation has `options` instead."""
    summary, answers = result.summary, result.answers
    accuracy = summary.scores.overall.accuracy
    assert accuracy
    cautions = model_cautions(model) if model else []
    if synthetic := int((answers.samples.source == SYNTHETIC).sum()):
        cautions = [
            f"Synthetic data, in {counted(synthetic, 'row')}: these scores say nothing about real transformers."
        ]
    if not summary.held_out:
        cautions.append("The model was trained on these readings or on closely related ones, so the scores flatter it.")
    scored = counted(accuracy.rows, "synthetic reading" if synthetic == accuracy.rows else "reading")
    scored += f" that it was{' not' * summary.held_out} trained on" if model else ", in cross-validation"
    method = f"Scored on {summary.method}. " + _RELATIVES * ("relatives" in summary.method)
    overall = [Table(headline_rows(summary), caption=method + _SCORE_TERMS)]
    if summary.built_in:
        overall.append(Table(*rivalry_table(summary.built_in), _RIVALRY_TERMS))
    parts = Table(*part_table(summary))
    sections = [
        Section("The model against the classical methods", _comparison(summary, answers)),
        Section("Scores", [*overall, *([parts] if parts.rows else [])]),
        Section("Confusion matrix", [_confusion(summary.scores, answers)]),
        Section("Each class", [_curves(summary.scores), Table(*class_table(summary), _CLASS_TERMS)]),
        Section("The readings, by label", _duval(summary.scores, answers)),
        *([model_section(model)] if model else []),
        *([_training(options)] if options else []),
        reading_notes(result.notes, files),
    ]
    return Page(
        "Model evaluation",
        ", ".join(Path(path).name for path in files) or counted(len(answers.samples), "labelled reading"),
        "" if summary.held_out else "watch",
        f"The model is right on {_percent(accuracy)} of {scored}",
        [
            f"The 95 % interval is {100 * accuracy.low:.1f} to {100 * accuracy.high:.1f} %.",
            *([rivalry_text(summary.built_in)] if summary.built_in else []),
            *_against_classical(summary),
            *_on_other_sources(summary),
        ],
        sections,
        cautions=cautions,
    )


def _training(options: TrainingOptions) -> Section:
    given = vars(options) | {"confirmed": options.confirmed and Path(options.confirmed).name}
    text = settings_text({name: value for name, value in given.items() if value is not None and value is not False})
    return Section("The model", [f"Each fold trained its own, with these options: {text}."])


def _percent(estimate: Estimate) -> str:
    return f"{100 * estimate.value:.1f} %"


def _against_classical(summary: Summary) -> list[str]:
    typed = [(score.method, score.fault_type) for score in summary.classical if score.fault_type]
    if len(typed) < 2:
        return []
    (_, own), (method, best) = typed[0], max(typed[1:], key=lambda pair: pair[1].value)
    overlap = " Their intervals overlap." if own.low <= best.high and best.low <= own.high else ""
    return [
        f"It names the right type for {_percent(own)} of the {counted(own.rows, 'fault')} that classical methods can"
        f" name, against {_percent(best)} for the best of those, {method}.{overlap}"
    ]


def _on_other_sources(summary: Summary) -> list[str]:
    shares = sorted(100 * part.accuracy.value for part in summary.source_left_out.values() if part.accuracy)
    if not shares:
        return []
    return [
        f"On a source that is left out of training, it is right on {shares[0]:.1f} to {shares[-1]:.1f} %. That is the"
        " better guide to another laboratory's data."
    ]


def _comparison(summary: Summary, answers: Answers) -> list[Block]:
    typed = [(score.method, score.fault_type) for score in summary.classical if score.fault_type]
    if len(typed) < 2:
        return []
    height = 0.5 + 0.27 * len(typed)
    with canvas(WIDTH, height) as figure:
        axes = figure.add_axes((0.15, 0.3 / height, 0.8, 1 - 0.35 / height))
        value, low, high = 100 * np.array([(share.value, share.low, share.high) for _, share in typed]).T
        colours = [BLUE] + ["#a9b3bf"] * (len(typed) - 1)
        errors = np.abs([value - low, high - value])
        axes.barh([name for name, _ in typed], value, 0.65, color=colours, xerr=errors, capsize=2.5)
        for row, (share, end) in enumerate(zip(value, high, strict=True)):
            axes.text(end + 0.8, row, f"{share:.1f}", va="center")
        axes.set(xlim=(0, 100), ylim=(len(typed) - 0.5, -0.5))
        axes.grid(axis="x")
        plot = Plot("Right fault type, in %", data_address(figure))
    faults = counted(int(comparable(answers.samples).sum()), "reading")
    caption = (
        f"On {faults} labelled as a fault, with 95 % intervals. Where a method gives no diagnosis, it is counted wrong."
    )
    first, *others = method_tables(summary)
    return [Plots([plot], caption), Table(*first, _METHOD_TERMS), *(Table(*table) for table in others)]


def _confusion(scores: Scores, answers: Answers) -> Table:
    samples, rows = answers.samples, []
    for label, counts in scores.confusion.items():
        truth = samples.truth[samples.labels == label]
        cells = (
            Cell(f"{count:,}" if count else ".", "right" * bool(right), shade=(count / len(truth)) ** 0.7)
            for count, right in zip(counts, truth[0], strict=True)
        )
        rows.append((class_words(label), *cells))
    caption = "Readings by label (down) and by the model's answer (across). Right answers are bold, on green."
    return Table(rows, ("Label", *scores.classes), caption, "matrix")


def _curves(scores: Scores) -> Plots:
    keys, colours = [], class_colours(scores.classes)
    with canvas(WIDTH / 2, 3.7) as figure:
        axes = _unit_square(figure, "False positives, %", "Sensitivity, %")
        for score, (symbol, dash) in zip((score for score in scores.by_class if score.roc), cycle(_DASHES.items())):
            axes.plot(*(100 * np.array(score.roc)).T, color=colours[score.name], linestyle=dash, linewidth=1.4)
            keys.append(Key(symbol, colours[score.name], score.name))
        roc = [Plot("ROC curves", data_address(figure), keys)] if keys else []
    caption = "A ROC curve is better the nearer it runs to the top left. " * bool(roc)
    caption += (
        "The probabilities can be taken at their word where the points lie on the diagonal; bars are 95 % intervals."
    )
    return Plots([*roc, _calibration(scores.calibration)], caption)


def _calibration(calibration: Calibration) -> Plot:
    with canvas(WIDTH / 2, 3.7) as figure:
        axes = _unit_square(figure, "Probability of the answer, %", "Answers that were right, %")
        for part in calibration.bins:
            if share := proportion(round(part.accuracy * part.rows), part.rows):
                axes.vlines(100 * part.confidence, 100 * share.low, 100 * share.high, color=BLUE, linewidth=0.9)
        points = 100 * np.array([(part.confidence, part.accuracy) for part in calibration.bins])
        axes.plot(*points.T, "o", color=BLUE, markersize=5, clip_on=False)
        key = Key("●", BLUE, f"mean gap {100 * calibration.error:.1f} percentage points")
        return Plot("Calibration", data_address(figure), [key])


def _unit_square(figure: Figure, across: str, up: str) -> Axes:
    axes = figure.add_axes((0.14, 0.13, 0.8, 0.85), xlim=(-1, 101), ylim=(-1, 101), xlabel=across, ylabel=up)
    axes.plot((0, 100), (0, 100), color=GREY, linewidth=0.6)
    axes.grid()
    return axes


def _duval(scores: Scores, answers: Answers) -> list[Plots]:
    samples, colours = answers.samples, class_colours(scores.confusion)
    groups = [
        Group(Key(symbol, colour, label), samples.labels == label, len(samples))
        for (label, colour), symbol in zip(colours.items(), cycle(SYMBOLS))
    ]
    caption = "Each scored reading, in the colour of its label."
    return duval_plots(dict(zip(samples.gases, samples.ppm.T, strict=True)), groups, caption)
