"""The page on judged readings: a ranked fleet, one transformer's history, or readings that each stand alone."""

from dataclasses import replace

import polars as pl

from dgaforge.host_tools.fleet.assessment import Assessment
from dgaforge.host_tools.fleet.ranking import CONCERN
from dgaforge.host_tools.fleet.verdicts import ALARMS
from dgaforge.host_tools.report import readings as shared
from dgaforge.host_tools.report.model_facts import model_section
from dgaforge.host_tools.report.page import Block, Page, Section, Table, reading_notes
from dgaforge.host_tools.report.readings import MAX_ROWS, Row
from dgaforge.host_tools.report.summaries import diagnosis_rows, when
from dgaforge.host_tools.report.trends import alarm_zooms, trend_plots
from dgaforge.trainer.wording import counted

MAX_TRENDS = 4
MAX_ZOOMS = 12
MAX_UNNAMED = 10

_ORDER = "by verdict, and then by danger: the energy of the fault, its level and its rate."


def assessment_page(result: Assessment, title: str) -> Page:
    units, unnamed, apart, noun = result.transformers, result.unnamed, result.out_of_scope, result.readings.noun
    if units.height == 1 and result.histories.seconds is not None and result.judged.drop_nulls("place")["time"].count():
        page = _history(result, units.row(0, named=True))
    elif units.height:
        page = _ranked(result, units, "transformer")
    elif unnamed.height:
        page, unnamed = _ranked(result, unnamed, "reading"), unnamed.clear()
    else:
        page = Page("", "", "no-data", "Every reading is out of scope", [], [])
    findings = list(page.findings)
    if alarms := int(unnamed["verdict"].is_in(ALARMS).sum()):
        page = replace(page, tone=min(page.tone, unnamed["verdict"][0], key=CONCERN.index))
        findings.append(f"Listed apart, with an alarm but no transformer's name: {counted(alarms, 'reading')}.")
    if apart.height:
        findings.append(f"Listed apart, as tap changers or fluids other than mineral oil: {apart.height:,}.")
    nameless: list[Block] = [
        *shared.ranking(result, unnamed, "Reading", "Each is judged alone.", MAX_UNNAMED),
        *shared.others(unnamed, noun, MAX_UNNAMED),
    ]
    excluded: list[Block] = [
        *shared.ranking(result, apart, "Transformer", "The latest reading of each."),
        *shared.others(apart, noun),
    ]
    sections = [
        Section("Readings with no transformer's name", nameless),
        Section("Out of scope", excluded),
        shared.limits_section(result.limits),
        model_section(result.model),
        reading_notes(result.notes, [result.readings.name]),
    ]
    return replace(
        page,
        title=title,
        subject=", ".join(filter(None, [page.subject, shared.file_name(result.readings)])),
        findings=findings,
        sections=[*page.sections, *sections],
        cautions=shared.cautions(result.readings, result.model),
    )


def _ranked(result: Assessment, table: pl.DataFrame, noun: str) -> Page:
    worst, several, numbered = table.row(0, named=True), table.height > 1, result.readings.noun
    lead = f"Of most concern is {shared.label(worst, numbered)}. " * (several and worst["action"] != "routine")
    findings = [lead + shared.finding(worst)]
    if several:
        actions = table.group_by("action").len().sort("action").rows()
        findings.append(f"Actions: {', '.join(f'{action} ({count:,})' for action, count in actions)}.")
    basis = "Each reading"
    if noun == "transformer":
        basis = f"Each transformer's {'latest valid' if len(result.histories.order) else 'worst'} reading"
        if overdue := int(table["overdue"].sum()):
            findings.append(f"Overdue for a sample: {counted(overdue, noun)}.")
        if not len(result.histories.order) and table["readings"].sum() > table.height:
            findings.append("With no dates or sample numbers, each is judged by its worst reading, which may be old.")
    trends: list[Block] = []
    drawn = (
        table.filter(pl.col("readings") > 1).drop_nulls("time").head(MAX_TRENDS)
        if noun == "transformer"
        else table.clear()
    )
    for state in drawn.iter_rows(named=True):
        history, settings = result.history(state["transformer"]), result.limits.of(state["transformer"])
        trends.append(trend_plots(f"{shared.label(state, numbered)}: {state['verdict']}", history, settings, 0.6))
        trends += alarm_zooms(history, settings, 1)[0]
    sections = [
        Section(
            f"{noun.capitalize()}s by concern" if several else f"The {noun}",
            shared.ranking(result, table, noun.capitalize(), f"{basis}, {_ORDER}"),
        ),
        Section(f"The other {counted(table.height - MAX_ROWS, noun)}, by concern", shared.others(table, numbered)),
        Section(shared.DUVAL, shared.ranked_plots(table, f"{basis}, where it has an alarm.")),
        _methods(result, worst, f"The {noun} of most concern" if several else "Diagnosis"),
        Section(
            "Gas trends" + f": the first {drawn.height} that have a history" * (drawn.height < table.height), trends
        ),
    ]
    tiles = shared.tiles(table, noun) if several else []
    return Page("", "", worst["verdict"], shared.conclusion(table, noun), findings, sections, tiles)


