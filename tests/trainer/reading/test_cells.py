"""Numbers, times and labels as people write them."""

import datetime as dt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgaforge.trainer.classes import DESCRIPTIONS
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.reading import ReadOptions, read_table

NAN = np.nan


def hydrogen(path, **options):
    return read_table(path, ReadOptions(**options), gases=["H2"])


def column(cells, separator=";", other="1"):
    return f"H2{separator}CO\n" + "".join(f'"{cell}"{separator}"{other}"\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["<0.5", "ND", "n.d.", "ND,<10", "＜ 1", "≤0,1", "BDL", "<LOD", "未检出"], ";", [0] * 9),
        (["< L.D.", "<L.Q.", "ND (0.5)", "ND(<0,5)", "5 U", "<0.5*", "none detected"], ";", [0] * 7),
        (["k.A.", "s/d", "non mesuré", "não medido"], ";", [NAN] * 4),
        (["", " ", "-", "n/a", "NaN", "#N/A", "not measured"], ";", [NAN] * 7),
        (["1e3", " 12 ", "12 ppm", "１２", "+3", ".5", "7.", "-0.0"], ",", [1000, 12, 12, 12, 3, 0.5, 7, 0]),
        (["1,234.5", "2,345", "1,234,567"], ",", [1234.5, 2345, 1234567]),
        (["1.234,5", "2.345", "0,5"], ";", [1234.5, 2345, 0.5]),
        (["1\u00a0234,5", "2 345", "1'234"], ";", [1234.5, 2345, 1234]),
        (["8,8", "1,234"], ";", [8.8, 1.234]),
        (["8,8", "4.506E+03"], ";", [8.8, 4506]),
        (["8.8", "1.234"], "\t", [8.8, 1.234]),
        (["1.234"], ",", [1.234]),
        (["0,123", "1234,567"], ";", [0.123, 1234.567]),
        (["8.8", "8,8"], ";", [8.8, 8.8]),
    ],
)
def test_numbers(saved, cells, separator, values):
    readings = hydrogen(saved(column(cells, separator)))
    np.testing.assert_equal(readings.ppm["H2"], values)
    assert not readings.problems


@pytest.mark.parametrize(
    "cell", ["-1", "-999", "inf", "1e999", "approx 5", ">", ">-1", "5%", "12 ppb", "1.2.3", "1,23,4", "12 5", "#DIV/0!"]
)
def test_a_bad_cell_is_reported_and_never_zero(saved, cell):
    readings = hydrogen(saved(column(["5", cell])))
    np.testing.assert_equal(readings.ppm["H2"], [5, NAN])
    assert f'"{cell}" in row 3' in readings.problems["H2"]


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        (column(["1,234"], ","), 1234, 1.234),
        (column(["1.234"], ";"), 1.234, 1234),
        (column(["4,506"], ";", other="8,8"), 4506, 4.506),
        ({"A": [["H2", "CO"], ["1,234", 12.5]]}, 1234, 1.234),
        ({"A": [["H2", "CO"], ["1.234", 12]]}, 1.234, 1234),
    ],
)
def test_a_doubtful_number_needs_the_decimal_mark(saved, content, point, comma):
    with pytest.raises(InputError, match=r"row 2: H2 is .* --decimal"):
        hydrogen(saved(content))
    assert [hydrogen(saved(content), decimal=mark).ppm["H2"][0] for mark in ("point", "comma")] == [point, comma]


@pytest.mark.parametrize("decimal", [None, "comma"])
def test_a_true_number_in_a_workbook_is_never_thousands(saved, decimal):
    path = saved({"A": [["H2", "CO"], [1.234, "0,5"]]})
    assert hydrogen(path, decimal=decimal).matrix(["H2", "CO"]).tolist() == [[1.234, 0.5]]


@given(
    st.lists(st.integers(0, 10**9), min_size=1, max_size=4),
    st.integers(0, 4),
    st.sampled_from([",.", ".,", " ,"]),
    st.booleans(),
)
def test_a_number_in_any_convention_is_right_or_refused(counts, places, marks, grouped):
    values = [count / 10**places for count in counts]
    cells = [f"{value:{',' * grouped}.{places}f}".translate(str.maketrans(",.", marks)) for value in values]
    options = ReadOptions(decimal="point" if marks[1] == "." else "comma")
    assert read_table({"H2": cells}, options, ["H2"]).ppm["H2"].tolist() == pytest.approx(values)
    try:
        unaided = read_table({"H2": cells}, gases=["H2"]).ppm["H2"].tolist()
    except InputError as error:
        assert "--decimal" in str(error)
    else:
        assert unaided == pytest.approx(values)


def times(cells, **options):
    readings = read_table({"Date": cells, "H2": [1] * len(cells)}, ReadOptions(**options), ["H2"], ["time"])
    return np.datetime_as_string(readings.times, "m").tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-25 14:30",
        "2024-03-25T14:30:00.000",
        "2024/3/25 14:30:00",
        "25/03/2024 14:30",
        "25.3.24 14:30",
        "3/25/2024 2:30 PM",
        "25/03/2024, 2:30:00 p. m.",
        "25-Mar-24 14:30",
        "Monday, March 25, 2024 2:30 pm",
        "25 de marzo de 2024 14:30",
        "25. März 2024 14:30",
        "25 mars 2024 14h30",
        "2024年3月25日 14:30",
        "2024年3月25日14时30分",
        "2024/3/25 下午 2:30:00",
        "20240325 14:30",
        "20240325T143000Z",
        "2024-03-25T14:30Z",
        "2024-03-25T20:00:00+05:30",
        "2024-03-25 09:30 -0500",
        "45376.6041667",
        "1711377000",
        "1711377000000",
    ],
)
def test_times(cell):
    assert times([cell]) == ["2024-03-25T14:30"]


