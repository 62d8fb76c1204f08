"""The parts that pages on judged readings share. A table here is one of an `Assessment`'s, and is already ranked."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from dgaforge.codegen.model import Model
from dgaforge.host_tools.fleet.assessment import Assessment
from dgaforge.host_tools.fleet.diagnoses import UNCLEAR
from dgaforge.host_tools.fleet.limits import Limits
from dgaforge.host_tools.fleet.ranking import CONCERN, GASES_SHOWN
from dgaforge.host_tools.fleet.verdicts import ALARMS, OUT_OF_SCOPE
from dgaforge.host_tools.report.drawing import VERDICT_COLOURS
from dgaforge.host_tools.report.duval import Group, duval_plots
from dgaforge.host_tools.report.model_facts import class_words, model_cautions
from dgaforge.host_tools.report.page import Cell, Key, Names, Plots, Section, Table, badge
from dgaforge.host_tools.report.summaries import ieee_text, ppm_text, when
from dgaforge.trainer.gases import FAULT_GASES, UNITS_PER_PPM
from dgaforge.trainer.reading import Readings
from dgaforge.trainer.synthetic import SOURCE as SYNTHETIC
from dgaforge.trainer.wording import counted, listed

Row = Mapping[str, Any]

MAX_ROWS = 30
MAX_NAMES = 5000
MAX_NUMBERS = 200
MAX_MARKS = 3
DUVAL = "Duval triangle and pentagon"
_MARKS = "Gases are in ppm: amber is above the watch limit, and red and underlined above the fault limit."
_KINDS = {"watch": "Watch", "fault": "Fault", "severe": "Severe"}
_RULE = (
    "Fault means new gas, or a severe level. A level that is high but has stood still is watch. A reading with no"
    " history is fault above a fault limit, unless the gas is ethane alone. A blank, a drop-out or a missing gas is"
    " never normal. The likely classes only name a fault, and never change a verdict. IEEE is the status of a"
    " laboratory sample by IEEE C57.104-2019: 1 is routine, 2 calls for closer surveillance, and 3 for an assessment."
)


def tally(table: pl.DataFrame) -> dict[str, int]:
    return {verdict: int((table["verdict"] == verdict).sum()) for verdict in CONCERN}


def tiles(table: pl.DataFrame, noun: str) -> list[tuple[str, str, str]]:
    counts = tally(table).items()
    return [(f"{n:,}", f"{noun}{'s' * (n != 1)}: {name}", name if n else "no-data") for name, n in counts]


def conclusion(table: pl.DataFrame, noun: str) -> str:
    """Return, for example, "Of 40 transformers, 2 show a fault and 1 needs watching"."""
    counts = tally(table)
    if counts["normal"] == table.height:
        return f"All {table.height:,} {noun}s are normal" if table.height > 1 else f"The {noun} is normal"
    verbs = {"fault": ("show", "a fault"), "watch": ("need", "watching"), "no-data": ("lack", "data")}
    *first, last = (
        f"{n:,} {verb}{'s' * (n == 1)} {what}" for name, (verb, what) in verbs.items() if (n := counts[name])
    )
    if table.height == 1:
        return f"The {noun}{last.removeprefix('1')}"
    return f"Of {counted(table.height, noun)}, {', '.join(first)}{' and ' * bool(first)}{last}"


def label(row: Row, noun: str) -> str:
    """Name a transformer, or else the reading."""
    return str(row["transformer"][:200]) or when(row, noun)


def finding(row: Row) -> str:
    """Say why a reading has its verdict, what kind of fault it shows, and what to do."""
    reason = str(row["reason"])
    sentences = [reason[0].upper() + reason[1:]]
    if row["likely"] or row["duval_triangle_1"]:
        named = {None: "gives no class", UNCLEAR: "finds no clear fault type"}.get(row["likely"])
        named = named or f"names {' or '.join(map(class_words, row['likely'].split(' or ')))}"
        zone = f", and Duval triangle 1 gives {row['duval_triangle_1']}" if row["duval_triangle_1"] else ""
        sentences.append(f"The model {named}{zone}")
    return ". ".join([*sentences, f"Action: {row['action']}."])


def tabulate(result: Assessment, table: pl.DataFrame, lead: str, caption: str, ranks: bool = False) -> Table:
    """Show each row's verdict, its gases against its own limits, and its action. `lead` heads the first column."""
    noun, readings = result.readings.noun, result.readings
    bounded = {gas: set(rows.tolist()) for gas, rows in readings.at_least.items()}

    def name(row: Row) -> Cell:
        named = lead == "Transformer" and row["transformer"]
        return Cell(label(row, noun), "name", below=when(row, noun)) if named else Cell(when(row, noun), "time")

    def ppm(gas: str) -> Callable[[Row], Cell]:
        def cell(row: Row) -> Cell:
            settings = result.limits.of(row["transformer"])
            units = round((row[gas] or 0) * UNITS_PER_PPM) * (row["verdict"] != OUT_OF_SCOPE)
            over = [kind for kind in ALARMS if units > settings.get(f"{kind}_{gas.lower()}", units)]
            return Cell(
                ">" * (row["index"] in bounded.get(gas, ())) + ppm_text(row[gas]), f"over {over[0]}" if over else ""
            )

        return cell

    def action(row: Row) -> Cell:
        decided = row["ieee_reason"] and row["ieee_reason"] not in row["reason"]
        why = row["reason"] + f". IEEE {ieee_text(row)}" * bool(decided)
        return Cell(row["action"], "action fault" if row["action"] == "urgent" else "action", below=why)

    columns: dict[str, Callable[[Row], object]] = {
        lead: name,
        "Verdict": lambda row: badge(row["verdict"], "no-data" if row["verdict"] == OUT_OF_SCOPE else None),
        **({"Likely": lambda row: row["likely"] or ""} if table["likely"].count() else {}),
        **({"IEEE": lambda row: row["ieee_status"]} if table["ieee_status"].count() else {}),
        **{gas: ppm(gas) for gas in GASES_SHOWN if gas in readings.ppm},
        "Action and reason": action,
    }
    rows = [
        [rank] * ranks + [cell(row) for cell in columns.values()]
        for rank, row in enumerate(table.iter_rows(named=True), 1)
    ]
    marks = "Gases are in ppm." if OUT_OF_SCOPE in table["verdict"] else _MARKS
    return Table(rows, ["#"] * ranks + [*columns], f"{caption} {marks}".strip(), "readings")


