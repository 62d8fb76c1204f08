"""A device's verdict in words, and the registers that force one for commissioning."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import cast

from dgaforge.codegen.device.fields import Value
from dgaforge.codegen.device.monitor_registers import MAX_FORCE_MINUTES, VERDICT
from dgaforge.codegen.monitor.rule import ANSWER_NAMES, VERDICTS, ZONES, Judgement
from dgaforge.codegen.monitor.settings import Setting
from dgaforge.codegen.monitor.words import PAPER_WORDS, reason_words
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES, MAX_UNITS, MISSING

VERDICT_NAMES = tuple(register.name for register in VERDICT.registers)


@dataclass(frozen=True)
class LiveVerdict:
    verdict: str
    reason: str
    alarm: str  # the confirmed verdict, which stands while there is no data
    rising: bool
    zone: str
    paper: str
    alarm_pin: bool
    health_pin: bool
    data_age: int | None  # seconds since the latest valid reading

    def rows(self) -> list[tuple[str, str]]:
        standing = self.verdict == "no-data" and self.alarm != "normal"
        rows = [
            ("Verdict", f"{self.verdict}: {self.reason}" if self.reason else self.verdict),
            ("Standing alarm", self.alarm if standing else ""),
            ("Duval zone", self.zone),
            ("Paper", self.paper and f"{self.paper} (the CO2/CO rule, not the model)"),
            ("Pins", f"alarm {'on' if self.alarm_pin else 'off'}, health {'on' if self.health_pin else 'off'}"),
        ]
        return [row for row in rows if row[1]]


def describe(values: Mapping[str, Value]) -> LiveVerdict:
    """Put the registers of `VERDICT_NAMES` into words."""
    number = cast(Mapping[str, int], values)
    *fields, zone = (number[name] for name in ANSWER_NAMES)
    judgement = Judgement(*fields)
    return LiveVerdict(
        verdict=VERDICTS[judgement.verdict],
        reason=reason_words(judgement),
        alarm=VERDICTS[judgement.alarm],
        rising=bool(judgement.rising),
        zone=ZONES[zone],
        paper=PAPER_WORDS[judgement.paper],
        alarm_pin=bool(number["alarm_pin"]),
        health_pin=bool(number["health_pin"]),
        data_age=None if number["data_age"] == MISSING else number["data_age"],
    )


def commissioning(verdict: str, minutes: int = 30, healthy: bool = True, gases: Iterable[str] = ()) -> dict[str, Value]:
    """Return the registers to write. `gases` are texts such as "H2=500"; the others show as not measured."""
    if verdict not in VERDICTS:
        raise InputError(f"The verdict to force is one of {', '.join(VERDICTS)}, not {verdict!r}.")
    if not 1 <= minutes <= MAX_FORCE_MINUTES:
        raise InputError(f"Commissioning lasts 1 to {MAX_FORCE_MINUTES} minutes, not {minutes}.")
    forced = dict.fromkeys(GASES, MISSING)
    for assignment in gases:
        gas, _, text = assignment.partition("=")
        gas = gas.strip().upper()
        if gas not in forced:
            raise InputError(f"Cannot force {assignment!r}. Write GAS=PPM, with one of {', '.join(GASES)}.")
        forced[gas] = Setting(gas, "ppm", 0, (0, MAX_UNITS), "").parse(text)
    return {
        "force_minutes": minutes,
        "force_verdict": VERDICTS.index(verdict),
        "force_health": int(healthy),
        "force_gas": tuple(forced.values()),
    }
