"""The handlers in a maker's own C++ firmware, built as docs/porting.md says."""

import json
import socket
import subprocess
import threading

import pytest

from tests.support import ROOT, dgaforge, need

STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    need("gcc", "g++")
    folder = tmp_path_factory.mktemp("own")
    board = json.loads((ROOT / "firmware_templates/boards/nrf51/board.json").read_text()) | {"cpu": "portable"}
    (folder / "board.json").write_text(json.dumps({key: board[key] for key in board.keys() - {"chip", "pins"}}))
    dgaforge("build", "--board", folder, "--sources-only", "--base", 4000, "-o", folder / "sources")
    return folder / "sources"


def test_every_header_compiles_alone_as_cpp_and_declares_c_functions(sources):
    for header in (sources / "src").glob("*.h"):
        code = f'#include "{header.name}"\n'
        command = ["g++", *STRICT, "-std=c++11", "-fsyntax-only", f"-I{header.parent}", "-xc++", "-"]
        subprocess.run(command, input=code, text=True, check=True)
        assert 'extern "C"' in header.read_text() or ");" not in header.read_text(), header.name


def test_a_port_in_cpp_with_another_framing_verifies(sources, tmp_path):
    units = [path for path in (sources / "src").glob("*.c") if path.stem not in ("dga_main", "dga_rtu", "dga_modbus")]
    subprocess.run(["gcc", *STRICT, "-c", *units], cwd=tmp_path, check=True)
    server = ROOT / "tests/ports/tcp/server.cpp"
    subprocess.run(["g++", *STRICT, f"-I{sources / 'src'}", server, *tmp_path.glob("*.o")], cwd=tmp_path, check=True)

    def serve():
        for _ in range(2):
            with listener.accept()[0] as client:
                subprocess.run(tmp_path / "a.out", stdin=client, check=True)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        where = ("--port", f"tcp://127.0.0.1:{listener.getsockname()[1]}", "--base", 4000)
        dgaforge("verify", "-m", sources / "model.json", *where, "--count", 100)
        assert json.loads(dgaforge("status", *where, "--json").stdout)["clock"].startswith("2030-03-17")
