"""The judgement around the classifier: its rule, its reference and its C sources."""

from dgaforge.codegen.monitor.render import render_monitor
from dgaforge.codegen.monitor.rule import VERDICTS

__all__ = ["VERDICTS", "render_monitor"]
