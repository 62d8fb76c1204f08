"""Transformers are never merged, nor dates lost, in silence, whatever the columns are called."""

import json

import numpy as np
import polars as pl
import pytest

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import FAULT_GASES
from dgaforge.trainer.reading import ReadOptions, read_table, read_typed
from tests.support import real_data

HEAD = "H2,CH4,C2H6,C2H4,C2H2"
LOW, HIGH = "11,6,3,2,0", "700,180,25,260,90"
ROLES = ("time", "transformer")


@pytest.fixture
def read(saved):
    def read(*lines, lenient=False, **options):
        roles = {"optional_roles" if lenient else "roles": ROLES}
        return read_table(saved("\n".join(lines)), ReadOptions(**options), **roles)

    return read


def days(readings):
    return readings.times.astype("datetime64[D]").astype(str).tolist()


def interleaved(names, gases, same_day):
    return [
        f"2024-{month:02}-{1 if same_day else 1 + 9 * at:02},{name},{reading}"
        for month in (2, 5, 8, 11)
        for at, (name, reading) in enumerate(zip(names, gases, strict=True))
    ]


@pytest.mark.parametrize(
    ("names", "gases", "same_day"),
    [
        (["Mill", "Quay"], [LOW, HIGH], True),
        (["Mill", "Quay"], [LOW, HIGH], False),
        (["Mill", "Quay"], [LOW, "12,7,3,2,0"], True),
        (["T1", "T2", "T3"], [LOW, "12,7,3,2,0", "9,7,4,2,0"], False),
    ],
)
def test_a_column_of_repeating_names_is_found_under_any_header(read, names, gases, same_day):
    readings = read(f"When,Thing,{HEAD}", *interleaved(names, gases, same_day))
    assert readings.transformers.tolist() == names * 4 and days(readings)[0] == "2024-02-01"
    assert any('"Thing" is taken to name' in note for note in readings.notes)


@pytest.mark.parametrize(
    ("header", "names", "found"),
    [
        ("Plant no", [7, 8], True),
        ("Source", ["K-1", "K-2"], True),
        ("Oil temp", [40, 41], False),
        ("Rating", ["Condition 1", "Condition 2"], False),
    ],
)
def test_codes_name_transformers_even_if_their_gases_are_alike(read, header, names, found):
    readings = read(f"Date,{header},{HEAD}", *interleaved(names, [LOW, "13,7,3,2,0"], False))
    assert (readings.transformers is not None) == found


def test_one_missing_name_is_not_taken_for_a_merged_cell(read):
    assert read(f"Unit,{HEAD}", *(f"{name},{LOW}" for name in [*"abc", "", "d"])).transformers[3] == ""


def test_codes_in_merged_cells_are_names_but_occasional_remarks_are_not(read):
    def rows(*cells):
        return (f"{cell},2024-01-{13 + at},{11 + at % 2},6,3,2,0" for at, cell in enumerate(cells))

    assert list(read(f"Bay,Date,{HEAD}", *rows("A-1", "", "", "B-2", "", "")).groups()) == ["A-1", "B-2"]
    assert read(f"Text,Date,{HEAD}", *rows(*["H2 up 5 ppm", "H2 up 5 ppm", "CO up 9 ppm", ""] * 2)).transformers is None


def test_a_name_that_two_places_share_is_kept_apart(read):
    rows = [f"{row},Main 1" for row in interleaved(["Mill", "Quay"], [LOW, HIGH], False)]
    readings = read(f"Date,Yard,{HEAD},Transformer", *rows, f"2024-01-01,Mill,{LOW},Spare")
    assert list(readings.groups()) == ["Main 1 Mill", "Main 1 Quay", "Spare"]


@pytest.mark.parametrize("people", [("Ann", "Raj"), ("crew 1", "crew 2")])
def test_who_took_the_sample_does_not_split_a_history(read, people):
    rows = [f"20{10 + year}-03-01,{people[year % 2]},{10 + 9 * year},6,3,2,0" for year in range(10)]
    alone = read(f"Date,Who,{HEAD}", *rows)
    assert alone.transformers is None and 'If "Who" names several' in alone.notes[-1]
    assert list(read(f"Date,Who,{HEAD},Transformer", *(f"{row},A" for row in rows)).groups()) == ["A"]


