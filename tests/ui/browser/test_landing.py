"""The first launch, with MNIST downloaded from a mirror on loopback, put in place, damaged or missing."""

import csv
import re
import signal
import struct

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect

from knnlab import datasets, ui
from knnlab.core import paths
from knnlab.datasets.builtin import FILES
from knnlab.runs import jobs
from tests.dashboard import finished_jobs, until
from tests.ui.browser.driving import press, saved, shows, visit

pytestmark = pytest.mark.slow


def put_small_mnist(folder):
    folder.mkdir(parents=True, exist_ok=True)
    digits = datasets.load("digits").train
    for name, array in zip(FILES, (digits.x[:100], digits.y[:100], digits.x[100:150], digits.y[100:150])):
        header = struct.pack(f">{array.ndim + 1}i", 0x800 + array.ndim, *array.shape)
        (folder / name.removesuffix(".gz")).write_bytes(header + np.uint8(array).tobytes())


def test_an_empty_store_says_what_to_do_on_every_page(fresh):
    for link in reversed(list(ui.PAGES)[1:]):
        assert re.search("No runs|has not been run|Start the run|Find the best", visit(fresh, link)), link
        expect(fresh.get_by_role("link", name="Sliding window", exact=True)).to_be_visible()
    assert jobs.listed() == []


def test_a_download_fails_then_is_retried_and_gives_the_verdict(fresh, scratch, mnist):
    visit(fresh, "")
    text = shows(fresh, "On digits:")
    assert "HTTP 404" in text and str(scratch.home / "data" / "mnist") in text

    vars(scratch.mirror).update(folder=paths.data() / "mnist", faults=[503], asked=[])
    press(fresh, "Try again")
    verdict = "0.54 points better than baseline (95% interval 0.26 to 0.83; p = 0.0002"
    shows(fresh, verdict)
    text = shows(fresh, "over all 60,000 training samples")
    assert len(scratch.mirror.asked) == len(FILES) + 1
    assert "On mnist:" in text and "not on disk" not in text
    assert "baseline: 97.17%" in text and "sliding: 97.71%" in text
    with saved(fresh, "Download the table as CSV").path().open() as file:
        folds = list(csv.DictReader(file))
    assert (len(folds), folds[-1]["fold"], float(folds[0]["k = 4"])) == (11, "all", 5865 / 6000)


def test_a_damaged_file_falls_back_until_it_is_replaced(fresh, scratch):
    folder = scratch.home / "data" / "mnist"
    put_small_mnist(folder)
    (folder / FILES[0].removesuffix(".gz")).write_bytes(b"\0\0\x08\x03 cut short")
    visit(fresh, "")
    assert str(folder) in shows(fresh, "On digits:")
    put_small_mnist(folder)
    fresh.reload()
    assert "Meanwhile" not in shows(fresh, "On mnist:")
    expect(fresh).to_have_url(re.compile("data=mnist"))


def test_the_study_is_resumed_after_ctrl_c(fresh, scratch):
    put_small_mnist(scratch.home / "data" / "mnist")
    fresh.goto("/")
    [job] = until(lambda: [job for job in jobs.listed() if job.state == "running"])
    psutil.Process(job.pid).send_signal(signal.SIGINT)
    assert [job.state for job in finished_jobs()] == ["interrupted"]
    assert "memory" not in shows(fresh, "was interrupted")
    fresh.reload()
    shows(fresh, "On mnist:")
