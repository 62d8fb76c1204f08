"""What the reports on diagnosed readings share. A table here has a row for each reading: `row`, `verdict`, `class`,
`duval_triangle_1`, the gases, and `transformer` if the file names them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from dgaforge.codegen.model import Model
from dgaforge.codegen.monitor.settings import DEFAULTS, SETTINGS, gas_limits
from dgaforge.host_tools.report.drawing import VERDICT_COLOURS
from dgaforge.host_tools.report.duval import Group, duval_plots
from dgaforge.host_tools.report.model_facts import class_words, model_cautions
from dgaforge.host_tools.report.page import Cell, Key, Names, Plots, Section, Table, badge
from dgaforge.host_tools.report.summaries import NORMAL_CAUTION
from dgaforge.trainer.classes import NORMAL
from dgaforge.trainer.gases import FAULT_GASES, UNITS_PER_PPM
from dgaforge.trainer.reading import Readings
from dgaforge.trainer.synthetic import SOURCE as SYNTHETIC
from dgaforge.trainer.wording import counted

Row = Mapping[str, Any]
Settings = Mapping[str, int]
Columns = Mapping[str, Callable[[Row], object]]

# Worst first. What was not measured may hide a fault, so it comes before what is normal.
CONCERN = ("fault", "watch", "no-data", "normal")
ALARMS = ("fault", "watch")
MAX_ROWS = 30
MAX_NAMES = 5000
MAX_NUMBERS = 200
MAX_MARKS = 3
DUVAL = "Duval triangle and pentagon"
UNIT_COLUMN: Columns = {"Transformer": lambda row: Cell(unit_name(row), "name")}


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
    return str(row["transformer"][:200]) or "(no name)"


def unnamed(units: pl.DataFrame) -> list[str]:
    return ['Readings that name no transformer are counted as one, "(no name)".'] * ("" in units["transformer"])


def diagnosis(row: Row) -> str:
    """Say what the model and the triangle make of a reading with an alarm."""
    named = {None: "gives no class", NORMAL: "finds no clear fault type"}.get(row["class"])
    named = named or f"names {class_words(row['class'])}"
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
        "Class": lambda row: _fault_type(row["class"]) if row["verdict"] in ALARMS else "",
        "Duval": lambda row: row["duval_triangle_1"] or "-" if row["verdict"] in ALARMS else "",
    }


def _fault_type(name: str | None) -> str:
    return "unclear" if name == NORMAL else name or "-"


def tabulate(table: pl.DataFrame, columns: Columns, caption: str) -> Table:
    rows = [[cell(row) for cell in columns.values()] for row in table.iter_rows(named=True)]
    marks = " Gases are in ppm: amber is above the watch limit, and red and underlined above the fault limit."
    return Table(rows, tuple(columns), caption + marks)


def ranking(table: pl.DataFrame, columns: Columns, order: str) -> Table:
    """Show the first rows of a ranked table. `order` says what they are, and how they were ranked."""
    if table.height == 1:
        return tabulate(table, columns, "")
    first = f" The first {MAX_ROWS} of {table.height:,}." * (table.height > MAX_ROWS)
    head = table.head(MAX_ROWS).with_row_index("rank", 1)
    return tabulate(head, {"#": lambda row: row["rank"], **columns}, order + first)


def others(table: pl.DataFrame, noun: str | None = None) -> Section:
    """Name what `ranking` left out, unless it is normal: transformers, or readings by the `noun` that numbers them."""
    rest, blocks = table.slice(MAX_ROWS), []
    for verdict, count in tally(rest).items():
        most = 0 if verdict == "normal" else MAX_NUMBERS if noun else MAX_NAMES
        shown = rest.filter(pl.col("verdict") == verdict).head(most).iter_rows(named=True)
        names = [f"{noun} {row['row']}" if noun else unit_name(row) for row in shown]
        names += [f"and {count - most:,} more, which -o FILE.csv lists"] * (count > most > 0)
        blocks += [Names(f"{count:,} {verdict}", verdict, names)] * bool(count)
    return Section(f"The other {counted(rest.height, 'reading' if noun else 'transformer')}, by concern", blocks)


def verdict_plots(table: pl.DataFrame, subject: str, marks: Mapping[int, str] | None = None) -> list[Plots]:
    """Draw the worse verdicts on top, and larger while they are few, so that one fault shows among a million."""
    colours, crowd = VERDICT_COLOURS | {"normal": "#aab4bf"}, 0
    groups: list[Group] = []
    for verdict, symbol in {"fault": "■", "watch": "▲", "normal": "●"}.items():
        rows = (table["verdict"] == verdict).to_numpy()
        crowd += int(rows.sum())
        groups.insert(0, Group(Key(symbol, colours[verdict], verdict), rows, crowd))
    caption = f"{subject} {NORMAL_CAUTION}" if groups[0].rows.any() else subject
    return duval_plots({gas: table[gas].to_numpy() for gas in FAULT_GASES}, groups, caption, marks)


def file_name(readings: Readings) -> str:
    path = Path(readings.name)
    return path.name if path.exists() else counted(len(readings), "reading")


def ranked_plots(table: pl.DataFrame, subject: str) -> list[Plots]:
    """Number the first rows of a ranked table, if they have an alarm."""
    verdicts = table["verdict"].head(MAX_MARKS if table.height > 1 else 0)
    marks = {index: str(index + 1) for index, verdict in enumerate(verdicts) if verdict in ALARMS}
    return verdict_plots(table, subject + " Numbers are ranks." * bool(marks), marks)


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
