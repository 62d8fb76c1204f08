"""The master against scripted slaves, with no firmware."""

import pytest

from dgaforge.codegen.device.registers import REGISTERS, SIGNATURE
from dgaforge.host_tools.link.bus import Bus, LineError, RefusedError, find_frames
from dgaforge.host_tools.link.device import Device, connect
from dgaforge.host_tools.link.port import TICK, Connection
from dgaforge.trainer.errors import UnavailableError
from tests.host_tools.link.lines import Line, Slave, framed, register_reply


def registers(base=0, signature=SIGNATURE, version=1):
    """Each register holds its own offset, so that a reply to the wrong request shows."""
    words = [*divmod(signature, 0x10000), version, *range(3, 100)]
    return {base + offset: word for offset, word in enumerate(words)}


def fast(line, **options):
    return Connection(line.port, baud=115200, **options)


class Scripted(Slave):
    def __init__(self, script):
        super().__init__(1, registers())
        self.script = script

    def answer(self, frame):
        return self.script(super().answer(frame))


class TimedPort:
    """A port and a clock in one, so that time passes only while the master waits. One slave answers, in turn."""

    connection, gateway, character_time = Connection("timed"), None, 0.0

    def __init__(self, delay):
        self.delay, self.now, self.coming, self.slave = delay, 0.0, [], Slave(1, registers())

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def write(self, frame):
        if (delay := self.delay(self.now)) is not None:
            free = max([self.now, *(due for due, _ in self.coming)])
            self.coming.append((free + delay, self.slave.answer(frame)))

    def has_input(self):
        return bool(self.coming) and self.coming[0][0] <= self.now

    def read(self, size):
        self.now += TICK
        return self.coming.pop(0)[1] if self.has_input() else b""


def timed(monkeypatch, delay):
    """Return a device that takes `delay(now)` seconds of simulated time to answer, or is silent if that is None."""
    port = TimedPort(delay)
    monkeypatch.setattr("dgaforge.host_tools.link.bus.time", port)
    return Device(Bus(port), 1)


def test_frames_are_found_among_garbage():
    reply, refusal = bytes.fromhex("11 03 06 02 2B 00 00 00 64 C8 BA"), bytes.fromhex("01 83 02 C0 F1")
    data = b"\xff\x00\x2b\x2b" + reply[:-1] + reply + b"\x01\x08\x99\x99" + refusal + b"\x01\x03\xf0"
    assert list(find_frames(data)) == [reply, refusal]
    assert list(find_frames(data, address=1)) == [refusal]


def test_data_that_looks_like_a_frame_is_no_frame():
    reply = framed(bytes([1, 3, 6]) + framed([9, 0x83, 2]) + b"\xff")
    assert list(find_frames(reply)) == [reply]


def test_a_late_reply_is_never_taken_for_the_next_requests(monkeypatch):
    held, device = [], timed(monkeypatch, lambda now: 0)

    def one_behind(reply):
        held.append(reply)
        return held.pop(0) if len(held) > 1 else b""

    device.bus.port.slave = Scripted(one_behind)
    device.locate([0])
    for name in ("status", "cpu", "status"):
        assert device.read(name) == {name: REGISTERS[name].address}
    assert device.bus.quality.late > 0


def test_a_slow_device_is_soon_waited_for(monkeypatch):
    device = timed(monkeypatch, lambda now: 0.25 if now else 0)
    for name in ("status", "cpu", "gas_count") * 3:
        assert device.read(name) == {name: REGISTERS[name].address}
    assert 0 < device.bus.quality.repeats < 8


def test_a_device_that_is_still_starting_is_not_flooded(monkeypatch):
    device = timed(monkeypatch, lambda now: 0 if now > 1 else None)
    assert device.read("cpu") == {"cpu": REGISTERS["cpu"].address}
    assert 0 < device.bus.quality.repeats < 8


def test_an_echo_with_a_trailing_zero_is_not_a_reply():
    """Reading two registers at 0x04xx, the request plus the zero of a released line has a reply's length and CRC."""
    slave = Slave(1, registers(base=0x400))
    assert list(find_frames(framed([1, 3, 4, 0, 0, 2]) + b"\0"))
    with Line(slaves=[slave], echo=True) as line:
        line.on_request = lambda frame: line.say(b"\0") or frame
        with connect(fast(line, base=0x400)) as device:
            assert device.read("signature") == {"signature": SIGNATURE}
            assert device.bus.quality.echo


def test_busy_is_tried_again():
    busy = [framed([1, 0x83, 6])] * 2
    with Line(slaves=[Scripted(lambda reply: busy.pop() if busy else reply)]) as line, connect(fast(line)) as device:
        assert device.bus.quality.repeats >= 2
        assert device.read("signature") == {"signature": SIGNATURE}


def test_a_refusal_of_a_requests_length_is_believed_the_second_time():
    refusals = [framed([1, 0x83, 3])]
    slave = Scripted(lambda reply: refusals.pop() if refusals else reply)
    with Line(slaves=[slave]) as line, connect(fast(line, base=0)) as device:
        refusals += [framed([1, 0x83, 3])] * 2
        with pytest.raises(RefusedError, match="exception 3"):
            device.read("cpu")


def test_a_text_is_read_in_short_pieces_as_far_as_it_goes():
    register, text = REGISTERS["class_names"], "discharge of low energy,discharge of high energy"
    slave = Slave(1, registers() | dict(enumerate(register.encode(text), register.address)))
    with Line(slaves=[slave]) as line, connect(fast(line)) as device:
        assert device.read_text("class_names") == text
    assert max(request[5] for request in line.requests) == 16
    assert max(request[3] for request in line.requests) == register.address + 16


@pytest.mark.parametrize("base", [40000, 0x2000])
def test_a_round_base_address_is_found(base):
    with Line(slaves=[Slave(1, {0: 5, 1: 6, 2: 7} | registers(base))]) as line, connect(fast(line)) as device:
        assert device.connection.base == base
        assert device.read("cpu") == {"cpu": REGISTERS["cpu"].address}


@pytest.mark.parametrize(
    ("held", "message"),
    [
        (registers(signature=0x41464447), "swaps words"),
        (registers(version=2), "Upgrade dgaforge"),
        (registers(signature=0), "not a dgaforge device"),
    ],
)
def test_an_unusable_register_map_is_named(held, message):
    with Line(slaves=[Slave(1, held)]) as line, pytest.raises(UnavailableError, match=message):
        connect(fast(line, base=0)).__enter__()


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (lambda reply: b"", "No reply from address 1 .* The adapter echoes"),
        (lambda reply: reply[:-1] + b"?", "Only damaged replies"),
        (lambda reply: bytes(range(256)) * 4, "Only damaged replies"),
        (lambda reply: register_reply(1, 3, [1]), "do not fit the requests"),
        (lambda reply: register_reply(2, 3, [1, 2, 3]), "No reply from address 1"),
        (lambda reply: framed([9, 3, 0, 100, 0, 2]), "Another master"),
        (lambda reply: framed([1, 0x83, 11]), "works, but the device at address 1 does not answer"),
    ],
)
def test_each_kind_of_silence_has_its_message(script, message, impatient):
    with Line(slaves=[Scripted(script)], echo=True) as line, pytest.raises(LineError, match=message):
        connect(fast(line)).__enter__()
