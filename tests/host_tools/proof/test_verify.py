"""`verify` against real firmware on a clean line: it passes what is right, and says why the rest is wrong."""

import json
import re
import shlex
import struct
from xml.etree import ElementTree

import numpy as np
import pytest

from dgaforge.codegen.device.fields import join
from dgaforge.codegen.device.registers import LIVE, REGISTERS, seal
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from dgaforge.host_tools.vectors.saved import write_vectors
from tests.host_tools.link.lines import Line, framed, register_reply
from tests.host_tools.link.spoiled import constants_size, flipped, rounding_down
from tests.models import example
from tests.support import dgaforge


def failed(result):
    return [check.name for check in result.checks if not check.passed]


def test_right_firmware_passes_a_thousand_vectors_of_every_kind(folder, board, model, tmp_path):
    done = dgaforge("verify", folder, "--port", board.port, "--json", "--junit", tmp_path / "report.xml")
    report = json.loads(done.stdout)
    assert (report["outcome"], report["compared"], report["identity"]["model"]) == ("passed", 1000, model.identity)
    assert report["vectors"].keys() == {"typical", "boundary", "tie", "extreme"}
    suite = ElementTree.parse(tmp_path / "report.xml").find("testsuite")
    names = [case.get("name") for case in suite.iter("testcase")]
    assert names == [check["name"] for check in report["checks"]] + ["pins", "line"]
    assert {"model", "constants", "outputs", "image", "self-test", "storage"} <= set(names)
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == [str(len(names)), "0", "0", "1"]


def test_another_model_fails_before_any_vector(board, model, tmp_path):
    other = example("logistic")
    (tmp_path / "other.json").write_text(other.to_json(), encoding="utf-8")
    with Line(board.port) as line:
        done = dgaforge("verify", "-m", tmp_path / "other.json", "--port", line.port, status=1)
    assert re.search(f"holds another model: {model.identity} .* not {other.identity}", done.stderr)
    assert {request[1] for request in line.requests} == {3}


def test_one_flipped_weight_bit_fails(folder):
    with VirtualBoard(folder, image=flipped(folder, constants_size(folder) - 8, 0)) as board:
        done = dgaforge("verify", folder, "--port", board.port, "-n", 50, status=1)
        assert "constants in flash are damaged" in done.stderr
        assert "constants in flash are damaged" in dgaforge("status", "--port", board.port, status=1).stderr


def test_constants_that_would_crash_the_classifier_leave_the_device_running(folder, model):
    image = bytearray(flipped(folder, 0, 0))
    start = next(at for at, byte in enumerate((folder / "firmware.bin").read_bytes()) if byte != image[at])
    image[start : start + constants_size(folder)] = b"\x7f" * constants_size(folder)
    with VirtualBoard(folder, image=bytes(image)) as board:
        assert "constants" in failed(verify(model, Connection(board.port), count=1))
        board.sense(H2=900, CH4=300, C2H6=50, C2H4=400, C2H2=600)
        assert board.pins == {"alarm": True, "health": False}


@pytest.mark.full
def test_no_flipped_bit_of_the_constants_passes(folder, model):
    for offset in range(0, constants_size(folder), 7):
        with VirtualBoard(folder, image=flipped(folder, offset, offset % 8)) as board:
            assert "constants" in failed(verify(model, Connection(board.port), count=1)), offset


def test_a_kernel_that_rounds_wrongly_fails_with_a_command_that_repeats_it(folder, tmp_path):
    with VirtualBoard(folder, image=rounding_down(folder)) as board:
        report = tmp_path / "report.xml"
        done = dgaforge("verify", folder, "--port", board.port, "--seed", 5, "--junit", report, status=1)
        assert "its rounding" in done.stderr
        shown, command = re.search(r"(Vector .* H2=.*\n +expected .*\n +got .*)\n +repeat +(.*)", done.stdout).groups()
        again = dgaforge(*shlex.split(command)[1:], status=1)
    assert shown in again.stdout
    assert "wrong on 1 of 1 vector" in again.stderr
    assert shown in ElementTree.parse(report).find("testsuite/testcase[@name='outputs']/failure").text


