"""One transformer's gases over time, with its alarms marked."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from dgaforge.codegen.monitor.rule import DAY, VERDICTS, Verdict
from dgaforge.host_tools.report.drawing import BLUE, GREY, INK, VERDICT_COLOURS, WIDTH, canvas, data_address
from dgaforge.host_tools.report.page import Key, Plot, Plots
from dgaforge.trainer.gases import FAULT_GASES, MAX_PPM, UNITS_PER_PPM, Floats, Ints, Mask
from dgaforge.trainer.wording import counted, listed

# The time axis is cut into this many slices, each about as wide as the line.
SLICES = 800
# A pause of this many usual intervals is a gap: no line crosses it, and it is not shown as normal.
GAP_INTERVALS = 10
_PLOTTED = (*FAULT_GASES, "CO", "CO2")
_MAX_DOTS = 150
# A spike of this many times the watch limit, and the other readings, would flatten them on a linear axis.
_SPIKE = 10
# A zoom spans these days around an onset. It needs so many readings, and must magnify by so much.
_ZOOM_DAYS = (-30, 45)
_ZOOM_READINGS, _ZOOM_FACTOR = 8, 2


def trend_plots(
    title: str, history: pl.DataFrame, settings: Mapping[str, int], scale: float = 1, gases: Sequence[str] = _PLOTTED
) -> Plots:
    """`history` has dated rows of `Replayed.table`, oldest first. `scale` shrinks the plot's height."""
    time = _days(history)
    margin = (time[-1] - time[0]) / 100 or 1
    edges = np.linspace(time[0] - margin, time[-1] + margin, SLICES + 1)
    slices = np.searchsorted(edges, time, "right") - 1
    verdict, alarm = (history[name].to_physical().to_numpy().astype(np.int64) for name in ("verdict", "alarm"))
    level = np.where(alarm >= Verdict.WATCH, np.maximum(verdict, alarm), verdict)
    longest = _longest_pause(time[verdict != Verdict.NO_DATA], edges)
    latest = np.searchsorted(time, edges[:-1]) - 1
    lapsed = (edges[:-1] - time[latest] > longest) & (level[latest] == Verdict.NORMAL)
    worst = worst_by_slice(level, slices, np.where(lapsed, Verdict.NO_DATA, level[latest]))
    rising = history["rising"].to_numpy()
    rising = worst_by_slice(rising, slices, rising[latest])

    # A drop-out's zeros are no measurement.
    measured = history.select(pl.any_horizontal(pl.col(gas) > 0 for gas in _PLOTTED if gas in history.columns))
    usable = measured.to_series().fill_null(False).to_numpy() | (verdict != Verdict.NO_DATA)
    series = {
        gas: np.where(usable, history[gas].clip(0, MAX_PPM).to_numpy(), np.nan)
        for gas in gases
        if gas in history.columns
    }
    series = {gas: ppm for gas, ppm in series.items() if not np.isnan(ppm).all()}

    heights = [0.42, *(scale * (0.85 if gas in FAULT_GASES else 0.6) for gas in series)]
    height = sum(heights) + 0.45
    with canvas(WIDTH, height) as figure:
        margins = {"left": 0.095, "right": 0.93, "top": 1 - 0.05 / height, "bottom": 0.4 / height, "hspace": 0.2}
        strip, *panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights, gridspec_kw=margins)[:, 0]
        for index, name in enumerate(VERDICTS):
            _shade(strip, edges, worst == index, (0.5, 0.5), VERDICT_COLOURS[name], index >= Verdict.WATCH)
        _shade(strip, edges, rising == 1, (0.05, 0.3), INK, True)
        strip.set(ylim=(0, 1), yticks=(0.75, 0.2), yticklabels=("verdict", "rising"), frame_on=False)
        strip.tick_params(length=0, labelcolor=INK)
        for axes, (gas, ppm) in zip(panels, series.items(), strict=True):
            for index in (Verdict.WATCH, Verdict.FAULT):
                _shade(axes, edges, worst == index, (0, 1), VERDICT_COLOURS[VERDICTS[index]] + "30", False)
            _draw_gas(axes, time, ppm, extremes(ppm, slices), _longest_pause(time[~np.isnan(ppm)], edges))
            _draw_scale(axes, gas, ppm, settings)
        logarithmic = [gas for gas, axes in zip(series, panels, strict=True) if axes.get_yscale() != "linear"]
        *upper, lowest = strip, *panels
        for axes in upper:
            axes.set(xlim=edges[[0, -1]], xticks=[])
        locator = dates.AutoDateLocator(minticks=4, maxticks=10)  # type: ignore[no-untyped-call]
        formatter = dates.ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
        lowest.xaxis.set(major_locator=locator, major_formatter=formatter)
        lowest.set_xlim(edges[0], edges[-1])
        image = data_address(figure)

    caption = f"{counted(len(time), 'reading')}, in ppm. Dashed lines are the watch and fault limits."
    if logarithmic:
        caption += f" To fit a spike, the axis of {listed(logarithmic)} is logarithmic above the watch limit."
    if np.bincount(slices).max() > 2:
        caption += (
            f" Time is cut into {SLICES} slices, and each shows its lowest and highest reading and its worst verdict,"
            " so no peak or alarm is lost. Grey is a stretch with no valid reading."
        )
    return Plots([Plot(title, image)], caption, [Key("■", colour, name) for name, colour in VERDICT_COLOURS.items()])


