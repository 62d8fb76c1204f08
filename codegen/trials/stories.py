"""Invents histories for trials. They take their limits and times from the rule, so they follow it when it changes.

A real history seldom lands exactly on a limit. Most of these use limits of a few units and whole days, where that
happens all the time, and they meet more accidents in a month than a monitor does in its life.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from importlib.resources import files
from itertools import combinations, count, islice, product
from random import Random
from typing import Literal, TypeVar, get_type_hints

from dgaforge.codegen.monitor import rule
from dgaforge.codegen.monitor.rule import CO, CO2, DAY, HOUR
from dgaforge.codegen.monitor.settings import DEFAULTS, SETTINGS
from dgaforge.codegen.trials.actions import NO_GAS, WRAP, Action, Code, Mark
from dgaforge.trainer.classical.triangles import TRIANGLE_1
from dgaforge.trainer.gases import GASES, MAX_UNITS, MISSING

Choice = TypeVar("Choice")

CHOSEN = "chosen.json"  # pairs of a seed and a length, the most telling first; see `tests/mutation/choose.py`
LENGTH = 100  # the most actions in a story

_UNITS = {name: hint.__metadata__[0] for name, hint in sorted(get_type_hints(rule, include_extras=True).items())}
_TIMES = [getattr(rule, name) for name, unit in _UNITS.items() if unit == "s"]
_AMOUNTS = [getattr(rule, name) for name, unit in _UNITS.items() if unit == "ppm"]
_RATIOS = [getattr(rule, name) for name, unit in _UNITS.items() if unit == "CO2/CO"]
_PERCENTS = sorted({end for zone in TRIANGLE_1.zones for ends in zone.ranges.values() for end in ends if 0 < end < 100})
_EXTREMES = (0, 1, MAX_UNITS - 1, MAX_UNITS, MAX_UNITS + 1, 1 << 31, MISSING - 1)


def chosen_stories(place: Literal["device", "library"]) -> list[list[Action]]:
    """Return the stories that a device has time for, or the further ones for a library."""
    return [story(seed, length) for seed, length in json.loads((files(__package__) / CHOSEN).read_bytes())[place]]


def fixed_stories() -> list[list[Action]]:
    return [every_setting(), every_zone()]


def every_setting() -> list[Action]:
    """Return a history that lowers each setting under gases that stand on their watch limits, and then asks about
    the limit of staleness from both sides."""
    gas = tuple(DEFAULTS.get(f"watch_{name.lower()}", MISSING) for name in GASES)
    changes = [Action(Code.SETTLE, value - 1, setting=name) for name, value in DEFAULTS.items()]
    ages = [Action(Code.STALE, (DEFAULTS["stale_hours"] - 1) * HOUR + late) for late in (0, 1)]
    return [Action(Code.START, 1), Action(Code.READ, 0, DAY, gas), *changes, *ages]


def every_zone() -> list[Action]:
    """Return a history of mixtures on all four sides of each place where two borders of the triangle cross."""
    sides = {
        gas: sorted(
            {
                int(end) - low
                for z in TRIANGLE_1.zones
                for end in z.ranges.get(gas, ())
                for low in (0, 1)
                if low <= end < 100
            }
        )
        for gas in TRIANGLE_1.gases
    }
    actions = [Action(Code.START)]
    for one, other in combinations(sides, 2):
        for first, second in product(sides[one], sides[other]):
            if first + second <= 100:
                parts = dict.fromkeys(sides, 100 - first - second) | {one: first, other: second}
                actions.append(Action(Code.READ, 0, len(actions), tuple(parts.get(gas, MISSING) for gas in GASES)))
    return actions


def story(seed: int, length: int = LENGTH) -> list[Action]:
    """The same seed gives the same story on any machine."""
    return list(islice(_Teller(seed).tell(), length))


class _Teller:
    def __init__(self, seed: int) -> None:
        self.random = Random(seed).random  # Python keeps only this method the same from release to release
        self.settings = dict(DEFAULTS)
        self.unit = self.pick([1, 1, 1, 1, 1, 1, 0, 0, 100_000])  # of the limits; 0 leaves them at their defaults
        self.moving = sorted({self.below(CO + 1) for _ in range(self.pick([1, 1, 2, 2, 3, 5]))})
        self.gas = list(NO_GAS)
        self.time = self.pick([0, 0, 1_900_000_000, WRAP - 20 * DAY])
        self.gap, self.marks = DAY, 0
        self.echoing = seed % 40 == 9  # a master that polls twice as often as the sensor measures
        self.theme = self.pick([_TIMES, [self.pick(_TIMES)]])  # half of the stories dwell on one of the rule's times

    def below(self, bound: int) -> int:
        return int(self.random() * bound)

    def pick(self, choices: Sequence[Choice]) -> Choice:
        return choices[self.below(len(choices))]

    def near(self, value: int) -> int:
        return max(value + self.pick([-1, 0, 0, 1]), 0)

    def limits(self, gas: int) -> list[str]:
        return [name for name in SETTINGS if name.endswith(f"_{GASES[gas].lower()}")]

    def limit(self, gas: int, kinds: Sequence[str] = ("watch", "fault", "severe")) -> int:
        return self.pick([self.settings[name] for name in self.limits(gas) if name.startswith(tuple(kinds))])

    def gain(self, gas: int) -> int:
        """A gain of about what the rule calls a step, or a simple part of one."""
        step = self.limit(gas, ("rise", "lab_rise", "creep")) + (self.gas[gas] % MISSING >> self.pick([2, 3, 3]))
        return self.near(step * self.pick([1, 1, 2, 2, 4, 4, 8]) // 4)

    def tell(self) -> Iterator[Action]:
        yield Action(Code.START, self.below(2))
        others = self.pick([MISSING, 0, 1, 1, 1])
        self.gas[:CO] = [others] * CO
        if self.below(2):
            self.gas[CO : CO2 + 1] = self.pick([(16, 64), (24, 160), (64, 64), (30_000, 300_000)])
        for gas in self.moving:
            level = 0
            for name in self.limits(gas) if self.unit else ():
                rises = SETTINGS[name].limits[1] < MAX_UNITS
                level += 0 if rises else self.below(40)
                yield self.set(Code.SET, name, (1 + (self.below(12) if rises else level)) * self.unit)
            self.gas[gas] = self.limit(gas) * self.pick([1, 2, 3, 4, 5]) // 4
        if self.below(3) == 0:
            self.marks = Mark.SEEN
            yield Action(Code.POWER_UP)
        episodes: list[Callable[[], Iterator[Action]]] = [self.rest, self.jump, self.climb] * 3
        episodes += [self.freeze, self.change_gain, self.fail, self.misdate, self.intervene, self.burn, self.mix]
        favoured = [self.pick(episodes) for _ in range(8)]  # so that some stories repeat a rare thing
        for turn in count():
            if turn == 0 or self.below(3) == 0:
                self.gap = self.pace()
            yield from self.pick(episodes + favoured)() if turn else self.rest()

    def pace(self) -> int:
        whole = self.pick([1, 600, HOUR, 12 * HOUR, DAY, DAY, 2 * DAY, 2 * DAY, 2 * DAY, 5 * DAY, 10 * DAY, 200 * DAY])
        time = self.pick(self.theme)
        part = self.near(time // self.pick([2, 3, 5, 6, 7]))
        return self.pick([whole] * (3 if self.theme is _TIMES else 1) + [self.near(time), part])

    def set(self, code: Code, name: str, value: int) -> Action:
        low, high = SETTINGS[name].limits
        self.settings[name] = min(max(value, low), high)
        return Action(code, self.settings[name], setting=name)

    def read(self, marks: int = 0) -> Action:
        self.time = (self.time + self.gap) & WRAP
        return Action(Code.READ, int(self.marks | marks), self.time, tuple(self.gas))

    def hold(self, readings: int) -> Iterator[Action]:
        """Readings that differ only in a gas that decides least, so that they are no copies."""
        for _ in range(readings):
            at = CO2 if self.gas[CO2] != MISSING else next((g for g in range(CO) if g not in self.moving), CO2)
            self.gas[at] = 2 if self.gas[at] in (0, 1, MISSING) else self.gas[at] ^ 1
            yield self.read(Mark.ALONE if self.below(40) == 0 else 0)
            if self.echoing:
                yield self.read()

    def put(self, gas: int, units: int) -> None:
        self.gas[gas] = min(max(units, 0), MISSING - 1)

    # ---- Episodes ----

    def rest(self) -> Iterator[Action]:
        return self.hold(self.pick([1, 3, 5, 6, 8, 16]))

    def jump(self) -> Iterator[Action]:
        for gas in self.moving if self.below(2) else [self.pick(self.moving)]:
            now, limit = self.gas[gas] % MISSING, self.limit(gas)
            targets = [now + self.gain(gas)] * 4 + [now - self.gain(gas), now // 2, self.near(limit), self.near(limit)]
            self.put(gas, self.pick([*targets, self.near(limit + limit // 8), self.near(self.pick(_AMOUNTS))]))
        return self.hold(self.pick([1, 1, 2, 3, 4, 5]))

    def climb(self) -> Iterator[Action]:
        slopes = {gas: self.pick([1, 1, -1]) * max(self.gain(gas) // self.pick([1, 4, 8]), 1) for gas in self.moving}
        for _ in range(self.pick([3, 6, 12, 24])):
            for gas, slope in slopes.items():
                self.put(gas, self.gas[gas] % MISSING + slope)
            yield self.read()

    def freeze(self) -> Iterator[Action]:
        """The same values again: frozen, sent twice, or measured anew."""
        if self.below(2):
            for gas in range(CO2 + 1):
                self.gas[gas] = self.gas[gas] if gas in self.moving else self.pick([0, MISSING])
        if self.below(12) == 0:  # too close together to count, until that has gone on for long enough
            whole, rest = divmod(rule.RESEND_TIME, rule.SAMPLE_GAP - 1)
            for gap in [HOUR, *[rule.SAMPLE_GAP - 1] * whole, self.near(rest)]:
                self.gap = gap
                yield self.read()
        marks = self.pick([0, 0, Mark.FRESH])
        for _ in range(self.pick([1, 2, 7, 8, 10])):
            yield self.read(marks)
            if self.below(6) == 0:
                self.gap = self.pace()

    def change_gain(self) -> Iterator[Action]:
        """Degassed oil, or a sensor whose gain changed."""
        eighths = self.pick([1, 3, 4, 4, 6, 7, 7, 9, 9, 10, 12, 16, 24])
        for gas in {*self.moving, CO, CO2}:
            if self.gas[gas] != MISSING:
                self.put(gas, self.near(self.gas[gas] * self.pick([eighths] * 6 + [eighths + 1, 8, 0]) // 8))
        if self.below(4) == 0:  # and one gas sinks out of sight
            self.gas[self.pick(self.moving)] = 0
        return self.hold(self.pick([1, 3, 4, 5]))

    def fail(self) -> Iterator[Action]:
        """Channels that are dead, missing, faulty or far out of range."""
        before, marks = self.gas.copy(), self.pick([0, 0, 0, self.below(128), 127, 1 << self.below(7)]) * Mark.FAULTY
        wrong = self.pick([[0], [0], [MISSING], [0, MISSING], _EXTREMES])
        for gas in self.pick([range(CO), range(len(GASES)), self.moving, [self.below(len(GASES))], [CO], [CO2]]):
            self.gas[gas] = self.pick(wrong)
        for _ in range(self.pick([1, 1, 3, 5, 8])):
            yield self.read(marks)
        if self.below(4):
            self.gas = before

    def misdate(self) -> Iterator[Action]:
        """Wrong dates, an outage, or earlier readings sent again."""
        usual, start, sent = self.gap, self.time, list(self.hold(self.pick([1, 2, 4, 5])))
        yield from sent
        if self.below(3) == 0:
            yield self.pick(sent)._replace(value=self.pick([0, 0, Mark.FRESH]))
        for _ in range(self.pick([1, 1, 2, 3])):
            self.gap = self.pick([0, -usual, start - self.time, self.pace(), -self.pace(), self.near(1 << 31)])
            yield from self.hold(1) if self.below(4) else [self.read()]
        self.time = self.pick([self.time, sent[-1].time, sent[-1].time - usual])
        self.gap = usual

    def intervene(self) -> Iterator[Action]:
        code = self.pick([code for code in Code if code > Code.READ] + [Code.POWER_UP, Code.SETTLE])
        if code in (Code.SET, Code.SETTLE):
            gas = self.pick(self.moving)
            name = self.pick([*self.limits(gas)[:2], *self.limits(gas), self.pick(list(SETTINGS)), "required_gases"])
            yield self.set(
                code, name, self.pick([self.near(self.limit(gas)), self.near(self.gas[gas]), self.below(32)])
            )
        elif code == Code.STALE:
            yield Action(code, self.near(self.settings["stale_hours"] * HOUR))
        elif code == Code.ELAPSE:
            self.marks = self.pick([0, Mark.SEEN])
            yield Action(code, self.pick([self.pace(), self.pace(), self.near(1 << 31), WRAP]))
        else:
            yield Action(code)
        yield from self.hold(self.below(2))

    def burn(self) -> Iterator[Action]:
        """CO and CO2 about the limits of the paper indication."""
        for _ in range(self.pick([1, 4])):
            amount, ratio = self.near(self.pick(_AMOUNTS)), self.pick(_RATIOS)
            co = self.pick([amount, amount // ratio, 2 * amount, amount // 20])
            self.gas[CO : CO2 + 1] = co, self.pick([self.near(co * ratio), self.near(self.pick(_AMOUNTS)), 0])
            yield self.read()

    def mix(self) -> Iterator[Action]:
        """Mixtures on the borders of the triangle's zones, and beside them."""
        before, places = self.gas.copy(), [GASES.index(gas) for gas in TRIANGLE_1.gases]
        for _ in range(self.pick([2, 8])):
            total = self.pick([100, 100 + self.below(200), self.below(MAX_UNITS), 100 * self.below(MAX_UNITS // 100)])
            first = self.near(int(total * self.pick(_PERCENTS)) // 100)
            second = self.pick([self.near(int(total * self.pick(_PERCENTS)) // 100), self.below(total - first), 0])
            parts = [first, second, total - first - second]
            for gas in places:
                self.put(gas, parts.pop(self.below(len(parts))))
            yield self.read()
        self.gas = before
