"""The judgement around the classifier: its rule, its reference, its registers and its C sources."""

from dgaforge.codegen.monitor.render import render_live, render_monitor
from dgaforge.codegen.monitor.rule import VERDICTS
from dgaforge.codegen.monitor.single import single_verdicts

__all__ = ["VERDICTS", "render_live", "render_monitor", "single_verdicts"]
