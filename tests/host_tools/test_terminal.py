import pytest

from dgaforge.host_tools.cli.common import print_table


@pytest.fixture(autouse=True)
def narrow_terminal(monkeypatch):
    for name, value in {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": "30"}.items():
        monkeypatch.setenv(name, value)


def test_words_wrap_to_the_terminal(capsys):
    print_table([("Reason", "word " * 12)])
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) > 1
    assert max(map(len, lines)) <= 30


def test_a_figure_is_never_cut_to_fit(capsys):
    figures = [str(123456 + index) for index in range(9)]
    print_table([figures])
    assert capsys.readouterr().out.split() == figures
