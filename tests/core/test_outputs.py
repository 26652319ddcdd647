import errno
import os
import subprocess
import sys

import pytest

from shared.errors import InputError, NoVerdictError
from shared.outputs import open_output, write_output


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_what_a_file_held_is_kept_beside_it(tmp_path, capsys):
    for text in ("", "first", "first", "second", "<!DOCTYPE html>", "<!DOCTYPE html>new"):
        write_output(tmp_path / "a.json", text)
    assert contents(tmp_path) == {
        "a.json": "<!DOCTYPE html>new",
        "a.1.json": "first",
        "a.2.json": "second",
    }
    assert "a.2.json" in capsys.readouterr().err


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    real, link = tmp_path / "real.csv", tmp_path / "link.csv"
    real.write_text("old")
    real.chmod(0o600)
    link.symlink_to(real)
    write_output(link, "new")
    assert contents(tmp_path) == {"real.csv": "new", "link.csv": "new", "real.1.csv": "old"}
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600


def test_a_full_disk_is_named_and_loses_nothing(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_output(tmp_path / "shots.json", "paid")
    monkeypatch.setattr(os, "fsync", fail)
    for name in ("shots.json", "other.json"):
        with pytest.raises(NoVerdictError, match=f"{name}: the disk is full"):
            write_output(tmp_path / name, "new")
    assert contents(tmp_path) == {"shots.json": "paid"}


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    write_output(tmp_path / "a.csv", "old")
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / "a.csv") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a.csv": "old"}


def test_a_stream_is_written_to_and_not_replaced(tmp_path):
    code = "from shared.outputs import write_output; write_output('/dev/stdout', 'shots')"
    with (tmp_path / "out").open("wb") as file:
        subprocess.run([sys.executable, "-c", code], stdout=file, check=True)
    assert contents(tmp_path) == {"out": "shots"}


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="there is no folder"):
        write_output(tmp_path / "absent" / "a.json", "")
