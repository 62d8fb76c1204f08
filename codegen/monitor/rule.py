"""The codes and fixed numbers of the verdict rule. The reference and the C both take them from here.

Devices store the codes in their logs, so a released code never changes.
"""

from enum import IntEnum, IntFlag
from typing import Annotated, NamedTuple

from dgaforge.trainer.classical.triangles import TRIANGLE_1
from dgaforge.trainer.gases import FAULT_GASES, UNITS_PER_PPM

STATE_VERSION = 4  # of the C state, which devices keep in flash
RULE_VERSION = 4  # raised whenever any answer changes

WATCHED_GASES = (*FAULT_GASES, "CO")  # a reason can name these
READ_GASES = (*WATCHED_GASES, "CO2")  # the rule reads these
H2, CH4, C2H6, C2H4, C2H2, CO, CO2 = range(len(READ_GASES))
MILDEST_FIRST = (CO, C2H6, H2, CH4, C2H4, C2H2)  # of two equal causes, a reason names the later gas

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

# Each number has its unit and its reason, which the generated C repeats. A shift of n stands for 1 / 2**n.

# Which readings count
SAMPLE_GAP: Annotated[int, "s", "closer readings are one sample: a half-hourly monitor, less its jitter"] = 25 * MINUTE
RESEND_TIME: Annotated[int, "s", "equal values sent all this while count again: longer than a daily cycle"] = 25 * HOUR
ECHOES: Annotated[int, "readings", "in a row that each came twice show a master that polls faster than its sensor"] = 4
RECENT_READINGS: Annotated[int, "readings", "are known again when a master repeats them with their dates"] = 4
LAB_GAP: Annotated[int, "s", "a longer gap is a laboratory's, weekly at most, or a monitor's outage"] = 6 * DAY
RESAMPLE_GAP: Annotated[int, "s", "readings further apart after a laboratory sample are resamples"] = 36 * HOUR
CLOSE_RESAMPLES: Annotated[int, "readings", "closer than that are resamples too; more of them are a monitor"] = 1
LONGEST_STEP: Annotated[int, "s", "the most that one long gap between a monitor's samples counts for"] = 2 * DAY
POWER_UP_ALLOWANCE: Annotated[int, "s", "the most that dates count across a power cut: over a daily cycle"] = 25 * HOUR

# Levels
WINDOW: Annotated[int, "samples", "whose median is the level, so that two spikes do not move it"] = 5
CONFIRMING: Annotated[int, "samples", "are a majority of the window"] = 3
SLOW_GAP: Annotated[int, "s", "between samples is too long to wait for a fourth"] = 18 * HOUR
NOISE_SHIFT: Annotated[int, "shift", "is the weight of each fall in the noise, their mean: 0.56 sigma"] = 4
CLEAR_NOISES: Annotated[int, "noises", "above a watch limit are twice the scatter of a median"] = 2
SCATTER_NOISES: Annotated[int, "noises", "are as far as a median strays, and half the least step"] = 3

# New gas
STEP_SHIFT: Annotated[int, "shift", "of the baseline joins the rise limit in a step: a monitor's accuracy"] = 3
LAB_STEP_SHIFT: Annotated[int, "shift", "of it between laboratory samples, which scatter more"] = 2
CREEP_SHIFT: Annotated[int, "shift", "of the slow baseline joins the creep limit: the swing of the seasons"] = 2
RISE_TIME: Annotated[int, "s", "in which the baseline may drift up by a step"] = 30 * DAY
LAB_RISE_TIME: Annotated[int, "s", "the same between laboratory samples"] = 365 * DAY
CREEP_TIME: Annotated[int, "s", "in which the slow baseline may drift up by the creep limit"] = 730 * DAY
PERIOD: Annotated[int, "s", "baselines follow the peak of so long, which outlasts a weekend's low load"] = 4 * DAY
DIP_PERIODS: Annotated[int, "periods", "pass before a sudden fall is believed: time to service a monitor"] = 6
STANDARD_SHIFT: Annotated[int, "shift", "is more than CO and CO2 move in a period, if left alone"] = 3
STANDARD_FLOOR: Annotated[int, "ppm", "is more than the CO of fresh oil gains in a period"] = 20 * UNITS_PER_PPM
REBOUND_PERIODS: Annotated[int, "periods", "after degassing, in which gas seeps back out of the paper"] = 22

