from collections import Counter

import pytest

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import FAULT_GASES
from dgaforge.trainer.reading import ReadOptions, read_training
from tests.support import real_data

HEAD = "H2,CH4,C2H6,C2H4,C2H2"


def with_gaps(gaps):
    """Twenty readings, of which the first `gaps` have no CO."""
    return f"{HEAD},CO,label\n" + "".join(f"{n},2,3,4,5,{'' if n < gaps else 6},T{n % 2 + 1}\n" for n in range(20))


@pytest.mark.parametrize(
    ("gaps", "options", "shape", "note"),
    [
        (2, {}, (18, 6), "CO is missing in 2 of 20 readings, so those rows are dropped"),
        (3, {}, (20, 5), "so the gas is dropped (the other choice is --gaps drop-rows)"),
        (2, {"gaps": "drop-gas"}, (20, 5), "the gas is dropped"),
        (9, {"gaps": "drop-rows"}, (11, 6), "with no CO: 9 rows (2, 3,"),
        (20, {"gaps": "drop-rows"}, (20, 5), "the gas is dropped."),
        (9, {"gases": ("CO", "H2")}, (11, 2), "Using 11 readings of H2, CO"),
    ],
)
def test_gaps_get_a_stated_choice_and_no_fill(saved, gaps, options, shape, note):
    data = read_training([saved(with_gaps(gaps))], ReadOptions(**options))
    assert data.ppm.shape == shape
    assert data.ppm[:, 0].tolist() == list(range(20 - shape[0], 20))
    assert note in " ".join(data.notes)


def test_several_files_are_joined_by_gas_name_and_by_class(saved):
    first = saved(f"Transformer,{HEAD},Fault\nA,1,2,3,4,5,D1\nB,1,2,3,4,5,\nC,0,0,0,0,0,N\n", "first.csv")
    second = saved("C2H2;C2H4;C2H6;CH4;H2;class;source\n1;2;3;4;5,5;LED;lab\n1;2;3;4;5;OH1;\n", "second.csv")
    data = read_training([first, second])
    assert data.ppm.tolist() == [[1, 2, 3, 4, 5], [5.5, 4, 3, 2, 1], [5, 4, 3, 2, 1]]
    assert data.labels.tolist() == ["D1", "D1", "T12"]
    assert data.transformers.tolist() == ["A", "", ""]
    assert data.sources.tolist() == ["first.csv", "lab", "second.csv"]
    assert "no label: row 3" in (notes := " ".join(data.notes)) and "every gas zero: row 4" in notes
    assert read_training(second).classes == ("LED", "OH1")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{HEAD},remarks\n1,2,3,4,5,PD\n", 'no label column.*--column label=NAME.*"remarks"'),
        (f"{HEAD},class,fault\n1,2,3,4,5,PD,T1\n", 'label could be "class" or "fault"'),
        (f"{HEAD},label\n1,2,3,4,5,PD\n2,2,3,4,5,pd\n", 'one class "PD"'),
        (f"{HEAD},label\n1,2,3,4,5,PD\n1,-2,3,4,5,T1\n", 'CH4 is negative or not a number: "-2" in row 3'),
        (f"{HEAD},label\n1,2,3,4,high,PD\n1,2,3,4,5,T1\n", '"high" in row 2'),
        (f"{HEAD},label\n1,2,3,4,5,PD\n1,2,3,4,5,T1\n1,2,3,T1\n", "do not line up.*row 4"),
        (f"{HEAD},label\n,,,,,PD\n1,2,3,4,5,?\n", "No labelled, complete reading"),
        (f"{HEAD},label\n" + "".join(f"1,2,3,4,5,case {n}\n" for n in range(300)), "over 250 different labels"),
        (f"{HEAD},label\n1,2,3,4,5,{'x' * 500}\n", "limit of 200 characters"),
    ],
)
def test_bad_training_data(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_training([saved(content)])


def test_scoring_takes_the_models_gases_and_one_class(saved):
    path = saved(f"{HEAD},CO,label\n1,2,3,4,5,broken,PD\n1,,3,4,5,6,PD\n")
    assert read_training([path], model_gases=FAULT_GASES).ppm.tolist() == [[1, 2, 3, 4, 5]]
    with pytest.raises(InputError, match="no CO2 column"):
        read_training([path], model_gases=("H2", "CO2"))


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("ieee201.csv", {"PD": 16, "D1": 49, "D2": 54, "T1": 19, "T12": 16, "T2": 9, "T3": 38}),
        ("pool.csv", {"N": 588, "PD": 139, "D1": 267, "D2": 226, "T1": 96, "T2": 98, "T3": 430, "T12": 41}),
        ("as-saved/chinese-labels.xlsx", {"N": 140, "PD": 83, "D1": 55, "D2": 87, "T12": 113, "T3": 92}),
    ],
)
def test_real_labels(name, counts):
    assert Counter(read_training([real_data(name)]).labels) == counts
