"""Each layout holds the same two readings, or is refused with its cause."""

import re
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import FAULT_GASES, GASES
from dgaforge.trainer.reading import ReadOptions, grid, read_table
from tests.support import real_data

PPM = [[12.5, 8, 3, 1.5, 0], [1250, 95, 12, 4, 0.5]]
HEAD = "H2,CH4,C2H6,C2H4,C2H2\n"
FIRST, SECOND = "12.5,8,3,1.5,0\n", "1250,95,12,4,0.5\n"
BODY = FIRST + SECOND
CLEAN = HEAD + BODY
SHEET = [FAULT_GASES, *PPM]


def with_column(name, first="7", second="9"):
    return f"{name},{HEAD}{first},{FIRST}{second},{SECOND}"


def turned(*columns):
    return "".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "Mac line ends": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "padded and quoted": CLEAN.replace(",", ", ").replace("95", '"95"'),
    "markdown": "```\n|H2|CH4|C2H6|C2H4|C2H2|\n|--|:-:|--|--|--|\n|12.5|8|3|1.5|0|\n|1250|95|12|4|0.5|\n```\n",
    "reversed": "C2H2,C2H4,C2H6,CH4,H2\n0,1.5,3,8,12.5\n0.5,4,12,95,1250\n",
    "title": "Hydrogen and methane report, 2024\nGas in headspace: 45 %\nDensity (g/ml): 0.88\n\n" + CLEAN,
    "empty rows": HEAD + "\n" + FIRST + ",,,,\n  \n" + SECOND + "\n\n",
    "trailing separators": HEAD + BODY.replace("\n", ",\n"),
    "notes left off": HEAD.replace("\n", ",notes\n") + BODY,
    "units row": HEAD + "ppm,µL/L,(ppm),-,ppm\n" + BODY,
    "names then formulas": "Hydrogen,Methane,Ethane,Ethylene,Acetylene\n" + CLEAN,
    "groups": ",ppm,,,,,Rate,,,,,% of total,,,,\n"
    + "".join(
        f"x,{line},{rest},{rest}\n" for line, rest in zip(CLEAN.split(), (HEAD + FIRST * 2).split(), strict=True)
    ),
    "header on each page": CLEAN.replace(SECOND, HEAD + SECOND),
    "footnote": CLEAN + "ND: not detected,,,,\nPrinted 2024\n",
    "totals and limits": with_column("id") + "Average,631,51,7,2,0\nIEC 60599 limit,150,130,90,280,2\n",
    "stray quote": with_column("note", '5" valve', '"two\nlines"'),
    "same column twice": with_column("Hydrogen", "12.5", "1250"),
    "gases down the rows": "Report 17\n"
    + turned(
        ["Gas", *FAULT_GASES],
        ["May", *PPM[0]],
        ["Unit", *["ppm"] * 5],
        ["June", *PPM[1]],
        ["Limit", 100, 120, 65, 50, 2],
        ["Rate (ppm/day)", 40, 3, 1, 1, 0],
    ),
    "workbook": {"Cover": [["Hydrogen survey", 2024]], "Empty": [], "Form": SHEET[:1], "DGA": [["Title"], [], *SHEET]},
    "sheet of limits": {"IEC limits": SHEET[:2], "DGA": SHEET},
    "numbers as text": {"DGA": [FAULT_GASES, ["12,5", 8, "3", 1.5, "ND"], PPM[1]]},
}
HEADERS = [
    "h2,ch4,c2h6,c2h4,c2h2",
    "H₂,CH₄,C₂H₆,C₂H₄,C₂H₂",
    "H2 (ppm),CH4 [µl/l],C2H6_ppm,C2H4ppmv,C2 H2（μL/L）",
    "Hydrogen (H2),Methane CH4,DissolvedEthane,Ethene,C2H2 - Acetylene",
    "Hidrógeno,Metano,Etano,Etileno,Acetileno",
    "Hidrogênio,METANO,Etano,Eteno,Etino",
    "Hydrogène,Méthane,Éthane,Éthylène,Acétylène",
    "Wasserstoff,Methan,Äthan,Ethen,Azetylen",
    "Wasserstoffgehalt,Methangehalt,Ethangehalt,Ethenkonzentration,Ethingehalt",
    "氢气,甲烷,乙烷,乙烯,乙炔",
    "氢气H2(μL/L),甲烷含量,乙烷 C2H6,乙烯,乙炔",
    "Водород H2,Метан CH4,Этан C2H6,Этилен C2H4,Ацетилен C2H2",
    "MAIN: H2,MAIN: CH4,MAIN: C2H6,MAIN: C2H4,MAIN: C2H2",
    "H2,CH4,C2H6,C2H4,C2H2 (lab)",
    "Hydrogen / H2,CH4 (parts per million),C2H6 ppm value,C2H4 in oil,C2H2 (×10⁻⁶)",
    "H2 (ppm),CH4 (ppm),C2H6 (ppm),C2H4 (ppm),C2H2 (ppm v/v)",
]
DECOYS = [
    "H2 rate",
    "H2 (ppm/day)",
    "CH4/H2",
    "ΔH2",
    "H2 limit",
    "%CH4",
    "H2O",
    "H2 last year",
    "Old H2",
    "Oil Co",
    "N2 blanket",
]


