import json
import time
from datetime import datetime

import pytest

from dgaforge.codegen.device.registers import REGISTERS
from dgaforge.host_tools.field.changes import Changes, parse_time
from dgaforge.host_tools.field.config import configure
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from dgaforge.trainer.errors import CheckError, InputError
from tests.host_tools.field.test_status import ARCING, feed
from tests.host_tools.link.lines import Line, Slave, framed
from tests.support import dgaforge


def change(port, *assignments):
    with connect(Connection(port)) as device:
        return configure(device, Changes(assignments))


def writes_to(frame, name):
    return frame[1] == 16 and frame[2:4] == REGISTERS[name].address.to_bytes(2)


def locked(port, **options):
    with connect(Connection(port, **options)) as device:
        return device.read("unlock") == {"unlock": 0}


def test_changes_are_read_back_survive_a_restart_and_leave_the_device_locked(board):
    words = ["address=12", "Parity=N", "fault_c2h2=4.5", "watch_h2=120 ppm", "--clock", "now", "--json"]
    report = json.loads(dgaforge("config", "--port", board.port, "--unlock", *words).stdout)
    assert report["before"]["fault_c2h2"] == "3 ppm"
    assert abs(datetime.fromisoformat(report["settings"]["clock"]).timestamp() - time.time()) < 120
    assert locked(board.port, address=12)
    board.reset()
    kept = json.loads(dgaforge("config", "--port", board.port, "--address", 12, "--json").stdout)["settings"]
    assert [kept[name] for name in ("parity", "fault_c2h2", "watch_h2")] == ["none", "4.5 ppm", "120 ppm"]


def test_a_watch_limit_follows_its_fault_limit_down_and_never_passes_it(board):
    words = ["config", "--port", board.port, "--unlock"]
    assert "is above fault_h2" in dgaforge(*words, "watch_h2=900", "fault_h2=50", "name=x", status=2).stderr
    assert "watch_h2 is lowered to 50 ppm" in dgaforge(*words, "fault_h2=50").stdout
    settings = change(board.port).settings
    assert (settings["watch_h2"], settings["fault_h2"], settings["name"]) == ("50 ppm", "50 ppm", "")


def test_limits_from_both_blocks_go_in_one_request(board):
    with Line(board.port) as line:
        settings = change(line.port, "watch_h2=5", "severe_c2h2=70").settings
    writes = [request for request in line.requests if request[1] == 16 and not writes_to(request, "unlock")]
    assert len(set(writes)) == 1 and (settings["watch_h2"], settings["severe_c2h2"]) == ("5 ppm", "70 ppm")


def test_nothing_is_sent_without_unlock(board):
    with Line(board.port) as line:
        assert "Add --unlock" in dgaforge("config", "--port", line.port, "watch_h2=1", status=2).stderr
        assert not line.requests


def test_commissioning_shows_drives_the_pins_and_ends(board):
    words = ["config", "--port", board.port, "--unlock"]
    assert "on for 5 min" in dgaforge(*words, "--force", "fault", "--force-gas", "H2=500", "--minutes", 5).stdout
    assert board.pins == {"alarm": True, "health": True}
    assert "FORCED fault" in dgaforge("watch", "--port", board.port, "--count", 1).stdout
    dgaforge(*words, "--end-force")
    assert not board.pins["alarm"]


def test_forget_clears_the_alarm_for_good(board):
    with connect(Connection(board.port)) as device:
        for hour in range(4):
            feed(device, ARCING, hour)
    assert board.pins["alarm"]
    assert "cleared" in dgaforge("config", "--port", board.port, "--unlock", "--forget").stdout
    assert not board.pins["alarm"]
    board.reset()
    assert not board.pins["alarm"]


def test_the_host_follows_the_device_to_another_baud_rate(board):
    def follow(reply):
        if writes_to(reply, "address"):
            line.setting = (9600, "N")
        return reply

    with Line(board.port, setting=(19200, "E")) as line:
        line.on_reply = follow
        result = change(line.port, "baud=9600", "parity=none")
    assert (result.connection.baud, result.connection.parity, result.settings["baud"]) == (9600, "none", "9600")


def test_a_new_address_is_reached_though_its_acknowledgement_is_lost(board, impatient):
    with Line(board.port, echo=True) as line:
        line.on_reply = lambda reply: b"" if writes_to(reply, "address") else reply
        assert change(line.port, "address=9").settings["address"] == "9"


def test_an_address_in_use_is_refused(board):
    with Line(board.port, [Slave(2, registers={})]) as line, pytest.raises(InputError, match="already answers"):
        change(line.port, "watch_h2=5", "address=2")
    assert {request[1] for request in line.requests} == {3}


def test_a_parity_that_the_uart_lacks_is_refused(board):
    with pytest.raises(InputError, match="cannot run at 19200 baud, parity odd"):
        change(board.port, "parity=odd")
    assert locked(board.port)


def test_a_write_that_is_acknowledged_but_not_kept_fails(board):
    with Line(board.port) as line, pytest.raises(CheckError, match="did not keep watch_h2"):
        line.on_request = lambda frame: line.say(framed(frame[:6])) if writes_to(frame, "watch_h2") else frame
        change(line.port, "watch_h2=5")


def test_failed_storage_is_no_success(board):
    board.storage.broken = True
    with pytest.raises(CheckError, match="storage has failed"):
        change(board.port, "watch_h2=5")


def test_settings_change_on_a_bad_line(board):
    with Line(board.port, [Slave(2, chatter=0.1)], noise=0.01, echo=True) as line:
        settings = change(line.port, "watch_h2=5", "fault_ch4=7", "stale_hours=3").settings
    assert [settings[name] for name in ("watch_h2", "fault_ch4", "stale_hours")] == ["5 ppm", "7 ppm", "3 hours"]


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["address=0"], "1 to 247"),
        (["baud=12345"], "9600, 19200"),
        (["name=seventeen letters"], "up to 16"),
        (["name=a\x1b"], "printable"),
        (["bus_readings=maybe"], "yes or no"),
        (["parity"], "none, odd, even"),
        (["watch_h3=5"], "nearest are watch_h2"),
        (["watch_h2=5", "WATCH_H2=6"], "given twice"),
    ],
)
def test_bad_assignments(assignments, message):
    with pytest.raises(InputError, match=message):
        Changes(assignments)


def test_a_script_gives_settings_in_the_units_of_the_command_line():
    changes = Changes({"watch_h2": 120, "required_gases": ["H2", "C2H2"], "bus_readings": True, "name": "T2 = 5"})
    assert changes.stored == {"watch_h2": 12000, "required_gases": 0b10001, "bus_readings": 1, "name": "T2 = 5"}
    with pytest.raises(InputError, match="no setting"):
        Changes({"watch": 120})


def test_the_clock_needs_a_zone():
    assert parse_time("2030-06-01T14:00+02:00") == parse_time("2030-06-01 12:00Z") == 1906545600
    for text, message in {
        "2030-06-01T12:00": "no time zone",
        "noon": "takes `now`",
        "1970-01-01T00:00Z": "years",
    }.items():
        with pytest.raises(InputError, match=message):
            parse_time(text)