def _history(result: Assessment, state: Row) -> Page:
    name, noun, verdict = state["transformer"], result.readings.noun, state["verdict"]
    history, settings = result.history(name), result.limits.of(name)
    changes = result.changes().filter(pl.col("transformer") == name).drop_nulls("time")
    spells = changes.filter(pl.col("verdict").ne_missing(pl.col("verdict").shift()))
    valid = history.with_row_index("at").filter(pl.col("verdict") != "no-data")
    if verdict in ALARMS:
        conclusion = verdict.capitalize() + (
            f" since {state['since'][:10]}" if state["since"] else ", in a reading with no time"
        )
    elif verdict == "normal":
        conclusion = f"Normal on {when(state, noun)[:10]}"
    else:
        conclusion = "No valid reading" + (f" since {valid['time'][-1][:10]}" if valid.height else "")
    findings, counts = [shared.finding(state)], shared.tally(spells)
    span = f"From {history['time'][0][:10]} to {history['time'][-1][:10]}"
    if times := " and ".join(f"{alarm} {_times(counts[alarm])}" for alarm in ALARMS if counts[alarm]):
        findings.append(f"{span}, the verdict turned to {times}.")
    elif verdict == "normal":
        findings.append(f"{span}, there was no alarm.")
    if counts["fault"] and verdict != "fault":
        last = spells.filter(pl.col("verdict") == "fault").row(-1, named=True)
        conclusion += f", after a fault in {last['time'][:4]}"
        findings.append(f"The last fault began on {last['time'][:10]}: {last['reason']}.")
    if valid.height and valid["paper_rule"][-1]:
        findings.append(f"Paper insulation, by the CO and CO2 rule of IEC 60599: {valid['paper_rule'][-1]}.")

    caption = "Newest first."
    if changes.height > MAX_ROWS:
        caption = f"The last {MAX_ROWS} of {changes.height:,}, newest first. The trend shows every alarm."
    listed = [shared.tabulate(result, changes.tail(MAX_ROWS).reverse(), "From", caption)] if changes.height else []
    zooms, alarms = alarm_zooms(history, settings, MAX_ZOOMS)
    marks = dict.fromkeys(valid["at"].tail(1), "latest")
    sections = [
        Section("Gas trends", [trend_plots("", history, settings)] if history.height > 1 else []),
        Section("The reading that it is judged by", [shared.tabulate(result, result.transformers, "Time", "")]),
        Section(
            "Each alarm, closer"
            if len(zooms) == alarms
            else f"{len(zooms)} of {alarms} alarms, closer: faults and the newest first",
            zooms,
        ),
        Section(shared.DUVAL, shared.alarm_plots(history, "Each reading that has an alarm.", marks)),
        _methods(result, state, "Diagnosis"),
        Section("Changes of verdict or rise", listed),
    ]
    return Page("", name[:200], verdict, conclusion, findings, sections, shared.tiles(history, "reading"))


def _methods(result: Assessment, row: Row, title: str) -> Section:
    rows = diagnosis_rows(result, row)
    caption = "The model, and each classical method that applies. ND is not determined."
    return Section(title, [Table(rows, caption=caption)] if rows else [])


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")
