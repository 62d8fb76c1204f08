import sys

import pytest

from dgaforge.host_tools.system.shell import run_tool
from dgaforge.trainer.errors import UnavailableError


def test_a_tool_gets_no_input_and_both_its_streams_are_kept(tmp_path):
    script = "import os, sys; os.write(2, b'\\xff'); print(repr(sys.stdin.read()), os.environ['WORD']); sys.exit(4)"
    done = run_tool("python", [sys.executable, "-c", script], tmp_path, 60, {"WORD": "given"})
    assert (done.returncode, done.stdout) == (4, "\ufffd'' given\n")


def test_a_tool_that_hangs_is_named():
    with pytest.raises(UnavailableError, match="sleeper did not finish"):
        run_tool("sleeper", [sys.executable, "-c", "import time; time.sleep(60)"], None, 0.1)
