"""The report of `predict`: readings, or a fleet, ranked by concern."""

from pathlib import Path

import polars as pl

from dgaforge.host_tools.predict import Prediction
from dgaforge.host_tools.report import readings as shared
from dgaforge.host_tools.report.model import class_words, model_section
from dgaforge.host_tools.report.page import Block, Cell, Page, Section, Table, reading_notes
from dgaforge.host_tools.report.readings import ALARMS, Columns, Row, Settings
from dgaforge.trainer.classical import TITLES
from dgaforge.trainer.gases import FAULT_GASES

LEVELS = {"watch": "Watch", "fault": "Fault"}
_RULE = (
    "Each reading is judged alone: fault if a gas is above its fault limit, watch if one is above its watch limit,"
    " no-data if neither and a gas is missing, and otherwise normal."
)


def prediction_page(result: Prediction) -> Page:
    readings, settings = result.readings, result.settings
    units = {} if readings.transformers is None else {"transformer": pl.Series(readings.transformers, dtype=pl.String)}
    gases = {gas: readings.ppm[gas] for gas in FAULT_GASES if gas in readings.ppm}
    table = pl.DataFrame({"row": readings.rows, **units, **gases}, nan_to_null=True)
    answers = result.answers.select("verdict", "class", "duval_triangle_1", "remark")
    table = shared.ranked(shared.with_excess(table.hstack(answers).with_row_index(), settings))
    listed, noun = table, "reading"
    if units and table["transformer"].n_unique() > 1:
        listed, noun = _fleet(table), "transformer"
        caption = "Each one's worst reading, of any date: by verdict, then by the highest gas against its fault limit."
        columns: Columns = {
            "Transformer": lambda row: Cell(shared.unit_name(row), "name"),
            **_columns(listed, readings.noun, settings),
            "Alarms": lambda row: Cell(f"{row['alarms']:,}", aside=f"of {row['readings']:,}"),
        }
        blocks = shared.ranking(listed, columns, caption, shared.unit_name)
    else:
        blocks = reading_ranking(table, readings.noun, settings)

    worst, findings = listed.row(0, named=True), []
    if worst["verdict"] in ALARMS:
        name = shared.unit_name(worst) if noun == "transformer" else f"{readings.noun} {worst['row']}"
        lead = f"Of most concern is {name}: " if table.height > 1 else ""
        findings.append(f"{lead}{_over(worst, settings)}. {shared.diagnosis(worst)}")
        findings += [f"That reading's remark: {worst['remark']}."] * bool(worst["remark"])
    elif worst["verdict"] == "normal":
        findings.append("No gas is above its watch limit.")
    else:
        findings.append("No measured gas is above its watch limit, but a reading that lacks a gas cannot be normal.")
    if units and table["transformer"].n_unique() < table.height:
        findings.append("Dates play no part here, so a fault may be long past. dgaforge replay gives the latest state.")

    marks = shared.rank_marks(listed)
    subject = "Each transformer's worst reading." if noun == "transformer" else "Each reading, by its verdict."
    subject += " Numbers are ranks." * bool(marks)
    sections = [
        Section("Duval triangle and pentagon", shared.verdict_plots(listed, subject, marks)),
        Section(f"{noun.capitalize()}s by concern" if table.height > 1 else "The reading", blocks),
        Section("The reading of most concern" if table.height > 1 else "Diagnosis", _methods(result, worst)),
        shared.limits_section(settings, LEVELS, _RULE),
        model_section(result.model),
        reading_notes(result.notes, [readings.name]),
    ]
    return Page(
        "Dissolved-gas diagnosis",
        Path(readings.name).name,
        worst["verdict"],
        shared.conclusion(listed, noun),
        findings,
        sections,
        shared.tiles(listed, noun) if listed.height > 1 else [],
        shared.cautions(readings, result.model),
    )


def reading_ranking(table: pl.DataFrame, noun: str, settings: Settings) -> list[Block]:
    """List ranked readings that were each judged alone. `noun` is what the file numbers them by."""
    named = {"Transformer": lambda row: Cell(shared.unit_name(row), "name")} if "transformer" in table.columns else {}
    caption = "By verdict, and then by the highest gas against its fault limit." if table.height > 1 else ""
    return shared.ranking(
        table, {**named, **_columns(table, noun, settings)}, caption, lambda row: f"{noun} {row['row']}"
    )


def _columns(table: pl.DataFrame, noun: str, settings: Settings) -> Columns:
    remarked = "remark" in table.columns and table["remark"].head(shared.MAX_ROWS).count()
    remark: Columns = {"Remark": lambda row: row["remark"] or ""} if remarked else {}
    return {noun.capitalize(): lambda row: str(row["row"]), **shared.gas_columns(settings), **remark}


def _fleet(table: pl.DataFrame) -> pl.DataFrame:
    """Keep each transformer's first row of a ranked table. A reading that lacks data hides none that has it."""
    verdict = pl.col("verdict")
    counts = table.group_by("transformer").agg(alarms=verdict.is_in(ALARMS).sum(), readings=pl.len())
    worst = table.sort(verdict == "no-data", maintain_order=True).unique(
        "transformer", keep="first", maintain_order=True
    )
    return shared.ranked(worst.join(counts, "transformer", maintain_order="left"))


def _over(row: Row, settings: Settings) -> str:
    limits = shared.limits(settings, row["verdict"])
    gas = max(limits, key=lambda gas: (row[gas] or 0) / limits[gas])
    return f"{gas} is {round(row[gas], 2):,.10g} ppm, against a {row['verdict']} limit of {limits[gas]:,.10g}"


def _methods(result: Prediction, worst: Row) -> list[Block]:
    """Set the model's likeliest classes beside each classical method, for a reading with an alarm."""
    if worst["verdict"] not in ALARMS:
        return []
    answers = result.answers.row(worst["index"], named=True)
    rows = [(title, answers[method]) for method, title in TITLES.items() if answers[method]]
    if answers["class"]:
        chances = {name: answers[f"p_{name}"] for name in result.model.classes}
        likeliest = sorted(chances, key=lambda name: (name == answers["class"], chances[name]), reverse=True)[:2]
        rows.insert(0, ("The model", "; ".join(f"{class_words(name)}, {chances[name]:.1%}" for name in likeliest)))
    caption = "The model's two likeliest classes, and each classical method that applies. ND is not determined."
    return [Table(rows, caption=caption)] if rows else []
