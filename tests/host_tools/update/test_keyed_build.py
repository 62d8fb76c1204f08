"""What `build --key` leaves, held against `imgtool`."""

import base64
import json
import shlex
import shutil

import pytest

from dgaforge.codegen.device.boards import load_board
from dgaforge.codegen.device.slots import divide
from dgaforge.codegen.model import load_model
from dgaforge.host_tools.cores.image import read_image
from dgaforge.host_tools.firmware.build import build
from dgaforge.host_tools.firmware.manifest import load_build
from dgaforge.host_tools.firmware.mcuboot import PASSPHRASE, load_key, unwrap
from dgaforge.host_tools.firmware.virtual import VirtualBoard
from dgaforge.host_tools.update.offer import load_offer
from dgaforge.host_tools.update.procedure import update
from dgaforge.trainer.errors import InputError
from tests.boards import built
from tests.keys import UPDATABLE, imgtool, key, key_file, keyed, port_folder
from tests.support import dgaforge
from tests.toolchains import toolchain


@pytest.mark.parametrize("board", UPDATABLE)
def test_imgtool_accepts_the_image(board):
    made = keyed(board)
    said = imgtool("verify", "-k", key_file(), made.folder / "update.bin")
    assert "correctly validated" in said and f"version: {made.board.release}+0" in said
    assert made.update["key"] in imgtool("getpubhash", "-k", key_file(), "-e", "lang-c").replace("0x", "").translate(
        str.maketrans("", "", " ,\n")
    )


@pytest.mark.parametrize("board", UPDATABLE)
def test_a_probe_and_the_line_deliver_the_same_firmware(board):
    made = keyed(board)
    slots, whole = divide(made.board), (made.folder / "firmware.bin").read_bytes()
    assert whole == made.flash_contents()
    assert (made.folder / "update.bin").read_bytes().startswith(whole[slots.run.origin - slots.boot.origin :])
    assert set(whole[slots.boot.size : slots.run.origin - slots.boot.origin]) == {0xFF}
    assert slots.spare + slots.run.size + made.board.page_size <= made.board.storage.origin


def test_the_layout_and_the_labels_of_fitted_devices_stay():
    """A boot loader in the field would refuse every later image if one of these moved."""
    found = {board: divide(load_board(board)) for board in UPDATABLE}
    assert {board: (slots.run.origin, slots.run.size, slots.label.hex()) for board, slots in found.items()} == {
        "nrf51": (0xDC00, 36864, "017bad89531f7d261f7b17393c6fb185"),
        "stm32g0b1": (0x0800E800, 100352, "eccfd5269633c2d81bd9ecfe98c1d3df"),
    }


