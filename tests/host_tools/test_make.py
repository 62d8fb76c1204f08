import json
import shutil
import subprocess
import sys

import pytest

from dgaforge.codegen.model import load_model
from tests.support import ROOT, dgaforge, need, real_data

OUTPUTS = ("firmware.elf", "firmware.hex", "firmware.bin", "manifest.json", "model.json", "src/dga.c", "report.html")


@pytest.fixture(scope="module")
def lab_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("lab") / "lab.csv"
    dgaforge("sample", "-o", path)
    return path


def test_make_needs_no_argument(tmp_path):
    assert "bit for bit on 1,000 vectors" in dgaforge("make", cwd=tmp_path).stdout
    assert all((tmp_path / "dgaforge-out" / name).stat().st_size for name in OUTPUTS)


@pytest.mark.parametrize("kind", ["hrbf", "mlp"])
def test_the_same_data_and_seed_give_the_same_verified_firmware(kind, lab_file, tmp_path):
    arguments = [lab_file, "--kind", kind, "--features", "log", "--folds", 2, "--seed", 3, "--json"]
    first, second = (json.loads(dgaforge("make", *arguments, "-o", tmp_path / name).stdout) for name in "ab")
    assert first["verification"]["outcome"] == "passed"
    assert first["verification"]["compared"] >= 1000
    assert first["training"]["design"]["kind"] == kind
    assert first["build"]["sha256"] == second["build"]["sha256"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", [], "empty"),
        (bytes(range(256)) * 4, [], "lab.csv"),
        (b"H2,CH4,C2H6,C2H4,C2H2\n1,2,3,4,5\n", [], "label"),
        (b"H2,CH4,C2H6,C2H4,C2H2,label\n1,2,3,4,5,PD\n2,2,3,4,5,PD\n", [], "one class"),
        (b"H2,CH4,C2H6,C2H4,C2H2,label\n1,2,3,4,5,PD\n-2,2,3,4,5,T1\n", [], "negative"),
        (b"H2,CH4,C2H6,C2H4,C2H2,label\n1,2,3,4,5,PD\n2,high,3,4,5,T1\n", [], "high"),
        (b"", ["--board", "pdp11"], "pdp11"),
        (b"", ["model.json"], "with -m"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(content, options, message, tmp_path):
    (tmp_path / "lab.csv").write_bytes(content)
    done = dgaforge("make", "lab.csv", *options, cwd=tmp_path, status=2)
    assert message in done.stderr
    assert done.stderr.count("Error:") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["lab.csv"]


def test_training_options_without_data_are_not_ignored(tmp_path):
    assert "labelled readings" in dgaforge("make", "--kind", "hrbf", cwd=tmp_path, status=2).stderr


@pytest.mark.full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_does_the_main_job(source, tmp_path):
    need("git")
    data, requirement = real_data("ieee201.csv"), f"git+{ROOT.as_uri()}"
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    scripts = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    pip = shutil.which("pip", path=scripts)
    if source == "wheel":
        subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", tmp_path, requirement], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    subprocess.run([pip, "install", "-q", requirement], check=True)
    for kind in ("hrbf", "mlp"):
        command = [shutil.which("dgaforge", path=scripts), "make", data, "--kind", kind, "--json"]
        assert json.loads(subprocess.check_output(command, cwd=tmp_path))["verification"]["outcome"] == "passed"


def test_a_report_of_the_users_own_stops_make_before_it_starts(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert "report.html" in dgaforge("make", "-o", tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_trained_model_that_cannot_be_built_is_kept(lab_file, tmp_path):
    port = shutil.copytree(ROOT / "firmware_templates/boards/nrf51", tmp_path / "port")
    small = json.loads((port / "board.json").read_bytes()) | {"flash": [0, 4096]}
    (port / "board.json").write_text(json.dumps(small), encoding="utf-8")
    options = ["--kind", "hrbf", "--folds", 2, "--board", port, "-o", tmp_path / "fw"]
    message = dgaforge("make", lab_file, *options, status=2).stderr
    (kept,) = (tmp_path / "fw").glob("*.json")
    assert "does not fit" in message and kept.name in message and load_model(kept).classes