def ranking(result: Assessment, table: pl.DataFrame, lead: str, caption: str, most: int = MAX_ROWS) -> list[Table]:
    first = f" The first {most} of {table.height:,}." * (table.height > most)
    several = table.height > 1
    return [tabulate(result, table.head(most), lead, (caption + first) * several, several)] if table.height else []


def others(table: pl.DataFrame, noun: str, shown: int = MAX_ROWS) -> list[Names]:
    """Name what `ranking` left out, in its order, unless there is nothing to do about it."""
    blocks = []
    for (verdict, action), part in table.slice(shown).group_by("verdict", "action", maintain_order=True):
        most = 0 if action == "routine" else MAX_NAMES if part["transformer"][0] else MAX_NUMBERS
        names = [label(row, noun) for row in part.head(most).iter_rows(named=True)]
        names += [f"and {part.height - most:,} more, which -o FILE.csv lists"] * (part.height > most > 0)
        blocks.append(
            Names(f"{part.height:,} {verdict}: {action}", verdict if verdict in CONCERN else "no-data", names)
        )
    return blocks


def alarm_plots(table: pl.DataFrame, subject: str, marks: Mapping[int, str] | None = None) -> list[Plots]:
    """Draw the readings with an alarm: faults on top, and larger while they are few. Low gases have no fault type."""
    groups: list[Group] = []
    crowd, typed = 0, table["likely"].is_not_null() | table["duval_triangle_1"].is_not_null()
    for verdict, symbol in {"fault": "■", "watch": "▲"}.items():
        rows = ((table["verdict"] == verdict) & typed).to_numpy()
        crowd += int(rows.sum())
        groups.insert(0, Group(Key(symbol, VERDICT_COLOURS[verdict], verdict), rows, crowd))
    marks = {row: text for row, text in (marks or {}).items() if typed[row]}
    return duval_plots({gas: table[gas].to_numpy() for gas in FAULT_GASES}, groups, subject, marks) if crowd else []


def ranked_plots(table: pl.DataFrame, subject: str) -> list[Plots]:
    """Number the first rows of a ranked table, if they have an alarm."""
    marks = {index: str(index + 1) for index in range(min(MAX_MARKS, table.height) * (table.height > 1))}
    return alarm_plots(table, subject + " Numbers are ranks." * bool(marks), marks)


def file_name(readings: Readings) -> str:
    path = Path(readings.name.partition(', sheet "')[0])
    return path.name if path.exists() else counted(len(readings), "reading")


def limits_section(limits: Limits) -> Section:
    rows = [
        (
            title,
            *(ppm_text(limits.general[f"{kind}_{gas.lower()}"] / UNITS_PER_PPM) for gas in FAULT_GASES),
        )
        for kind, title in _KINDS.items()
    ]
    changed = ", ".join(limits.changed())
    origin = f"Set for this report: {changed}." if changed else "These are dgaforge's defaults."
    own = [f"{name[:200]} ({', '.join(limits.changed(name)) or 'the same'})" for name in limits.own]
    blocks = [f"Transformers with limits of their own: {listed(own, MAX_NUMBERS)}."] * bool(own)
    return Section("How verdicts are reached", [_RULE, Table(rows, ("Limit, in ppm", *FAULT_GASES), origin), *blocks])


def cautions(readings: Readings, model: Model) -> list[str]:
    columns = zip(readings.header, readings.cells, strict=True)
    marked = sum(int((cells == SYNTHETIC).sum()) for name, cells in columns if name.strip().lower() == "source")
    synthetic = [f"Synthetic data, in {counted(marked, 'reading')}: they come from no real transformer."]
    return synthetic * bool(marked) + model_cautions(model)
