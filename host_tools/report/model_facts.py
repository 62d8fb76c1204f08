"""What every report says about the model that it used."""

from collections.abc import Iterable, Sequence

from dgaforge.codegen.about import likely_record
from dgaforge.codegen.model import Model
from dgaforge.host_tools.report.page import Cell, Section, Table
from dgaforge.trainer.classes import describe
from dgaforge.trainer.synthetic import SOURCE as SYNTHETIC


def class_words(name: str) -> str:
    return name if describe(name) == name else f"{name} ({describe(name)})"


def model_section(model: Model, more: Iterable[Sequence[object]] = ()) -> Section:
    rows: list[tuple[str, object]] = [
        ("Identity", Cell(model.identity, "hash")),
        ("Gases", ", ".join(model.gases)),
        ("Classes", ", ".join(map(class_words, model.classes))),
        ("Class codes", ", ".join(f"{name} = {code}" for name, code in zip(model.classes, model.codes, strict=True))),
    ]
    if scores := model.about.get("cross_validated"):
        value, low, high = (100 * scores["accuracy"][name] for name in ("value", "low", "high"))
        words = f"{value:.1f} % (95 % interval {low:.1f}-{high:.1f}), on its {scores['rows']:,} training readings"
        rows.append(("Cross-validated accuracy", words))
    if record := likely_record(model.about):
        rows.append(("Likely classes", record))
    return Section("The model", [Table([*rows, *more])])


def model_cautions(model: Model) -> list[str]:
    if SYNTHETIC not in model.about.get("sources", ()):
        return []
    return ["The model was trained on synthetic data, so its classes say nothing about real transformers."]
