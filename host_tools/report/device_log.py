"""The page of `log --report`. Every verdict on it is the device's own: nothing is judged again."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from dgaforge.codegen.monitor.rule import DAY, VERDICTS
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.host_tools.field.log import Log
from dgaforge.host_tools.field.log_entries import Entry
from dgaforge.host_tools.report.drawing import BLUE, GREY, INK, VERDICT_COLOURS, WIDTH, canvas, data_address
from dgaforge.host_tools.report.page import Block, Key, Page, Plot, Plots, Section, Table, badge
from dgaforge.trainer.gases import GASES, UNITS_PER_PPM, Floats
from dgaforge.trainer.wording import counted

_PLOTTED = GASES[:7]
_TICKS = 6
_GAP_STEPS = 5  # a pause of so many usual intervals is a gap
_TABLE_ROWS = 24  # of the latest readings
# For each kind of event: its marker in the plot, the same as a character, and its words in the key.
_MARKERS = {
    "verdict": ("v", "▼", "change of alarm"),
    "acknowledge": ("D", "◆", "acknowledged"),
    "health": ("X", "✖", "sensor health"),
    "": ("|", "|", "other event"),
}


def log_page(log: Log) -> Page:
    now = log.verdict
    standing = now.verdict == "no-data" and now.alarm != "normal"
    tone = now.alarm if standing else now.verdict
    conclusion = f"The device stands at {tone}" + (f": {now.reason}" if now.reason and not standing else "")
    findings = [f"It has no data now: {now.reason}."] * standing
    findings += [f"{name}: {text}." for name, text in now.rows() if name in ("Alarm", "Sensor", "Pins")]
    cautions = ["The device's storage has failed, so the log lacks what happened since."] * log.storage_failed
    if undated := sum(entry.time is None for entry in log.readings):
        cautions.append(f"The clock was not set for {counted(undated, 'reading')}, which have an order but no date.")
    counts = {"readings": log.readings, "days": log.days, "events": log.events}
    settings = [(name, SETTINGS[name].show(value)) for name, value in log.settings.items()]
    sections = [
        Section("Latest readings", _plots(log, log.readings, "Readings under 30 minutes apart show as their peaks.")),
        Section("Each day's highest values", _plots(log, log.days, "A day has the gravest of its verdicts.")),
        Section("Events, newest first", [_event_table(log.events)] * bool(log.events)),
        Section("The newest readings", [_reading_table(log.readings[-_TABLE_ROWS:])] * bool(log.readings)),
        Section("The device", [Table([("Device", log.identity.hardware), ("Model", log.identity.model), *settings])]),
    ]
    tiles = [(f"{len(entries):,}", name, "") for name, entries in counts.items()]
    return Page(
        "Device log", log.identity.hardware, tone, conclusion, findings, sections, tiles, cautions, derived=False
    )


def _when(entry: Entry) -> str:
    return entry.time[:16].replace("T", " ") if entry.time else "no date"


def _event_table(events: Sequence[Entry]) -> Table:
    rows = [(_when(e), e.event, badge(e.verdict), "on" if e.alarm_pin else "off", e.text) for e in reversed(events)]
    return Table(rows, ("Time, UTC", "Event", "Verdict", "Alarm pin", "What happened"))


def _reading_table(readings: Sequence[Entry]) -> Table:
    gases = [gas for gas in GASES if any(gas in entry.ppm for entry in readings)]
    rows = [
        (_when(e), badge(e.verdict), e.class_name, *(f"{e.ppm[gas]:,.10g}" if gas in e.ppm else None for gas in gases))
        for e in reversed(readings)
    ]
    return Table(rows, ("Time, UTC", "Verdict", "Class", *gases), "Gases are in ppm.")


def _measured(entry: Entry) -> Mapping[str, float]:
    """The zeros of a drop-out are a gap in the plot."""
    return entry.ppm if entry.verdict != "no-data" or any(entry.ppm.values()) else {}


def _plots(log: Log, entries: Sequence[Entry], caption: str) -> list[Block]:
    if not entries:
        return []
    counts = np.array([entry.clock_count for entry in entries], dtype=float)
    by_time = all(entry.time for entry in entries) and bool((np.diff(counts) >= 0).all()) and counts[-1] > counts[0]
    x = counts if by_time else np.arange(len(entries), dtype=float)
    step = float(np.median(np.diff(x))) if len(x) > 1 else 1.0
    edges = np.append(x, x[-1] + max(step, (x[-1] - x[0]) / 100))
    daily = entries[0].event == "day"
    if daily and by_time:  # an entry has the time of the day's last reading, but stands for the whole day
        x, step = x // DAY * DAY + DAY / 2, DAY
        edges = np.append(x, x[-1] + DAY) - DAY / 2
    gases = [gas for gas in _PLOTTED if any(gas in _measured(entry) for entry in entries)]
    heights = [0.75, *[0.75] * len(gases)]
    height = sum(heights) + 0.45
    with canvas(WIDTH, height) as figure:
        margins = {"left": 0.095, "right": 0.92, "top": 1 - 0.05 / height, "bottom": 0.4 / height, "hspace": 0.2}
        panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights, gridspec_kw=margins)[:, 0]
        _draw_verdicts(panels[0], edges, entries, _GAP_STEPS * step)
        _draw_events(panels[0], edges, entries, log.events, by_time)
        for axes, gas in zip(panels[1:], gases, strict=True):
            _draw_gas(axes, gas, x, np.array([_measured(entry).get(gas, np.nan) for entry in entries]), log.settings)
        for axes in panels:
            axes.set(xlim=(edges[0] - step / 2, edges[-1] + step / 2), xticks=[])
        ticks = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], _TICKS)).clip(0, len(x) - 1))
        ticks = ticks[np.diff(x[ticks], prepend=-np.inf) > (x[-1] - x[0]) / (1.5 * _TICKS)]
        panels[-1].set_xticks(x[ticks], [_when(entries[tick])[: 10 if daily else None] for tick in ticks], size=8)
        image = data_address(figure)
    caption += " Gases are in ppm, and dashed lines are the limits that hold now. Times are UTC."
    caption += "" if by_time else " Entries are evenly spaced, in the order in which the device took them."
    keys = [Key("■", colour, name) for name, colour in VERDICT_COLOURS.items()]
    return [Plots([Plot("", image)], caption, keys + [Key(sign, INK, text) for _, sign, text in _MARKERS.values()])]


def _draw_verdicts(axes: Axes, edges: Floats, entries: Sequence[Entry], longest: float) -> None:
    """An alarm stands through `no-data` and through silence, but `normal` lasts for `longest` at most."""
    shown = np.array([e.alarm if e.verdict == "no-data" and e.alarm != "normal" else e.verdict for e in entries])
    pin = np.array([bool(entry.alarm_pin) for entry in entries])
    after = np.flatnonzero((np.diff(edges)[:-1] > longest) & (shown[:-1] == "normal"))
    edges = np.insert(edges, after + 1, edges[after] + longest / _GAP_STEPS)
    shown, pin = np.insert(shown.astype(object), after + 1, "no-data"), np.insert(pin, after + 1, pin[after])
    bands = [(shown == name, (0.36, 0.3), VERDICT_COLOURS[name]) for name in VERDICTS]
    bands.append((pin, (0.08, 0.16), INK))
    for where, band, colour in bands:
        starts, ends = edges[np.flatnonzero(np.diff(where, prepend=False, append=False))].reshape(-1, 2).T
        axes.broken_barh(list(zip(starts, ends - starts, strict=True)), band, color=colour, linewidth=0.6)
    axes.set(ylim=(0, 1), yticks=(0.84, 0.5, 0.16), yticklabels=("events", "verdict", "alarm pin"), frame_on=False)
    axes.tick_params(length=0, labelcolor=INK)


def _draw_events(axes: Axes, edges: Floats, entries: Sequence[Entry], events: Sequence[Entry], by_time: bool) -> None:
    """An event lies at its time, within the stretch between the entries before and after it."""
    numbers = [entry.number for entry in entries]
    for event in events:
        after = int(np.searchsorted(numbers, event.number))
        if by_time and event.time and entries[0].event == "day":
            place = float(event.clock_count)
        else:
            low, high = edges[max(after - 1, 0)], edges[after]
            place = np.clip(event.clock_count, low, high) if by_time and event.time else low if after else -np.inf
        if edges[0] <= place <= edges[-1] and (after or entries[0].event == "day"):
            axes.plot(place, 0.84, _MARKERS.get(event.event, _MARKERS[""])[0], color=INK, markersize=5, clip_on=False)


def _draw_gas(axes: Axes, gas: str, x: Floats, ppm: Floats, settings: Mapping[str, int]) -> None:
    axes.plot(x, ppm, ".-", color=BLUE, linewidth=0.8, markersize=2.5, clip_on=False)
    names = {kind: f"{kind}_{gas.lower()}" for kind in ("watch", "fault")}
    limits = {kind: settings[name] / UNITS_PER_PPM for kind, name in names.items() if name in settings}
    reach = max(float(np.nanmax(ppm)), limits.get("watch", 1))
    limits = {kind: limit for kind, limit in limits.items() if limit <= 2 * reach}
    for kind, limit in limits.items():
        axes.axhline(limit, color=VERDICT_COLOURS[kind], linewidth=0.8, linestyle=(0, (4, 3)))
    words = "\n".join(f"{kind} {limit:,g}" for kind, limit in reversed(limits.items()))
    axes.text(1.005, 0.5, words, transform=axes.transAxes, color=GREY, size=8, va="center")
    axes.text(-0.112, 0.5, gas, transform=axes.transAxes, va="center", weight="bold")
    axes.set_ylim(0, 1.1 * max([reach, *limits.values()]))
    axes.yaxis.set_major_locator(MaxNLocator(3, steps=(1, 2, 5, 10)))
    axes.tick_params(axis="y", labelsize=8)
