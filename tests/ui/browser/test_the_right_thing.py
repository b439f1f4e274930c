"""A page shows, starts and deletes what the user chose, or says why not."""

import re
import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from statsmodels.stats.proportion import proportion_confint

import knnlab
from knnlab import datasets, store
from knnlab.runs import jobs, studies
from knnlab.runs.settings import Source
from knnlab.ui import thumbnails
from tests.dashboard import finished_jobs, hold_the_queue
from tests.ui.browser.driving import (
    choose,
    click_grid,
    column,
    enter,
    menu,
    press,
    saved,
    settled,
    shows,
    visit,
)

pytestmark = pytest.mark.slow


def small_run(name):
    return knnlab.run("digits", name=name, train_size=30, test_size=10)


def image_folder(folder, count=40):
    digits = datasets.load("digits").train
    for place in range(count):
        (folder / "ab"[digits.y[place] % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(digits.x[place] * 15)).save(
            folder / "ab"[digits.y[place] % 2] / f"{place}.png"
        )
    return folder


def test_the_ticked_run_is_deleted_wherever_it_has_moved(fresh):
    for name in ("bravo", "alpha", "charlie"):
        small_run(name)
    visit(fresh, "runs")
    expect(column(fresh, 1)).to_have_text(["charlie", "alpha", "bravo"])
    click_grid(fresh, -1, x=90)
    expect(column(fresh, 1)).to_have_text(["alpha", "bravo", "charlie"])
    click_grid(fresh, 0)
    expect(fresh).to_have_url(re.compile("runs=2$"))

    press(fresh, "Rename")
    fresh.get_by_role("textbox", name="Name").fill("zulu")
    small_run("able")  # finishes meanwhile
    press(fresh, "Save")
    expect(column(fresh, 1)).to_have_text(["able", "bravo", "charlie", "zulu"])
    enter(fresh, "Filter", "b")
    expect(column(fresh, 1)).to_have_text(["able", "bravo", "zulu"])
    settled(fresh)
    click_grid(fresh, 1)  # the grid's own ticks must have moved too
    expect(fresh).to_have_url(re.compile("runs=1&runs=2"))

    settled(fresh)
    press(fresh, "Delete")
    expect(fresh.get_by_role("dialog")).to_contain_text("This deletes 1 · bravo, 2 · zulu,")
    press(fresh, "Yes, delete")
    assert "The link names" not in shows(fresh, "1 of 2 runs")
    assert [run.name for run in store.runs()] == ["charlie", "able"]


def test_a_study_on_a_folder_stays_that_folders(fresh, tmp_path):
    studies.run("sliding-window", Source("digits"))
    folder = tmp_path / "mine"
    shutil.copytree(image_folder(folder / "train"), folder / "test")
    hold_the_queue()
    visit(fresh, "")
    choose(fresh, "Data", "A file or folder…")
    enter(fresh, "Path", "digits")
    shows(fresh, "On digits:")
    enter(fresh, "Path", str(folder))
    shows(fresh, "has not been run")
    press(fresh, "Run")
    shows(fresh, "running in the background")

    menu(fresh, "Runs")
    shows(fresh, "Tick rows")
    menu(fresh, "Sliding window")
    assert "On digits" not in shows(fresh, "running in the background")
    expect(fresh).to_have_url(re.compile("path="))
    fresh.reload()
    shows(fresh, "running in the background")
    jobs.cancel(jobs.listed()[0])
    assert "40 of the 40 test samples also occur in the training set" in shows(fresh, "On mine:")

    menu(fresh, "New run")
    fresh.get_by_role("link", name="Open the study").click()
    shows(fresh, "On mine:")


def test_a_link_to_what_is_gone_shows_nothing_in_its_place(page, runs):
    trained_on = store.sql(f"from training where run_id = {runs.float.run_id}").sample_id[0]
    for link, named in {
        "run?run=999": "run 999",
        "try_it?run=999": "run 999",
        f"compare?runs=999&runs={runs.sliding.run_id}&runs={runs.baseline.run_id}": "run 999",
        "?data=0123456789abcdef0123": "the study on 0123456789abcdef0123",
        f"sample?run={runs.float.run_id}&sample={trained_on}": f"sample {trained_on}",
    }.items():
        assert f"The link names {named}, which" in visit(page, link)
        assert page.locator("h2, h3, .tiles, canvas, [data-testid=stVegaLiteChart]").count() == 0, link
    press(page, "Show one that it did")
    shows(page, "The neighbours that voted")


def test_a_query_on_training_shows_training_images(page, runs):
    visit(page, f"sql?query=select * from training where run_id = {runs.baseline.run_id} order by 2 limit 1")
    expected = thumbnails.uri(datasets.load("digits").train.x[0])
    expect(page.locator("canvas td").first).to_have_text(expected)


def test_the_form_takes_what_is_typed(fresh):
    visit(fresh, "new_run")
    for label, text, flag in (
        ("Feature steps", "blur:1", "--features blur:1"),
        ("Feature steps", "pca:2", "--features blur:1 --features pca:2"),
        ("Training size", "10", "--train-size 10"),
    ):
        enter(fresh, label, text)
        expect(fresh.get_by_test_id("stCode")).to_contain_text(re.compile(f"{flag}\\b(?!\\.)"))
        settled(fresh)
    fresh.keyboard.press("Escape")
    fresh.get_by_role("textbox", name="Test size").fill("0.3")
    press(fresh, "Start 2 runs")
    shows(fresh, "2 runs on digits")
    finished_jobs()
    made = [(run.features, run.train_size, run.n) for run in store.runs()]
    assert made == [("blur:1", 10, pytest.approx(0.3 * 597, abs=1)), ("pca:2", 10, made[0][2])]


def test_a_report_has_the_pages_figures_and_names_what_it_cannot_pair(page, runs):
    chosen = [runs.baseline, runs.sliding, runs.mixed]
    visit(page, "compare?" + "&".join(f"runs={run.run_id}" for run in chosen))
    choose(page, "Interval", "Clopper-Pearson")
    expect(page).to_have_url(re.compile("interval="))
    enter(page, "Level, %", "99")
    low, high = proportion_confint(runs.sliding.correct, runs.sliding.n, 0.01, "beta")
    figure = f"({100 * low:.2f} to {100 * high:.2f})"
    shows(page, figure)
    markdown = saved(page, "Markdown report").path().read_text(encoding="utf-8").replace("\\", "")
    assert figure in markdown
    assert "mixed" in markdown


def test_runs_that_are_read_at_one_k_do_not_differ_in_it(page, runs):
    assert runs.idm.k != runs.baseline.k
    link = f"compare?runs={runs.baseline.run_id}&runs={runs.idm.run_id}"
    headings = page.get_by_test_id("stTable").last.get_by_role("columnheader")
    visit(page, link)
    assert "k" in headings.all_inner_texts()
    visit(page, f"{link}&k=7")
    assert headings.all_inner_texts() == ["run", "features", "metric"]


def test_beside_offers_only_runs_on_the_same_samples(page, runs):
    assert runs.embedding.n == runs.other_embedding.n
    visit(page, f"sample?run={runs.embedding.run_id}&other={runs.other_embedding.run_id}")
    shows(page, f"The link names run {runs.other_embedding.run_id}")
    visit(page, f"sample?run={runs.mixed.run_id}")
    page.get_by_role("combobox", name="Beside").click()
    expect(page.get_by_role("option")).to_have_text([re.compile("mixed_other")])


def test_the_preview_follows_files_that_change(fresh, tmp_path):
    for rows in (5_000, 50):
        np.save(tmp_path / "X.npy", np.random.default_rng(0).random((rows, 8, 8)))
        np.save(tmp_path / "y.npy", np.arange(rows) % 2)
        visit(fresh, f"new_run?source=Path&path={tmp_path}")
        shows(fresh, f"{rows:,} samples")
    for count in (20, 30):
        visit(fresh, f"new_run?source=Path&path={image_folder(tmp_path / 'images', count)}")
        shows(fresh, f"{count} samples")
