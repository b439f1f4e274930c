"""A store that cannot be written can still be read."""

import ctypes
import json
import os
import shutil

import pytest

import knnlab
from tests import commands
from tests.store.checks import FORMAT_1, data, posix

pytestmark = posix


def as_any_user():
    """Root ignores a file's mode, unless it gives up that power (PR_CAPBSET_DROP of CAP_DAC_OVERRIDE)."""
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(24, 1, 0, 0, 0) == 0


def contents(folder):
    return {file: file.is_file() and file.read_bytes() for file in folder.rglob("*")}


@pytest.fixture
def protect(home):
    def set_modes(folder_mode, file_mode):
        for each in (home, *home.rglob("*")):
            each.chmod(folder_mode if each.is_dir() else file_mode)
        return contents(home)

    yield lambda: set_modes(0o555, 0o444)
    set_modes(0o755, 0o644)


def names():
    out = commands.succeed("sql", "from runs order by run_id", "--format", "json", preexec_fn=as_any_user)
    return [row["name"] for row in json.loads(out)]


def test_a_read_only_copy_is_read_and_refuses_changes(home, protect):
    knnlab.run(data(0, 50), name="a")
    before = protect()
    assert names() == ["a"]
    for words in (["delete", 1], ["run", "digits"]):
        assert "is read-only" in commands.fail(*words, preexec_fn=as_any_user)
    assert contents(home) == before


def test_a_read_only_copy_in_format_1_opens_whole(home, protect, tmp_path, monkeypatch):
    shutil.unpack_archive(FORMAT_1, home)
    before = protect()
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    assert names() == ["plain", "shifted", "folds", "imported", "spooled"]
    assert (contents(home), contents(tmp_path / "temporary")) == (before, {})
