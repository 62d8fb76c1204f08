"""The report of `replay`: the state that each transformer ended in, and the history that led there."""

from dataclasses import replace

import polars as pl

from dgaforge.codegen.monitor.rule import RISE_DAYS
from dgaforge.host_tools.fleet.histories import Replayed
from dgaforge.host_tools.report import readings as shared
from dgaforge.host_tools.report.model_facts import model_section
from dgaforge.host_tools.report.page import Block, Cell, Page, Section, reading_notes
from dgaforge.host_tools.report.prediction import LEVELS, reading_ranking
from dgaforge.host_tools.report.readings import ALARMS, Columns, Row, Settings
from dgaforge.host_tools.report.trends import instant, trend_plots
from dgaforge.trainer.wording import counted

MAX_TRENDS = 4

_LIMITS = LEVELS | {
    "rise": f"Rising: gain within {RISE_DAYS} days",
    "creep": "Rising: gain in a slow, unbroken climb",
    "lab_rise": "Rising: gain within a year, in laboratory samples",
}
_RISING: Columns = {"Rising": lambda row: "yes" if row["rising"] else "no"}
_RULE = (
    "Fault is a gas above its fault limit, or one above its watch limit while one is rising. Watch is a gas above its"
    " watch limit, or rising. A monitor's readings must confirm a level, so a lone spike raises no fault, and an alarm"
    " stands until the gas has stayed lower. No-data is a blank, a drop-out or a missing gas."
)


def replay_page(result: Replayed) -> Page:
    table, settings, noun = shared.with_excess(result.table, result.settings), result.settings, result.readings.noun
    dated, undated = table.drop_nulls("time"), shared.ranked(table.filter(pl.col("time").is_null()))
    if dated.is_empty():
        plots = shared.verdict_plots(undated, "Each reading, by its verdict.")
        page = Page(
            "",
            "",
            undated["verdict"][0],
            shared.conclusion(undated, "reading"),
            ["No reading has a time, so each was judged alone, with no trend."],
            [Section(shared.DUVAL, plots)],
            shared.tiles(undated, "reading"),
        )
    else:
        named = dated if "transformer" in dated.columns else dated.with_columns(transformer=pl.lit(""))
        states = _states(named, settings)
        changes = shared.with_excess(result.changes(), settings).drop_nulls("time")
        page = _fleet(dated, states, settings) if states.height > 1 else _one(dated, states, changes, settings)
        if alarms := int(undated["verdict"].is_in(ALARMS).sum()):
            tone = min(page.tone, undated["verdict"][0], key=shared.CONCERN.index)
            more = f"{page.conclusion}; alarm in {counted(alarms, 'reading')} with no time"
            page = replace(page, tone=tone, conclusion=more)
    sections = [
        Section("Readings with no time", [reading_ranking(undated, noun, settings)] if undated.height else []),
        shared.others(undated, noun),
        shared.limits_section(settings, _LIMITS, _RULE),
        model_section(result.model),
        reading_notes(result.notes, [result.readings.name]),
    ]
    page = replace(
        page,
        title="Dissolved-gas history",
        subject=", ".join(filter(None, [page.subject, shared.file_name(result.readings)])),
        sections=[*page.sections, *sections],
        cautions=shared.cautions(result.readings, result.model),
    )
    if result.comparison is None:
        return page
    if result.comparison.difference:
        findings = [result.comparison.difference, f"By the reference: {page.conclusion}.", *page.findings]
        findings[0] = findings[0].replace(result.readings.name, shared.file_name(result.readings))
        return replace(page, tone="fault", conclusion="The device disagrees with the reference", findings=findings)
    agreed = f"A device, real or virtual, agreed with the reference on all {result.comparison.agreed:,} steps."
    return replace(page, findings=[*page.findings, agreed])


