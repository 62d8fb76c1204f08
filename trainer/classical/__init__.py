"""The diagnostic methods of IEC 60599 and IEEE C57.104. None of them tells whether there is a fault at all."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from dgaforge.trainer.classical import pentagons, ratios, triangles
from dgaforge.trainer.classical.diagnosis import Diagnosis, gas_columns
from dgaforge.trainer.classical.key_gas import key_gas

__all__ = ["TITLES", "Diagnosis", "diagnose"]

TITLES = {
    "duval_triangle_1": "Duval triangle 1",
    "duval_triangle_4": "Duval triangle 4",
    "duval_triangle_5": "Duval triangle 5",
    "duval_pentagon_1": "Duval pentagon 1",
    "duval_pentagon_2": "Duval pentagon 2",
    "iec_60599": "IEC 60599 ratios",
    "rogers": "Rogers ratios",
    "doernenburg": "Doernenburg ratios",
    "key_gas": "Key gas",
}


def diagnose(ppm: Mapping[str, ArrayLike]) -> dict[str, Diagnosis]:
    """Apply every method in `TITLES` to columns of ppm, by gas name. An absent gas, or NaN, is not measured."""
    gas = gas_columns(ppm)
    first = triangles.TRIANGLE_1.diagnose(gas)
    centroid = pentagons.centroid(gas)
    return {
        "duval_triangle_1": first,
        "duval_triangle_4": triangles.TRIANGLE_4.diagnose(gas).only(first.among("PD", "T1", "T2")),
        "duval_triangle_5": triangles.TRIANGLE_5.diagnose(gas).only(first.among("T2", "T3")),
        "duval_pentagon_1": pentagons.diagnose(pentagons.PENTAGON_1, *centroid),
        "duval_pentagon_2": pentagons.diagnose(pentagons.PENTAGON_2, *centroid),
        "iec_60599": ratios.diagnose(ratios.IEC_60599, gas),
        "rogers": ratios.diagnose(ratios.ROGERS, gas),
        "doernenburg": ratios.diagnose(ratios.DOERNENBURG, gas).only(ratios.doernenburg_applies(gas)),
        "key_gas": key_gas(gas),
    }
