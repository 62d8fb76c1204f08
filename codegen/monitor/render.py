"""The monitor's C sources, for the library."""

from itertools import pairwise, product
from typing import TYPE_CHECKING, get_type_hints

from dgaforge.codegen import templates
from dgaforge.codegen.monitor import rule, upgrade
from dgaforge.codegen.monitor.settings import RELEASED_COUNT, SETTINGS, default_settings
from dgaforge.codegen.monitor.words import PAPER_WORDS, REASON_WORDS
from dgaforge.trainer.classical.triangles import OPEN, TRIANGLE_1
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
        "zone_tests": _zone_tests(),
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


def _zone_tests() -> list[tuple[str, list[str]]]:
    """Return the zones in turn, each with only the tests that those before it leave open. The last needs none."""
    gases, zones = TRIANGLE_1.gases, TRIANGLE_1.zones
    ends = [sorted({0, OPEN, *(end for zone in zones for end in zone.ranges.get(gas, ()))}) for gas in gases]
    cells = [  # the parts into which all borders cut the triangle, each by its least percentages
        {gas: low for gas, (low, _) in zip(gases, box, strict=True)}
        for box in product(*map(pairwise, ends))
        if sum(low for low, _ in box) <= 100 < sum(high for _, high in box)
    ]

    def within(tests: list[tuple[str, int, bool]]) -> list[dict[str, int]]:
        return [cell for cell in cells if all((cell[gas] >= end) == above for gas, end, above in tests)]

    found = []
    while len({zone.name for zone in zones}) > 1:
        zone, zones = zones[0], zones[1:]
        tests = [(gas, end, end == pair[0]) for gas, pair in zone.ranges.items() for end in pair]
        own = within(tests)
        for test in tests.copy():
            if within(fewer := [other for other in tests if other != test]) == own:
                tests = fewer
        cells = [cell for cell in cells if cell not in own]
        found.append((zone.name, [f"{'!' * (not up)}reaches({gas.lower()}, sum, {end}u)" for gas, end, up in tests]))
    return [*found, (zones[0].name, [])]
