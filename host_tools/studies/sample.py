"""Saving synthetic readings."""

from os import PathLike
from pathlib import Path

import numpy as np

from dgaforge.host_tools.system.spreadsheet import write_csv
from dgaforge.trainer.gases import GASES
from dgaforge.trainer.synthetic import SOURCE, synthetic_readings


def write_sample(path: str | PathLike[str], rows: int = 268, seed: int = 0) -> None:
    """Write labelled readings in ppm. The `source` column marks each row as synthetic, wherever it is later pasted."""
    ppm, labels = synthetic_readings(rows, seed)
    write_csv(
        Path(path), [*zip(GASES, ppm.T, strict=True), ("label", labels), ("source", np.full(rows, SOURCE))], decimals=1
    )
