"""The monitor's C sources, for the library."""

from typing import TYPE_CHECKING

from dgaforge.codegen import templates
from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.settings import SETTINGS
from dgaforge.codegen.monitor.words import PAPER_WORDS, REASON_WORDS
from dgaforge.trainer.classical.triangles import OPEN, TRIANGLE_1, Zone
from dgaforge.trainer.gases import FAULT_GASES, GASES, MAX_UNITS

if TYPE_CHECKING:
    from dgaforge.codegen.model import Model


def render_monitor(model: "Model", name: str = "dga") -> dict[str, str]:
    """Return the library's monitor, as text by file name."""
    numbers = {key: value for key, value in vars(rule).items() if key.isupper() and isinstance(value, int)}
    del numbers["STATE_VERSION"], numbers["DAY"]
    numbers["MAX_UNITS"] = MAX_UNITS
    context = {
        "rule": rule,
        "constants": {key: f"{value}u" if value > 255 else value for key, value in numbers.items()},
        "gases": GASES,
        "fault_gases": FAULT_GASES,
        "model_gases": model.gases,
        "settings": list(SETTINGS.values()),
        "reasons": {reason: words.replace("{gain}", "{amount}") for reason, words in REASON_WORDS.items()},
        "papers": PAPER_WORDS,
        "zones": rule.ZONES,
        "triangle": TRIANGLE_1.gases,
        "zone_tests": [(zone.name, _zone_tests(zone)) for zone in TRIANGLE_1.zones],
    }
    return {
        f"{name}_monitor.{suffix}": templates.render(f"monitor/dga_monitor.{suffix}.j2", name, **context)
        for suffix in "hc"
    }


def _zone_tests(zone: Zone) -> list[str]:
    tests = []
    for gas, (low, high) in zone.ranges.items():
        if low > 0:
            tests.append(f"reaches({gas.lower()}, sum, {low})")
        if high < OPEN:
            tests.append(f"!reaches({gas.lower()}, sum, {high})")
    return tests
