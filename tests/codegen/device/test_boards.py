import json
import shutil

import pytest

from dgaforge.codegen.device.boards import load_board
from dgaforge.trainer.errors import InputError
from tests.support import ROOT


def board_with(tmp_path, **changes):
    folder = shutil.copytree(ROOT / "tests/ports/mps2", tmp_path / "port", dirs_exist_ok=True)
    data = json.loads((folder / "board.json").read_bytes()) | changes
    (folder / "board.json").write_text(json.dumps(data), encoding="utf-8")
    return load_board(folder)


def test_a_board_without_the_optional_keys(tmp_path):
    board = board_with(tmp_path)
    assert (board.vendor, board.product, board.notice, board.program_size) == ("dgaforge", "dga-mps2", "", 4)
    assert board.release_numbers >= (0, 2, 0)


def test_the_makers_keys(tmp_path):
    board = board_with(
        tmp_path, vendor="Müller & Co", product="GM-9", release="2.10.0", notice=["(c) Müller", ""], program_size=8
    )
    assert (board.vendor, board.product, board.release_numbers) == ("Müller & Co", "GM-9", (2, 10, 0))
    assert (board.notice, board.program_size) == ("(c) Müller", 8)
    assert board_with(tmp_path, program_size=2).program_size == 4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"vender": "x"}, "unknown key 'vender'. The nearest is 'vendor'"),
        ({"zzz": 1}, "Its keys are version, name"),
        ({"vendor": 7}, "vendor must be text"),
        ({"vendor": "é" * 17}, "vendor must be one line"),
        ({"vendor": "\ud800"}, "vendor must be one line"),
        ({"product": "a\nb"}, "product must be one line"),
        ({"product": " "}, "product must be one line"),
        *[({"release": text}, "MAJOR.MINOR.PATCH") for text in ("1.2", "v1.2.3", "1.2.3-rc1", "1.02.3", "1.2.65536")],
        ({"release": 1.2}, "release must be text"),
        ({"notice": [1]}, "notice must be text"),
        ({"notice": "a\0"}, "printable"),
        ({"program_size": 12}, "program_size must be one of"),
        ({"program_size": True}, "whole numbers"),
        ({"program_size": 8, "page_size": 1028}, "multiples of program_size"),
        ({"page_size": float("inf")}, "whole numbers"),
        ({"ram": [0, -1]}, "whole numbers"),
        ({"ram": "12"}, "an origin and a size"),
        ({"pins": {"tx": 1}}, "takes no pins"),
    ],
)
def test_a_bad_value_is_named(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        board_with(tmp_path, **changes)


@pytest.mark.parametrize(
    ("text", "message"),
    [("[]", "one JSON object"), ('{"version": 1}', "has no 'name'"), ('{"name": "a", "name": "b"}', "'name' twice")],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "board.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_board(tmp_path)
