"""The judgement around the classifier: its rule, its reference, its registers and its C sources."""

from dgaforge.codegen.monitor.rule import VERDICTS
from dgaforge.codegen.monitor.single import single_verdicts

__all__ = ["VERDICTS", "single_verdicts"]