def matrix(source, **options):
    return read_table(source, ReadOptions(**options)).matrix(FAULT_GASES).tolist()


@pytest.mark.parametrize("name", SAME)
def test_layout_gives_the_clean_result(saved, name):
    assert matrix(saved(SAME[name])) == PPM


@pytest.mark.parametrize("header", HEADERS)
def test_gas_names(saved, header):
    assert matrix(saved(f"{header}\n{BODY}")) == PPM


@pytest.mark.parametrize(
    "header",
    [
        "CO,CO 2,O2,N2",
        "Carbon monoxide,CarbonDioxide,Oxigen,Nitrogen",
        "Monóxido de carbono,Dióxido de carbono,Oxígeno,Nitrógeno",
        "Monoxyde de carbone,Dioxyde de carbone,Oxygène,Azote",
        "Oxyde de carbone,Gaz carbonique,Oxygène,Azote",
        "Kohlenmonoxid,Kohlenstoffdioxid,Sauerstoff,Stickstoff",
        "一氧化碳,二氧化碳,氧气,氮气",
    ],
)
def test_names_of_the_other_gases(saved, header):
    readings = read_table(saved(with_column(header, "1,2,3,4", "5,6,7,8")))
    assert readings.matrix(GASES[5:]).tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]


@pytest.mark.parametrize("decoy", DECOYS)
def test_a_column_that_only_mentions_a_gas_is_not_read(saved, decoy):
    readings = read_table(saved(with_column(decoy)))
    assert tuple(readings.ppm) == FAULT_GASES
    assert readings.matrix(FAULT_GASES).tolist() == PPM