def alarm_zooms(history: pl.DataFrame, settings: Mapping[str, int], most: int) -> tuple[list[Plots], int]:
    """Draw the onsets of alarms that the whole trend is too long to show, and count them. Faults come first.

    Each plot has the gases that its reasons name, or that are above their watch limits.
    """
    time, verdict = _days(history), history["verdict"].to_physical().to_numpy()
    valid = np.flatnonzero(verdict != Verdict.NO_DATA)
    level = verdict[valid].astype(np.int64)
    onsets = valid[(level >= Verdict.WATCH) & (np.diff(level, prepend=0) > 0)]
    windows: list[tuple[int, int, int]] = []
    for onset in sorted(onsets.tolist(), key=lambda at: (verdict[at], at), reverse=True):
        start, end = np.searchsorted(time, time[onset] + np.array(_ZOOM_DAYS)).tolist()
        closer = end - start >= _ZOOM_READINGS and _ZOOM_FACTOR * (time[end - 1] - time[start]) <= time[-1] - time[0]
        if closer and not any(first <= onset < last for _, first, last in windows):
            windows.append((onset, start, end))
    plots = []
    for onset, start, end in windows[:most]:
        part, row = history[start:end], history.row(onset, named=True)
        named = set(re.findall(r"\w+", " ".join(part.filter(verdict[start:end] >= Verdict.WATCH)["reason"].unique())))
        high = {gas for gas in FAULT_GASES if (part[gas] * UNITS_PER_PPM > settings[f"watch_{gas.lower()}"]).any()}
        title = f"{row['verdict'].capitalize()} from {row['time'][:10]}: {row['reason']}"
        drawn = trend_plots(title, part, settings, 0.8, [gas for gas in _PLOTTED if gas in named | high] or _PLOTTED)
        plots.append(Plots(drawn.plots, ""))
    return plots, len(windows)


