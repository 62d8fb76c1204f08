import ctypes
import subprocess

import pytest

from tests.firmware_templates.device.bench import HERE, compile_native, framed, writing
from tests.models import example

READ, ANSWER = bytes.fromhex("01 03 0000 0001 840A"), framed("01 03 02 4447")
TAG = 256


def test_the_reply_waits_for_three_and_a_half_characters(bench):
    bench.arrive(READ)
    ended = bench.variable("bench_now").value
    assert bench.wait() == ANSWER
    assert 2005 <= bench.variable("bench_sent_at").value - ended <= 3000


@pytest.mark.parametrize("cut", range(1, len(READ)))
def test_a_pause_inside_a_frame_is_forgiven(bench, cut):
    bench.arrive(READ[:cut])
    assert bench.wait(100_000) == b""
    bench.arrive(READ[cut:])
    assert bench.wait() == ANSWER
    assert bench.read("bus_errors") == 0


def test_a_frame_that_ends_in_zero_is_not_taken_a_byte_early(bench):
    request = next(frame for tag in range(9999) if (frame := framed(f"01 06 0100 {tag:04x}"))[-1] == 0)
    bench.arrive(request[:-1])
    assert bench.wait(50_000) == b""
    bench.arrive(request[-1:])
    assert bench.wait() == request


def test_a_request_that_stays_a_byte_short_is_refused(bench):
    bench.arrive(framed("01 03 0000 00"))
    assert bench.wait(500_000) == framed("01 83 03")


@pytest.mark.parametrize("cut", [1, 4, 7])
def test_a_damaged_request_is_one_error_despite_a_pause(bench, cut):
    damaged = READ[:-1] + b"\xff"
    for piece in (damaged[:cut], damaged[cut:], READ[:5], damaged[:cut], damaged[cut:]):
        bench.arrive(piece)
        assert bench.wait(10_000) == b""
    assert bench.read("bus_errors") == 3


def test_half_a_frame_expires(bench):
    bench.arrive(READ[:4])
    bench.wait(500_000)
    bench.arrive(READ[4:])
    assert bench.wait(500_000) == b""
    assert bench.read("bus_errors") == 2


@pytest.mark.parametrize("junk", [b"\x00", READ[:5], READ[:-1] + b"\xff", bytes(range(255)), b"\x01\x10" * 400])
def test_a_good_frame_is_answered_one_pause_after_junk(bench, junk):
    bench.arrive(junk)
    assert bench.wait(2000) == b""
    bench.arrive(READ)
    assert bench.wait() == ANSWER
    assert bench.read("bus_errors") == 1


@pytest.mark.parametrize("fault", [1, 2])
def test_a_parity_error_or_an_overrun_voids_the_frame(bench, fault):
    bench.arrive(READ[:3])
    bench.arrive(READ[3:4], fault)
    bench.arrive(READ[4:])
    assert bench.wait() == b""
    assert (bench.read("bus_errors"), bench.read("overruns")) == (1, fault - 1)


def test_the_longest_frame_is_kept_while_the_main_loop_is_busy(bench):
    longest = framed(b"\x01\x08\x00\x00" + bytes(range(250)))
    bench.arrive(longest, polled=False)
    assert bench.wait(4000) == longest
    bench.arrive(framed(longest[:-2] + b"\x12\x34"))
    assert bench.wait() == b""


def test_more_than_the_buffer_holds_counts_as_an_overrun(bench):
    bench.arrive(bytes(300), polled=False)
    bench.wait()
    bench.arrive(READ)
    bench.wait()
    assert bench.read("overruns") == 1


@pytest.mark.parametrize("pause", [0, 3000])
def test_other_slaves_traffic_is_counted_and_left_alone(bench, pause):
    hiding_a_request = framed(b"\x02\x03\x08" + READ)
    for frame in (framed("02 03 0000 0004"), hiding_a_request, framed("02 83 02"), framed("03 10 0001 0002")):
        bench.arrive(frame)
        assert bench.wait(pause) == b""
    bench.arrive(READ)
    assert bench.wait() == ANSWER
    assert [bench.read(name) for name in ("bus_messages", "bus_errors", "slave_messages")] == [6, 0, 4]


@pytest.mark.parametrize("start", ["02 03 04 0000", "02 03 0200", "02 01 04 0000", "02 10 0001", "02 17 02"])
def test_a_neighbours_frame_that_ends_in_zero_is_no_error(bench, start):
    bench.arrive(next(frame for value in range(9999) if (frame := framed(f"{start} {value:04x}"))[-1] == 0))
    bench.wait(500_000)
    assert (bench.read("bus_errors"), bench.read("bus_messages")) == (0, 3)  # with these two requests


@pytest.mark.parametrize(("stall", "answered"), [(400_000, True), (500_000, False), (1_900_000, False)])
def test_a_request_that_waited_for_a_slow_erase_is_answered_only_while_its_master_waits(bench, stall, answered):
    request = framed("01 06 0100 0005")
    bench.arrive(request, polled=False)
    bench.variable("bench_now").value += stall
    assert bench.wait(500_000) == request * answered
    assert (bench.read("test_count"), bench.read("unanswered")) == (answered, not answered)


def test_a_request_whose_master_has_moved_on_is_dropped(bench):
    bench.arrive(framed(writing(TAG, [7])) + READ, polled=False)
    assert bench.wait(4000) == ANSWER
    assert (bench.read("test_tag"), bench.read("unanswered")) == (0, 1)


def test_a_frame_that_lost_its_last_byte_does_not_take_the_next_frames_first(bench):
    request = next(frame for tag in range(9999) if (frame := framed(f"01 06 0100 {tag:04x}"))[-1] == READ[0])
    bench.arrive(request[:-1])
    bench.wait()
    bench.arrive(READ)
    assert bench.wait() == ANSWER


def test_the_echo_of_a_reply_is_no_request(bench):
    bench.variable("bench_echo", ctypes.c_bool).value = True
    request = framed("01 06 0100 0005")
    bench.arrive(request)
    assert bench.wait(100_000) == request
    assert (bench.read("test_count"), bench.read("bus_errors")) == (1, 0)


@pytest.mark.parametrize("frames", [100_000, pytest.param(10_000_000, marks=pytest.mark.full)])
def test_fuzzed_frames_under_sanitisers(tmp_path, frames):
    checks = ["-O2", "-D_GNU_SOURCE", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    program = compile_native(tmp_path, example(), HERE / "fuzz.c", *checks)
    done = subprocess.run([program, str(frames)], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    answers_and_each_exception = [int(count) for count in done.stdout.split()]
    assert min(answers_and_each_exception) > frames / 2000
