"""The monitor's C sources, for the library."""

from typing import TYPE_CHECKING, get_type_hints

from dgaforge.codegen import templates
from dgaforge.codegen.monitor import rule, upgrade
from dgaforge.codegen.monitor.settings import RELEASED_COUNT, SETTINGS, default_settings
from dgaforge.codegen.monitor.words import PAPER_WORDS, REASON_WORDS
from dgaforge.trainer.classical.triangles import OPEN, TRIANGLE_1, Zone
from dgaforge.trainer.gases import FAULT_GASES, GASES, MAX_UNITS, UNITS_PER_PPM

if TYPE_CHECKING:
    from dgaforge.codegen.model import Model


def render_monitor(model: "Model", name: str = "dga") -> dict[str, str]:
    """Return the library's monitor, as text by file name."""
    context = {
        "rule": rule,
        "constants": _constants(),
        "max_units": MAX_UNITS,
        "old": upgrade,
        "released": RELEASED_COUNT,
        "defaults": default_settings(model.gases),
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


def _constants() -> list[tuple[str, str, str]]:
    """Return the name, the C expression and the remark of each of the rule's numbers."""
    multiples = {
        "s": {"DAY": rule.DAY, "HOUR": rule.HOUR, "MINUTE": rule.MINUTE},
        "ppm": {"PPM": UNITS_PER_PPM},
    }
    constants = []
    for name, hint in get_type_hints(rule, include_extras=True).items():
        value, (unit, reason) = getattr(rule, name), hint.__metadata__
        if unit in multiples:
            word, size = next((word, size) for word, size in multiples[unit].items() if value % size == 0)
            constants.append((name, f"({value // size}u * {word})", reason))
        else:
            constants.append((name, f"{value}u", f"1/{1 << value} {reason}" if unit == "shift" else f"{unit} {reason}"))
    return constants


def _zone_tests(zone: Zone) -> list[str]:
    tests = []
    for gas, (low, high) in zone.ranges.items():
        if low > 0:
            tests.append(f"reaches({gas.lower()}, sum, {low}u)")
        if high < OPEN:
            tests.append(f"!reaches({gas.lower()}, sum, {high}u)")
    return tests
