"""Invents stored states of version 1, for the test of `dga_monitor_upgrade`."""

from random import Random

from dgaforge.codegen.monitor import upgrade as v1
from dgaforge.codegen.monitor.rule import WINDOW
from dgaforge.codegen.monitor.settings import DEFAULTS
from dgaforge.trainer.gases import MAX_UNITS

COUNT = 600
_FAULT_LIMITS = list(DEFAULTS).index("fault_h2")


def old_states() -> list[list[int]]:
    """Return the words of each. Most hold amounts of a few units, so that some fall exactly on their limits."""
    random = Random(0).random

    def below(bound: int) -> int:
        return int(random() * bound)

    def seldom() -> int:
        """A byte that counts only as zero or not, so each of its bits takes a turn alone."""
        return (below(3) == 0) << below(8)

    states = []
    for number in range(COUNT):
        wide = number % 5 == 0
        old = [1 + below(2 * MAX_UNITS if wide else 24) for _ in range(v1.WORDS)]
        for gas, at in enumerate(range(v1.TRACKS, v1.WORDS, v1.TRACK_WORDS)):
            top = below(0x10000) if wide else max(old[_FAULT_LIMITS + gas] + 2 - below(8), 1)
            old[at + v1.POINT] = below(0x10000) << 16 | top
            old[at + v1.FOOT] = below(0x10000 if wide else top) << 16 | below(0x10000)
            old[at + v1.DAYS] = below(1 << 32)
            old[at + v1.READINGS] = below(6)
            old[at + v1.TREND] = int.from_bytes(
                [WINDOW + 1 - below(4), below(9), seldom(), seldom() | seldom()], "little"
            )
            old[at + v1.LEVELS] = int.from_bytes([below(3), seldom(), below(3), seldom()], "little")
        states.append(old)
    return states
