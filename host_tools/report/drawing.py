"""The look that every plot shares, and how a plot becomes part of a page."""

import base64
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle

from matplotlib import style
from matplotlib.figure import Figure

from dgaforge.trainer.classes import IEC_EQUIVALENT

INK, GREY, RULE, BLUE = "#1c2530", "#5a6572", "#d9dee4", "#1f4e79"
VERDICT_COLOURS = {"no-data": "#c5cbd2", "normal": "#5aa878", "watch": "#eba417", "fault": "#c62f25"}
# Discharges are cold colours, and thermal faults warm ones.
FAULT_COLOURS = {
    "N": "#7f8a96",
    "PD": "#8e44ad",
    "D1": "#2fa8dd",
    "D2": "#1f4699",
    "DT": "#8c6d4f",
    "T1": "#b5b01c",
    "T12": "#2e8b57",
    "T2": "#ee8418",
    "T3": "#cf2f2f",
}
_OTHER_COLOURS = ("#d960a8", "#17a398", "#5b3a1e", "#1c2530")

# The width of the page's text, in inches.
WIDTH = 9.4

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "dgaforge",
    "font.size": 9.5,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "font.sans-serif": ["Segoe UI", "Lato", "Helvetica", "Arial", "DejaVu Sans"],
}


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    """Yield a figure that the user's own matplotlib settings do not reach, and leave those as they were."""
    with style.context(["default", _STYLE]):
        yield Figure(figsize=(width, height))


def data_address(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", dpi=200, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def class_colours(names: Iterable[str]) -> dict[str, str]:
    """Give each known class its own colour, and the others those that are left."""
    known = {name: FAULT_COLOURS.get(IEC_EQUIVALENT.get(name, name)) for name in names}
    spare = cycle([colour for colour in (*_OTHER_COLOURS, *FAULT_COLOURS.values()) if colour not in known.values()])
    return {name: colour or next(spare) for name, colour in known.items()}
