import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from dgaforge.codegen.model import load_model
from dgaforge.host_tools.system.files import RECORD, altered, holding, recorded, refuse_overwrite, write_folder
from dgaforge.trainer.errors import InputError
from dgaforge.trainer.outputs import replacing, write_file
from tests.models import example
from tests.support import ROOT, dgaforge


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_failure_leaves_the_old_file_and_no_scraps(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "out") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


def test_a_new_run_replaces_only_the_earlier_runs_files(tmp_path):
    (tmp_path / "mine").write_text("mine")
    write_folder(tmp_path, {"src/a": "1", "b": "1"})
    write_folder(tmp_path, {"report": "1"}, add=True)
    assert contents(tmp_path) == {"mine": "mine", "src/a": "1", "b": "1", "report": "1"}
    write_folder(tmp_path, {"src/a": "2"})
    assert contents(tmp_path) == {"mine": "mine", "src/a": "2"}


def test_a_file_of_the_users_stops_the_whole_run_unless_it_is_the_same(tmp_path):
    (tmp_path / "b").write_text("mine")
    write_folder(tmp_path, {"a": "1", "b": "mine"})
    with pytest.raises(InputError, match="did not write it"):
        write_folder(tmp_path, {"a": "2", "b": "2"})
    assert contents(tmp_path) == {"a": "1", "b": "mine"}


def test_an_edit_to_a_generated_file_is_kept(tmp_path, caplog):
    write_folder(tmp_path, {"a": "1", "b": "1"})
    (tmp_path / "a").write_text("edit a")
    (tmp_path / "b").write_text("edit b")
    write_folder(tmp_path, {"a": "2"})
    assert sorted(contents(tmp_path).values()) == ["2", "edit a", "edit b"]
    assert caplog.text.count("is kept as") == 2


def test_the_record_cannot_name_a_file_outside_the_folder(tmp_path):
    write_folder(tmp_path / "out", {"a": "1"})
    (tmp_path / "a").write_text("1")
    record = tmp_path / "out" / RECORD
    record.write_text(record.read_text().replace(" a", " ../a"))
    write_folder(tmp_path / "out", {"b": "1"})
    assert (tmp_path / "a").exists()


def test_an_output_may_not_be_an_input(tmp_path):
    (tmp_path / "lab.csv").touch()
    with pytest.raises(InputError, match="also an input"):
        refuse_overwrite(tmp_path / "." / "lab.csv", None, tmp_path / "lab.csv")


def test_sample_keeps_the_readings_that_it_displaces_but_not_its_own(tmp_path):
    lab = tmp_path / "lab.csv"
    dgaforge("sample", "-o", lab)
    assert not dgaforge("sample", "-o", lab, "--seed", 1).stderr
    assert list(contents(tmp_path)) == ["lab.csv"]
    real = lab.read_text().partition("\n")[0] + "\n1,2,3,4,5,6,7,8,9,D1,mine\n"  # typed over the sample
    lab.write_text(real)
    lab.chmod(0o600)
    assert "is kept as" in dgaforge("sample", "-o", lab).stderr
    assert real in contents(tmp_path).values()
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o600}


def test_what_was_not_derived_is_kept_by_any_later_output(tmp_path):
    write_file(tmp_path / "out", "a log", derived=False)
    write_file(tmp_path / "out", "a log", derived=False)
    assert list(contents(tmp_path)) == ["out"]
    write_file(tmp_path / "out", "answers")
    write_file(tmp_path / "out", "other answers")
    assert sorted(contents(tmp_path).values()) == ["a log", "other answers"]


def test_a_trained_model_outlives_a_later_run_in_its_folder(tmp_path):
    trained, built_in = example().to_json(), load_model().to_json()
    for model in (built_in, trained, trained):
        write_folder(tmp_path, {"model.json": model})
    assert list(contents(tmp_path)) == ["model.json"]
    write_folder(tmp_path, {"model.json": built_in})
    (copy,) = tmp_path.glob("*.bak")
    assert load_model(copy).identity == example().identity


