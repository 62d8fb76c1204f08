"""What the reports on diagnosed readings share. A table here has a row for each reading: `row`, `verdict`, `class`,
`duval_triangle_1`, the gases, and `transformer` if the file names them."""

from collections.abc import Callable, Mapping
from typing import Any

import polars as pl

from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.settings import DEFAULTS, SETTINGS, gas_limits
from dgaforge.host_tools.report.drawing import VERDICT_COLOURS
from dgaforge.host_tools.report.duval import Group, duval_plots
from dgaforge.host_tools.report.model import class_words, model_cautions
from dgaforge.host_tools.report.page import Block, Cell, Key, Names, Plots, Section, Table, badge
from dgaforge.host_tools.summaries import NORMAL_CAUTION
from dgaforge.trainer.classes import NORMAL
from dgaforge.trainer.gases import FAULT_GASES, UNITS_PER_PPM
from dgaforge.trainer.reading import Readings
from dgaforge.trainer.reading.wording import counted, printable
from dgaforge.trainer.synthetic import SOURCE as SYNTHETIC

Row = Mapping[str, Any]
Settings = Mapping[str, int]
Columns = Mapping[str, Callable[[Row], object]]

# Worst first. What was not measured may hide a fault, so it comes before what is normal.
CONCERN = ("fault", "watch", "no-data", "normal")
ALARMS = ("fault", "watch")
MAX_ROWS = 40
MAX_NAMES = 5000
MAX_MARKS = 3


def limits(settings: Settings, kind: str) -> dict[str, float]:
    return {gas: units / UNITS_PER_PPM for gas, units in zip(FAULT_GASES, gas_limits(settings, kind), strict=True)}


def with_excess(table: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add `excess`, the highest gas as a multiple of its fault limit, and a blank column for each absent gas."""
    table = table.with_columns(pl.lit(None, pl.Float64).alias(gas) for gas in FAULT_GASES if gas not in table.columns)
    multiples = (pl.col(gas) / limit for gas, limit in limits(settings, "fault").items())
    return table.with_columns(excess=pl.max_horizontal(multiples))


def ranked(table: pl.DataFrame, *then: str) -> pl.DataFrame:
    """Sort by concern: by verdict, then by the columns `then` and by `excess`, highest first."""
    order = pl.col("verdict").cast(pl.String).cast(pl.Enum(CONCERN[::-1]))
    return table.sort(order, *then, "excess", descending=True, nulls_last=True, maintain_order=True)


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


def unit_name(row: Row) -> str:
    return printable(row["transformer"]) or "(no name)"


def diagnosis(row: Row) -> str:
    """Say what the model and the triangle make of a reading with an alarm."""
    named = "names no fault type" if row["class"] in (None, NORMAL) else f"names {class_words(row['class'])}"
    zone = f", and Duval triangle 1 gives {row['duval_triangle_1']}" if row["duval_triangle_1"] else ""
    return f"The model {named}{zone}."


def gas_columns(settings: Settings) -> Columns:
    """Return the columns that show a reading's verdict, its gases against their limits, and its fault type."""
    watch, fault = limits(settings, "watch"), limits(settings, "fault")

    def ppm(gas: str) -> Callable[[Row], object]:
        def cell(row: Row) -> Cell | None:
            if row[gas] is None:
                return None
            value = round(row[gas], 2)
            style = "over fault" if value > fault[gas] else "over watch" if value > watch[gas] else ""
            return Cell(f"{round(value) if value >= 1000 else value:,.10g}", style)

        return cell

    return {
        "Verdict": lambda row: badge(row["verdict"]),
        **{gas: ppm(gas) for gas in FAULT_GASES},
        "Class": lambda row: row["class"] or "-" if row["verdict"] in ALARMS else "",
        "Duval": lambda row: row["duval_triangle_1"] or "-" if row["verdict"] in ALARMS else "",
    }


def tabulate(table: pl.DataFrame, columns: Columns, caption: str) -> Table:
    rows = [[cell(row) for cell in columns.values()] for row in table.iter_rows(named=True)]
    marks = " Gases are in ppm: amber is above the watch limit, and red and underlined above the fault limit."
    return Table(rows, tuple(columns), caption + marks)


def ranking(table: pl.DataFrame, columns: Columns, caption: str, name: Callable[[Row], str]) -> list[Block]:
    """Show the first rows of a ranked table in full, and give the `name` of each other one that is not normal."""
    head, rest = table.head(MAX_ROWS).with_row_index("rank", 1), table.slice(MAX_ROWS)
    blocks: list[Block] = [tabulate(head, {"#": lambda row: row["rank"], **columns}, caption)]
    for verdict, count in tally(rest).items():
        shown = rest.filter(pl.col("verdict") == verdict).head(0 if verdict == "normal" else MAX_NAMES)
        names = ", ".join(map(name, shown.iter_rows(named=True)))
        more = f", and {count - shown.height:,} that the command's -o file lists" * (count > shown.height)
        if count:
            blocks.append(Names(f"{count:,} more {verdict}", verdict, names and f"{names}{more}."))
    return blocks


def verdict_plots(table: pl.DataFrame, subject: str, marks: Mapping[int, str] | None = None) -> list[Plots]:
    colours = VERDICT_COLOURS | {"normal": "#aab4bf"}
    symbols = {"normal": "●", "watch": "▲", "fault": "■"}
    groups = [Group(Key(symbols[v], colours[v], v), (table["verdict"] == v).to_numpy()) for v in symbols]
    caption = f"{subject} {NORMAL_CAUTION}" if groups[0].rows.any() else subject
    return duval_plots({gas: table[gas].to_numpy() for gas in FAULT_GASES}, groups, caption, marks)


def rank_marks(table: pl.DataFrame) -> dict[int, str]:
    """Number the first rows of a ranked table, if they have an alarm."""
    verdicts = table["verdict"].head(MAX_MARKS if table.height > 1 else 0)
    return {index: str(index + 1) for index, verdict in enumerate(verdicts) if verdict in ALARMS}


def limits_section(settings: Settings, kinds: Mapping[str, str], rule: str) -> Section:
    """`kinds` names each kind of limit that the `rule` uses."""
    rows = [(title, *(f"{ppm:,.10g}" for ppm in limits(settings, kind).values())) for kind, title in kinds.items()]
    own = [f"{name} = {SETTINGS[name].show(value)}" for name, value in settings.items() if value != DEFAULTS[name]]
    origin = f"Set for this report: {', '.join(own)}." if own else "These are dgaforge's defaults."
    rule += " The class only names a fault, and never changes a verdict."
    return Section("How verdicts are reached", [rule, Table(rows, ("Limit, in ppm", *FAULT_GASES), origin)])


def cautions(readings: Readings, model: Model) -> list[str]:
    columns = zip(readings.header, readings.cells, strict=True)
    marked = sum(int((cells == SYNTHETIC).sum()) for name, cells in columns if name.strip().lower() == "source")
    synthetic = [f"Synthetic data, in {counted(marked, 'reading')}: they come from no real transformer."]
    return synthetic * bool(marked) + model_cautions(model)
