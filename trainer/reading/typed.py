"""Reads one reading as it is typed on a command line."""

import re

from dgaforge.trainer.errors import InputError
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.reading.names import gas_name
from dgaforge.trainer.reading.read_options import ReadOptions
from dgaforge.trainer.reading.table import Readings, read_table
from dgaforge.trainer.wording import quoted


def read_typed(text: str, options: ReadOptions | None = None) -> Readings:
    """Read "H2=120 CH4=35 C2H2<0.5 C2H4>5000". A value takes every form that a cell does."""
    rest, *parts = re.split(r"(?:^|[\s,;]+)([^\W\d]\w*)\s*(?:=|(?=[<>≤≥]))", text.strip(" ,;"))
    names, values = parts[::2], [value.strip() for value in parts[1::2]]
    gases = [name.gas if (name := gas_name(typed)) and name.exact else None for typed in names]
    if rest or None in gases or not gases:
        wrong = names[gases.index(None)] if None in gases and not rest else rest
        raise InputError(f"{quoted(wrong)} is not a gas. Write a reading as GAS=PPM, with {', '.join(GASES)}.")
    if repeated := [gas for gas in gases if gases.count(gas) > 1]:
        raise InputError(f"{repeated[0]} is given twice.")
    if "" in values:
        empty = names[values.index("")]
        raise InputError(f'{empty} has no value. A shell takes > and < for itself, so quote them: "{empty}=>5000".')
    readings = read_table(dict(zip(names, values, strict=True)), options, gases=())
    for gas in readings.problems:
        raise InputError(f"{gas} is negative or not a number: {quoted(values[gases.index(gas)])}.")
    return readings
