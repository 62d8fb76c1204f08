"""Laboratories' reports and database exports: qualifiers apart from numbers, one gas to a row, and headings."""

import numpy as np
import pandas as pd
import pytest

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import FAULT_GASES
from dgaforge.trainer.reading import ReadOptions, read_table, read_training

HEAD = "H2,CH4,C2H6,C2H4,C2H2"
PPM = [12, 8, 3, 1, 0]
VALUES = (12, 8, 3, 1, 2)
SIGNS = ("", "", "", "", "<")


def each(form, separator=","):
    return separator.join(
        form.format(gas=gas, value=value, sign=sign, u="U" * len(sign), ppm=ppm, index=index)
        for index, (gas, value, sign, ppm) in enumerate(zip(FAULT_GASES, VALUES, SIGNS, PPM, strict=True))
    )


def down(header, *forms):
    return "\n".join([header, *(each(form, "\n") for form in forms)]) + "\n"


def read(source, **options):
    return read_table(source, ReadOptions(**options), roles=["time", "transformer"])


def matrix(source, **options):
    return read(source, **options).matrix(FAULT_GASES).tolist()


@pytest.mark.parametrize(
    "content",
    [
        each("{gas} Q,{gas} result") + "\n" + each("{sign},{value}"),
        each("{gas},Flag.{index}") + "\n" + each("{value},{u}"),
        each("Vorzeichen,{gas}") + "\n" + each("{sign},{value}"),
        each("{gas},Unit,Qual") + "\n" + each("{value},ppm,{sign}"),
        each("{gas},") + "\n" + each("{sign},{value}"),
        each("{gas},") + "\n" + each("Result,Qual") + "\n" + each("{value},{u}"),
        "H2,CH4,C2H6,C2H4,,C2H2,\n12,8,3,1,<,2,",
        down("Gas,Qualifier,Result,Unit,RL", "{gas},{sign},{value},ppm,2"),
        down("Gas,Result,RL,Flag", "{gas},{value},2,{u}"),
        down("Gas,,Result", "{gas},{sign},{value}"),
        down("Sample,Analyte,Result,Qualifier", "S1,{gas},{value},{u}"),
    ],
)
def test_a_qualifier_in_its_own_column_is_heeded(saved, content):
    readings = read(saved(content))
    assert readings.matrix(FAULT_GASES).tolist() == [PPM]
    assert "Below detection, and read as 0: 1 cell." in readings.notes


def test_qualifiers_above_range_or_of_no_certain_gas(saved):
    readings = read(saved(f"H2 sign,{HEAD}\n>,5000,8,3,1,0"))
    assert readings.ppm["H2"][0] == 5000 and readings.at_least["H2"].tolist() == [0]
    assert readings.cells.row(0)[:2] == (">", "5000")
    assert matrix(saved(f"{HEAD},,Water\n1,1,1,1,1,<,5")) == [[1] * 5]
    with pytest.raises(InputError, match=r'"Flag" marks .* not of which gas'):
        read(saved("H2,CH4,C2H6,C2H4,Flag,C2H2\n12,8,3,1,<,2"))
    assert any('"Water sign" are not applied' in note for note in read(saved(f"{HEAD},Water sign\n1,1,1,1,1,<")).notes)


@pytest.mark.parametrize(
    "header",
    [
        "Gas,Result,Typical,Action",
        "Gas,15/01/2024,IEEE C57.104,Condition 1",
        "Gas,Resultado,Valor típico,Incertidumbre",
        "Gás,Resultado,Valor de referência,LQ",
        "Gaz,Résultat,Seuil,Valeur typique",
        "Trafo:,T1,Halle 2\nParameter,Messwert,Richtwert,Norm",
        "组分,测定值,注意值,检出限",
    ],
)
def test_a_reports_limits_are_no_readings(saved, header):
    assert matrix(saved(down(header, "{gas},{ppm},150,1"))) == [PPM]