@pytest.mark.parametrize(
    ("header", "rows", "advice"),
    [
        ("Date,Pad", interleaved([4001, 4002], [LOW, HIGH], True), 'transformer="Pad"'),
        ("Date,Pad", interleaved([4001, 4002], [LOW, HIGH], False), 'transformer="Pad"'),
        ("Date,Bay", [f"2024-01-13,K-1,{LOW}", f"2024-02-13,K-2,{HIGH}", f"2024-03-13,K-3,{LOW}"], 'transformer="Bay"'),
        ("Date,Ref", interleaved(["x", "x"], [LOW, HIGH], True), "share a time.*transformer=NAME"),
        ("Date,Bay", [f"2024-01-{n + 13},{'ABCDEF'[n]}a,{[HIGH, LOW][n % 2]}" for n in range(6)], 'transformer="Bay"'),
    ],
)
def test_readings_that_do_not_look_like_one_transformers_are_not_made_a_history(read, header, rows, advice):
    with pytest.raises(InputError, match=advice):
        read(f"{header},{HEAD}", *rows)
    lenient = read(f"{header},{HEAD}", *rows, lenient=True)
    assert lenient.times is None and "seems to hold several" in " ".join(lenient.notes)
    assert read(f"{header},{HEAD}", *rows, columns={"transformer": ""}).times is not None


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Drawn", ["01.03.2023", "01.09.2023"]),
        ("Drawn", ["20230301", "20230901"]),
        ("Period", ["Mar 2023", "Sep 2023"]),
        ("Period", ["2023-03", "09/2023"]),
        ("Year,Month,Day", ["2023,3,1", "2023,9,1"]),
        ("Year,Month", ["2023,March", "2023,Sep"]),
        ("Installed,Drawn,Exported", ["1990-01-05,2023-03-01,2024-01-01", "1990-01-05,2023-09-01,2024-01-01"]),
        ("Time,Drawn", ["1,2023-03-01", "2,2023-09-01"]),
    ],
)
def test_dates_are_found_by_their_content(read, header, cells):
    assert days(read(f"{header},{HEAD}", *(f"{cell},{LOW}" for cell in cells))) == ["2023-03-01", "2023-09-01"]


def test_numbers_that_may_be_dates_are_pointed_out(read):
    assert "--column time=1" in read(f"Drawn,{HEAD}", f"44986,{LOW}", f"45170,{LOW}").notes[-1]


def test_two_columns_of_dates_are_a_question(read):
    lines = f"Drawn,Booked,{HEAD}", f"2023-03-01,2023-03-04,{LOW}", f"2023-09-01,2023-09-05,{LOW}"
    with pytest.raises(InputError, match='"Drawn" or "Booked"'):
        read(*lines)
    assert '"Drawn" or "Booked"' in read(*lines, lenient=True).notes[1]


@pytest.mark.parametrize(
    "header",
    [
        ["Date," + ",".join(f"{tank}: {gas} (ppm)" for tank in ("East", "Bank 2") for gas in FAULT_GASES)],
        ["Date," + ",".join(f"{gas}_{tank}" for tank in ("East", "Bank_2") for gas in FAULT_GASES)],
        [",East,,,,,Bank 2,,,,", f"Date,{HEAD},{HEAD}"],
    ],
)
def test_tanks_side_by_side_each_have_a_history(read, header):
    readings = read(*header, f"2024-01-01,{LOW},{HIGH}", f"2024-01-02,,,,,,{HIGH}")
    assert readings.transformers.tolist() == ["East", "Bank 2", "Bank 2"]
    assert readings.ppm["C2H4"].tolist() == [2, 260, 260]
    assert (readings.rows - len(header)).tolist() == [1, 1, 2]


