"""The codes and fixed numbers of the verdict rule. The reference and the C both take them from here.

Devices store the codes in their logs, so a released code never changes.
"""

from enum import IntEnum, IntFlag
from typing import NamedTuple

from dgaforge.trainer.classical.triangles import TRIANGLE_1
from dgaforge.trainer.gases import UNITS_PER_PPM

STATE_VERSION = 1  # of the C state, which devices keep in flash

HOUR = 3600
DAY = 24 * HOUR

# Confirming and clearing. A hold is counted down by readings, or for a rise by trend samples.
CONFIRM_READINGS = 3
CONFIRM_NOISY_READINGS = 6
LEVEL_HOLD = 20
RISE_HOLD = 10

# A reading that comes later than these after the one before weighs more: 2, or else it stands alone.
SLOW_GAP = 36 * HOUR
ALONE_GAP = 7 * DAY

# The trend: a median of samples, compared with points that each keep the median's peak since the point before.
TREND_BITS = 13  # significant bits of a sample, so that a device keeps it in 16: exact up to 81.91 ppm
SAMPLE_COUNT = 5
SAMPLE_GAP = 7 * HOUR // 2
POINT_COUNT = 12
POINT_GAP = 59 * HOUR
RISE_DAYS = 30
LAB_RISE_DAYS = 365
CREEP_SHIFT = 4  # a climb is unbroken while the points span more than 1/16 of the creep limit
NEAR_SHIFT = 3  # within 1/8 of the fault limit, a creep counts towards a fault
NEAR_CREEP_SHIFT = 2  # and 1/4 of the creep limit is enough to be rising, as there may be no room for more
TICK_SHIFT = 12  # the spans between points are kept in ticks of 4,096 s
DAYS_PER_TICK = round((1 << TICK_SHIFT) / DAY * 65536)  # 65536 is 1
MAX_GAIN = 0xFFFFFFFF // LAB_RISE_DAYS

# Noise is the running mean of a reading's distance from the median of it and its neighbours: 0.56 sigma if Gaussian.
NOISE_SHIFT = 5
LEVEL_NOISES = 2
SUSPECT_NOISES = 6
RISE_NOISES = 8

# A gain within this part of the level says little: 1/16 for a monitor, 1/4 between laboratory samples.
REPEATABILITY_SHIFT = 4
LAB_REPEATABILITY_SHIFT = 2

# The paper indication, after IEC 60599.
PAPER_CO = 1_000 * UNITS_PER_PPM
PAPER_CO2 = 10_000 * UNITS_PER_PPM
PAPER_LOW_RATIO = 3
PAPER_HIGH_RATIO = 10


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
    # Only a device gives these.
    STALE = 8
    STARTED = 9
    FORCED = 10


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
    gas: int  # index into FAULT_GASES
    amount: int  # the limit that was passed, or the gain, in 0.01 ppm
    days: int  # the span of that gain
    paper: int


ZONES = ("", *dict.fromkeys(zone.name for zone in TRIANGLE_1.zones))

# The registers that hold a `Judgement`, field by field, and then the zone.
ANSWER_NAMES = ("verdict", "alarm", "rising", "reason", "reason_gas", "reason_amount", "reason_days", "paper", "zone")
