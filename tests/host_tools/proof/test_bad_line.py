"""`verify` on a bad line: no false pass, no false mismatch, and a clear end when the line or the device goes."""

from statistics import median

import pytest

from dgaforge.codegen.device.registers import REGISTERS
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.port import Connection
from dgaforge.host_tools.proof.verify import verify
from dgaforge.trainer.errors import UnavailableError
from tests.host_tools.link.lines import Line, Slave, framed
from tests.host_tools.link.spoiled import rounding_down


def bad_line(board):
    return Line(board.port, [Slave(2, chatter=0.1)], noise=0.01, echo=True)


def run(model, line, **options):
    return verify(model, Connection(line.port, baud=115200), **options)


@pytest.mark.parametrize("count", [150, pytest.param(10_000, marks=pytest.mark.full)])
def test_right_firmware_passes(board, model, count):
    with bad_line(board) as line:
        result = run(model, line, count=count)
    assert (result.outcome, result.compared) == ("passed", count), result.conclusion
    assert min(line.faults[fault] for fault in ("dropped", "flipped", "delayed")) > count / 10
    assert result.line.echo and result.line.foreign and result.line.damaged and result.line.grade == "poor"


@pytest.mark.parametrize("count", [100, pytest.param(1000, marks=pytest.mark.full)])
def test_wrong_firmware_fails_on_the_same_vectors_as_on_a_clean_line(folder, model, count):
    with VirtualBoard(folder, image=rounding_down(folder)) as board:
        clean = verify(model, Connection(board.port), count=count)
        with bad_line(board) as line:
            noisy = run(model, line, count=count)
    assert (noisy.outcome, noisy.compared, noisy.wrong) == ("failed", count, clean.wrong)
    assert [wrong.mismatch for wrong in noisy.mismatches] == [wrong.mismatch for wrong in clean.mismatches]


@pytest.mark.parametrize("direction", ["on_request", "on_reply"])
def test_damage_that_passes_the_crc_is_no_mismatch(board, model, direction):
    """Each byte of the tag, gases, seal, count and answers takes its turn."""
    turns = iter(range(1000))

    def damage(frame):
        turn, first = next(turns), 11 if direction == "on_request" else 3
        if frame[1] != 23 or turn % 5:
            return frame
        body = bytearray(frame[:-2])
        body[first + turn // 5 % (len(body) - first)] ^= 0x40
        return framed(body)

    with Line(board.port) as line:
        setattr(line, direction, damage)
        result = run(model, line, count=110)
    assert result.passed, result.conclusion
    assert result.line.damaged > 2


def test_a_line_that_turns_bad_gets_shorter_requests(board, model):
    with Line(board.port) as line:
        result = run(model, line, count=400, progress=lambda done, _: setattr(line, "noise", 0.02 * (done > 250)))
    tag = REGISTERS["test_tag"].address.to_bytes(2)
    sizes = [len(request) for request in line.requests if request[1] == 23 and request[6:8] == tag]
    assert result.passed
    assert max(sizes[0], median(sizes[-30:])) < max(sizes) / 2


@pytest.mark.parametrize(
    ("accident", "message"),
    [
        (lambda line, board: setattr(line, "cut", True), "stopped answering"),
        (lambda line, board: line.hang_up(), "Lost port"),
        (lambda line, board: board.reset(), r"restarted during the run \(cause: power on\)"),
    ],
    ids=["cable", "gateway", "reset"],
)
def test_an_accident_is_a_line_fault(board, model, accident, message, impatient):
    with Line(board.port, echo=True) as line:
        result = run(model, line, progress=lambda done, _: done == 1 and accident(line, board))
    assert (result.outcome, result.compared, result.wrong) == ("interrupted", 1, 0)
    with pytest.raises(UnavailableError, match=f"{message}.* a line fault, not a wrong answer"):
        result.require()


def test_an_unplugged_adapter_is_a_line_fault(board, model):
    result = verify(model, Connection(board.port), progress=lambda *_: board.close())
    assert result.outcome == "interrupted"
    assert "Lost port" in result.conclusion


def test_a_line_fault_does_not_hide_a_wrong_answer(folder, model):
    with VirtualBoard(folder, image=rounding_down(folder)) as board:
        result = verify(model, Connection(board.port), progress=lambda done, _: done > 50 and board.close())
    assert result.outcome == "failed"
    assert "Lost port" in result.interruption
