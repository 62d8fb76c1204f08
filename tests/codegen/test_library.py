import json
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dgaforge.codegen.library import check_name, render_library, render_sources
from dgaforge.host_tools.cores.classifier import run_kernel
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.cores.runner import link, run
from dgaforge.host_tools.cores.simavr_core import Avr
from dgaforge.host_tools.generated.folder import generate
from dgaforge.host_tools.vectors.expected import reference_vectors
from dgaforge.host_tools.vectors.saved import write_vectors
from dgaforge.trainer.errors import InputError
from tests.models import example
from tests.support import need
from tests.toolchains import toolchain

ARDUINO = Path("/usr/share/arduino/hardware")


def example_line():
    """What both examples must print for the reading that they hold."""
    model, ppm = example(), [[120, 95, 30, 210, 4.5]]
    return f"{model.predict(ppm)[0]}, {round(100 * model.predict_proba(ppm).max())} %"


def execute(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cmake(source, build, *options, target="all"):
    need("cmake", "make")
    execute("cmake", "-S", source, "-B", build, "-G", "Unix Makefiles", *options)
    execute("cmake", "--build", build, "--target", target)


@pytest.mark.parametrize("name", ["", "OH2-CD", "*/", "正常", "9a", "_a", "a_", "a__b", "a b", "a\n", "../a", "a" * 25])
def test_a_name_that_is_no_identifier_is_refused(name):
    with pytest.raises(InputError, match="cannot be a prefix"):
        render_library(example(), name=name)


@pytest.mark.parametrize("name", ["stdint", "math", "String", "Arduino", "Stream", "print", "all", "aux"])
def test_a_name_that_would_hide_another_is_refused_with_one_that_works(name):
    with pytest.raises(InputError, match=f"Try dga_{name.lower()}"):
        check_name(name)
    check_name(f"dga_{name.lower()}")


def test_no_header_of_arduino_or_its_c_library_can_be_a_name():
    need("arduino-builder")
    folders = [*(ARDUINO / "arduino/avr" / part for part in ("cores", "libraries", "variants"))]
    headers = [*(path for folder in folders for path in folder.rglob("*.h")), *Path("/usr/lib/avr/include").glob("*.h")]
    assert len(headers) > 40
    for header in headers:
        with pytest.raises(InputError):
            check_name(header.stem)


@pytest.mark.parametrize("kernel", ["avr", "portable"])
def test_an_atmega2560_finds_the_constants_behind_large_tables_of_the_user(kernel, tmp_path):
    """The user's object files come first and last in the link, and hold more than the 64 KB that `lpm` reaches."""
    write_vectors(tmp_path / "vectors.c", example(), 8)
    tables = {f"{name}.c": f"#include <avr/pgmspace.h>\nconst char {name}[30000] PROGMEM = {{1}};" for name in "abcxyz"}
    sources = dict(list(tables.items())[:3]) | render_sources(example(), kernel) | tables
    sources["vectors.c"] = (tmp_path / "vectors.c").read_text()
    compiler = replace(toolchain("avr"), flags=("-mmcu=atmega2560", "-Os"))
    image = link(compiler, sources, "dga_classify", "dga_self_test", "dga_check_vectors", *"abcxyz")
    assert image.flash > 180_000
    vectors = reference_vectors(example(), 40)
    np.testing.assert_equal(vars(run_kernel(image, example(), vectors.gas)), vars(vectors.expected))
    assert run(image, "dga_self_test").returned.item() == 1
    assert run(image, "dga_check_vectors").returned.item() == 0


@pytest.mark.parametrize("cpu", ["cortex-m4", "avr"])
def test_two_models_link_into_one_image_even_when_named_by_keywords(cpu):
    models = {"int": example("mlp"), "class": example("hrbf")}
    both = '#include "int.h"\n#include "class.h"\nbool both(void) { return int_self_test() && class_self_test(); }'
    sources = {"both.c": both}
    for name, model in models.items():
        sources |= render_sources(model, cpu, name)
    kept = ["int_classify", "class_classify", "int_monitor_step", "class_monitor_step", "both"]
    image = link(toolchain(cpu, None, "-Os", "-Wall", "-Werror"), sources, *kept)
    assert run(image, "both").returned.item()
    for name, model in models.items():
        vectors = reference_vectors(model, 40)
        np.testing.assert_equal(vars(run_kernel(image, model, vectors.gas, name)), vars(vectors.expected))


def test_a_named_library_keeps_no_trace_of_the_default_prefix():
    for path, text in render_library(example(), "cortex-m0", "tx7").items():
        assert not any(word in path + text for word in ("dga_", "DGA_", "dga.h", "dga.c")), path


def test_the_example_builds_with_cmake_and_prints_the_reference_answer(tmp_path):
    need("cc")
    generate(example(), tmp_path / "my library")
    cmake(tmp_path / "my library", tmp_path / "build", target="dga_example")
    assert execute(tmp_path / "build" / "dga_example").splitlines() == [example_line()]


@pytest.mark.parametrize("abi", ["-mfloat-abi=soft", "-mfloat-abi=hard -mfpu=fpv4-sp-d16"])
def test_cmake_gives_the_library_the_float_abi_of_the_firmware(abi, tmp_path):
    need("arm-none-eabi-gcc")
    generate(example(), tmp_path / "dga", "cortex-m4")
    (tmp_path / "main.c").write_text('#include "dga.h"\nint start(void) { return dga_self_test(); }\n')
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.13)
        set(CMAKE_SYSTEM_NAME Generic)
        set(CMAKE_C_COMPILER arm-none-eabi-gcc)
        set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
        project(firmware C)
        add_subdirectory(dga)
        add_executable(firmware main.c)
        target_compile_options(firmware PRIVATE -mcpu=cortex-m4 {abi} -O1)
        target_link_options(firmware PRIVATE -mcpu=cortex-m4 {abi} -nostartfiles -Wl,-e,start)
        target_link_libraries(firmware PRIVATE dga)
    """)
    cmake(tmp_path, tmp_path / "build")
    image = read_image((tmp_path / "build" / "firmware").read_bytes(), "cortex-m4")
    assert run(image, "start").returned.item() == 1


def test_a_project_with_only_cpp_can_add_the_library(tmp_path):
    need("cc", "c++")
    generate(example(), tmp_path / "dga")
    (tmp_path / "main.cpp").write_text('#include "dga.h"\nint main() { return !dga_self_test(); }\n')
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.13)
        project(program CXX)
        add_subdirectory(dga)
        add_executable(program main.cpp)
        target_link_libraries(program PRIVATE dga)
    """)
    cmake(tmp_path, tmp_path / "build")
    assert execute(tmp_path / "build" / "program") == ""


