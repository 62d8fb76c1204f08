import re

from dgaforge.codegen.device.boards import load_board
from dgaforge.codegen.device.sources import render_firmware
from dgaforge.host_tools.cores.compilers import find_compiler
from tests.models import example
from tests.support import ROOT, need

DRIVER = "void set_lamp(bool); bool button_pressed(), pump_has_failed(), take_new_sample(uint32_t *);"


def test_the_manuals_example_calls_the_c_functions_from_cpp(tmp_path):
    need("g++")
    for path, text in render_firmware(example(), load_board("nrf51")).items():
        if path.startswith("src/"):
            (tmp_path / path.removeprefix("src/")).write_text(text, encoding="utf-8")
    [code] = re.findall(r"```c\n(.*?)```", (ROOT / "docs" / "monitor.md").read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "sensor.cpp").write_text(f"#include <stdint.h>\n{DRIVER}\n{code}", encoding="utf-8")
    find_compiler("portable", "gcc").run("-Wall", "-Wextra", "-Werror", "-S", "sensor.cpp", cwd=tmp_path)
    names = set(re.findall(r"\w*dga_\w+", (tmp_path / "sensor.s").read_text(encoding="utf-8")))
    assert names == {"dga_port_sensor", "dga_maker_verdict", "dga_maker_acknowledge", "dga_maker_sensor_fault"}