@pytest.mark.parametrize("board", UPDATABLE)
def test_the_sources_compile_without_warnings(board):
    folder = keyed(board).folder
    units = [*folder.glob("boot/*.c"), *folder.glob("src/dga_update*.c"), folder / "board" / "boot_port.c"]
    flags = ["-std=gnu99", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wundef", "-fsyntax-only"]
    assert toolchain("cortex-m0", "gcc").run(*flags, "-DDGA_BOOT_LOADER", "-Isrc", "-Iboard", *units, cwd=folder) == ""


def test_the_private_key_is_nowhere_in_the_folder():
    raw = key().private.private_bytes_raw()
    line = key_file().read_bytes().splitlines()[1]
    assert raw in base64.b64decode(line)
    files = [path.read_bytes() for path in keyed("nrf51").folder.rglob("*") if path.is_file()]
    text = b"".join(files).lower()
    for form in (raw, line[24:], raw.hex().encode(), b"PRIVATE KEY---", bytes(key_file())):
        assert form.lower() not in text
    assert raw.hex() not in repr(key())


def test_a_build_without_a_key_has_no_way_in():
    made = built("nrf51")
    assert not [name for name in made.sha256 if name.startswith(("boot/", "unsigned", "src/dga_update"))]
    assert not [
        name
        for name in read_image(made.elf.read_bytes(), "cortex-m0").symbols
        if "update" in name or "dga_boot" in name
    ]
    assert "update" not in made.to_json()
    assert "built without a key" in dgaforge("update", made.folder, "--port", "none", status=2).stderr


@pytest.mark.parametrize("command", ["make", "make lab.csv", "build", "build --sources-only"])
def test_a_keyed_folder_is_not_replaced_by_one_without_a_key(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab.csv").write_text("never read, as the refusal comes before the training")
    folder = shutil.copytree(keyed("nrf51").folder, tmp_path / "build")
    assert "was built with a key" in dgaforge(*command.split(), "-o", folder, status=2).stderr
    assert load_build(folder).update == keyed("nrf51").update and load_build(folder).altered() == []


@pytest.mark.full
@pytest.mark.parametrize("board", UPDATABLE)
def test_a_port_copied_from_a_build_without_a_key_takes_one_under_gcc(board, tmp_path):
    toolchain("cortex-m0", "gcc")
    made = build(load_model(), built(board).folder / "board", tmp_path, compiler="gcc", key=key_file())
    with VirtualBoard(keyed(board).folder) as device:
        update(made.folder, device.port, count=30).require()


def test_a_public_key_gives_the_same_build_and_a_command_that_signs_it(tmp_path):
    imgtool("getpub", "-k", key_file(), "-e", "pem", "-o", tmp_path / "public.pem")
    folder = tmp_path / "build"
    said = dgaforge("build", "--key", tmp_path / "public.pem", "-o", folder).stdout
    assert json.loads((folder / "manifest.json").read_bytes()) == keyed("nrf51").to_json()
    [command] = [line for line in said.splitlines() if "imgtool sign" in line]
    assert command in dgaforge("update", folder, "--port", "none", status=2).stderr
    imgtool(*shlex.split(command.replace("KEY.pem", shlex.quote(str(key_file()))))[1:], cwd=folder)
    assert load_offer(load_build(folder)) == load_offer(keyed("nrf51"))
    assert load_build(folder).altered() == []


def test_the_host_sends_only_this_build_signed_by_its_key(tmp_path):
    made = load_build(shutil.copytree(keyed("nrf51").folder, tmp_path / "build"))
    good, path = (made.folder / "update.bin").read_bytes(), tmp_path / "image"
    sign = ["sign", "-v", "9.0.0", "-H", 512, "--pad-header", "-S", 65536, made.folder / "unsigned.bin", path]
    for words, make in {
        "unsigned": lambda: imgtool(*sign),
        "another key": lambda: imgtool(*sign, "-k", key_file("rival")),
        "damaged": lambda: path.write_bytes(good[:900] + bytes([good[900] ^ 1]) + good[901:]),
        "cut short": lambda: path.write_bytes(good[:-1]),
        "another build": lambda: shutil.copy(keyed("nrf51", "mlp").folder / "update.bin", path),
        "Cannot read": path.unlink,
    }.items():
        make()
        with pytest.raises(InputError, match=words):
            load_offer(made, path)
    imgtool(*sign, "-k", key_file(), "--pad", "--security-counter", 3, "--public-key-format", "full")
    assert len(load_offer(made, path).data) < unwrap(good).size + 64 < path.stat().st_size


def test_keys_that_cannot_be_used(tmp_path, monkeypatch):
    imgtool("keygen", "-t", "ecdsa-p256", "-k", tmp_path / "p256.pem")
    (tmp_path / "cut.pem").write_bytes(key_file().read_bytes()[:70])
    cases = {"p256.pem": "not an Ed25519 key", "cut.pem": "not a key in PEM", "none.pem": "Cannot read", ".": "Cannot"}
    for name, words in cases.items():
        with pytest.raises(InputError, match=words):
            load_key(tmp_path / name)
    with pytest.raises(InputError, match=r"^Give the name of the key's file, and not the key itself\.$"):
        load_key(key_file().read_text())
    (tmp_path / "windows.pem").write_bytes(b"\xef\xbb\xbf" + key_file().read_bytes().replace(b"\n", b"\r\n"))
    assert load_key(tmp_path / "windows.pem").pem == key().pem

    from imgtool.keys import load

    load(key_file()).export_private(tmp_path / "locked.pem", b"sesame")
    for passphrase, words in {"": "has a passphrase", "wrong": "does not open"}.items():
        monkeypatch.setenv(PASSPHRASE, passphrase)
        with pytest.raises(InputError, match=words):
            load_key(tmp_path / "locked.pem")
    monkeypatch.setenv(PASSPHRASE, "sesame")
    assert load_key(tmp_path / "locked.pem").private.private_bytes_raw() == key().private.private_bytes_raw()


@pytest.mark.parametrize(
    ("board", "changes", "words"),
    [
        ("stm32f405", {}, "has no boot_port.c"),
        ("nrf51", {"release": "1.256.0"}, "up to 255"),
        ("nrf51", {"flash": [0, 57 * 1024]}, "no room for two images"),
        ("nrf51", {"flash": [0, 80 * 1024]}, "does not fit .* that a boot loader and a spare slot leave"),
        ("nrf51", {"ram": ["0x20000000", 8192]}, "bytes of RAM"),
    ],
)
def test_boards_that_cannot_take_updates(tmp_path, board, changes, words):
    with pytest.raises(InputError, match=words):
        build(load_model(), port_folder(board, tmp_path / "port", **changes), tmp_path / "build", key=key_file())
    assert not (tmp_path / "build").exists()
