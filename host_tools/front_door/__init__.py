"""Train dissolved-gas classifiers, generate fixed-point firmware, and prove that it matches Python.

The public names are those that `__init__.pyi` imports. Each is loaded when it is first used.
"""

import ast as _ast
from importlib import import_module as _import_module
from pathlib import Path as _Path

_HOMES = {
    alias.name: str(line.module)
    for line in _ast.parse(_Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(line, _ast.ImportFrom)
    for alias in line.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'dgaforge' has no attribute {name!r}")
    return getattr(_import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