SETTLED = {
    "two columns": (with_column("Hydrogen"), '"Hydrogen" or "H2"', "--column H2=", {"columns": {"H2": "h2"}}),
    "one name twice": (with_column("H2"), '"H2" (column 2)', "--column H2=1", {"columns": {"H2": "2"}}),
    "unknown name": (CLEAN.replace("CH4", "Marsh"), "no CH4", "--column CH4=", {"columns": {"CH4": "Marsh"}}),
    "no known name": (
        "a,b,c,d,e\n" + BODY,
        "no header",
        "--column",
        {"columns": dict(zip(FAULT_GASES, "abcde", strict=True))},
    ),
    "only a rate": (CLEAN.replace("CH4", "CH4 rate"), "no CH4", '"CH4 rate"', {"columns": {"CH4": "2"}}),
    "two sheets": ({"A": SHEET[:2], "B": SHEET}, '"A", "B"', "--sheet", {"sheet": "B"}),
    "thousands": (HEAD + '"12,5",8,3,1.5,0\n"1,250",95,12,4,0.5', "row 3", "--decimal", {"decimal": "point"}),
    "ppb": (
        CLEAN.replace("CH4", "CH4 (ppb)").replace(",8,", ",8000,").replace("95", "95000"),
        '"CH4 (ppb)"',
        "--unit CH4=ppb",
        {"units": {"": "ppb"}},
    ),
    "unit in a row": (HEAD + ",%,,,\n" + BODY, '"CH4 %"', "--unit", {"units": {"CH4": "ppm"}}),
    "unit above": ("ppm,%,ppm,ppm,ppm\n" + CLEAN, '"CH4 %"', "--unit", {"units": {"": "ppm"}}),
    "unit in a title": ("Values in vol%\n" + CLEAN, "the title", "--unit", {"units": {"": "ppm"}}),
    "unit in a column": (with_column("Units", "ppb", "ppb"), '"Units"', "--unit", {"units": {"": "1"}}),
    "unit by mass": (CLEAN.replace("CH4", "CH4 mg/kg"), "mg/kg", "FACTOR", {"units": {"CH4": "1"}}),
    "second table": ("CH4,H2,C2H6,C2H4,C2H2\n1,2,3,4,5\n\n" + CLEAN, "row 4", "--header-row", {"header_row": 4}),
    "cp1252": (with_column("Süd").encode("cp1252"), "utf-8", "--encoding cp1252", {"encoding": "cp1252"}),
    "utf-16": (CLEAN.encode("utf-16"), "utf-8", "--encoding utf-16", {"encoding": "utf-16"}),
}


@pytest.mark.parametrize("name", SETTLED)
def test_ambiguity_names_the_place_and_the_option_that_settles_it(saved, name):
    content, place, option, options = SETTLED[name]
    with pytest.raises(InputError, match=f"{re.escape(place)}.*{re.escape(option)}"):
        matrix(saved(content))
    assert matrix(saved(content), **options) == PPM


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "is empty"),
        ("\n \n,,\n", {}, "is empty"),
        ({"Sheet": []}, {}, "is empty"),
        (HEAD, {}, "no readings"),
        (BODY, {}, "no header"),
        (bytes(range(256)), {}, "neither a workbook nor"),
        (b"PK\x03\x04 cut short", {}, "damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), {}, "damaged"),
        (HEAD + FIRST + '"1250,95,12,4,0.5\n' + FIRST, {}, "row 3.*quotes"),
        (HEAD + BODY.replace(".", ","), {}, "do not line up"),
        (CLEAN.replace("C2H6", "Ethane (C2H4)"), {}, r"no C2H6.*Ethane \(C2H4\)"),
        (",Gassing rate (ppm/day),,,,\n" + with_column("id"), {}, "H2 Gassing rate"),
        ("Gas,May\nH2,1,250\nCH4,1\nC2H6,1\nC2H4,1\nC2H2,1\n", {}, "rows 2 and 3 differ"),
        ("Gas,May,Unit\n" + "".join(f"{gas},1,ppb\n" for gas in FAULT_GASES), {}, "--unit H2=ppb"),
        (with_column("Unit", "ppm", "ppb"), {}, "mixes units"),
        (CLEAN + "ppb,ppb,ppb,ppb,ppb\n" + BODY, {}, "other columns or units"),
        (CLEAN, {"encoding": "klingon"}, "not a text encoding"),
        (CLEAN, {"columns": {"H2": "CH4"}}, "both be read"),
        (CLEAN, {"columns": {"H2": "nowhere"}}, 'no column "nowhere"'),
        (CLEAN, {"columns": {"Xe": "H2"}}, "Xe is not a gas"),
        (CLEAN, {"units": {"": "furlongs"}}, "--unit furlongs"),
        (CLEAN, {"header_row": 9}, "no row 9"),
        ({"A": SHEET}, {"sheet": "B"}, 'no sheet "B", only "A"'),
    ],
)
def test_refusal_names_the_cause(saved, content, options, cause):
    with pytest.raises(InputError, match=cause):
        matrix(saved(content), **options)


