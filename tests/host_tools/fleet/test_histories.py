"""`replay` on files, with no device."""

import json

import numpy as np
import polars as pl
import pytest

from dgaforge.host_tools.field.live import commissioning
from dgaforge.host_tools.fleet.histories import replay
from dgaforge.trainer.errors import InputError
from tests.models import example
from tests.support import dgaforge

HEADER = "Date,H2,CH4,C2H6,C2H4,C2H2"
LOW, ARCING = "20,15,10,8,0", "20,15,10,8,30"


def run(tmp_path, *lines):
    (tmp_path / "history.csv").write_text("\n".join(lines), encoding="utf-8")
    return replay(tmp_path / "history.csv", example())


def test_the_command_writes_a_row_for_each_reading_oldest_first(tmp_path):
    readings = [LOW] * 8 + [",,,,", "0,0,0,0,0"] + [ARCING] * 3
    lines = [f"25/03/2030 {hour:02}:30,{gases}" for hour, gases in enumerate(readings)]
    history, output = tmp_path / "history.csv", tmp_path / "out.csv"
    history.write_text("\n".join([HEADER, *reversed(lines)]), encoding="utf-8")
    assert "C2H2 above 3 ppm" in dgaforge("replay", history, "-o", output).stdout
    table = pl.read_csv(output)
    assert table.columns[:4] == ["time", "verdict", "class", "rising"] and table["time"][0] == "2030-03-25T00:30:00"
    assert table["verdict"].to_list() == ["normal"] * 8 + ["no-data"] * 2 + ["watch", "watch", "fault"]
    assert table["class"].is_null().arg_true().to_list() == [8, 9]

    relaxed = json.loads(
        dgaforge(
            "replay",
            history,
            "--json",
            "--set",
            "fault_c2h2=40",
            "--set",
            "watch_c2h2=35",
            "--set",
            "rise_c2h2=50",
            "--set",
            "creep_c2h2=50",
        ).stdout
    )
    assert relaxed["verdicts"] == {"no-data": 2, "normal": 11, "watch": 0, "fault": 0}
    assert "also an input" in dgaforge("replay", history, "-o", history, status=2).stderr
    assert "1 fault" in dgaforge("replay", history, "-o", tmp_path / "out.xlsx", status=2).stdout
    assert "own settings" in dgaforge("replay", history, "--port", "loop://", "--set", "watch_h2=1", status=2).stderr


def test_a_file_gives_the_same_result_newest_first_even_with_a_repeated_time(tmp_path):
    lines = [f"2030-01-01 {hour:02}:00,{10 + row},15,10,8,0" for row, hour in enumerate([0, 1, 1, 2])]
    assert (
        run(tmp_path, HEADER, *reversed(lines))
        .table.drop("row")
        .equals(run(tmp_path, HEADER, *lines).table.drop("row"))
    )


def test_times_keep_a_zone_only_if_the_file_has_one(tmp_path):
    assert run(tmp_path, HEADER, f"2030-01-01T02:00+02:00,{LOW}").table["time"][0] == "2030-01-01T00:00:00+00:00"


def test_each_transformer_of_a_fleet_has_its_own_history(tmp_path):
    lines = [f"{unit},{1965 + year}-06-01,{gases}" for year in range(3) for unit, gases in (("A", LOW), ("B", ARCING))]
    result = run(tmp_path, f"Transformer,{HEADER}", *lines)
    assert result.table["verdict"].to_list() == ["normal", "fault", "normal", "watch", "normal", "watch"]
    assert result.rises() == 0 and result.changes()["transformer"].to_list() == ["A", "B", "B"]


def test_a_file_without_dates_gets_no_trend():
    columns = dict.fromkeys(["H2", "CH4", "C2H6", "C2H2"], np.ones(9)) | {"C2H4": np.arange(9) * 40.0}
    result = replay(columns, example())
    assert result.table["verdict"].to_list() == ["normal"] * 2 + ["watch"] * 6 + ["fault"]
    assert result.rises() == 0 and result.table["time"].is_null().all() and "no time column" in result.notes[1]
    assert result.changes()["verdict"].to_list() == ["watch"] * 6 + ["fault"]


def test_a_reading_with_no_time_is_kept_and_judged_alone(tmp_path):
    result = run(tmp_path, HEADER, f"2030-01-01,{LOW}", f",{ARCING}", f"2030-01-02,{LOW}")
    assert result.table.select("row", "verdict").rows() == [(2, "normal"), (4, "normal"), (3, "fault")]


def test_a_gas_that_is_never_measured_is_explained(tmp_path):
    result = run(tmp_path, HEADER, "2030-01-01,20,15,,8,0", "2030-01-02,20,15,,8,0")
    assert result.verdicts()["no-data"] == 2 and "required_gases=H2,CH4,C2H4,C2H2" in result.notes[-1]


def test_a_wild_date_is_named(tmp_path):
    with pytest.raises(InputError, match=r"2090.*row 2.*2290"):
        run(tmp_path, HEADER, f"2090-01-01,{LOW}", f"2290-01-02,{LOW}")


def test_a_year_mistyped_into_the_future_hides_no_fault(tmp_path):
    result = run(tmp_path, HEADER, f"2203-01-20,{LOW}", "2024-01-20,300,200,50,400,30")
    assert result.transformers["verdict"].to_list() == ["fault"]
    assert any("far in the future is not used in row 2" in note for note in result.notes)


@pytest.mark.parametrize(
    "arguments",
    [("alarm",), ("fault", 0), ("fault", 1441), ("fault", 5, True, ["Xe=1"]), ("fault", 5, True, ["H2=-1"])],
)
def test_bad_commissioning_values_are_refused(arguments):
    with pytest.raises(InputError):
        commissioning(*arguments)
