import pytest

from dgaforge.host_tools.link.timing import FIRST_DELAY, Timing


def timed(delays, wire=0.035):
    timing = Timing()
    for delay in delays:
        timing.note(wire + delay, wire, repeated=False)
    return timing


def test_a_line_that_loses_nothing_waits_for_its_slowest_reply():
    assert timed([0.002] * 50).allowance(loss=0) > 2 * FIRST_DELAY
    assert timed([0.3] + [0.002] * 20).allowance(loss=0) > 0.6


@pytest.mark.parametrize("loss", [0.2, 1])
def test_a_lossy_line_waits_for_most_replies_and_not_for_stragglers(loss):
    assert 0.016 < timed([0.3] + [0.002, 0.016] * 10).allowance(loss) < 0.05


def test_repeats_slow_down_and_still_fit_thirty_in_six_seconds():
    timing = timed([0.002] * 50)
    waits = [timing.allowance(0.3, misses) for misses in range(30)]
    assert waits[1] < 0.03 and sum(waits[:10]) > 0.9 and sum(waits) < 6


def test_late_replies_lengthen_the_wait():
    timing = timed([0.002] * 50)
    before = timing.allowance(0.3)
    for _ in range(32):
        timing.note_late(0.3)
    assert timing.allowance(0.3) > 4 * before


def test_a_wire_faster_than_its_baud_rate_is_learnt_from_first_tries_only():
    timing = Timing()
    timing.note(0.001, 0.04, repeated=True)
    assert timing.pace == 1
    timing.note(0.004, 0.04, repeated=False)
    assert timing.pace == pytest.approx(0.1)