@pytest.mark.parametrize("slipped", ["1,12,5,8,3,1.5,0,", "1,12,5,8,3,1.5,0,x", "1,8,3,1.5,0,7"])
def test_a_row_with_a_cell_too_many_or_too_few_is_not_read(saved, slipped):
    readings = read_table(saved(f"id,{HEAD.strip()},CO\n1,{FIRST.strip()},7\n{slipped}\n2,{SECOND.strip()},\n"))
    assert np.isnan(readings.matrix(FAULT_GASES)).all(axis=1).tolist() == [False, True, False]
    assert "row 3" in readings.problems["H2"]


def test_doubt_about_a_gas_that_is_not_needed_only_leaves_it_out(saved):
    path = saved(with_column("O2 (%)", "2", "3"))
    readings = read_table(path)
    assert "O2" not in readings.ppm
    assert any("--unit O2=%" in note for note in readings.notes)
    assert read_table(path, ReadOptions(units={"O2": "%"})).ppm["O2"].tolist() == [20_000, 30_000]


def test_notes_say_what_was_read_and_what_was_left_out(saved):
    text = "Title\nid,Hydrogen,CH4,C2H6,C2H4,C2H2\na,1,<1,ND,oops,5\n\nTotal,1,0,0,0,5\n"
    readings = read_table(saved(text))
    assert readings.notes[0].endswith('lab.csv: H2 = "Hydrogen", CH4, C2H6, C2H4, C2H2.')
    assert readings.notes[1:] == (
        "Left out as empty: row 4.",
        "Left out as a total, a limit or the like: row 5.",
        'C2H4 is negative or not a number: "oops" in row 3.',
        "Below detection, and read as 0: 2 cells.",
    )


def test_a_dated_reading_from_a_place_called_total_is_kept(saved):
    assert matrix(saved(with_column("Client,Date", "Total,2024-01-05", "Total,2024-02-05"))) == PPM


@pytest.mark.parametrize("name", ["H2 (ppm/Tag)", "H2 ppm/mes", "H2-Gasungsrate", "H2 sensor temperature", "氢气报警"])
def test_a_rate_or_the_like_is_not_read_even_alone(saved, name):
    with pytest.raises(InputError, match="no H2 column"):
        matrix(saved(CLEAN.replace("H2,", f"{name},", 1)))


def test_rows_that_only_look_like_limits_or_remarks_are_kept(saved):
    assert matrix(saved(with_column("Comment", "within limits", "over limit"))) == PPM
    assert len(matrix(saved(CLEAN + ",,,,ND\n<LOD,1,1,1,1\n"))) == 4


def test_a_column_of_gas_names_does_not_turn_the_table(saved):
    assert matrix(saved(f"Key gas,{HEAD}" + "".join(f"{gas},{FIRST}" for gas in GASES))) == PPM[:1] * 9
    assert len(read_table(saved("H2,Key gas\n" + "5,H2\n" * 8), gases=["H2"])) == 8


def test_export_details_do_not_name_a_column(saved):
    assert read_table(saved("Transformer:,T1\n" + with_column("")), roles=["transformer"]).transformers is None


def test_data_frames_and_dicts():
    columns = dict(zip(["Hydrogen", *FAULT_GASES[1:]], np.transpose(PPM), strict=True))
    assert matrix(columns) == matrix(pl.DataFrame(columns)) == matrix(pd.DataFrame(columns)) == PPM
    frame = pd.DataFrame(dict.fromkeys(FAULT_GASES, (1.234, None)), index=pd.to_datetime(["2024-02-01", "2024-03-01"]))
    readings = read_table(frame, roles=["time"])
    np.testing.assert_equal(readings.ppm["H2"], [1.234, np.nan])
    assert readings.times.astype(str).tolist() == ["2024-02-01T00:00:00", "2024-03-01T00:00:00"]
    with pytest.raises(InputError, match="Cannot read a ndarray"):
        read_table(np.array(PPM))


