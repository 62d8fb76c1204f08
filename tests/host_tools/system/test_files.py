import pytest

from dgaforge.host_tools.system.files import RECORD, refuse_overwrite, replacing, write_folder
from dgaforge.trainer.errors import InputError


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
    assert caplog.text.count("had been edited") == 2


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