def test_the_arduino_and_platformio_manifests_describe_the_folder():
    files = render_library(example(), "avr", "tx7")
    arduino = dict(line.split("=", 1) for line in files["library.properties"].splitlines())
    platformio = json.loads(files["library.json"])
    assert arduino.keys() >= {"name", "version", "author", "maintainer", "sentence", "paragraph", "url"}
    assert arduino["name"] == platformio["name"] == "tx7"
    assert arduino["version"] == platformio["version"] == f"1.0.0+{example().identity}"
    assert f"src/{arduino['includes']}" == f"{platformio['build']['includeDir']}/{platformio['headers']}" in files


def test_the_arduino_sketch_builds_for_an_uno_and_prints_the_reference_answer(tmp_path):
    need("arduino-builder")
    toolchain("avr")
    folder, build = tmp_path / "libraries" / "dga", tmp_path / "build"
    generate(example(), folder, "avr")
    build.mkdir()
    places = ["-hardware", ARDUINO, "-tools", ARDUINO, "-libraries", folder.parent, "-build-path", build]
    # Debian keeps the builder's recipes apart, and its Arduino core needs a macro that its avr-gcc lacks.
    debian = ["-hardware", "/usr/share/arduino-builder", "-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9"]
    execute(
        "arduino-builder",
        *places,
        *debian,
        "-fqbn",
        "arduino:avr:uno",
        folder / "examples" / "Classify" / "Classify.ino",
    )
    chip = Avr("atmega328p")
    for section in read_image((build / "Classify.ino.elf").read_bytes(), "avr").sections:
        chip.program(section.load_address, section.data)
    assert chip.run(8_000_000)
    assert chip.sent().decode().splitlines() == [example_line()]
