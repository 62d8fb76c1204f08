"""What a user can say about a file. Each field is the command-line option of the same name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from dgaforge.trainer.checks import check_range

ROLES = ("time", "transformer", "site", "label", "source", "sample", "value", "age", "built", "fluid", "compartment")
MAX_ROWS = 5_000_000


@dataclass(frozen=True)
class ReadOptions:
    sheet: str | None = None
    encoding: str = "utf-8"
    header_row: int | None = None
    # From a gas or one of `ROLES` to a column's name, its number from 1, or "" for none.
    columns: Mapping[str, str] = field(default_factory=dict)
    # From a gas to its unit. The key "" stands for every gas whose column does not say ppm.
    units: Mapping[str, str] = field(default_factory=dict)
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    # From a label in the file to its class.
    labels: Mapping[str, str] = field(default_factory=dict)
    keep_labels: bool = False
    gases: tuple[str, ...] = ()
    gaps: Literal["drop-gas", "drop-rows"] | None = None

    def __post_init__(self) -> None:
        if self.header_row is not None:
            check_range("--header-row", self.header_row, 1, MAX_ROWS)
