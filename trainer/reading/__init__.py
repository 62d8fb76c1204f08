"""Reads gas data as laboratories and monitors save it. What is ambiguous is refused, with the option to settle it."""

from dgaforge.trainer.reading.grid import Source
from dgaforge.trainer.reading.options import ReadOptions
from dgaforge.trainer.reading.table import Readings, read_table
from dgaforge.trainer.reading.training import TrainingData, read_training

__all__ = ["ReadOptions", "Readings", "Source", "TrainingData", "read_table", "read_training"]
