"""The ranking, the actions, and that every view gives the same of both."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from dgaforge.codegen.monitor.rule import Judgement, Reason
from dgaforge.codegen.monitor.words import reason_words
from dgaforge.host_tools.cli.main import main
from dgaforge.host_tools.fleet.histories import replay
from dgaforge.host_tools.fleet.reasons import Reasons
from dgaforge.host_tools.predict import predict
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.reading import ReadOptions
from tests.models import example
from tests.pages import Read
from tests.support import real_data

HEAD = "H2,CH4,C2H6,C2H4,C2H2"
LOW, BLANK = "11,6,3,2,0", ",,,,"
ARC, TRACE, HOT, ETHANE = "800,200,30,300,1450", "5,3,1,2,3.1", "60,200,60,400,0", "11,6,600,2,0"


@pytest.fixture
def lab(tmp_path):
    def write(*lines, name="lab.csv"):
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return write


def states(path, **options):
    return {row["transformer"]: row for row in replay(path, example(), **options).transformers.to_dicts()}


def test_danger_orders_a_verdict_and_sets_the_action(lab):
    gases = {
        "ethane": ETHANE,
        "low": LOW,
        "trace": TRACE,
        "blank": BLANK,
        "hot": HOT,
        "arc": ARC,
        "warm": "11,60,3,2,0",
    }
    found = states(lab(f"Transformer,{HEAD}", *(f"{name},{reading}" for name, reading in gases.items())))
    assert list(found) == ["arc", "hot", "trace", "ethane", "blank", "warm", "low"]
    actions = [found[name]["action"] for name in ("arc", "trace", "blank", "warm", "low")]
    assert actions == ["urgent", "investigate", "resample within 7 days", "resample within 30 days", "routine"]
    assert found["warm"]["reason"] == "IEEE status 3: CH4 above 50 ppm (Table 2)" and found["warm"]["likely"] is None


def test_of_two_equal_levels_the_faster_is_worse_and_may_be_urgent(lab):
    rows = [f"{name},{day},{LOW}" for name, day in (("slow", "2022-06-01"), ("fast", "2024-05-22"))]
    found = states(lab(f"Transformer,Date,{HEAD}", *rows, *(f"{n},2024-06-01,90,40,9,45,15" for n in ("slow", "fast"))))
    assert [(name, row["action"]) for name, row in found.items()] == [("fast", "urgent"), ("slow", "investigate")]
    arcs = [states(lab(f"Date,{HEAD}", f"2024-01-13,{LOW}", f"2024-07-13,30,9,3,9,{ppm}"))[""] for ppm in (9, 9.1)]
    assert [row["action"] for row in arcs] == ["investigate", "urgent"]


@pytest.mark.parametrize(
    ("header", "first", "second", "then"),
    [("Date", "2020-01-01", "2023-01-01", "2020-01-01"), ("Sample no", 1, 2, "in sample 1")],
)
def test_the_latest_state_counts_and_the_past_is_mentioned(lab, header, first, second, then):
    rows = [f"mended,{second},{LOW}", f"mended,{first},{ARC}", f"new,{first},{LOW}", f"new,{second},{HOT}"]
    found = states(lab(f"Transformer,{header},{HEAD}", *rows))
    assert [(name, row["verdict"]) for name, row in found.items()] == [("new", "fault"), ("mended", "normal")]
    assert found["mended"]["reason"].endswith(f"last fault {then}") and found["mended"]["class"] is None


def test_what_cannot_be_ordered_counts_by_its_worst(lab):
    assert states(lab(f"Transformer,{HEAD}", f"a,{ARC}", f"a,{LOW}", f"a,{BLANK}"))["a"]["row"] == 2
    restarts = lab(
        f"Transformer,Sample no,{HEAD}", f"a,1,{LOW}", f"a,2,{LOW}", f"a,3,{ARC}", f"a,4,{HOT}", f"a,1,{LOW}"
    )
    assert states(restarts)["a"]["row"] == 5 and "start again" in " ".join(replay(restarts, example()).notes)


@pytest.mark.parametrize("named", ["", "a,"])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("set_again", [[], ["2024-02-10"]])
def test_what_a_monitor_read_after_its_clock_was_reset_is_the_latest(lab, named, direction, set_again):
    dates = [f"2024-01-{day:02}" for day in range(1, 20)] + [f"2000-01-0{day}" for day in (1, 2, 3, 1, 2)] + set_again
    rows = [f"{named}{date},{20 + at},10,5,3,{0 if at < 19 else 9}" for at, date in enumerate(dates)]
    result = replay(lab(f"{named and 'Transformer,'}Date,H2,CH4,C2H6,C2H4,C2H2", *rows[::direction]), example())
    [state] = result.transformers.to_dicts()
    assert state["verdict"] == "fault" and state["time"].startswith((*set_again, "2024-01-24")[0])
    assert state["since"].startswith("2024-01-22") and "reset from 2024-01-19 to 2000-01-01" in " ".join(result.notes)


def test_so_is_a_single_reading_after_a_reset(lab):
    rows = [*(f"2024-03-{day:02},{LOW}" for day in range(1, 9)), f"2000-01-01,{ARC}"]
    assert states(lab(f"Date,{HEAD}", *rows))[""]["verdict"] == "fault"


def test_an_older_export_below_a_newer_one_keeps_its_dates(lab):
    days = [day for year in (2024, 2019) for day in np.arange(f"{year}-01-01", f"{year + 1}-01-01", dtype="M8[D]")]
    rows = [f"{day},{20 + at % 3},10,5,3,0" for at, day in enumerate(days)]
    result = replay(lab("Date,H2,CH4,C2H6,C2H4,C2H2", *rows), example())
    assert result.transformers["time"].item().startswith("2024-12-31")
    assert "jump back from 2024-12-31 to 2019-01-01" in " ".join(result.notes)


def test_an_old_sample_is_overdue_and_a_mistyped_year_makes_none_so(lab):
    rows = [f"old,2021-01-01,{LOW}", f"recent,2023-03-01,{LOW}", f"new,2024-01-01,{LOW}", f"typo,2204-01-01,{LOW}"]
    found = states(lab(f"Transformer,Date,{HEAD}", *rows))
    assert [(name, row["action"]) for name, row in found.items() if row["overdue"]] == [
        ("old", "resample within 30 days")
    ]
    assert "overdue" in found["old"]["reason"]


def test_what_is_out_of_scope_or_has_no_name_is_listed_apart(lab):
    rows = [
        f"a,2024-01-13,Main,{LOW}",
        f"a,2024-01-13,OLTC,{ARC}",
        f",2024-01-13,Main,{HOT}",
        f",2024-01-14,Main,{LOW}",
    ]
    result = predict(lab(f"Transformer,Date,Part,{HEAD}", *rows), example())
    assert result.transformers.select("transformer", "verdict").rows() == [("a", "normal")]
    assert result.unnamed.select("row", "verdict").rows() == [(4, "fault"), (5, "normal")]
    assert result.out_of_scope.select("transformer", "reason").rows() == [("a", "out of scope: tap changer")]
    answers = {name for name, value in result.answers.row(1, named=True).items() if value is not None}
    assert answers == {"verdict", "remark", "reason", "action"}


def test_a_lower_bound_raises_an_alarm_but_is_never_normal(lab):
    answers = predict(lab(HEAD, ">5000,6,3,2,0", "11,6,3,2,>3", ">20,6,3,2,0"), example()).answers
    assert answers["verdict"].to_list() == ["fault", "fault", "no-data"] and answers["action"][0] == "urgent"
    assert answers["reason"][0] == "H2 above 5000 ppm, a severe level"


@pytest.mark.filterwarnings("error")
def test_absurd_numbers_overflow_nothing(lab):
    path = lab(f"Transformer,Sample,{HEAD}", f"a,{2**63 - 1},1e308,1,1,1,1e308", f"a,2,{LOW}")
    assert json.loads(json.dumps(replay(path, example()).to_json(), allow_nan=False))["verdicts"]["fault"] == 1


def test_carbon_monoxide_alone_names_no_fault_type(lab):
    found = states(lab(f"Transformer,{HEAD},CO", f"a,{LOW},1500", "b,11,6,3,60,0,1500"))
    assert [(row["verdict"], row["duval_triangle_1"]) for row in found.values()] == [("watch", "T3"), ("watch", None)]
    assert found["a"]["likely"] is None and found["a"]["class"] is None


def test_a_monitors_unconfirmed_level_does_not_wait_a_month(lab):
    rows = [f"2024-01-13 {hour:02}:00,{11 + hour},6,3,2,0" for hour in range(8)]
    actions = [states(lab(f"Date,{HEAD}", *rows, f"2024-01-13 08:00,11,6,3,2,{ppm}"))[""]["action"] for ppm in (4, 30)]
    assert actions == ["resample within 7 days", "investigate"]


def test_much_acetylene_with_little_hydrogen_hints_at_a_tap_changer(lab):
    reasons = predict(lab(HEAD, "10,6,3,2,21", "10,6,3,2,20", "0,6,3,2,1"), example()).answers["reason"]
    assert reasons.str.contains("tap changer").to_list() == [True, False, False]


def test_no_fault_type_stands_beside_normal_and_no_n_beside_an_alarm():
    answers = predict(real_data("pool.csv")).answers
    alarm = answers["verdict"].is_in(["watch", "fault"])
    assert (answers["likely"].is_not_null() == alarm).all() and "D1 or D2" in answers["likely"]
    assert not answers["likely"].str.contains(r"\bN\b").any()


def test_reasons_are_worded_as_on_a_device():
    amounts = (1, 10, 250, 3500, 100_001, 100_000_000)
    fields = [
        (3, 3, 0, reason, gas, amount, 9, 0) for reason in list(Reason)[1:] for gas in (0, 5) for amount in amounts
    ]
    assert Reasons(np.array(fields, np.int32)).column().to_list() == [reason_words(Judgement(*each)) for each in fields]


def test_settings_are_in_ppm(lab):
    path = lab(HEAD, "110,6,3,2,0")
    assert [
        run(str(path), settings={"watch_h2": ppm}).verdicts()["normal"]
        for run in (predict, replay)
        for ppm in (120, 100)
    ] == [1, 0] * 2
    assert replay(lab(HEAD, "11,,,,0"), settings={"required_gases": ["H2", "C2H2"]}).verdicts()["normal"] == 1
    with pytest.raises(InputError, match="no setting 'wach_h2'"):
        predict(path, settings={"wach_h2": 1})


@pytest.mark.parametrize("day", ["2024-01-13", ""])
def test_each_transformer_may_have_its_own_limits(lab, day):
    path = lab(f"Transformer,Date,{HEAD}", f"a,{day},11,6,3,2,40", f"b,{day},11,6,3,2,40")
    limits = lab(
        "Why;Transformer;Watch C2H2 (ppm);fault_c2h2;watch_h2", "leak;a;45,5;80;", ";gone;4;5;", name="own.csv"
    )
    found = states(path, limits=limits)
    assert [(name, row["verdict"]) for name, row in found.items()] == [("b", "fault"), ("a", "normal")]
    assert 'no readings: "gone"' in " ".join(predict(path, example(), limits=limits).notes)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["unit,watch_h2,watch_h3", "a,1,1"], "row 2: There is no setting 'watch_h3'"),
        (["unit,watch_h2", "a,lots"], "row 2: watch_h2 takes"),
        (["unit,watch_h2", "a,1,500"], "row 2: There are more cells"),
        (["unit,watch_h2", "a,1", "a,2"], 'row 3: "a" has limits twice'),
        (["unit,watch_h2", "A1,1"], "no transformer of the readings"),
        (["unit,H2", "a,1"], "no header of settings"),
    ],
)
def test_a_bad_table_of_limits_is_refused(lab, lines, message):
    with pytest.raises(InputError, match=message):
        states(lab(f"Transformer,{HEAD}", f"a,{LOW}"), limits=lab(*lines, name="own.csv"))


def test_every_view_of_both_commands_gives_one_answer(lab, tmp_path):
    series = {
        "U1": [LOW] * 3,
        "U2": [HOT] * 3,
        "U3": [LOW, LOW, ARC],
        "U4": [ARC, LOW, LOW],
        "U5": [LOW, ETHANE, TRACE],
    }
    rows = [f"{name},{2020 + at}-05-13,{gases}" for name, each in series.items() for at, gases in enumerate(each)]
    path, seen = lab(f"Transformer,Date,{HEAD}", *rows), []
    for command in ("predict", "replay"):
        arguments = [command, str(path), "-o", str(tmp_path / f"{command}.csv")]
        units = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)["transformers"]
        text = CliRunner().invoke(main, [*arguments, "--report", str(tmp_path / f"{command}.html")]).stdout
        order = [(unit["transformer"], unit["verdict"]) for unit in units]
        assert [tuple(line.split()[1:4:2]) for line in text.splitlines() if line[:1].isdigit()] == order
        page = Read(tmp_path / f"{command}.html").table("#")
        assert [(row["Transformer"].split()[0], row["Verdict"]) for row in page] == order
        table = pl.read_csv(tmp_path / f"{command}.csv")
        table = table.sort("row") if command == "replay" else table
        seen.append((units, table.select("verdict", "class", "likely", "reason", "action", "ieee_status").rows()))
    assert units == replay(path).to_json()["transformers"]
    assert seen[0] == seen[1] and order[0] == ("U3", "fault")


def test_the_costa_rican_fleet_is_judged_by_its_last_samples():
    result = predict(real_data("as-saved/costa-rica-lab.csv"), reading=ReadOptions(encoding="cp1252"))
    assert (result.transformers.height, result.unnamed.height) == (105, 933)
    assert result.transformers.select("transformer", "action").row(0) == ("T43", "urgent")
    assert result.judged.filter(ieee_status=3, action="routine").is_empty()


def test_status_3_is_investigated_for_a_hot_gas_and_resampled_for_ethane_or_co(lab):
    last = {"hot": "11,6,3,120,0,200", "ethane": "11,6,200,2,0,200", "paper": f"{LOW},1500"}
    rows = [row for name, gases in last.items() for row in (f"{name},2021-01-13,{gases}", f"{name},2024-01-13,{gases}")]
    found = states(lab(f"Transformer,Date,{HEAD},CO", *rows))
    assert {(row["verdict"], row["ieee_status"]) for row in found.values()} == {("watch", 3)}
    assert [found[name]["action"] for name in last] == ["investigate", *["resample within 30 days"] * 2]


def test_every_reading_keeps_its_own_level_through_rewording(lab):
    rows = ["a,9,6,3,2,70.5", "b,99,6,3,2,70.5", "c,9,6,3,2,>80", "d,9,6,3,2,80", "e,9,6,3,2,>70.5"]
    found, hint = states(lab(f"Transformer,{HEAD}", *rows)), "; C2H2/H2 above 2 hints at gas from a tap changer"
    levels = ["at 70.5", "at 70.5", "above 80", "at 80", "above 70.5"]
    expected = [f"C2H2 {level} ppm, a severe level" + hint * (at != 1) for at, level in enumerate(levels)]
    assert [found[name]["reason"] for name in "abcde"] == expected
