"""Long files take the compiled rule, which must give the reference's answers."""

import numpy as np
import polars as pl
import pytest

from dgaforge.host_tools.fleet import stepping
from dgaforge.host_tools.fleet.histories import replay
from dgaforge.trainer.errors import CheckError
from tests.benchmarks.predict import write_histories
from tests.models import example

LIMITS = {"transformer": ["TX-1", "TX-2", "TX-70"], "watch_h2": [5, 5, 7], "fault_h2": [9, 9, 11]}


@pytest.fixture
def fleet(tmp_path):
    """Laboratory samples, and the same with hours between them instead of days."""
    write_histories(tmp_path / "fleet.csv", 100, 20)
    table = pl.read_csv(tmp_path / "fleet.csv", try_parse_dates=True)
    hours = pl.from_epoch(pl.col("Sample date").to_physical().cast(pl.Int64) * 100 + 10**9)
    dense = table.with_columns(hours, Transformer="M" + pl.col("Transformer"))
    return pl.concat([table, dense], how="diagonal_relaxed")


@pytest.mark.parametrize("missing", [(), ("gcc",), ("gcc", "zig")])
def test_the_answers_are_the_same_with_any_compiler_or_none(fleet, monkeypatch, missing):
    expected, built, compiled = replay(fleet, example(), limits=LIMITS).table, [], stepping.compiled

    def attempt(*arguments):
        if arguments[-1] in missing:
            raise (CheckError if len(missing) == 1 else OSError)("broken")
        built.append(compiled(*arguments))
        return built[-1]

    monkeypatch.setattr(stepping, "COMPILED_STEPS", 1)
    monkeypatch.setattr(stepping, "compiled", attempt)
    assert replay(fleet, example(), limits=LIMITS).table.equals(expected)
    assert len(built) == (len(missing) < 2) and expected["verdict"].n_unique() >= 3


def test_a_difference_from_the_reference_is_an_error(fleet, monkeypatch):
    monkeypatch.setattr(stepping, "COMPILED_STEPS", 1)
    monkeypatch.setattr(stepping, "_reference", lambda *_: np.ones((stepping.CHECKED_STEPS, 8)))
    with pytest.raises(CheckError, match="differs from its reference"):
        replay(fleet, example())
