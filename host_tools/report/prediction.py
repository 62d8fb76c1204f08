"""The report of `predict`: readings, or a fleet, ranked by concern."""

import polars as pl

from dgaforge.host_tools.predict import Prediction
from dgaforge.host_tools.report import readings as shared
from dgaforge.host_tools.report.model_facts import class_words, model_section
from dgaforge.host_tools.report.page import Block, Cell, Page, Section, Table, reading_notes
from dgaforge.host_tools.report.readings import ALARMS, Columns, Row, Settings
from dgaforge.trainer.classical import TITLES
from dgaforge.trainer.gases import FAULT_GASES

LEVELS = {"watch": "Watch", "fault": "Fault"}
_RULE = (
    "Each reading is judged alone: fault if a gas is above its fault limit, watch if one is above its watch limit,"
    " no-data if neither and a gas is missing, and otherwise normal."
)
_UNDATED = "Dates play no part here, so an alarm may be long past. Given dates, dgaforge replay finds the latest state."


def prediction_page(result: Prediction) -> Page:
    readings, settings = result.readings, result.settings
    table = _ranked_readings(result)
    units = table["transformer"].n_unique() if "transformer" in table.columns else 0
    if units > 1:
        listed, noun, drawn = _fleet(table), "transformer", "Each transformer's worst reading."
        ranking = _fleet_ranking(listed, readings.noun, settings)
    else:
        listed, noun, drawn = table, "reading", "Each reading, by its verdict."
        ranking = reading_ranking(table, readings.noun, settings)
    worst, several = listed.row(0, named=True), table.height > 1
    name = shared.unit_name(worst) if units > 1 else f"{readings.noun} {worst['row']}"
    conclusion = shared.conclusion(listed, noun)
    findings = [_finding(worst, f"Of most concern is {name}: " * several, settings)]
    if 0 < units < table.height and worst["verdict"] in ALARMS:
        conclusion += ", each by its worst reading" * (units > 1)
        findings.append(_UNDATED)
    sections = [
        Section(f"{noun.capitalize()}s by concern" if several else "The reading", [ranking]),
        Section(shared.DUVAL, shared.ranked_plots(listed, drawn)),
        Section("The reading of most concern" if several else "Diagnosis", _methods(result, worst)),
        shared.others(listed, None if units > 1 else readings.noun),
        shared.limits_section(settings, LEVELS, _RULE),
        model_section(result.model),
        reading_notes(result.notes, [readings.name]),
    ]
    return Page(
        "Dissolved-gas diagnosis",
        shared.file_name(readings),
        worst["verdict"],
        conclusion,
        findings + (shared.unnamed(listed) if units > 1 else []),
        sections,
        shared.tiles(listed, noun) if several else [],
        shared.cautions(readings, result.model),
    )


def _ranked_readings(result: Prediction) -> pl.DataFrame:
    readings = result.readings
    units = {} if readings.transformers is None else {"transformer": pl.Series(readings.transformers, dtype=pl.String)}
    gases = {gas: readings.ppm[gas] for gas in FAULT_GASES if gas in readings.ppm}
    table = pl.DataFrame({"row": readings.rows, **units, **gases}, nan_to_null=True)
    answers = result.answers.select("verdict", "class", "duval_triangle_1", "remark")
    return shared.ranked(shared.with_excess(table.hstack(answers).with_row_index(), result.settings))


def _finding(worst: Row, lead: str, settings: Settings) -> str:
    verdict = worst["verdict"]
    if verdict == "normal":
        return "No gas is above its watch limit."
    if verdict == "no-data":
        return "No measured gas is above its watch limit, but a blank, a drop-out or a missing gas is never normal."
    limits = shared.limits(settings, verdict)
    gas = max(limits, key=lambda gas: (worst[gas] or 0) / limits[gas])
    over = f"{gas} is {round(worst[gas], 2):,.10g} ppm, against a {verdict} limit of {limits[gas]:,.10g}"
    remark = f" Remark on the class: {worst['remark']}." if worst["remark"] else ""
    return f"{lead}{over}. {shared.diagnosis(worst)}{remark}"


def _fleet_ranking(fleet: pl.DataFrame, noun: str, settings: Settings) -> Table:
    columns: Columns = {
        **shared.UNIT_COLUMN,
        **_columns(fleet, noun, settings),
        "Alarms": lambda row: Cell(f"{row['alarms']:,}", aside=f"of {row['readings']:,}"),
    }
    caption = "Each one's worst reading: by verdict, then by the highest gas against its fault limit."
    return shared.ranking(fleet, columns, caption)


def reading_ranking(table: pl.DataFrame, noun: str, settings: Settings) -> Table:
    """List ranked readings that were each judged alone. `noun` is what the file numbers them by."""
    columns = {**(shared.UNIT_COLUMN if "transformer" in table.columns else {}), **_columns(table, noun, settings)}
    return shared.ranking(table, columns, "By verdict, then by the highest gas against its fault limit.")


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


def _methods(result: Prediction, worst: Row) -> list[Block]:
    """Set the model's likeliest classes beside each classical method, for a reading with an alarm."""
    if worst["verdict"] not in ALARMS:
        return []
    answers = result.answers.row(worst["index"], named=True)
    rows = [(title, answers[method]) for method, title in TITLES.items() if answers[method]]
    if answers["class"]:
        chances = {name: answers[f"p_{name}"] for name in result.model.classes}
        likeliest = sorted(chances, key=lambda name: (name == answers["class"], chances[name]), reverse=True)[:2]
        rows.insert(
            0, ("The model", "; ".join(f"{class_words(name)}, {100 * chances[name]:.1f} %" for name in likeliest))
        )
    caption = "The model's two likeliest classes, and each classical method that applies. ND is not determined."
    return [Table(rows, caption=caption)] if rows else []
