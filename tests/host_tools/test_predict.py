import csv
import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from dgaforge.codegen.quantise import quantise
from dgaforge.host_tools.cli.main import main
from dgaforge.host_tools.predict import predict
from dgaforge.trainer.classical import TITLES
from dgaforge.trainer.gases import FAULT_GASES, to_units
from tests.models import example, network, readings
from tests.support import dgaforge

HEAD = "H2,CH4,C2H6,C2H4,C2H2"
ARC = "H2=290 CH4=80 C2H6=20 C2H4=140 C2H2=480"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command in a folder that holds model.json, and lab.csv if its text is given."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.json").write_text(example().to_json(), encoding="utf-8")

    def run(*arguments, text=None, status=0):
        if text is not None:
            (tmp_path / "lab.csv").write_bytes(text.encode())
        result = CliRunner().invoke(main, ["predict", "-m", "model.json", *arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def written(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_each_row_gets_the_integer_references_answer(run, tmp_path):
    model, ppm = example(), readings(FAULT_GASES)
    run("lab.csv", "-o", "out.csv", text="\n".join([HEAD, *(",".join(map(str, row)) for row in ppm)]))
    header, *rows = written(tmp_path / "out.csv")
    findings = ["remark", "reason", "action", "ieee_status", "ieee_reason", "likely"]
    assert header == [*FAULT_GASES, "class", "verdict", *(f"p_{name}" for name in model.classes), *TITLES, *findings]
    result = model.classify(to_units(ppm))
    assert [row[5] for row in rows] == [model.classes[index] for index in result.class_index]
    assert [row[7:14] for row in rows] == [[f"{p / 32768:.5f}" for p in row] for row in result.probability.tolist()]


def test_a_bad_row_is_reported_and_keeps_its_place(run, tmp_path):
    lines = [
        "10,5,3,2,0,",
        "10,,3,2,0,",
        "500,oops,3,2,0,",
        "110,5,,-2,0,",
        "0,0,0,0,0,",
        "0,0,0,0,0,80",
        "9e9,5,3,2,0,",
    ]
    output = run("lab.csv", "-o", "out.csv", text="\n".join([f"{HEAD},CO", *lines]))
    rows = written(tmp_path / "out.csv")[1:]
    assert [",".join(row[:6]) for row in rows] == lines
    assert [row[7] for row in rows] == ["normal", "no-data", "fault", "watch", "no-data", "normal", "fault"]
    assert [any(row[6:7] + row[8:15]) for row in rows] == [True, False, False, False, False, False, True]
    assert [row[-6] for row in rows] == [
        "",
        "no CH4",
        "no CH4",
        "no C2H6, C2H4",
        *["every gas zero"] * 2,
        "outside the training range",
    ]
    assert '"oops" in row 4' in output and "No class, no CH4: 2 rows (3, 4)" in output


def test_the_users_cells_are_kept_and_stay_text(run, tmp_path):
    text = (
        f"id;class;input_class;verdict;x;x;;=head;{HEAD.replace(',', ';')}\n"
        '007;PD; a ;"b;""c""\nd";1e3;-1,5;正常;=1+1;12,50;<1;ND;3;4\n'
        "+cmd;@a;-;-2+3;;;;;1;2;3;4;5\n"
    )
    output = run("lab.csv", "-o", "out.csv", text=text)
    header, first, second = written(tmp_path / "out.csv")
    assert header[:8] == ["id", "input_input_class", "input_class", "input_verdict", "x", "x", "", "'=head"]
    assert first[:13] == ["007", "PD", " a ", 'b;"c"\nd', "1e3", "-1,5", "正常", "'=1+1", "12,50", "<1", "ND", "3", "4"]
    assert second[:4] == ["'+cmd", "'@a", "-", "'-2+3"]
    assert '"verdict" is written as "input_verdict"' in output
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_a_tsv_file_gets_tabs(run, tmp_path):
    run(*ARC.split(), "-o", "out.tsv")
    assert (tmp_path / "out.tsv").read_text(encoding="utf-8").splitlines()[1].startswith("290\t80\t")


def test_a_class_name_stays_text(tmp_path):
    net, ppm = network(tree=(0, 1))
    model = quantise(replace(net, classes=("=a", "=b")), ppm)
    predict(dict.fromkeys(FAULT_GASES, 5), model).write_csv(tmp_path / "out.csv")
    assert written(tmp_path / "out.csv")[1][5] in ("'=a", "'=b")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"H2,")


def test_a_fleet_is_summed_up_worst_first(run):
    text = f"Transformer,Date,{HEAD}\nA,1/2/2024,1,1,1,1,0\nB,1/3/2024,900,1,1,1,0\nA,1/4/2024,1,1,1,1,0\n"
    report = json.loads(run("lab.csv", "--json", text=text))
    assert [(each["transformer"], each["fault"], each["normal"]) for each in report["transformers"]] == [
        ("B", 1, 0),
        ("A", 0, 2),
    ]
    assert [(row["row"], row["verdict"]) for row in report["rows"]] == [(2, "normal"), (3, "fault"), (4, "normal")]
    assert "--dates dmy" in report["notes"][1]
    assert ["1", "B", "row", "3", "fault"] in [line.split()[:5] for line in run("lab.csv").splitlines()]


def test_doubt_about_the_transformer_does_not_stop_it(run):
    text = f"Asset,Unit,{HEAD}\nA1,U1,1,1,1,1,0\nA1,U2,1,1,1,1,0\n"
    assert "--column transformer=" in run("lab.csv", text=text)


@pytest.mark.parametrize(
    "words", [ARC.split(), [ARC.replace(" ", ",")], ["hydrogen = 290,0; ch4=80", "C2H6=20,", "C2H4=140", "C2H2=480.0"]]
)
def test_a_typed_reading_gives_the_files_answer(run, words):
    expected = json.loads(run("lab.csv", "--json", text=f"{HEAD}\n290,80,20,140,480\n"))["rows"][0]
    assert json.loads(run(*words, "--json"))["rows"] == [expected | {"row": 1}]
    assert (expected["verdict"], expected["duval_triangle_1"]) == ("fault", "D1")
    assert "Duval triangle 1" in run(*words)


def test_a_typed_reading_that_is_normal_names_no_fault(run):
    text = run("H2=20", "CH4=15", "C2H6=10", "C2H4=8", "C2H2<1")
    assert "routine" in text and not {"Likely", "Duval", "Probabilities"} & {*text.split()}


def test_options_reach_the_reader_and_the_verdict(run):
    text = "Marsh,H2 (%),C2H6,C2H4,C2H2\n1,0.011,1,1,0\n"
    options = ["lab.csv", "--json", "--column", "ch4=Marsh", "--unit", "h2=%"]
    assert json.loads(run(*options, text=text))["verdicts"]["watch"] == 1
    assert json.loads(run(*options, "--set", "watch_h2=120"))["verdicts"]["normal"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["H2=5", "Xe=3"], '"Xe" is not a gas'),
        (["H2=5", "hydrogen=3"], "H2 is given twice"),
        (["H2=-5"], "negative or not a number"),
        (["absent=1.csv"], "Cannot read absent=1.csv"),
        (["lab.csv", "lab.csv"], "Give one file"),
        (["lab.csv", "-o", "lab.csv"], "also an input"),
        (["H2=5", "-o", "out.xlsx"], "writes CSV"),
        (["lab.csv", "--column", "H2"], "WHAT=NAME"),
        (["lab.csv", "-o", "out.csv"], "no C2H2 column"),
    ],
)
def test_bad_input_writes_nothing(run, tmp_path, arguments, cause):
    assert cause in run(*arguments, text="H2,CH4,C2H6,C2H4\n1,2,3,4\n", status=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lab.csv", "model.json"]


def test_the_installed_command_uses_the_built_in_model():
    answers = json.loads(dgaforge("predict", *ARC.split(), "--json").stdout)["rows"][0]
    assert answers["class"] in ("D1", "D2")
