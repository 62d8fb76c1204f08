"""The verdict rule, one reading at a time, in the integers and the order of `dga_monitor.c`."""

from collections.abc import Sequence

from dgaforge.codegen.monitor.intake import is_measurement, take_reading
from dgaforge.codegen.monitor.rule import CO2, Judgement, Reason
from dgaforge.codegen.monitor.sensor import ailment, emptiness
from dgaforge.codegen.monitor.state import State
from dgaforge.codegen.monitor.timeline import fingerprint
from dgaforge.codegen.monitor.verdict import conclude, gravest_cause
from dgaforge.trainer.gases import MAX_UNITS, MISSING


class Monitor(State):
    """The rule, on the state of one transformer."""

    def standing(self) -> tuple[int, bool]:
        """Return the alarm and whether a gas is rising, without a reading."""
        return gravest_cause(self)[:2]

    def step(self, time: int, gas: Sequence[int]) -> Judgement:
        """Take a reading: seconds, and at least the first seven of `GASES` in 0.01 ppm or `MISSING`."""
        values = [value if value <= MAX_UNITS or value == MISSING else MAX_UNITS for value in gas[: CO2 + 1]]
        faulty = self.faulty
        if faulty:
            values = [MISSING if faulty >> at & 1 else value for at, value in enumerate(values)]
        self.save = self.taken = False
        sensor, culprit = emptiness(values), 0
        if sensor:
            sensor, values = Reason.SENSOR_FAULT if faulty else sensor, [MISSING] * len(values)
        else:
            code, woke = fingerprint(values), self.line.woke
            if self.fresh or not self.line.is_repeat(time, code):
                self.taken = is_measurement(self, time, values, code)
            if self.taken:
                self.save = take_reading(self, values, code, woke)
            sensor, culprit = ailment(self, values)
        self.alone = self.alone and not self.taken
        self.sensor, self.fresh, self.faulty = sensor, False, 0

        return conclude(self, values, culprit)