# How long a verdict stands after its cause
FAULT_HOLD: Annotated[int, "s", "time to take a sample and hear from the laboratory"] = 14 * DAY
CLIMB_HOLD: Annotated[int, "s", "of a long rise: scatter can hide its next gain for so long"] = 60 * DAY
LONGEST_HOLD: Annotated[int, "s", "a climb that shows no quarter of a step in this time has stopped"] = 180 * DAY
CLIMB_TIME: Annotated[int, "s", "a rise that has lasted longer is a slow climb"] = 30 * DAY
RENEWALS: Annotated[int, "renewals", "of a slow climb may fail to show: the last was on a crest of the noise"] = 3
SHAKEN_PERIODS: Annotated[int, "periods", "outlast a baseline's memory of a wrong date or a burst"] = 8
PATCHY_PERIODS: Annotated[int, "periods", "between two outages are so few that both are the monitor's own pace"] = 3
WATCH_HOLD: Annotated[int, "s", "a gas that hovers on its limit gives one watch, and not many"] = 4 * DAY

# The sensor's health
DROP_OUT_GASES: Annotated[int, "gases", "never all read zero in real oil, though one or two can"] = 3
DEAD_FLOOR: Annotated[int, "ppm", "a gas that stays above this is clear of its detection limit"] = 8 * UNITS_PER_PPM
FROZEN_READINGS: Annotated[int, "readings", "that are equal in every digit are no chance"] = 7
FROZEN_GASES: Annotated[int, "gases", "above zero never all stand still for FROZEN_TIME"] = 3
FROZEN_TIME: Annotated[int, "s", "two daily cycles of load and temperature"] = 2 * DAY
FEW_FROZEN_TIME: Annotated[int, "s", "the same for fewer gases, which a coarse sensor can repeat for days"] = 14 * DAY

# The paper indication, after IEC 60599
PAPER_CO: Annotated[int, "ppm", "of CO, with a low ratio, points to paper in the fault"] = 1_000 * UNITS_PER_PPM
PAPER_LOW_RATIO: Annotated[int, "CO2/CO", "under this is low"] = 3
PAPER_CO2: Annotated[int, "ppm", "of CO2, with a high ratio, points to ageing"] = 10_000 * UNITS_PER_PPM
PAPER_HIGH_RATIO: Annotated[int, "CO2/CO", "over this is high"] = 10


class Replay(IntFlag):
    """Bits of `replay_mode`."""

    FIRST = 1
    ALONE = 2


class Verdict(IntEnum):
    NO_DATA = 0
    NORMAL = 1
    WATCH = 2
    FAULT = 3


VERDICTS = ("no-data", "normal", "watch", "fault")


class Reason(IntEnum):
    NONE = 0
    BLANK = 1
    DROP_OUT = 2
    MISSING = 3
    UNCONFIRMED = 4
    ABOVE = 5
    CLEARING = 6
    RISING = 7
    # Only a device gives these three.
    STALE = 8
    STARTED = 9
    FORCED = 10
    SEVERE = 11
    STEADY = 12
    FROZEN = 13
    DEAD = 14
    SENSOR_FAULT = 15


class Gravity(IntEnum):
    """Which cause is named, mildest first. Those from `FAULT_CLEARING` on are faults. Nothing stores these."""

    CLEARING = 1
    HIGH = 2
    VERY_HIGH = 3
    RISING = 4
    UNCONFIRMED = 5
    FAULT_CLEARING = 6
    FAULT_HIGH = 7
    FAULT_RISING = 8
    SEVERE = 9


class Paper(IntEnum):
    NOT_MEASURED = 0
    NONE = 1
    INVOLVED = 2
    AGEING = 3


class Judgement(NamedTuple):
    """What one step concludes. `alarm` and `rising` stand through readings that are `NO_DATA`."""

    verdict: int
    alarm: int
    rising: int
    reason: int
    gas: int  # index into WATCHED_GASES
    amount: int  # the limit that was passed, the level or the gain, in 0.01 ppm
    days: int  # the span of that gain
    paper: int


ZONES = ("", *dict.fromkeys(zone.name for zone in TRIANGLE_1.zones))

# The registers that hold a `Judgement`, field by field, and then the zone.
ANSWER_NAMES = ("verdict", "alarm", "rising", "reason", "reason_gas", "reason_amount", "reason_days", "paper", "zone")
