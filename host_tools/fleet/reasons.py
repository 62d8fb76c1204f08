"""The reason of each reading. A million readings have few different reasons, so each is worded only once."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dgaforge.codegen.monitor.rule import Judgement, Reason
from dgaforge.codegen.monitor.settings import show_ppm
from dgaforge.codegen.monitor.words import reason_words
from dgaforge.trainer.gases import UNITS_PER_PPM, Ints

QUIET = "no gas above its watch limit"
_ANY_LEVEL = 123_456_789  # stands in a wording for the level


class Reasons:
    """Some wordings, and for each reading which of them it has. It starts from the fields of the rule's judgements."""

    def __init__(self, fields: NDArray[np.int32]) -> None:
        column = dict(zip(Judgement._fields, fields.T, strict=True))
        level = np.isin(column["reason"], (Reason.SEVERE, Reason.STEADY))
        kinds = column | {"amount": np.where(level, _ANY_LEVEL, column["amount"])}
        firsts, self._which = _distinct(pl.DataFrame(kinds))
        judgements = (Judgement(*row) for row in zip(*(each[firsts].tolist() for each in kinds.values()), strict=True))
        self._texts = pl.Series("reason", [reason_words(judgement) or QUIET for judgement in judgements])
        parts = pl.col("reason").str.split(show_ppm(_ANY_LEVEL))
        self.reword(np.flatnonzero(level), parts.list.join(ppm_words(pl.col("amount"))), amount=column["amount"])

    def reword(self, rows: Ints, words: pl.Expr, **facts: pl.Series | NDArray[np.generic]) -> None:
        """Give `rows` new `words`, which may use their present `reason`, and `facts` that have a code for each row."""
        if not len(rows):
            return
        table = pl.DataFrame({"reason": self._which[rows]} | {name: each[rows] for name, each in facts.items()})
        firsts, which = _distinct(table)
        table = table[firsts].with_columns(reason=self._texts.gather(table["reason"].gather(firsts)))
        self._which[rows] = len(self._texts) + which
        self._texts = pl.concat([self._texts, table.with_columns(reason=words)["reason"]], rechunk=True)

    def column(self) -> pl.Series:
        return self._texts.gather(self._which)


def ppm_words(units: pl.Expr) -> pl.Expr:
    """Word a column of levels as `show_ppm` does."""
    return (units / UNITS_PER_PPM).round(2).cast(pl.String).str.strip_suffix(".0") + " ppm"


def _distinct(table: pl.DataFrame) -> tuple[Ints, NDArray[np.int32]]:
    """Return the first row of each kind, and each row's kind. The columns' ranges multiply to less than 64 bits."""
    key = np.zeros(table.height, np.int64)
    for column in table:
        codes = column.to_physical().to_numpy()
        key *= int(codes.max()) + 1
        key += codes
    keys = pl.DataFrame({"key": key}).with_row_index()
    first = keys.select(pl.col("index").first().over("key")).to_series().to_numpy()
    leads = first == np.arange(len(first), dtype=np.uint32)
    return np.flatnonzero(leads), leads.cumsum(dtype=np.int32)[first] - 1