def test_one_date_settles_the_order_of_all():
    assert times(["01/02/2024 12:05 AM", "13/02/2024"]) == ["2024-02-01T00:05", "2024-02-13T00:00"]
    assert times(["01/02/24", "02/13/24"]) == ["2024-01-02T00:00", "2024-02-13T00:00"]
    assert times(["01.02.2024", "3 Feb 2024"]) == ["2024-02-01T00:00", "2024-02-03T00:00"]
    assert times(["13/01/24", "28/02/24"]) == ["2024-01-13T00:00", "2024-02-28T00:00"]


@pytest.mark.parametrize(
    ("cells", "order", "first"),
    [
        (["01/02/2024", "03/04/2024"], "dmy", "2024-02-01T00:00"),
        (["01/02/2024", "03/04/2024"], "mdy", "2024-01-02T00:00"),
        (["24/01/05", "24/01/28"], "ymd", "2024-01-05T00:00"),
        (["13/01/2024", "01/14/2024"], "dmy", "2024-01-13T00:00"),
    ],
)
def test_a_doubtful_order_needs_the_option(cells, order, first):
    with pytest.raises(InputError, match=f"row 1.*--dates {order}"):
        times(cells)
    assert times(cells, dates=order)[0] == first


def test_unreadable_times_are_not_times():
    assert times(["2024-01-05", "2024-02-30", "soon", "", "7", "2024-01-05 25:00"])[1:] == ["NaT"] * 5
    with pytest.raises(InputError, match="no time zone"):
        times(["2024-01-05 10:00Z", "2024-01-05 11:00"])


@pytest.mark.parametrize(
    "content",
    [
        "Date,Time,H2\n25/03/2024,14:30,1\n",
        "Date,Time,H2\n25/03/2024,2:30:00 PM,1\n",
        "Report date,Sampling date,Install date,H2\n2024-04-01,2024-03-25 14:30,1990-01-01,1\n",
        "Sampled by,Date,H2\nA1,03.25.2024 14:30,1\n",
        "Fecha de muestreo,Hora,H2\n25/03/2024,14:30,1\n",
        "Date/Time (UTC),Run time,H2\n2024-03-25 14:30,17,1\n",
        ",H2\n2024-03-25 14:30,1\n",
        "Gas,25/03/2024 14:30,Limit\nH2,1,9\nCH4,2,9\nC2H2,3,9\n",
        "Gas,Result\nSample date,2024-03-25 14:30\nH2,1\nCH4,2\nC2H2,3\n",
        {"A": [["Date", "Time", "H2"], [dt.date(2024, 3, 25), dt.time(14, 30), 1]]},
        {"A": [["Sample date", "Gases", None], [None, "H2", "CH4"], [dt.datetime(2024, 3, 25, 14, 30), 1, 2]]},
    ],
)
def test_time_columns(saved, content):
    assert read_table(saved(content), gases=["H2"], roles=["time"]).times.tolist() == [dt.datetime(2024, 3, 25, 14, 30)]


def labels(cells, **options):
    return read_table(
        {"Fault": cells, "H2": [1] * len(cells)}, ReadOptions(**options), ["H2"], ["label"]
    ).labels.tolist()


@pytest.mark.parametrize(
    ("code", "words"),
    {
        "N": ["Normal", "no fault", "Healthy", "None", "正常", "sin falla"],
        "PD": ["Partial discharges", "Descarga parcial", "Décharges partielles", "Teilentladung", "局部放电"],
        "D1": ["Spark discharge", "Discharges of low energy", "Descarga de baja energía", "D1: low-energy discharge"],
        "D2": ["Arcing", "ARC", "High_Energy_Discharge", "Arcing (D2)", "高能放电", "电弧放电"],
        "T1": ["Low-temperature overheating", "Thermal fault, < 300 °C (T1)", "Thermal fault T1", "低温过热"],
        "T2": ["Thermal fault, 300°C<t<700°C", "Thermal fault,  >300 °C - <700 °C (T2)", "Thermal 300-700C"],
        "T3": ["Thermal fault, >700°C", "Thermal fault of high temperature", "Falla térmica de alta temperatura"],
        "T12": ["T1/T2", "T1 or T2", "Low/Middle-temperature overheating", "Thermal fault (t < 700 °C)", "中低温过热"],
        "OH2-CD": ["oh2_cd", "OH2CD"],
        "": ["", "?", "n/a"],
    }.items(),
)
def test_label_words(code, words):
    assert labels(words) == [code] * len(words)


def test_label_words_in_other_languages():
    words = {
        "Pas de défaut": "N",
        "Sin fallo": "N",
        "Funkenentladung": "D1",
        "Arco eléctrico": "D2",
        "Falla térmica menor a 300°C": "T1",
        "Défaut thermique entre 300 et 700 °C": "T2",
        "Thermischer Fehler über 700 °C": "T3",
    }
    assert labels(list(words)) == list(words.values())


def test_codes_and_own_names_stay():
    assert labels([code.lower() for code in DESCRIPTIONS]) == list(DESCRIPTIONS)
    own = ["Thermal", "Discharge", "Stray gassing", "No", "Fault", "Arcing (T1)", "Arcing and overheating", "Low", "*/"]
    assert labels(own) == own
    assert labels(["Stray gassing", " stray  GASSING"]) == ["Stray gassing"] * 2
    assert labels(["Arcing", "1"], keep_labels=True) == ["Arcing", "1"]


def test_numeric_labels_need_their_meaning():
    with pytest.raises(InputError, match=r"--label 2=PD.*--keep-labels"):
        labels(["1", "2"], labels={"1": "PD"})
    assert labels([1.0, 2.0], labels={"1": "pd", "2": "Leak"}) == ["PD", "Leak"]
