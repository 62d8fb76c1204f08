"""Readings on Duval's triangle 1 and pentagon 1, drawn from the tables that diagnose them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from numpy.typing import ArrayLike

from dgaforge.host_tools.report.drawing import FAULT_COLOURS, GREY, INK, WIDTH, canvas, data_address
from dgaforge.host_tools.report.page import Key, Plot, Plots
from dgaforge.trainer.classes import DESCRIPTIONS
from dgaforge.trainer.classical import TITLES, pentagons
from dgaforge.trainer.classical.diagnosis import Columns, gas_columns
from dgaforge.trainer.classical.triangles import TRIANGLE_1, Zone
from dgaforge.trainer.gases import Floats, Mask
from dgaforge.trainer.wording import counted

# A larger crowd is drawn as a bitmap, whose size does not grow with their number.
MAX_VECTOR_POINTS = 1000

_CORNERS = np.array([(50, 50 * np.sqrt(3)), (100, 0), (0, 0)])  # of `Triangle.gases`
_PENTAGON_RADIUS = 40
_MARKERS = {"●": "o", "▲": "^", "■": "s", "◆": "D", "▼": "v"}
SYMBOLS = tuple(_MARKERS)
_HALO = [withStroke(linewidth=2, foreground="white")]
# Half a letter, and the room around a label, in the plots' units. A zone's name tries the nearest places first.
_LETTER, _MARGIN = 1.1, 1.8
_FEW_PLACES = 10
_WIDE = 14
_GRID = np.array(sorted(product(range(-24, 25), repeat=2), key=lambda step: abs(complex(*step))), dtype=np.float64)
_ZONE_NAMES = DESCRIPTIONS | {"S": "stray gassing"}


@dataclass(frozen=True, eq=False)
class Group:
    """Readings drawn alike. `key.symbol` is one of `SYMBOLS`. The larger `crowd`, the smaller each point."""

    key: Key
    rows: Mask
    crowd: int


def duval_plots(
    ppm: Mapping[str, ArrayLike], groups: Sequence[Group], caption: str, marks: Mapping[int, str] | None = None
) -> list[Plots]:
    """Draw later groups over earlier ones, and write `marks` beside those readings. With no point there is no plot."""
    gas, groups = gas_columns(ppm), [group for group in groups if group.rows.any()]
    wanted = np.any([group.rows for group in groups], axis=0)
    plots = []
    for method, points, draw in (
        ("duval_triangle_1", triangle_points(gas), _draw_triangle),
        ("duval_pentagon_1", np.column_stack(pentagons.centroid(gas)), _draw_pentagon),
    ):
        placed = ~np.isnan(points[:, 0])
        if unplaced := int((wanted & ~placed).sum()):
            caption += f" Not on the {method.split('_')[1]}, for missing or zero gases: {counted(unplaced, 'reading')}."
        with canvas(WIDTH / 2, WIDTH * 0.44) as figure:
            axes = figure.add_axes((0, 0, 1, 1), aspect="equal")
            axes.set_axis_off()
            taken = np.unique(points[wanted & placed].round() @ (1, 1j))
            draw(axes, dots := np.column_stack([taken.real, taken.imag]))
            _draw_readings(axes, points, groups)
            for row, text in (marks or {}).items():
                if placed[row]:
                    axes.plot(*points[row], "o", color=INK, fillstyle="none", markersize=11, zorder=5)
                    _point_out(axes, points[row], text, dots, INK, gap=5.5)
            plots.append((Plot(TITLES[method], data_address(figure)), (wanted & placed).any()))
    if not any(filled for _, filled in plots):
        return []
    zones = {zone.name for zone in TRIANGLE_1.zones} | pentagons.PENTAGON_1.keys()
    meanings = ", ".join(f"{name} {text}" for name, text in _ZONE_NAMES.items() if name in zones)
    return [Plots([plot for plot, _ in plots], f"{caption} Zones: {meanings}.", [group.key for group in groups])]


def triangle_points(gas: Columns) -> Floats:
    return np.asarray(np.column_stack(list(TRIANGLE_1.percentages(gas).values())) @ _CORNERS / 100)


def zone_outline(zone: Zone) -> Floats:
    """Return the corners of a convex zone in order. Each is where two gases are at a bound and the third within its."""
    bounds = np.array([zone.ranges.get(gas, (0, 100)) for gas in TRIANGLE_1.gases])
    corners = set()
    for first, second in combinations(range(3), 2):
        for one, other in product(bounds[first], bounds[second]):
            percent = np.full(3, 100 - one - other)
            percent[[first, second]] = one, other
            if ((bounds[:, 0] <= percent) & (percent <= bounds[:, 1])).all():
                corners.add(tuple(percent))
    points = np.array(sorted(corners)) @ _CORNERS / 100
    x, y = (points - points.mean(axis=0)).T
    return np.asarray(points[np.argsort(np.arctan2(y, x))])


def _draw_triangle(axes: Axes, taken: Floats) -> None:
    axes.set(xlim=(-9, 109), ylim=(-12, 92))
    # Each gas grows clockwise along one side, towards its own corner.
    for index, (gas, angle) in enumerate(zip(TRIANGLE_1.gases, (60, -60, 0), strict=True)):
        start, side = _CORNERS[index - 1], _CORNERS[index] - _CORNERS[index - 1]
        outward = np.array([-side[1], side[0]]) / 100
        along = (start - _CORNERS[index - 2]) / 100  # the lines on which this gas is constant
        for percent in range(20, 100, 20):
            place = start + side * percent / 100
            axes.plot(*np.array([place, place + 1.6 * along]).T, color=GREY, linewidth=0.6)
            _write(axes, place + 4.6 * along, str(percent), color=GREY, size=8)
        _write(axes, start + side / 2 + 9 * outward, f"% {gas}", rotation=angle)
    for name in dict.fromkeys(zone.name for zone in TRIANGLE_1.zones):
        _draw_zone(axes, name, [zone_outline(zone) for zone in TRIANGLE_1.zones if zone.name == name], taken)


def _draw_pentagon(axes: Axes, taken: Floats) -> None:
    axes.set(xlim=(-50, 50), ylim=(-41, 47))
    for name, polygon in pentagons.PENTAGON_1.items():
        _draw_zone(axes, name, [np.array(polygon)], taken)
    for gas, direction in pentagons.AXES.items():
        _write(axes, np.array(direction) * (_PENTAGON_RADIUS + (3 if gas == "H2" else 5.5)), gas)


def _draw_zone(axes: Axes, name: str, parts: list[Floats], taken: Floats) -> None:
    """Fill the parts over their outlines, which hides the edges between them. PD is too small to hold its name."""
    tint = tuple(1 - 0.13 * (1 - np.array(to_rgb(FAULT_COLOURS.get(name, GREY)))))
    for colour, width in ((GREY, 2), (tint, 1)):
        for part in parts:
            axes.fill(*part.T, facecolor=tint, edgecolor=colour, linewidth=width, joinstyle="round")
    centre = max(map(_area_and_centre, parts), key=lambda found: found[0])[1]
    if name == "PD":
        places = centre + np.array([(5, 1), (-5, 1), (7, 2), (-7, 2)])
    else:
        places = centre + _GRID
        # In a zone that is narrower than its name, only the middle of the name must be inside.
        for half_width, half_height in ((2, 1.5), (0.5, 0.5)):
            corners = product((-half_width, half_width), (-half_height, half_height))
            held = [np.any([Path(part).contains_points(places + at) for part in parts], axis=0) for at in corners]
            if (inside := np.all(held, axis=0)).sum() > _FEW_PLACES:
                break
        places = places[inside] if inside.any() else places[:1]
    place, clear = _clearest(places, taken, name)
    # The name of a narrow zone that is full of readings stands beside it.
    if clear or np.abs(places - centre).max() > _WIDE:
        _write(axes, place, name, color=GREY, weight="bold", size=9, path_effects=_HALO)
    else:
        _point_out(axes, centre, name, taken, GREY).set(size=9)


def _area_and_centre(polygon: Floats) -> tuple[float, Floats]:
    after = np.roll(polygon, -1, axis=0)
    cross = polygon[:, 0] * after[:, 1] - after[:, 0] * polygon[:, 1]
    return abs(cross.sum()) / 2, cross @ (polygon + after) / (3 * cross.sum())


def _draw_readings(axes: Axes, points: Floats, groups: Sequence[Group]) -> None:
    for group in groups:
        crowded = group.crowd > MAX_VECTOR_POINTS  # a zone's name may cover a crowd, but never a lone reading
        size = float(np.interp(np.log10(group.crowd), (0, 2, 3, 5), (8, 5, 3.5, 1.5)))
        alpha = float(np.interp(np.log10(group.crowd), (4, 6), (0.85, 0.08)))
        (line,) = axes.plot(*points[group.rows].T, _MARKERS[group.key.symbol], color=group.key.colour, alpha=alpha)
        line.set(markersize=size, markeredgewidth=0, zorder=2 if crowded else 4, rasterized=crowded)


def _point_out(axes: Axes, point: Floats, text: str, taken: Floats, colour: str, gap: float = 0) -> Text:
    """Name a point from the nearest place that is clear of what is `taken`, and of every letter so far."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    steps = np.outer((7, 10, 14, 19, 25), np.exp(2j * np.pi * np.arange(16) / 16)).ravel()
    places = point + np.column_stack([steps.real, steps.imag])
    inside = ((places > (left + 6, bottom + 3)) & (places < (right - 6, top - 3))).all(axis=1)
    place, _ = _clearest(places[inside], np.vstack([taken, *map(_letters, axes.texts)]), text)
    leader = {"arrowstyle": "-", "color": colour, "linewidth": 0.6, "shrinkB": gap}
    label = axes.annotate(text, (point[0], point[1]), (place[0], place[1]), arrowprops=leader, zorder=6)
    label.set(color=colour, weight="bold", ha="center", va="center", path_effects=_HALO)
    return label


def _letters(text: Text) -> Floats:
    """Return where each letter of a centred text stands."""
    count, angle = len(text.get_text()), np.radians(text.get_rotation())
    along = 2 * _LETTER * (np.arange(count) - (count - 1) / 2)
    return np.asarray(text.get_position() + np.outer(along, (np.cos(angle), np.sin(angle))))


def _clearest(places: Floats, taken: Floats, text: str) -> tuple[Floats, bool]:
    """Return the first of `places` at which `text` touches nothing that is `taken`, or else the roomiest and False."""
    reach = np.array([_MARGIN + _LETTER * len(text), _MARGIN + _LETTER])
    room = np.array([(np.abs(taken - place) / reach).max(axis=1).min(initial=1) for place in places])
    return places[room.argmax()], bool(room.max() >= 1)


def _write(axes: Axes, place: Floats, text: str, **style: object) -> None:
    axes.text(place[0], place[1], text, ha="center", va="center").set(**style)