def test_repeat_samples_of_one_gas_to_a_row_are_paired_in_order(read):
    rows = [f"A,2024-05-20,{gas},{base + at}" for at, gas in enumerate(FAULT_GASES) for base in (10, 20)]
    assert read("Unit,Date,Gas,ppm", *rows).matrix(FAULT_GASES).tolist() == [[*range(10, 15)], [*range(20, 25)]]


@pytest.mark.parametrize("above", [[], ["id,a,b,c,d,e"], ["Export of 2024"]])
@pytest.mark.parametrize("header_row", [False, True])
def test_columns_by_number_lose_no_row(read, above, header_row):
    columns = dict(zip(FAULT_GASES, "23456", strict=True))
    readings = read(*above, "3,50,40,30,20,<1", f"4,{LOW}", columns=columns, header_row=1 if header_row else None)
    assert readings.ppm["CH4"].tolist() == [40, 6] and readings.rows[0] == 1 + len(above)


def test_a_header_of_column_numbers_is_not_taken_for_a_reading(read):
    columns = dict(zip(FAULT_GASES, "12345", strict=True))
    with pytest.raises(InputError, match="--header-row 1"):
        read("1,2,3,4,5", LOW, columns=columns)
    assert read("1,2,3,4,5", LOW, columns=columns, header_row=1).ppm["H2"].tolist() == [11]


@pytest.mark.parametrize("row", [10**20, 0, -1])
def test_an_impossible_header_row_is_refused(row):
    with pytest.raises(InputError, match="--header-row is"):
        ReadOptions(header_row=row)


def test_csv_that_sits_in_one_column_of_a_workbook(saved):
    book = saved({"a": [[HEAD.replace(",", ";")], ["1,5;2;3;4;5"]]})
    assert read_table(book).matrix(FAULT_GASES).tolist() == [[1.5, 2, 3, 4, 5]]
    with pytest.raises(InputError, match="whole header in one column"):
        read_table(saved({"a": [[HEAD.replace(",", ";")], [1, "5;2;3;4;5"]]}))


def test_parquet_and_json_records(saved, tmp_path):
    gases = dict(zip(FAULT_GASES, [1.234, 2, 3, 4, None], strict=True))
    records = [{"Unit": "A", "Date": "2024-01-13", **gases}, {"Unit": "B", "Date": "2024-02-01", **gases, "C2H2": "<1"}]
    frame = pl.DataFrame(records).with_columns(pl.col("Date").str.to_datetime(time_unit="ns"))
    frame.write_parquet(tmp_path / "lab.PARQUET")
    nested = [{"Unit": r["Unit"], "Date": r["Date"], "gases": {gas: r[gas] for gas in gases}} for r in records]
    for path in (
        tmp_path / "lab.PARQUET",
        saved(json.dumps(records), "a.json"),
        saved(json.dumps(nested), "b.json"),
        saved("\n".join(map(json.dumps, records)), "c.jsonl"),
    ):
        readings = read_table(path, roles=ROLES)
        np.testing.assert_array_equal(readings.matrix(["H2", "C2H2"]), [[1.234, np.nan], [1.234, 0]])
        assert (days(readings), list(readings.groups())) == (["2024-01-13", "2024-02-01"], ["A", "B"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"%PDF-1.4", "is a PDF document"),
        ("a.docx", b"PK\x03\x04", "word processor"),
        ("a.xyz", b"\xff\xfe\x00", r"is a \.xyz file"),
        ("a.parquet", HEAD, "not Parquet records"),
        ("a.json", "[{", "not JSON records"),
        ("a.json", "12", "not JSON records"),
        ("a.json", "[]", "is empty"),
        ("a.json", '{"rows": [{"H2": 1}]}', "not a list of records"),
    ],
)
def test_other_formats_are_named(saved, name, content, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(content, name))


@pytest.mark.parametrize("cell", [">5000", "> 5 000", "≥5000", ">=5000.0", "＞5000 ppm", '">5,000.0"'])
def test_over_range_is_at_least_the_figure(read, cell):
    readings = read(HEAD, LOW, f"{cell},1,1,1,1")
    assert readings.ppm["H2"].tolist() == [11, 5000] and readings.at_least["H2"].tolist() == [1]


