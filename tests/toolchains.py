"""Compilers for tests, which skip when the machine lacks one."""

import pytest

from dgaforge.host_tools.cores.compilers import find_compiler
from dgaforge.host_tools.cores.simavr_core import Avr
from dgaforge.trainer.errors import UnavailableError


def toolchain(cpu, family=None, *flags, hard_float=False):
    """Return a compiler whose code can also be run here."""
    try:
        if cpu == "avr":
            Avr("atmega328p")
        return find_compiler(cpu, family, hard_float=hard_float).with_flags(*flags)
    except UnavailableError as error:
        pytest.skip(str(error))