@pytest.mark.parametrize(("word", "change"), [(0, 0x100), (0, 0x004), (1, 1), (7, 1)])
@pytest.mark.parametrize("tag", [2, 15], ids=["spelled out", "sealed"])
def test_one_wrong_output_in_one_vector_fails(board, model, word, change, tag):
    """The class, the flags, and the first and last probability, from a device that is wrong only once."""

    held = []  # the reply's registers, as such a device would hold them

    def miscompute(reply):
        request = line.requests[-1]
        if reply[1] == 23:
            held.clear()
            sent = struct.unpack(f">{request[10] // 2}H", request[11:-2])
            if request[6:8] == REGISTERS["test_tag"].address.to_bytes(2) and sent[0] == tag:
                right = model.classify(np.array(join(sent[1:]), dtype=np.uint32).reshape(-1, len(model.gases)))
                answers = np.c_[right.class_index.astype(int) << 8 | right.flags, right.probability].ravel().tolist()
                answers[word] ^= change
                held.extend(
                    [*divmod(seal([*sent, *answers]), 0x10000), int.from_bytes(reply[7:9]), *answers, *[0] * 64]
                )
        if held and request[2:4] == REGISTERS["test_seal"].address.to_bytes(2):
            return register_reply(1, reply[1], held[: reply[2] // 2])
        return reply

    with Line(board.port) as line:
        line.on_reply = miscompute
        result = verify(model, Connection(line.port), count=150)
    assert (failed(result), result.wrong, result.compared) == (["outputs"], 1, 150)


def test_saved_vectors_are_judged_by_the_files_answers(folder, board, model, tmp_path):
    path = tmp_path / "vectors.csv"
    write_vectors(path, model, 30, seed=9)
    assert "on 30 vectors" in dgaforge("verify", folder, "--port", board.port, "--vectors", path).stdout
    rows = [row.split(",") for row in path.read_text(encoding="utf-8").splitlines()]
    rows[12][rows[0].index("flags")] = "9"
    path.write_text("\n".join(map(",".join, rows)), encoding="utf-8")
    result = verify(model, Connection(board.port), saved=path)
    assert [wrong.mismatch.number for wrong in result.mismatches] == [12]
    assert "--vectors" in result.mismatches[0].command


def test_nothing_live_is_touched(board, model):
    names = [register.name for register in LIVE.registers] + ["verdict", "alarm", "status"]
    with connect(Connection(board.port)) as device:
        device.write(reading_time=0, reading_gas=(1000,) * 9)
        before = device.read(*names)
    assert verify(model, Connection(board.port), count=100).passed
    with connect(Connection(board.port)) as device:
        assert device.read(*names) == before


def test_a_makers_stack_without_function_23_at_another_base(model, tmp_path):
    folder = build(model, "nrf51", tmp_path, base=3000).folder
    with VirtualBoard(folder) as board, Line(board.port) as line:
        line.on_request = lambda frame: line.say(framed([1, 0x97, 1])) if frame[1] == 23 else frame
        result = verify(model, Connection(line.port), count=60)
    assert (result.outcome, result.connection.base) == ("passed", 3000)
    assert (3000 + REGISTERS["test_tag"].address).to_bytes(2) in {request[2:4] for request in line.requests}


def test_a_report_does_not_replace_a_file_of_the_build(folder):
    done = dgaforge("verify", folder, "--port", "absent", "--junit", folder / "manifest.json", status=2)
    assert "also an input" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--count", 0], "number of vectors"),
        (["--only", 1001], "no vector 1001"),
        (["--vectors", "x.csv", "--seed", 1], "cannot go with"),
        (["somewhere", "-m", "model.json"], "not both"),
        (["somewhere"], "not a build folder"),
    ],
)
def test_bad_input_is_refused_before_the_port_is_opened(arguments, message):
    assert message in dgaforge("verify", "--port", "absent", *arguments, status=2).stderr
