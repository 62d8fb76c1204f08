"""Reads gas data as laboratories and monitors save it. What is ambiguous is refused, with the option to settle it."""

from dgaforge.trainer.reading.grid import Source
from dgaforge.trainer.reading.labelled import TrainingData, read_training
from dgaforge.trainer.reading.read_options import ReadOptions
from dgaforge.trainer.reading.table import Readings, read_table
from dgaforge.trainer.reading.typed import read_typed

__all__ = ["ReadOptions", "Readings", "Source", "TrainingData", "read_table", "read_training", "read_typed"]
