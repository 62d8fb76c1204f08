import ctypes
import struct
import threading
from contextlib import closing

import numpy as np
import pytest

from dgaforge.codegen.device import registers as regs
from dgaforge.codegen.device.fields import split
from dgaforge.codegen.device.registers import REGISTERS, UNLOCK_KEY, Status
from dgaforge.host_tools.firmware.virtual.lines import SocketLine
from dgaforge.trainer.gases import MISSING
from tests.firmware_templates.device.bench import Bench, framed
from tests.models import example
from tests.support import dgaforge

GAS = [12000, 9500, 3000, 21000, 450]
READING = [*GAS, *[MISSING] * 4]


def test_every_register_of_the_map_is_served_and_nothing_else(either):
    blocks = regs.BLOCKS if either.read("features") & regs.Feature.MONITOR else regs.CORE_BLOCKS
    blocks = [block for block in blocks if block not in regs.UPDATE_BLOCKS]
    mapped = {at for block in blocks for r in block.registers for at in range(r.address, r.end)}
    assert {at for at in range(0x10000) if not either.c.dga_device_read(at, 1, None) & 0xFF} == mapped


def test_identity(bench):
    model = example()
    assert "{:08x}{:08x}".format(*bench.read("model_id")) == model.identity
    assert (bench.read("gas_count"), bench.read("gas_mask"), bench.read("class_count")) == (5, 0b11111, 7)
    assert (bench.read("board"), bench.read("class_names")) == ("nrf51", ",".join(model.classes))
    assert bench.read("measured_crc") == bench.read("expected_crc") != 0


def test_the_live_class_has_its_code(either):
    model = example()
    assert either.read("class_codes") == (*model.codes, *[0] * 9)
    assert either.read("live_class_code") == 0
    assert either.write("reading_time", *split([0, *READING])) == 0
    either.live(1)
    assert either.read("live_class_code") == model.codes[model.classify([GAS]).class_index[0]]


def test_time_and_the_self_test_run_in_the_background(bench):
    bench.live(10)
    assert bench.read("uptime") == 10
    assert bench.read("self_tests") > 3


def test_test_requests_are_sealed_and_touch_nothing_live(either):
    live = [register.name for register in regs.LIVE.registers]
    before = [either.read(name) for name in live], bytes(either.storage)
    gas = np.array([GAS, GAS[::-1]], dtype=np.uint32)
    request = [0xBEEF, *split(gas.ravel())]
    assert either.write("test_tag", *request) == 0

    result = example().classify(gas)
    answers = np.c_[result.class_index.astype(int) << 8 | result.flags, result.probability].ravel().tolist()
    assert either.read("test_answer") == (*answers, *[0xFFFF] * (regs.TEST_ANSWER_WORDS - len(answers)))
    assert either.read("test_seal") == regs.seal(request + answers)
    assert ([either.read(name) for name in live], bytes(either.storage)) == before


def test_more_readings_than_the_answers_hold_are_refused(bench):
    most = regs.readings_per_request(5, 7)
    assert [bench.write("test_tag", 0, *split(GAS * count)) for count in (most, most + 1)] == [0, 3]


@pytest.mark.parametrize("source", ["modbus", "sensor"])
def test_a_live_reading_is_diagnosed(either, source):
    assert (either.read("live_class"), either.read("live_gas")) == (255, (MISSING,) * 9)
    if source == "modbus":
        assert either.write("reading_time", *split([0, *READING])) == 0
    else:
        either.variable("bench_sample", ctypes.c_uint32 * 9)[:] = READING
        either.variable("bench_sampled", ctypes.c_bool).value = True
    either.live(1)
    result = example().classify([GAS])
    assert (either.read("live_count"), either.read("live_gas")) == (1, tuple(READING))
    assert either.read("live_class") == result.class_index[0]
    assert either.read("live_probability")[:7] == tuple(result.probability[0])


