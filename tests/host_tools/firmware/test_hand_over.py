"""What a maker ships: their own names on the device, a point list, a bill of materials and their notice."""

import csv
import hashlib
import json
import re
import shutil
import subprocess
from dataclasses import asdict

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from pymodbus.pdu.diag_message import PDUreadDeviceInformation

from dgaforge.host_tools.field.status import read_status
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.link.device import connect
from dgaforge.host_tools.link.port import Connection
from tests.models import example
from tests.support import ROOT, dgaforge, need

VENDOR, PRODUCT = "Müller & Söhne */ Meßtechnik", "P" * 32
NOTICE = ["© 2030 Müller */ #error no", "/* ??/", "ends in \\"]
BASE = 4000


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    port = shutil.copytree(ROOT / "firmware_templates/boards/nrf51", tmp_path_factory.mktemp("maker") / "port")
    names = {"vendor": VENDOR, "product": PRODUCT, "release": "2.10.300", "notice": NOTICE}
    (port / "board.json").write_text(json.dumps(json.loads((port / "board.json").read_text()) | names))
    return build(example(), port, port.parent / "fw", base=BASE).folder


@pytest.fixture(scope="module")
def port(shipped):
    with VirtualBoard(shipped) as board:
        where = ("--port", board.port, "--base", BASE)
        dgaforge("config", *where, "--unlock", "name=T1 Nord", "--clock", "2030-01-01T00:00Z")
        dgaforge("feed", *where, "--unlock", "H2=900", "CH4=500", "C2H6=30", "C2H4=900.25", "C2H2=420", "CO=300")
        yield board.port


def test_identity_shows_in_every_view(shipped, port):
    where = ("--port", port, "--base", BASE)
    identity = json.loads(dgaforge("status", *where, "--json").stdout)["identity"]
    assert re.fullmatch("[0-9A-F]{16}", identity["serial"])
    unit = f"T1 Nord: {VENDOR} {PRODUCT} 2.10.300, serial {identity['serial']}"
    assert unit in dgaforge("status", *where).stdout
    assert unit in dgaforge("log", *where).stdout
    survey = dgaforge("scan", *where, "--address", 1, "--listen", 0.01).stdout
    assert unit in survey and "fault, alarm pin on" in survey
    assert identity["serial"] in dgaforge("verify", shipped, *where, "--count", 20, "--json").stdout
    with connect(Connection(port, base=BASE)) as device:
        reply = device.bus.ask(PDUreadDeviceInformation(True, 1, read_code=3), 200, lambda _: True)
    texts = {number: text.decode() for number, text in reply.information.items()}
    assert [texts[number] for number in (0, 1, 2, 6, 128)] == [
        VENDOR,
        PRODUCT,
        "2.10.300",
        "T1 Nord",
        identity["serial"],
    ]


def poll(port, point):
    """Read a point as an integrator would, with nothing but its row."""
    kind, count = ("3:int", 1) if point["type"] == "u32" else ("3:hex", point["words"])
    options = f"-m rtu -a 1 -P none -0 -1 -B -o 5 -t {kind} -r {point['address']} -c {count}"
    text = subprocess.check_output(["mbpoll", *options.split(), port], text=True)
    numbers = [int(number, 0) % 2**32 for number in re.findall(r"^\[\d+\]:\s+(\S+)", text, re.MULTILINE)]
    assert len(numbers) == int(count)
    if point["type"] == "text":
        return b"".join(number.to_bytes(2) for number in numbers).rstrip(b"\0").decode()
    if str(numbers[0]) == point["missing"]:
        return None
    meanings = dict(code.split("=") for code in point["codes"].split("; ") if code)
    return meanings.get(str(numbers[0]), numbers[0] * float(point["scale"]))


def test_mbpoll_reads_every_point_with_the_value_that_status_shows(shipped, port):
    need("mbpoll")
    with (shipped / "points.csv").open(encoding="utf-8-sig") as file:
        points = {point["name"]: poll(port, point) for point in csv.DictReader(file)}
    with connect(Connection(port, base=BASE)) as device:
        status = read_status(device)
    identity, reading, verdict = status.identity, status.now.reading, status.now.verdict
    shown = {name: value for name, value in asdict(identity).items() if name in points}
    shown |= {f"live_gas_{gas}": pytest.approx(ppm) for gas, ppm in reading.ppm.items()} | {"live_gas_CO2": None}
    shown |= {f"live_probability_{name}": pytest.approx(share, abs=1e-5) for name, share in reading.probability.items()}
    shown |= {name: getattr(verdict, name) for name in ("verdict", "alarm", "zone", "alarm_pin", "health_pin")}
    shown |= {name: getattr(status.now.health, name) for name in ("expected_crc", "measured_crc", "stack_size")}
    shown |= {"live_class": reading.diagnosis, "live_class_code": reading.diagnosis, "live_count": reading.number}
    shown |= {"release_major": 2, "release_minor": 10, "release_patch": 300, "watch_h2": 100, "parity": "even"}
    assert {name: points[name] for name in shown} == shown
    assert verdict.verdict == "fault" and len(points) > 120


@pytest.mark.parametrize("options", [(), ("--sources-only",), ("--board", "stm32f405", "--compiler", "gcc")])
def test_the_bill_of_materials_is_valid_and_names_the_image(tmp_path, options):
    validation = pytest.importorskip("cyclonedx.validation.json")
    schema = pytest.importorskip("cyclonedx.schema")
    need("arm-none-eabi-gcc")
    dgaforge("build", "-o", tmp_path, *options)
    text = (tmp_path / "sbom.cdx.json").read_text()
    assert validation.JsonStrictValidator(schema.SchemaVersion.V1_6).validate_str(text) is None
    assert all(
        re.fullmatch(r"\d+\.\d+\.\d+", tool["version"]) for tool in json.loads(text)["metadata"]["tools"]["components"]
    )
    named = tmp_path / ("model.json" if "--sources-only" in options else "firmware.bin")
    assert hashlib.sha256(named.read_bytes()).hexdigest() in text


def test_the_bill_of_a_keyed_build_names_what_zig_put_in_the_boot_loader(tmp_path):
    need("arm-none-eabi-gcc")
    public = Ed25519PrivateKey.generate().public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    (tmp_path / "key.pem").write_bytes(public)
    folder = build(example(), "stm32g0b1", tmp_path / "build", compiler="gcc", key=tmp_path / "key.pem").folder
    text = (folder / "sbom.cdx.json").read_text()
    bill = json.loads(text)
    assert {tool["name"] for tool in bill["metadata"]["tools"]["components"]} >= {"zig", "arm-none-eabi-gcc"}
    assert {part["name"] for part in bill["components"]} >= {"libgcc", "compiler_rt", "Zig standard library"}
    for name in ("firmware.bin", "boot/boot.elf"):
        assert hashlib.sha256((folder / name).read_bytes()).hexdigest() in text


def test_the_notice_heads_each_generated_source_and_stays_a_comment(shipped, tmp_path):
    dgaforge("generate", "-o", tmp_path, "--notice", "\n".join(NOTICE))
    sources = [*(shipped / "src").iterdir(), shipped / "firmware.ld", *(tmp_path / "src").iterdir()]
    assert all(path.read_text(encoding="utf-8").startswith("/*\n * © 2030 Müller") for path in sources)
    assert "Müller" not in (shipped / "board" / "port.c").read_text(encoding="utf-8")
    dgaforge("check", tmp_path, "--count", 20)