WRITERS = {"file": lambda folder, text: write_file(folder / "a", text)}
WRITERS["folder"] = lambda folder, text: write_folder(folder, {"a": text})


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_permissions_stay_and_a_read_only_file_is_refused(tmp_path, write):
    write(tmp_path, "1")
    (tmp_path / "a").chmod(0o640)
    write(tmp_path, "2")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o640
    (tmp_path / "a").chmod(0o444)
    with pytest.raises(InputError, match="a: it is read-only"):
        write(tmp_path, "3")
    assert contents(tmp_path) == {"a": "2"}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
@pytest.mark.parametrize("method", ["write_bytes", "replace"])
def test_a_killed_run_can_be_repeated_and_leaves_nothing_behind(tmp_path, write, method):
    script = (
        "import os, sys; from pathlib import Path; from tests.host_tools.system.test_files import WRITERS\n"
        f"Path.{method} = lambda *_: os._exit(9)\n"
        f"WRITERS[{next(name for name in WRITERS if WRITERS[name] is write)!r}](Path(sys.argv[1]), '1')"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path], cwd=ROOT).returncode == 9
    assert list(tmp_path.iterdir())
    write(tmp_path, "2")
    assert {path.name for path in tmp_path.iterdir()} - {RECORD} == {"a"}


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_a_full_disk_is_reported_under_the_outputs_name(tmp_path, write, monkeypatch):
    def full(path, _):
        raise OSError(errno.ENOSPC, "No space left on device", str(path))

    write(tmp_path, "1")
    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(InputError, match=f"^Cannot write {tmp_path}(/a)?: No space left on device.$"):
        write(tmp_path, "2")
    assert contents(tmp_path) == {"a": "1"}


@pytest.mark.parametrize("command", ["sample -o", "generate -o", "vectors -o", "predict H2=5 --report"])
def test_a_loop_of_links_is_named(tmp_path, command):
    loop = tmp_path / ("loop.html" if "report" in command else "loop.csv")
    loop.symlink_to(loop.name)
    assert f"Cannot write {loop}: Too many levels" in dgaforge(*command.split(), loop, status=2).stderr


def test_a_second_run_on_a_folder_is_refused_and_a_failed_one_leaves_no_folder(tmp_path):
    with holding(tmp_path / "a" / "fw"):
        assert "Another dgaforge" in dgaforge("generate", "-o", tmp_path / "a" / "fw", status=2).stderr
    assert not list(tmp_path.iterdir())


def test_line_endings_are_no_edit_of_a_text_but_are_of_an_image(tmp_path):
    write_folder(tmp_path, {"text": "a\nb\n", "image": b"\0\n"})
    for name in ("text", "image"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(b"\n", b"\r\n"))
    assert altered(tmp_path, recorded(tmp_path)) == ["image"]


def test_an_edit_that_was_built_from_is_still_kept_by_a_later_run(tmp_path):
    write_folder(tmp_path, {"board/sensor.c": "example"})
    (tmp_path / "board/sensor.c").write_text("my driver")
    write_folder(tmp_path, {"board/sensor.c": "my driver"})  # as from `build --board fw/board -o fw`
    assert contents(tmp_path) == {"board/sensor.c": "my driver"}
    write_folder(tmp_path, {"board/sensor.c": "example"})
    assert sorted(contents(tmp_path).values()) == ["example", "my driver"]


def test_a_signed_image_outlives_a_later_run(tmp_path):
    for files in ({"update.bin": "first"}, {"update.bin": "second"}, {"update.bin": "second"}, {}):
        write_folder(tmp_path, files)
    assert sorted(contents(tmp_path).values()) == ["first", "second"]


def test_a_read_only_folder_is_refused_before_the_work(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, _: path != tmp_path)  # no mode stops an administrator
    with pytest.raises(InputError, match="its folder is read-only"):
        refuse_overwrite(tmp_path / "new" / "model.json")


def test_the_owner_and_the_group_stay(tmp_path):
    path = tmp_path / "a"
    path.write_text("mine")
    owners = (1234, 1234) if os.getuid() == 0 else (os.getuid(), max(os.getgroups(), default=os.getgid()))
    os.chown(path, *owners)
    write_file(path, "new")
    assert [(file.stat().st_uid, file.stat().st_gid) for file in tmp_path.iterdir()] == [owners] * 2