def _states(dated: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Rank each transformer's latest valid reading. As on a device, normal lapses once that reading is `stale`."""
    verdict, time = pl.col("verdict").cast(pl.String), pl.col("time")
    valid = verdict != "no-data"
    ends = dated.group_by("transformer").agg(
        end=time.last(), last_alarm=time.filter(verdict.is_in(ALARMS)).last(), readings=pl.len()
    )
    latest = dated.sort(valid, maintain_order=True).unique("transformer", keep="last", maintain_order=True)
    states = latest.join(ends, "transformer", maintain_order="left").with_columns(
        judged=verdict, stale=instant("end") - instant("time") > pl.duration(hours=settings["stale_hours"])
    )
    states = states.with_columns(
        verdict=pl.when(pl.col("stale") & (verdict == "normal")).then(pl.lit("no-data")).otherwise(verdict),
        last_alarm=pl.when(~verdict.is_in(ALARMS)).then("last_alarm"),
    )
    return shared.ranked(states, "rising", "last_alarm")


def _when(time: str) -> str:
    return time[:16].replace("T", " ").removesuffix(" 00:00") + " UTC" * time.endswith("+00:00")


def _state_words(state: Row) -> str:
    silent = f" No valid reading has come since, up to {_when(state['end'])}." * state["stale"]
    if state["judged"] == "no-data":
        return f"No reading is valid. The latest: {state['reason']}."
    if state["judged"] == "normal":
        return f"On {_when(state['time'])} no alarm stood, and no gas was rising.{silent}"
    return f"At the latest valid reading, {_when(state['time'])}: {state['reason']}. {shared.diagnosis(state)}{silent}"


def _one(dated: pl.DataFrame, states: pl.DataFrame, changes: pl.DataFrame, settings: Settings) -> Page:
    state = states.row(0, named=True)
    spells = changes.filter(pl.col("verdict").ne_missing(pl.col("verdict").shift()))
    if state["verdict"] in ALARMS:
        conclusion = f"{state['verdict'].capitalize()} since {spells['time'][-1][:10]}"
    elif state["verdict"] == "normal":
        conclusion = f"Normal on {state['time'][:10]}"
    else:
        conclusion = "No valid reading" + f" since {state['time'][:10]}" * (state["judged"] == "normal")
    findings = [_state_words(state)]
    span = f"From {dated['time'][0][:10]} to {dated['time'][-1][:10]}"
    counts = shared.tally(spells)
    if counts["fault"] or counts["watch"]:
        times = " and ".join(f"{name} {_times(counts[name])}" for name in ALARMS if counts[name])
        findings.append(f"{span}, the verdict turned to {times}.")
    elif state["verdict"] == "normal":
        findings.append(f"{span}, there was no alarm.")
    if counts["fault"] and state["verdict"] != "fault":
        last = spells.filter(pl.col("verdict") == "fault").row(-1, named=True)
        conclusion += f", after a fault in {last['time'][:4]}"
        findings.append(f"The last fault began on {last['time'][:10]}: {last['reason']}. {shared.diagnosis(last)}")
    if state["paper_rule"]:
        findings.append(f"Paper insulation, by the CO and CO2 rule of IEC 60599: {state['paper_rule']}.")

    columns: Columns = {
        "From": _time,
        **shared.gas_columns(settings),
        **_RISING,
        "Reason": lambda row: row["reason"] or "",
    }
    caption = "Newest first."
    if changes.height > shared.MAX_ROWS:
        caption = f"The last {shared.MAX_ROWS} of {changes.height:,}, newest first. The trend shows every alarm."
    listed = [shared.tabulate(changes.tail(shared.MAX_ROWS).reverse(), columns, caption)] if changes.height else []
    latest = (dated["verdict"] != "no-data").arg_true().tail(1)
    plots = shared.verdict_plots(dated, "Each reading, by its verdict.", dict.fromkeys(latest, "latest"))
    now: Columns = {"Time": _time, **shared.gas_columns(settings), **_RISING}
    sections = [
        Section("Gas trends", [trend_plots("", dated, settings)] if dated.height > 1 else []),
        Section("The latest valid reading", [shared.tabulate(dated[latest], now, "")] if len(latest) else []),
        Section(shared.DUVAL, plots),
        Section("Changes of verdict or rise", listed),
    ]
    subject = shared.unit_name(state) if state["transformer"] else ""
    return Page("", subject, state["verdict"], conclusion, findings, sections, shared.tiles(dated, "reading"))


def _fleet(dated: pl.DataFrame, states: pl.DataFrame, settings: Settings) -> Page:
    worst = states.row(0, named=True)
    findings = ["Each transformer is judged at its own latest reading.", *shared.unnamed(states)]
    if worst["verdict"] != "normal":
        findings.insert(0, f"Of most concern is {shared.unit_name(worst)}. {_state_words(worst)}")
    columns: Columns = {
        **shared.UNIT_COLUMN,
        "Latest": lambda row: Cell(row["time"][:10], "time"),
        **shared.gas_columns(settings),
        "Reason": _reason,
    }
    caption = (
        "Each one's latest valid reading: by verdict, then by a rise or a past alarm, then by the highest gas against"
        " its fault limit."
    )
    drawn = states.filter(pl.col("readings") > 1).head(MAX_TRENDS)
    trends: list[Block] = []
    for state in drawn.iter_rows(named=True):
        history = dated.filter(pl.col("transformer") == state["transformer"])
        trends.append(trend_plots(f"{shared.unit_name(state)}: {state['verdict']}", history, settings, 0.72))
    some = f": the first {drawn.height} that have a history" * (drawn.height < states.height)
    sections = [
        Section("Transformers by concern", [shared.ranking(states, columns, caption)]),
        Section(shared.DUVAL, shared.ranked_plots(states, "Each transformer's latest valid reading.")),
        Section(f"Gas trends{some}", trends),
        shared.others(states),
    ]
    conclusion = shared.conclusion(states, "transformer")
    return Page("", "", worst["verdict"], conclusion, findings, sections, shared.tiles(states, "transformer"))


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _reason(state: Row) -> str:
    past = state["last_alarm"] and f"last alarm {state['last_alarm'][:10]}"
    return "; ".join(filter(None, [state["reason"], "no valid reading since" * state["stale"], past]))


def _time(row: Row) -> Cell:
    return Cell(_when(row["time"]), "time")
