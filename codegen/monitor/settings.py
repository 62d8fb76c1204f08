"""What can be set for each transformer: names, defaults and ranges, and the values as users type them."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import FAULT_GASES, MAX_UNITS, UNITS_PER_PPM

ALL_GASES = (1 << len(FAULT_GASES)) - 1
MAX_RISE = 10_000 * UNITS_PER_PPM  # keeps the rule's products within 32 bits

# In the units of the command line: {"watch_h2": 120, "required_gases": "H2,C2H2"}, or texts such as "watch_h2=120".
Assignments = Mapping[str, object] | Sequence[str]


@dataclass(frozen=True)
class Setting:
    """`default` and `limits` are as a device stores them: 0.01 ppm, hours, or one bit for each gas."""

    name: str
    unit: Literal["ppm", "hours", "gases"]
    default: int
    limits: tuple[int, int]
    meaning: str

    def parse(self, text: str) -> int:
        if self.unit == "gases":
            names = set(re.split(r"[\s,;+]+", text.strip().upper()))
            if not names <= set(FAULT_GASES):
                raise InputError(f"{self.name} takes gases out of {','.join(FAULT_GASES)}, not {text!r}.")
            return sum(1 << FAULT_GASES.index(name) for name in names)
        try:
            value = float(text.strip().removesuffix(self.unit)) * (UNITS_PER_PPM if self.unit == "ppm" else 1)
        except ValueError:
            value = math.nan
        low, high = self.limits
        if not low <= value <= high or abs(value - round(value)) > 1e-6:
            raise InputError(
                f"{self.name} takes {self.show(low)} to {self.show(high)} in steps of {self.show(1)}, not {text!r}."
            )
        return round(value)

    def show(self, value: int) -> str:
        if self.unit == "gases":
            return ",".join(_gases(value))
        return show_ppm(value) if self.unit == "ppm" else f"{value} hour{'s' * (value != 1)}"


def show_ppm(units: int) -> str:
    return f"{units / UNITS_PER_PPM:.10g} ppm"


def _each_gas(kind: str, defaults: tuple[float, ...], most: int, meaning: str) -> list[Setting]:
    return [
        Setting(f"{kind}_{gas.lower()}", "ppm", round(ppm * UNITS_PER_PPM), (1, most), meaning.format(gas))
        for gas, ppm in zip(FAULT_GASES, defaults, strict=True)
    ]


# Devices store the settings in this order, and log a change by its position.
SETTINGS = {
    setting.name: setting
    for setting in (
        *_each_gas("watch", (100, 120, 65, 50, 2), MAX_UNITS, "{} above this is `watch`"),
        *_each_gas(
            "fault", (150, 130, 90, 280, 3), MAX_UNITS, "{} that passes this is `fault`, until it has stood still"
        ),
        *_each_gas("rise", (40, 30, 25, 7, 1.2), MAX_RISE, "A gain of {} above this within 30 days is rising"),
        *_each_gas("creep", (80, 60, 45, 45, 1.5), MAX_RISE, "The same for {} in a slow, unbroken climb"),
        *_each_gas("lab_rise", (40, 30, 25, 20, 1.5), MAX_RISE, "The same for {} in laboratory samples, within a year"),
        Setting("required_gases", "gases", ALL_GASES, (1, ALL_GASES), "A reading that lacks one is never `normal`"),
        Setting("stale_hours", "hours", 48, (1, 2 * 365 * 24), "Without a valid reading for so long, data is stale"),
        *_each_gas("severe", (725, 400, 900, 800, 35), MAX_UNITS, "{} above this and its fault limit stays `fault`"),
        Setting("watch_co", "ppm", 900 * UNITS_PER_PPM, (1, MAX_UNITS), "CO above this is `watch`"),
        Setting("rise_co", "ppm", 175 * UNITS_PER_PPM, (1, MAX_RISE), "A gain of CO above this is rising"),
    )
}
DEFAULTS: Mapping[str, int] = {name: setting.default for name, setting in SETTINGS.items()}
RELEASED_COUNT = 27  # a state of version 1 holds the first so many


def default_settings(gases: Iterable[str]) -> dict[str, int]:
    """Return the defaults beside a model that reads `gases`: those of them that are fault gases are required."""
    mask = sum(1 << FAULT_GASES.index(gas) for gas in set(gases) & set(FAULT_GASES))
    return {**DEFAULTS, "required_gases": mask or ALL_GASES}


def settle(current: Mapping[str, int], wanted: dict[str, int]) -> bool:
    """Return whether `wanted` may replace `current`. A watch limit that was left alone falls with its fault limit."""
    for gas in FAULT_GASES:
        watch, fault = f"watch_{gas.lower()}", f"fault_{gas.lower()}"
        if wanted[watch] > wanted[fault]:
            if wanted[watch] != current[watch]:
                return False
            if wanted[fault] != current[fault]:
                wanted[watch] = wanted[fault]
    return True


def change_settings(current: Mapping[str, int], changes: Mapping[str, int]) -> tuple[dict[str, int], list[str]]:
    """Return all the settings after `changes`, and a note for each watch limit that fell with its fault limit."""
    asked = {**current, **changes}
    for gas in FAULT_GASES:
        watch, fault = f"watch_{gas.lower()}", f"fault_{gas.lower()}"
        if watch in changes and asked[watch] > asked[fault]:
            raise InputError(
                f"{watch} of {show_ppm(asked[watch])} is above {fault} of {show_ppm(asked[fault])}. "
                f"Lower {watch}, or raise {fault} with it."
            )
    wanted = dict(asked)
    settle(current, wanted)
    lowered = [name for name in wanted if wanted[name] != asked[name]]
    return wanted, [f"{name} is lowered to {show_ppm(wanted[name])}, with its fault limit." for name in lowered]


def assignment_texts(assignments: Assignments) -> list[str]:
    """Return what would be typed on the command line."""
    if isinstance(assignments, Mapping):
        values = {name: ",".join(v) if isinstance(v, list | tuple) else v for name, v in assignments.items()}
        return [f"{name}={value}" for name, value in values.items()]
    return [assignments] if isinstance(assignments, str) else list(assignments)


def parse_settings(assignments: Iterable[str]) -> dict[str, int]:
    """Turn texts such as "watch_h2=120" into stored values by name."""
    values = {}
    for assignment in assignments:
        typed, _, text = assignment.partition("=")
        name = typed.strip().lower().replace("-", "_")
        if name not in SETTINGS:
            nearest = get_close_matches(name, SETTINGS, n=3, cutoff=0)
            raise InputError(f"There is no setting {typed!r}. Write NAME=VALUE; the nearest are {', '.join(nearest)}.")
        values[name] = SETTINGS[name].parse(text)
    return values


def gas_limits(settings: Mapping[str, int], kind: str) -> list[int]:
    """Return one kind of limit, such as "watch", for each of the five gases."""
    return [settings[f"{kind}_{gas.lower()}"] for gas in FAULT_GASES]


def required_gases(settings: Mapping[str, int]) -> list[str]:
    return _gases(settings["required_gases"])


def _gases(mask: int) -> list[str]:
    return [gas for bit, gas in enumerate(FAULT_GASES) if mask >> bit & 1]
