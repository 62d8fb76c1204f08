import struct

import pytest

from dgaforge.codegen.device.registers import REGISTERS, UNLOCK_KEY
from tests.firmware_templates.device.bench import writing
from tests.models import example

EXCEPTIONS = {
    "unknown function": ("01 01 0000 0001", 1),
    "unknown function with no data": ("01 07", 1),
    "no registers": ("01 03 0000 0000", 3),
    "quantity comes before address": ("01 04 F000 007E", 3),
    "too long": ("01 03 0000 0001 55", 3),
    "too short": ("01 03 0000", 3),
    "absent": ("01 03 F000 0001", 2),
    "runs into a gap": ("01 03 0000 007D", 2),
    "would wrap to register 0": ("01 03 FFFF 0002", 2),
    "read-only": ("01 06 0000 0001", 2),
    "first half of a value": ("01 06 0082 0000", 2),
    "second half of a value": ("01 10 0083 0002 04 2580 0000", 2),
    "locked": ("01 06 0081 0005", 4),
    "wrong key": ("01 06 0080 0001", 3),
    "byte count comes before address": ("01 10 F000 0002 02 0000", 3),
    "nothing to write": ("01 10 0100 0000 00", 3),
    "quantity that doubles to the byte count in 16 bits": ("01 10 0100 8001 02 0000", 3),
    "part of a test reading": ("01 10 0100 0003 06 0001 0000 0001", 3),
    "part of a live reading": ("01 10 0200 0002 04 0000 0001", 2),
    "23 reads too many": ("01 17 0000 007E 0100 0001 02 0001", 3),
    "23 with a bad byte count and a bad address": ("01 17 F000 0001 0100 0002 02 0001", 3),
    "23 reads what is absent": ("01 17 F000 0001 0100 0001 02 0001", 2),
    "unknown diagnostic": ("01 08 0003 0000", 1),
    "diagnostic with data": ("01 08 000B 0001", 3),
    "other encapsulation": ("01 2B 0D 01 00", 1),
    "identification code": ("01 2B 0E 05 00", 3),
    "absent object": ("01 2B 0E 04 03", 2),
}


@pytest.mark.parametrize("case", EXCEPTIONS)
def test_exceptions_come_in_the_specified_order_and_change_nothing(bench, case):
    request, code = bytes.fromhex(EXCEPTIONS[case][0]), EXCEPTIONS[case][1]
    assert bench.ask(request) == bytes([1, request[1] | 0x80, code])
    assert [bench.read(name) for name in ("exceptions", "test_count", "live_count")] == [1, 0, 0]


def test_fixed_registers_reveal_word_order(bench):
    assert bench.ask("01 03 0000 0002") == b"\x01\x03\x04DGAF"
    assert bench.ask("01 04 0001 0001") == b"\x01\x04\x02AF"


def test_writes_are_acknowledged_and_23_writes_before_it_reads(bench):
    assert bench.ask("01 06 0100 1234") == bytes.fromhex("01 06 0100 1234")
    assert bench.ask("01 10 0100 0001 02 5678") == bytes.fromhex("01 10 0100 0001")
    assert bench.ask("01 17 0100 0001 0100 0001 02 9ABC") == bytes.fromhex("01 17 02 9ABC")


def test_broadcasts_are_carried_out_and_never_answered(bench):
    for request in ("00 06 0100 0009", "00 03 0000 0001", "00 06 F000 0001", "00 17 0000 0001 0100 0001 02 0001"):
        assert bench.ask(request) == b""
    assert [bench.read(name) for name in ("test_tag", "unanswered", "exceptions")] == [9, 4, 1]


def test_no_broadcast_unlocks_or_changes_a_setting(bench):
    bench.ask(writing(REGISTERS["unlock"].address, [UNLOCK_KEY], address=0))
    assert bench.read("unlock") == 0
    bench.write("unlock", UNLOCK_KEY)
    for name, words in {"address": [9], "baud": [0, 9600], "parity": [0]}.items():
        before = bench.read(name)
        bench.ask(writing(REGISTERS[name].address, words, address=0))
        assert bench.read(name) == before


def test_diagnostic_counters(bench):
    def counter(number):
        return int.from_bytes(bench.ask(struct.pack(">BBHH", 1, 8, number, 0))[4:])

    assert bench.ask("01 08 0000 A537") == bytes.fromhex("01 08 0000 A537")
    assert counter(0x0A) == 0
    for request in ("02 03 0000 0001", "01 01 0000 0001", "00 06 0100 0001"):
        bench.ask(request)
    bench.arrive(b"noise")
    bench.wait()
    assert [counter(number) for number in range(0x0B, 0x13)] == [4, 1, 1, 6, 1, 0, 0, 0]
    assert counter(0x02) == bench.read("status")


def test_listen_only_mode_needs_the_lock_open_and_ends_when_it_closes(bench):
    assert bench.ask("01 08 0004 0000") == bytes.fromhex("01 88 04")
    assert bench.write("unlock", 0x554C) == 0
    assert bench.ask("01 08 0004 0000") == bench.ask("01 03 0000 0001") == b""
    bench.live(61)
    assert bench.read("unlock") == 0


def test_a_restart_ends_listen_only_mode(bench):
    assert bench.write("unlock", 0x554C) == 0
    for request in ("01 08 0004 0000", "01 06 0100 0001", "01 08 000A 0000", "01 03 0000 0001", "01 08 0001 0000"):
        assert bench.ask(request) == b""
    assert (bench.read("bus_messages"), bench.read("test_count")) == (1, 0)
    assert bench.ask("01 08 0001 FF00") == bytes.fromhex("01 08 0001 FF00")


@pytest.mark.parametrize(
    ("code", "first", "numbers"),
    [(1, 0, [0, 1, 2]), (1, 1, [1, 2]), (1, 4, [0, 1, 2]), (2, 3, [0, 1, 2, 4, 5]), (3, 4, [4, 5]), (4, 5, [5])],
)
def test_identification(bench, code, first, numbers):
    reply = bench.ask(bytes([1, 43, 14, code, first]))
    assert reply[:8] == bytes([1, 43, 14, code, 0x83, 0, 0, len(numbers)])
    objects, rest = {}, reply[8:]
    while rest:
        objects[rest[0]], rest = rest[2 : 2 + rest[1]].decode(), rest[2 + rest[1] :]
    assert list(objects) == numbers
    assert (objects.get(0, "dgaforge"), objects.get(5, example().identity)) == ("dgaforge", example().identity)