def _days(history: pl.DataFrame) -> Floats:
    """Read the ISO times that `replay` writes, as matplotlib counts them."""
    return (history["time"].str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S").dt.epoch("s") / DAY).to_numpy()


def extremes(values: Floats, slices: Ints) -> Ints:
    """Return the indices of each slice's lowest and highest value, in order of time."""
    rows = pl.DataFrame({"value": values, "slice": slices}, nan_to_null=True).with_row_index().drop_nulls()
    index, value = pl.col("index"), pl.col("value")
    ends = rows.group_by("slice").agg(low=index.get(value.arg_min()), high=index.get(value.arg_max()))
    return np.unique(ends.select("low", "high").to_numpy()).astype(np.int64)


def worst_by_slice(level: Ints, slices: Ints, standing: Ints) -> Ints:
    """Return each slice's highest level, of its readings and of what stood as it began. Outside the history, -1."""
    worst = np.full(SLICES, -1)
    within = slice(slices[0] + 1, slices[-1] + 1)
    worst[within] = standing[within]
    np.maximum.at(worst, slices, level)
    return worst


def _longest_pause(time: Floats, edges: Floats) -> float:
    intervals = np.diff(np.unique(time))
    return max(GAP_INTERVALS * float(np.median(intervals)) if len(intervals) else 0, 3 * float(edges[1] - edges[0]))


def _shade(axes: Axes, edges: Floats, where: Mask, band: tuple[float, float], colour: str, bold: bool) -> None:
    """Colour the runs of slices. A bold run has an outline, so that one slice shows."""
    starts, ends = edges[np.flatnonzero(np.diff(where, prepend=False, append=False))].reshape(-1, 2).T
    runs = list(zip(starts, ends - starts, strict=True))
    axes.broken_barh(runs, band, color=colour, linewidth=1.2 * bold, transform=axes.get_xaxis_transform(), zorder=1)


def _draw_gas(axes: Axes, time: Floats, ppm: Floats, kept: Ints, longest: float) -> None:
    pause = np.diff(time[kept], prepend=-np.inf, append=np.inf) > longest
    breaks = np.flatnonzero(pause[1:-1]) + 1
    axes.plot(*(np.insert(values[kept], breaks, np.nan) for values in (time, ppm)), color=BLUE, linewidth=0.8)
    dots = kept if len(kept) <= _MAX_DOTS else kept[pause[:-1] & pause[1:]]  # a line cannot show a lone reading
    axes.plot(time[dots], ppm[dots], "o", color=BLUE, markersize=2.8, clip_on=False)


def _draw_scale(axes: Axes, gas: str, ppm: Floats, settings: Mapping[str, int]) -> None:
    """Show the watch limit always, and the fault limit once the gas nears it."""
    kinds = [kind for kind in ("watch", "fault") if f"{kind}_{gas.lower()}" in settings]
    limits = {kind: settings[f"{kind}_{gas.lower()}"] / UNITS_PER_PPM for kind in kinds}
    peak, usual = np.nanpercentile(ppm, (100, 99))
    reach = max(peak, limits.get("watch", 1))
    limits = {kind: limit for kind, limit in limits.items() if limit <= 2 * reach}
    if limits.get("watch") and peak > _SPIKE * max(limits["watch"], usual):
        axes.set_yscale("symlog", linthresh=limits["watch"])
        axes.set(ylim=(0, 1.5 * peak), yticks=(0, 10 ** int(np.log10(peak))))
        axes.minorticks_off()
    else:
        axes.set_ylim(0, 1.1 * max([reach, *limits.values()]))
        axes.yaxis.set_major_locator(MaxNLocator(3, steps=(1, 2, 5, 10)))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.tick_params(axis="y", labelsize=8)
    axes.text(-0.112, 0.5, gas, transform=axes.transAxes, va="center", weight="bold")
    _draw_limits(axes, limits)


def _draw_limits(axes: Axes, limits: Mapping[str, float]) -> None:
    """Label each limit beside its line, clear of the other label and of the next panel's."""
    heights = (axes.transScale + axes.transLimits).transform([(0, 0), *((0, limit) for limit in limits.values())])[
        1:, 1
    ]
    if len(heights) > 1 and abs(heights[1] - heights[0]) < 0.25:
        heights = np.clip(heights.mean(), 0.2, 0.8) + np.array([-0.125, 0.125])
    for (kind, limit), height in zip(limits.items(), heights, strict=True):
        axes.axhline(limit, color=VERDICT_COLOURS[kind], linewidth=0.8, linestyle=(0, (4, 3)))
        axes.text(1.005, height, f"{kind} {limit:,g}", transform=axes.transAxes, color=GREY, size=8, va="center")
