"""What a network's inputs mean. The float model evaluates these definitions, and the quantiser lowers them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import Floats, condition


@dataclass(frozen=True)
class Feature:
    """One input. With r = total(gases) / total(over), or total(gases) in ppm when `over` is empty:

    - `log` is log2(r);
    - `share` is r, where `gases` is part of `over`;
    - `step` is tanh(gain * log2(r / limit));
    - `ppm` is one gas as it is. It cannot be mixed with the other kinds.
    """

    kind: Literal["log", "share", "step", "ppm"]
    gases: tuple[str, ...]
    over: tuple[str, ...] = ()
    limit: float = 1.0
    gain: float = 1.0


@dataclass(frozen=True)
class Features:
    """The inputs of one model. `offset`, in ppm, is added to each gas of a total, so that zero has a logarithm."""

    gases: tuple[str, ...]
    items: tuple[Feature, ...]
    offset: float = 1.0

    def __post_init__(self) -> None:
        if not 0.01 <= self.offset <= 1000 or condition(self.offset) != self.offset:
            raise InputError(f"The logarithm's offset is {self.offset}; use a multiple of 0.01 up to 1000 ppm.")
        if self.raw and self.items != tuple(Feature("ppm", (gas,)) for gas in self.gases):
            raise InputError("Raw ppm inputs must be one for each gas, in order, with no other feature.")
        for item in self.items:
            if not item.gases or not {*item.gases, *item.over} <= set(self.gases):
                raise InputError(f"{item} needs a gas that is not among {', '.join(self.gases)}.")
            if item.kind == "share" and not set(item.gases) <= set(item.over):
                raise InputError(f"{item} is not a share: its gases must be part of `over`.")

    @property
    def raw(self) -> bool:
        return any(item.kind == "ppm" for item in self.items)

    def transform(self, ppm: ArrayLike) -> Floats:
        """Map readings in ppm, one column for each of `gases`, to one column for each item."""
        values = condition(ppm)
        if self.raw:
            return values
        totals = {gases for item in self.items for gases in (item.gases, item.over) if gases}
        logs = {gases: np.log2((values + self.offset) @ np.isin(self.gases, gases)) for gases in totals}
        columns = []
        for item in self.items:
            log = logs[item.gases] - logs.get(item.over, 0.0)
            if item.kind == "share":
                columns.append(np.exp2(log))
            elif item.kind == "step":
                columns.append(np.tanh(item.gain * (log - np.log2(item.limit))))
            else:
                columns.append(log)
        return np.stack(columns, axis=1)
