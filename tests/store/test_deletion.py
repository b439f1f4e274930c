"""A delete frees space, even on a full disk, and takes nothing that is in use or that is the user's."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from types import SimpleNamespace

import pytest

import knnlab
from knnlab import KnnlabError, store
from knnlab.store import connection, migrations, uploads
from tests.store.checks import data, spool, whole_runs

TABLE = b"x,label\n" + b"1,a\n2,a\n3,a\n7,b\n8,b\n9,b\n".replace(b",", b".5,") + b"4,a\n10,b\n0,a\n11,b\n"


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """A real file system of 40 MB, with the store on it."""
    (folder := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder]
    if (
        sys.platform != "linux"
        or not shutil.which("mount")
        or subprocess.run(mount, capture_output=True).returncode
    ):
        pytest.skip("cannot mount a tmpfs")
    monkeypatch.setenv("KNNLAB_HOME", str(folder / "home"))
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(2**20))
    assert shutil.disk_usage(disk).free == 0


def digests(*run_ids):
    query = "SELECT count(*), sum(hash(t)) FROM {} t WHERE run_id IN ?"
    with store.reading() as db:
        return [db.execute(query.format(table), [run_ids]).fetchall() for table in migrations.RUN_TABLES]


def three_large_runs():
    for seed in range(3):
        knnlab.run(data(0), cv=2, max_k=60, seed=seed, name=f"s{seed}")
    return digests(2, 3)


def test_a_full_disk_is_freed(disk):
    kept = three_large_runs()
    fill(disk)
    with pytest.raises(KnnlabError, match="disk has space"):
        knnlab.run(data(1, 50))
    store.delete([1])  # the file's first rows, and no samples go with them
    assert shutil.disk_usage(disk).free > 1e6
    assert digests(2, 3) == kept
    fill(disk)
    store.delete([2, 3])
    assert shutil.disk_usage(disk).free > 4e6
    knnlab.run(data(1, 50), name="after")
    assert whole_runs() == ["after"]


def test_a_run_that_filled_the_disk_appears_after_a_delete(disk):
    knnlab.run(data(0), cv=2, max_k=100, name="old")
    spool(data(1), cv=2, max_k=50, name="new")
    fill(disk)
    for _ in range(5):
        assert whole_runs() == ["old"]
    store.delete(["old"])
    assert whole_runs() == ["new"]


def test_with_no_room_for_a_copy_the_file_shrinks_in_place(monkeypatch):
    kept, before = three_large_runs(), connection.path().stat()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    monkeypatch.setattr(connection, "drafted", lambda _: open("/no/room"))  # noqa: SIM115, PTH123
    store.delete([1])
    assert connection.path().stat().st_size < before.st_size - 1e6
    assert (whole_runs(), digests(2, 3)) == (["s1", "s2"], kept)


def age(folder):
    os.utime(folder, (0, 0))


def test_an_upload_goes_with_its_last_run(home, tmp_path, monkeypatch):
    train, test = uploads.keep("it's é.csv", TABLE), uploads.keep("../test.csv", TABLE + b"5,a\n")
    knnlab.run(train, k=1)
    knnlab.run(train, test=test, k=1)
    moved = shutil.move(home, tmp_path / "moved")
    monkeypatch.setenv("KNNLAB_HOME", str(moved))
    store.delete([2])
    assert [file.name for file in moved.glob("uploads/*/*")] == ["it's é.csv"]
    store.delete([1])
    assert not any(moved.glob("uploads/*"))


def test_an_upload_stays_for_a_run_that_waits(monkeypatch):
    file = uploads.keep("a.csv", TABLE)
    knnlab.run(file, k=1)
    waiting = spool(file, k=1)
    monkeypatch.setattr(store.backlog, "take_in", lambda _: None)
    store.delete([1])
    assert waiting.exists() and file.exists()


def test_an_upload_with_no_run_goes_after_a_day():
    used, old, new = (uploads.keep("a.csv", TABLE + row) for row in (b"", b"5,a\n", b"6,b\n"))
    knnlab.run(used, k=1)
    age(used.parent)
    age(old.parent)
    uploads.keep("next.csv", b"next")
    assert (used.exists(), old.exists(), new.exists()) == (True, False, True)


def test_the_users_own_files_are_no_uploads(home, tmp_path):
    upload = uploads.keep("a.csv", TABLE)
    own = [tmp_path / "uploads" / upload.parent.name / "a.csv", home / "uploads" / "202401011200" / "a.csv"]
    for file in own:
        file.parent.mkdir(parents=True)
        file.write_bytes(TABLE)
        age(file.parent)
        store.delete([knnlab.run(file, k=1)])
    assert all(file.exists() for file in own)


def test_embeddings_go_with_the_last_run_on_their_data(home):
    runs = knnlab.run(data(0, 50), train_size=[20, 30])
    cached, in_making, abandoned = (
        home / "embeddings" / name for name in (runs[0].data_id, "a" * 20, "b" * 20)
    )
    for folder in (cached, in_making, abandoned):
        folder.mkdir(parents=True)
        (folder / "vectors.npy").touch()
    age(abandoned)
    store.delete(runs[:1])
    assert set((home / "embeddings").iterdir()) == {cached, in_making}
    store.delete(runs[1:])
    assert set((home / "embeddings").iterdir()) == {in_making}