def test_line_settings_apply_after_the_reply_and_survive_a_restart(either):
    either.write("unlock", UNLOCK_KEY)
    assert either.write("address", 17, *split([9600]), 0) == 0
    assert (either.variable("bench_sent_line").value, either.variable("bench_line").value) == (19200, 9600)
    assert either.ask("01 03 0000 0001") == b""
    assert either.write("address", 18, address=17) == 0
    restarted = Bench(either.library, bytes(either.storage))
    assert [restarted.read(name, 18) for name in ("baud", "parity", "unlock")] == [9600, 0, 0]


@pytest.mark.parametrize(
    "words", [(0, 0, 9600, 0), (248, 0, 9600, 0), (5, 0, 9601, 0), (5, 0, 9600, 1), (5, 0, 9600, 3)]
)
def test_settings_that_the_uart_cannot_take_change_nothing(bench, words):
    bench.write("unlock", UNLOCK_KEY)
    assert bench.write("address", *words) == 3
    assert (bench.read("address"), bench.read("baud")) == (1, 19200)


def test_settings_lock_again_by_themselves(bench):
    bench.write("unlock", UNLOCK_KEY)
    bench.live(58)
    assert bench.read("status") & Status.UNLOCKED
    bench.live(3)
    assert bench.write("address", 5) == 4


def test_a_power_cut_while_saving_leaves_the_old_settings_or_the_new(libraries):
    bench = Bench(libraries(monitor=False))
    bench.write("unlock", UNLOCK_KEY)
    for address in range(1, 301):  # the sequence number wraps
        bench.write("address", address % 200 + 1, address=(address - 1) % 200 + 1)
    before = bytes(bench.storage)
    bench.write("address", 7, address=101)
    after = bytes(bench.storage)
    page = next(at for at in (0, 1024) if before[at : at + 16] != after[at : at + 16])
    erasing = [b"\xff" * count + before[page + count : page + 16] for count in range(16)]
    programming = [after[page : page + count].ljust(16, b"\xff") for count in range(17)]
    for record in erasing + programming:
        address = 7 if record == after[page : page + 16] else 101
        assert Bench(bench.library, before[:page] + record + before[page + 16 :]).read("address", address) == address


def test_the_handlers_verify_under_another_stack_at_another_base(libraries, tmp_path):
    """This stack has functions 3 and 16 only, and none of the firmware's framing."""
    device = ctypes.CDLL(libraries(base=4000))
    device.dga_device_init()
    device.dga_device_read.restype = device.dga_device_write.restype = ctypes.c_uint8

    def answer(request):
        function, at, count = struct.unpack_from(">BHH", request, 1)
        words, code, reply = (ctypes.c_uint16 * 125)(), 1, b""
        if function == 3:
            code, reply = (
                device.dga_device_read(at, count, words),
                struct.pack(f">B{count}H", 2 * count, *words[:count]),
            )
        elif function == 16:
            words[:count] = struct.unpack_from(f">{count}H", request, 7)
            code, reply = device.dga_device_write(at, count, words, False), request[2:6]
        return framed(bytes([1, function | 0x80, code]) if code else request[:2] + reply)

    def serve():
        while not stop.is_set():
            if (request := line.read(0.05)) and request == framed(request[:-2]):
                line.write(answer(request))

    (tmp_path / "model.json").write_text(example().to_json(), encoding="utf-8")
    stop, server = threading.Event(), threading.Thread(target=serve)
    with closing(SocketLine()) as line:
        server.start()
        try:
            done = dgaforge(
                "verify", "-m", tmp_path / "model.json", "--port", line.port, "--base", 4000, "--count", 200
            )
        finally:
            stop.set()
            server.join()
    assert "bit for bit on 200 vectors" in done.stdout
    words = (ctypes.c_uint16 * 1)(UNLOCK_KEY)
    assert device.dga_device_write(4000 + REGISTERS["unlock"].address, 1, words, False) == 0
    words[0] = 9
    assert device.dga_device_write(4000 + REGISTERS["address"].address, 1, words, False) == 2