def test_a_typed_reading_takes_signs():
    readings = read_typed("H2=>5000 CH4>300 C2H4>=20 C2H2<0.5")
    assert readings.matrix(["H2", "CH4", "C2H4", "C2H2"]).tolist() == [[5000, 300, 20, 0]]
    with pytest.raises(InputError, match="quote them"):
        read_typed("H2= CH4=3")


@pytest.mark.parametrize(
    ("header", "cell", "mark"),
    [
        ("Oil type", "Envirotemp FR3 (2019 fill)", "ester"),
        ("Medium", "Synthetic ester", "ester"),
        ("Aceite", "Silicona", "silicone"),
        ("Compartment", "OLTC diverter, red", "tap changer"),
        ("Equipment", "Tap changer", "tap changer"),
        ("Transformer", "T7-LTC", "tap changer"),
        ("Transformer", "Ester", None),
        ("Transformer", "Auto 2 with LTC", None),
        ("Kind", "LTC transformer", None),
        ("Tap changer type", "OLTC", None),
        ("Remarks", "OLTC", None),
        ("Town", "Chester", None),
        ("Fluid", "Mineral", None),
    ],
)
def test_what_is_out_of_scope(read, header, cell, mark):
    readings = read(f"{header},{HEAD}", f'"{cell}",{LOW}', f"other,{LOW}")
    assert readings.out_of_scope.to_list() == [mark, None]


def test_a_title_or_an_option_settles_the_scope(read):
    assert read("Fluid: MIDEL 7131", HEAD, LOW).out_of_scope.to_list() == ["ester"]
    assert read(f"Fluid,{HEAD}", f"ester,{LOW}", columns={"fluid": ""}).out_of_scope.to_list() == [None]


def test_sample_numbers_and_ages(read):
    numbered = read(f"Unit,k,Age (years),{HEAD}", f"A,2,31,{LOW}", f"A,1,30,{LOW}", f"B,1,,{LOW}")
    assert numbered.sample_numbers.tolist() == [2, 1, 1]
    np.testing.assert_array_equal(numbered.ages, [31, 30, np.nan])
    assert read(f"Unit,MVA,{HEAD}", f"A,40,{LOW}", f"A,40,{LOW}", f"B,25,{LOW}").sample_numbers is None
    assert read(f"Date,Year of manufacture,{HEAD}", f"2024-01-13,1990,{LOW}").ages.tolist() == [34]


def test_the_real_fleets():
    thai = read_table(real_data("as-saved/thai-fleet.parquet"), roles=ROLES)
    assert len(thai.groups()) == 628 and not np.isnat(thai.times).any()
    lab = read_table(real_data("as-saved/costa-rica-lab.csv"), ReadOptions(encoding="cp1252"), roles=ROLES)
    assert len(lab.groups()) == 106 and lab.sample_numbers[:3].tolist() == [1, 2, 1]


def in_blocks(*units):
    """Each unit's samples in order of time, one unit after another."""
    return [
        f"2024-{month:02}-{1 + at:02},{name.format(month)},{gases}"
        for at, (name, gases) in enumerate(units)
        for month in (2, 5, 8, 11)
    ]


def test_one_name_whose_dates_start_again_is_kept_apart_though_the_gases_are_alike(read):
    readings = read(f"Date,Yard,Transformer,{HEAD}", *in_blocks(("North,T1", LOW), ("South,T1", "14,8,3,2,0")))
    assert readings.transformers.tolist() == ["T1 North"] * 4 + ["T1 South"] * 4


def test_older_samples_added_at_the_end_stay_in_their_history(read):
    rows = [f"{year}-03-01,{'New' if year > 2020 else 'Old'},T1,{year - 2000},6,3,2,0" for year in range(2017, 2025)]
    assert {*read(f"Date,Lab name,Transformer,{HEAD}", *rows[4:], *rows[:4]).transformers} == {"T1"}


