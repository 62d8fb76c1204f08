"""The settings, as users type them and as they may change."""

import pytest

from dgaforge.codegen.monitor.settings import (
    DEFAULTS,
    change_settings,
    default_settings,
    gas_limits,
    parse_settings,
    required_gases,
)
from dgaforge.trainer.errors import InputError
from tests.support import ROOT


def test_a_watch_limit_is_never_set_above_its_fault_limit():
    for typed in (["watch_h2=900"], ["watch_h2=900", "fault_h2=50"], ["watch_h2=100", "fault_h2=50"]):
        with pytest.raises(InputError, match=r"watch_h2 of .* is above fault_h2"):
            change_settings(DEFAULTS, parse_settings(typed))
    settings, notes = change_settings(DEFAULTS, parse_settings(["fault_h2=50"]))
    assert settings == {**DEFAULTS, "watch_h2": 5000, "fault_h2": 5000}
    assert notes == ["watch_h2 is lowered to 50 ppm, with its fault limit."]


def test_the_required_gases_are_those_of_the_model():
    assert required_gases(default_settings(["C2H4", "CH4", "CO"])) == ["CH4", "C2H4"]
    assert default_settings(["CO", "CO2"]) == DEFAULTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("watch_h3=5", "watch_h2"),
        ("watch_h2", "0.01 ppm to 1000000 ppm"),
        ("watch_h2=0", "takes"),
        ("watch_h2=nan", "takes"),
        ("fault_c2h2=2,5", "takes"),
        ("rise_h2=10001", "10000 ppm"),
        ("stale_hours=1.5", "steps of 1 hour"),
        ("required_gases=CO", "out of H2"),
    ],
)
def test_bad_settings_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_settings([text])


def test_settings_as_users_type_them():
    typed = ["Watch-H2 = 120 ppm", "fault_c2h2=1.15", "required_gases=H2, c2h2"]
    assert parse_settings(typed) == {"watch_h2": 12000, "fault_c2h2": 115, "required_gases": 0b10001}


def test_the_manual_gives_the_defaults():
    manual = (ROOT / "docs" / "alarm.md").read_text(encoding="utf-8")
    for kind in ("watch", "fault", "rise", "creep", "lab_rise", "severe"):
        assert " | ".join([f"`{kind}_`", *(f"{limit / 100:g}" for limit in gas_limits(DEFAULTS, kind))]) in manual