def test_a_reports_earlier_results_are_readings_and_its_units_are_heeded(saved):
    assert len(read(saved(down("Gas,Result,Previous,2023-01-15,Unit", "{gas},1,2,3,ppm")))) == 3
    assert len(read(saved(down("Status,OK,Alarm\nDate,2023-01-15,2024-01-15", "{gas},1,2")))) == 2
    with pytest.raises(InputError, match="--unit H2=ppb"):
        read(saved(down("Gas,Result (ppb)", "{gas},1")))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (down("Sample ID,Analyte,Result,Units,MDL", "1,{gas},{ppm},ppm,{index}", "2,{gas},1,µl/l,{index}"), {}),
        (down("Fecha,Gas,Valor,Nota", "15/01/2024,{gas},{ppm},{u}", "16/01/2024,{gas},1,"), {}),
        (down("设备名称,组分,检测值", "1号,{gas},{ppm}", "2号,{gas},1"), {}),
        (down("Bericht\nLauf,Zeile,Gas,Messwert", "a,1{index},{gas},{ppm}", "b,2{index},{gas},1"), {}),
        ("Probe,Gas,Wert\n" + each("1,{gas},{ppm}\n2,{gas},1", "\n"), {}),
        (
            down("Sample,Gas,Value", ",{gas},{ppm}", ",{gas},1")
            .replace(",H2,12", "A,H2,12")
            .replace("\n,H2", "\nB,H2"),
            {},
        ),
        (down("a,b,c", "x,{gas},{ppm}", "y,{gas},1"), {"columns": {"value": "c", "transformer": "1"}}),
        (down("a,b,ppm", "x,{gas},{ppm}", "y,{gas},1").replace("CH4", "Marsh"), {"columns": {"CH4": "Marsh"}}),
        (down("a,b,c,d\nSample,Gas,ppm", "1,{gas},{ppm}", "2,{gas},1"), {"header_row": 2}),
    ],
)
def test_one_row_for_each_gas_of_each_sample(saved, content, options):
    assert matrix(saved(content), **options) == [PPM, [1] * 5]


def test_gathered_readings_keep_what_their_rows_share(saved):
    text = down("Transformer,Date,Fault,Test,Result", "A,2024-01-05,PD,{gas},{ppm}", "B,2024-01-05,T3,{gas},1")
    path = saved(text + "B,2024-01-05,T3,Water,9\nB,2024-02-05,T3,H2,7\n")
    readings = read(path)
    assert readings.header == ("Transformer", "Date", "Fault", *FAULT_GASES)
    assert (readings.rows.tolist(), readings.transformers.tolist()) == ([2, 7, 13], ["A", "B", "B"])
    np.testing.assert_equal(readings.matrix(["H2", "CH4"])[2], [7, np.nan])
    assert "Left out as no gas: row 12." in readings.notes
    assert read_training(pd.read_csv(path)).labels.tolist() == ["PD", "T3"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (down("Sample,Gas,x", "1,{gas},1", "2,{gas},1"), "--column value="),
        (down("Sample,Gas,Result", "1,{gas},1") + "1,H2,2", 'row 7 gives "H2" again.*--column sample='),
        (down("Date,Gas,Result", "2024-01-1{index},{gas},1", "2024-02-1{index},{gas},2"), "few rows agree"),
        (down("Sample,Gas,Result,Unit", "1,{gas},1,ppm", "2,{gas},1,ppb"), "H2 in several units"),
        (down("Sample,Gas,Result (ppb)", "1,{gas},1", "2,{gas},1"), "--unit H2=ppb"),
        (down("Sample,Gas,Result", "1,{gas},1", "2,{gas},1") + "3,H2,1,5", "do not line up"),
    ],
)
def test_rows_that_cannot_be_gathered_are_refused(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(content))


@pytest.mark.parametrize(
    ("lines", "units"),
    [
        (["H", "North,,,,,", "R", "R", "South,,,,,", "R"], ["North", "North", "South"]),
        (["Transformer oil report", "H", "T1", "R", "Average,1,1,1,1,1", "T2", "R"], ["T1", "T2"]),
        (["Trafo: A 1", "Unit: ppm", "H", "R", "Degassed", "R", "Trafo: B", "H", "R"], ["A 1", "A 1", "B"]),
        (["Transformer:,T1,,,,", "H", "R", "Transformer:,T2,,,,", "H", "R"], ["T1", "T2"]),
        (["TX-1", "H", "R", "", "TX-2", "H", "R"], ["TX-1", "TX-2"]),
        (["Transformer report", "H", "", "R", "Transformer degassed", "R"], None),
        (["Page 1", "H", "R", "Page 2", "H", "R"], None),
        (["H", "Year 2023", "R", "Year 2024", "R"], None),
    ],
)
def test_headings_between_readings_name_the_transformers(saved, lines, units):
    path = saved("\n".join({"H": f"Date,{HEAD}", "R": "2024-01-05,12,8,3,1,0"}.get(line, line) for line in lines))
    readings = read(path)
    assert readings.matrix(FAULT_GASES).tolist() == [PPM] * lines.count("R")
    assert (None if readings.transformers is None else readings.transformers.tolist()) == units
    assert read(path, columns={"transformer": ""}).transformers is None


def test_a_sample_with_no_values_is_no_heading(saved):
    readings = read(saved(f"ID,{HEAD}\nTransformer T1,,,,,\nS1,,,,,\nS2,1,1,1,1,1\nTransformer T2,,,,,\nS3,1,1,1,1,1"))
    assert (readings.rows.tolist(), readings.transformers.tolist()) == ([3, 4, 6], ["T1", "T1", "T2"])