@pytest.mark.parametrize(("header", "count"), [("Serial", 2), ("Device", 1)])
def test_a_new_serial_number_is_another_transformer(read, header, count):
    rows = [f"{year}-03-01,T1,{4711 + (year > 2020)},{LOW}" for year in range(2017, 2025)]
    assert len({*read(f"Date,Transformer,{header},{HEAD}", *rows).transformers}) == count


def test_a_column_that_may_part_undated_samples_is_named(read):
    rows = [f"T1,{'Mill' if number < 4 else 'Quay'},{number},{LOW}" for number in range(1, 7)]
    assert any('--column site="Yard"' in note for note in read(f"Transformer,Yard,Sample,{HEAD}", *rows).notes)


@pytest.mark.parametrize(
    ("header", "names", "asked"),
    [
        ("Pos", ["10.1", "10.2"], '"Pos"'),
        ("Label", ["Mill", "Quay"], '"Label"'),
        ("Sample", ["A-{}", "B-{}"], "NAME"),
    ],
)
def test_unlikely_columns_of_names_are_asked_about(read, header, names, asked):
    with pytest.raises(InputError, match=f"--column transformer={asked}"):
        read(f"Date,{header},{HEAD}", *in_blocks(*zip(names, (LOW, HIGH), strict=True)))


def test_a_name_may_be_long(read):
    names = [f"{place} Road 132 / 33 kV grid transformer" for place in ("Mill", "Quay")]
    assert {*read(f"Date,What,{HEAD}", *interleaved(names, [LOW, HIGH], False)).transformers} == {*names}


def test_spellings_of_one_name_are_joined(read):
    names = ["TX-1", "tx 1", "TX1", "TX1-1", "TX11", "P+", "P-"]
    readings = read(f"Transformer,{HEAD}", *(f"{name},{LOW}" for name in names))
    assert readings.transformers.tolist() == ["TX-1"] * 3 + names[3:]


@pytest.mark.parametrize("date", ["2024년 03월 15일", "2024. 03. 15.", "15MAR2024", "15 maart 2024"])
def test_more_forms_of_a_date(read, date):
    assert days(read(f"Drawn,{HEAD}", f"{date},{LOW}")) == ["2024-03-15"]


@pytest.mark.parametrize(
    "dates",
    [("15 Ocak 2023", "20 Temmuz 2023"), ("2023-Q1", "2023-Q3"), ("Jan-23", "Jul-23"), ("15012023", "20072023")],
)
def test_dates_that_cannot_be_read_are_named_and_never_taken_for_transformers(read, dates):
    readings = read(f"Drawn,{HEAD}", *(f"{date},{LOW}" for date in dates * 3), lenient=True)
    assert readings.transformers is None and any('"Drawn" may hold dates' in note for note in readings.notes)


@pytest.mark.parametrize(
    ("header", "cells", "marks"),
    [
        ("Tap type", ["OLTC", "OLTC"], [None, None]),
        ("Fitted", ["OLTC", "none"], [None, None]),
        ("Substation", ["Ester", "Mill"], [None, None]),
        ("Medium", ["Envirotemp FR3 (natural ester)", "Esteröl"], ["ester", "ester"]),
    ],
)
def test_only_what_was_sampled_is_out_of_scope(read, header, cells, marks):
    rows = (f"T{at},{cell},{LOW}" for at, cell in enumerate(cells))
    assert read(f"Transformer,{header},{HEAD}", *rows).out_of_scope.to_list() == marks


def test_a_second_set_of_gases_is_not_passed_over_in_silence(read):
    readings = read(f"{HEAD},{','.join(f'{gas} B' for gas in FAULT_GASES)}", f"{LOW},{HIGH}")
    assert readings.ppm["H2"].tolist() == [11] and any('"H2 B"' in note for note in readings.notes)


@pytest.mark.parametrize(
    "header", ["Idrogeno,Metano,Etano,Etilene,Acetilene", HEAD.replace("C", "\u0421").replace("H", "\u041d")]
)
def test_italian_names_and_cyrillic_formulas(read, header):
    assert read(header, LOW).matrix(FAULT_GASES).tolist() == [[11, 6, 3, 2, 0]]