@pytest.mark.parametrize(
    ("header", "cells", "groups"),
    [
        ("Transformer ID", ["T1", "T2", " T1"], {"T1": [0, 2], "T2": [1]}),
        ("Serial No.,Transformador", ["1,A", "2,B", "3,A"], {"A": [0, 2], "B": [1]}),
        ("Transformer,Transformer name", ["1,A", "2,B", "1,A"], {"1": [0, 2], "2": [1]}),
        ("Equipment", ["TX-1", "TX-2", "TX-1"], {"TX-1": [0, 2], "TX-2": [1]}),
        ("Equipment", ["Reactor", "Bushing", "Reactor"], {"": [0, 1, 2]}),
        ("Asset", ["North", "South", "North"], {"North": [0, 2], "South": [1]}),
        ("Unit", ["ml/m3", "ml/m3", "ml/m3"], {"": [0, 1, 2]}),
        ("equipnum,tank", ["T1,Main", "T1,LTC", "T1,Main"], {"Main T1": [0, 2], "LTC T1": [1]}),
        ("Transformer type", ["A", "B", "A"], {"": [0, 1, 2]}),
        ("变压器名称", ["T1", "", "T2"], {"T1": [0, 1], "T2": [2]}),
        ("Transformer", ["T1", "T1", ""], {"T1": [0, 1], "": [2]}),
        ("Substation,Transformer", ["East,T1", "West,T1", "East,T1"], {"East T1": [0, 2], "West T1": [1]}),
    ],
)
def test_a_fleet_is_grouped(saved, header, cells, groups):
    readings = read_table(
        saved(f"{header},{HEAD}" + "".join(f"{cell},{FIRST}" for cell in cells)), roles=["transformer"]
    )
    assert {name: rows.tolist() for name, rows in readings.groups().items()} == groups


def test_limits(saved, monkeypatch):
    with pytest.raises(InputError, match="limit of 5,000,000 rows"):
        matrix(saved(CLEAN + "\n" * 5_000_000))
    with pytest.raises(InputError, match="limit of 2,000 columns"):
        matrix(saved(CLEAN + "," * 3000))
    path = saved({"A": SHEET})
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/worksheets/sheet2.xml", '<worksheet><dimension ref="A1:XFD1048576"/>')
    with pytest.raises(InputError, match="limit of 100,000,000 cells"):
        matrix(path)
    monkeypatch.setattr(grid, "MAX_BYTES", 6000)
    with pytest.raises(InputError, match="limit of 6,000 bytes"):
        matrix(saved(CLEAN * 200))
    with pytest.raises(InputError, match="bytes unpacked"):
        matrix(saved({"A": SHEET}))


@pytest.mark.parametrize(
    ("name", "encoding", "rows", "gases", "measured"),
    [
        ("monitor-uk.csv", "utf-8", 14_292, 8, 7936),
        ("monitor-u5a.csv", "utf-8", 3884, 8, 3884),
        ("as-saved/health-index.csv", "utf-8", 470, 9, 470),
        ("as-saved/costa-rica-lab.csv", "cp1252", 1866, 9, 1866),
        ("as-saved/chinese-labels.xlsx", "utf-8", 570, 5, 570),
    ],
)
def test_real_files_work_unedited(name, encoding, rows, gases, measured):
    readings = read_table(real_data(name), ReadOptions(encoding=encoding), roles=["time", "transformer"])
    assert (len(readings), len(readings.ppm), readings.problems) == (rows, gases, {})
    assert np.isfinite(readings.matrix(list(readings.ppm))).all(axis=1).sum() == measured
    if name.startswith("monitor"):
        assert (np.diff(readings.times) <= np.timedelta64(0)).all()
