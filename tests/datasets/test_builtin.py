"""The built-in data sets, and their download from a server that the test runs."""

import gzip
import hashlib
import os
import socket
import struct
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from knnlab.core import progress
from knnlab.core.errors import KnnlabError
from knnlab.datasets import BUILTIN, Unavailable, download, load, load_predictions
from knnlab.datasets.builtin import FILES
from tests import commands

IMAGES = gzip.compress(struct.pack(">4I", 0x803, 10, 2, 2) + bytes(range(40)))
LABELS = gzip.compress(struct.pack(">2I", 0x801, 10) + bytes(range(9, -1, -1)))
CONTENT = dict(zip(FILES, [IMAGES, LABELS] * 2))
NAME = "fashion-mnist"


class Mirror(BaseHTTPRequestHandler):
    """The first part of the path says how the mirror behaves."""

    def do_GET(self):
        _, manner, name, file = self.path.split("/")
        body = CONTENT[file]
        self.server.asked.append(file)
        if manner.endswith("-once"):
            manner = manner.removesuffix("-once") if self.server.asked.count(file) == 1 else "good"
        if manner == "dropped":
            return
        self.send_response({"forbidden": 403, "busy": 503}.get(manner, 200) if name == NAME else 403)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write({"cut": body[:9], "corrupt": body[::-1]}.get(manner, body))

    def log_message(self, *_):
        pass


@pytest.fixture
def mirrors(tmp_path, monkeypatch):
    """A function that gives the data set mirrors of these manners, and returns the server's address."""
    server = HTTPServer(("127.0.0.1", 0), Mirror)
    server.asked = []
    monkeypatch.setattr(download, "_PAUSE_SECONDS", (0, 0))
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    address = f"http://127.0.0.1:{server.server_port}"
    md5 = tuple(hashlib.md5(body).hexdigest() for body in CONTENT.values())

    def use(*manners):
        urls = tuple(f"{address}/{manner}/{NAME}/" for manner in manners)
        monkeypatch.setitem(BUILTIN, NAME, replace(BUILTIN[NAME], mirrors=urls, md5=md5))
        monkeypatch.delenv("KNNLAB_MIRROR")
        return address

    monkeypatch.setenv("KNNLAB_DATA", str(tmp_path / "data"))
    use.asked = server.asked
    yield use
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("bad", ["forbidden", "cut", "corrupt"])
def test_the_next_mirror_is_tried(mirrors, tmp_path, bad):
    mirrors(bad, "good")
    assert load(NAME).train.x.shape == (10, 2, 2)
    assert {path.name: path.read_bytes() for path in (tmp_path / "data" / NAME).iterdir()} == CONTENT


@pytest.mark.parametrize("fault", ["busy", "cut", "dropped"])
def test_a_passing_fault_is_retried_and_files_get_the_usual_mode(mirrors, tmp_path, fault):
    mirrors(f"{fault}-once")
    (tmp_path / "usual").touch()
    assert load(NAME).train.x.shape == (10, 2, 2)
    assert sorted(mirrors.asked) == sorted(2 * FILES)
    modes = {path.stat().st_mode for path in (tmp_path / "data" / NAME).iterdir()}
    assert modes == {(tmp_path / "usual").stat().st_mode}


@pytest.mark.parametrize(("fault", "tries", "cause"), [("busy", 3, "HTTP 503"), ("forbidden", 1, "HTTP 403")])
def test_the_command_line_names_a_lasting_fault(mirrors, fault, tries, cause):
    mirrors(fault)
    assert cause in commands.fail("run", NAME)
    assert len(mirrors.asked) == tries


def test_the_command_line_downloads_and_runs(mirrors):
    mirrors("busy-once")
    [run] = commands.records("run", NAME, "--k", "1")
    assert (run["n"], run["correct"]) == (10, 10)


def test_a_secure_connection_or_a_proxy_that_fails_is_named(mirrors, monkeypatch):
    address = mirrors("good")
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("KNNLAB_MIRROR", address.replace("http", "https"))  # which the server does not speak
    with pytest.raises(Unavailable, match="certificate"):
        load(NAME)
    monkeypatch.setenv("KNNLAB_MIRROR", address)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(Unavailable, match="the proxy failed"):
            load(NAME)


def test_a_damaged_file_names_its_folder(mirrors, tmp_path):
    mirrors("good")
    load(NAME)
    (tmp_path / "data" / NAME / FILES[0]).write_bytes(IMAGES[:-12])
    with pytest.raises(Unavailable, match=FILES[0]) as refusal:
        load(NAME)
    assert str(tmp_path / "data" / NAME) in str(refusal.value)


@pytest.mark.parametrize("option", ["label", "drop", "keep", "category", "group"])
def test_a_built_in_set_has_no_columns_to_name(option):
    with pytest.raises(KnnlabError, match=f"digits is not a table.* --{option}"):
        load("digits", **{option: "a"})


def test_when_every_mirror_fails(mirrors, tmp_path):
    mirrors("forbidden", "cut", "corrupt")
    with pytest.raises(Unavailable, match=r"HTTP 403.*cut off.*checksum.*Put train-images") as refusal:
        load(NAME)
    assert str(tmp_path / "data" / NAME) in str(refusal.value)
    assert not list((tmp_path / "data" / NAME).iterdir())


def test_knnlab_mirror_replaces_the_mirrors_and_progress_is_shown(mirrors, monkeypatch):
    monkeypatch.setenv("KNNLAB_MIRROR", mirrors("forbidden") + "/good/")
    seen = {}
    monkeypatch.setattr(progress, "listener", SimpleNamespace(advance=seen.__setitem__))
    assert load(NAME).builtin
    assert seen == {f"Downloading {file}": 1 for file in FILES}


def test_a_data_folder_that_cannot_be_written(mirrors, tmp_path):
    mirrors("good")
    (tmp_path / "data").write_text("a file in the way")
    with pytest.raises(Unavailable, match="KNNLAB_DATA"):
        load(NAME)


def test_files_put_in_place_are_read_as_they_are(mirrors, tmp_path):
    mirrors("forbidden")
    (tmp_path / "data" / NAME).mkdir(parents=True)
    for file, body in CONTENT.items():
        (tmp_path / "data" / NAME / file.removesuffix(".gz")).write_bytes(gzip.decompress(body))
    assert load(NAME).test.x.ravel().tolist() == list(range(40))


def test_fashion_labels_are_names_that_numbers_stand_for(mirrors):
    mirrors("good")
    data = load(NAME, test=(np.zeros((2, 4)), [0, "Bag"]))
    assert (data.classes[0], data.classes[9]) == ("T-shirt/top", "Ankle boot")
    assert (data.train.y.tolist(), data.test.y.tolist()) == (list(range(9, -1, -1)), [0, 8])
    assert load_predictions([1, "Bag"], data.classes).labels.tolist() == ["Trouser", "Bag"]


def test_digits():
    data = load("digits")
    assert (data.train.x.shape, data.test.x.shape, data.train.x.dtype) == (
        (1200, 8, 8),
        (597, 8, 8),
        np.uint8,
    )
    assert data.train.y[:10].tolist() == list(range(10))


def test_mnist_loads_without_heavy_libraries(mnist):
    assert (mnist.train.x.shape, mnist.test.x.shape) == ((60_000, 28, 28), (10_000, 28, 28))
    assert mnist.test.y[:5].tolist() == [7, 2, 1, 0, 4]
    script = "import sys; from knnlab.datasets import load; load('mnist'); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert not {"pandas", "sklearn", "h5py", "PIL", "scipy", "pooch", "pyarrow"} & set(modules.split())
