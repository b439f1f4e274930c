"""Paths through the dashboard, in a real browser."""

import re

import pandas as pd
import pyarrow.parquet
import pytest
from playwright.sync_api import expect

import knnlab
from knnlab import store, ui
from knnlab.analysis import report
from tests import commands
from tests.dashboard import HOSTILE, HOSTILE_NAME, hold_the_queue
from tests.ui.browser.driving import click_cell, press, saved, settled, shows, visit

pytestmark = pytest.mark.slow


def test_a_job_waits_its_turn_and_survives_a_reload(fresh):
    hold_the_queue()
    visit(fresh, "new_run")
    press(fresh, "Start the run")
    shows(fresh, "Queued · euclidean")
    fresh.reload()
    shows(fresh, "Queued · euclidean")
    fresh.get_by_role("button", name="Cancel").last.click()
    shows(fresh, "Done · euclidean on digits")
    fresh.get_by_role("link", name="Open the run").first.click()
    shows(fresh, "578 of 597 correct")


def test_every_page_opens_by_a_cold_link(page):
    for link in ui.PAGES:
        text = visit(page, link)
        assert "No runs" not in text
        assert page.get_by_role("dialog").count() == 0
        assert page.get_by_test_id("stAlertContentError").count() == 0, text


def test_a_series_is_drawn_over_its_neighbours_with_the_warping_path(page, runs):
    visit(page, f"sample?run={runs.series.run_id}")
    chart = page.get_by_test_id("stVegaLiteChart").first
    expect(chart.locator(".mark-line.role-mark path")).to_have_count(2)
    assert chart.locator(".mark-rule.role-mark line").count() >= 40


def test_from_the_table_of_runs_to_a_fixed_sample_and_its_shift(page, runs):
    test = knnlab.compare(runs.baseline, runs.sliding)
    visit(page, f"runs?runs={runs.baseline.run_id}&runs={runs.sliding.run_id}")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text(test.verdict)).to_be_visible()
    settled(page)
    for outcome, count in (("broken", test.only_a), ("fixed", test.only_b)):
        click_cell(page, f"outcome: {outcome}; n:")
        expect(page).to_have_url(re.compile(f"outcome={outcome}"))
        expect(page.get_by_text(f"{count} {outcome}.")).to_be_visible()
        settled(page)
        expect(page.locator(".tiles a")).to_have_count(count)
    markdown = saved(page, "Markdown report").path().read_text(encoding="utf-8")
    assert markdown == report.render([runs.baseline, runs.sliding], ".md")

    page.locator(".tiles a").first.click()
    expect(page.get_by_role("heading", name="The winning shifts")).to_be_visible()
    expect(page.get_by_role("heading", name="The neighbours that voted")).to_have_count(2)
    sample_id = re.search(r"sample=(\d+)", page.url)[1]
    nearest = store.sql(
        f"from neighbors where run_id = {runs.sliding.run_id} and sample_id = {sample_id} and rank = 1"
    ).iloc[0]
    text = settled(page)
    assert f"#{nearest.neighbor_id}" in text
    assert ("no shift" in text) == (nearest.shift_down == nearest.shift_right == 0)
    assert page.get_by_test_id("stAlertContentSuccess").count() == 1


@pytest.mark.parametrize("kind", ["baseline", "embedding"])
def test_a_confusion_cell_shows_its_samples_and_stays_in_the_link(page, runs, kind):
    run = getattr(runs, kind)
    cell = store.sql(
        f"from confusion where run_id = {run.run_id} and k = {run.k} and true_label != predicted_label "
        "order by n desc, true_label, predicted_label"
    ).iloc[0]
    visit(page, f"run?run={run.run_id}")
    click_cell(page, f"true_label: {cell.true_label}; predicted_label: {cell.predicted_label};")
    said = page.get_by_text(
        f"Labelled {cell.true_label} and predicted as {cell.predicted_label}: {cell.n} of"
    )
    expect(said).to_be_visible()
    page.reload()
    expect(said).to_be_visible()
    page.get_by_role("button", name="Show all the errors").click()
    expect(page.get_by_text(f"All the errors: {run.n - run.correct}.")).to_be_visible()


def test_a_query_is_run_and_downloaded(page):
    visit(page, "sql")
    page.get_by_role("textbox", name="Query").fill("select range as n, '=1+1' as label from range(1500)")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("The first 1,000 rows.")).to_be_visible()
    settled(page)
    lines = saved(page, "CSV").path().read_text().splitlines()
    assert (len(lines), lines[:2]) == (1501, ["n,label", "0,'=1+1"])
    assert pyarrow.parquet.read_table(saved(page, "Parquet").path())["label"].to_pylist() == ["=1+1"] * 1500


def test_a_drawing_is_classified(page, runs):
    visit(page, f"try_it?run={runs.sliding.run_id}")
    pad = page.get_by_label("Drawing pad")
    pad.hover(position={"x": 60, "y": 50})
    corner = pad.bounding_box()
    page.mouse.down()
    for x, y in ((200, 50), (170, 130), (90, 135), (220, 135), (170, 130), (110, 240)):
        page.mouse.move(corner["x"] + x, corner["y"] + y, steps=4)
    page.mouse.up()
    expect(page.get_by_text("The run says 7,")).to_be_visible()
    expect(page.get_by_role("img", name="as prepared")).to_be_visible()
    page.get_by_role("button", name="Clear", exact=True).click()
    expect(page.get_by_text("Draw or upload something")).to_be_visible()


def test_hostile_text_stays_text_on_pages_and_in_the_report(page, runs, tmp_path):
    a, b = runs.hostile.run_id, runs.hostile_other.run_id
    markup = "b, em, del, .katex, img:not([src^='data:']), a[href*='127.0.0.1:9/']"
    table = tmp_path / "a_[b] & `c` $d$.csv"
    pd.DataFrame({"size": range(16), "label": HOSTILE * 2}).to_csv(table, index=False)
    expected = {
        f"?data={runs.hostile.data_id}": [HOSTILE_NAME, *HOSTILE],
        f"record?data={runs.hostile.data_id}": [HOSTILE_NAME],
        "new_run": [f"Read {table.name}"],
        f"run?run={a}": HOSTILE,
        f"sample?run={a}&other={b}": [HOSTILE_NAME, runs.hostile_other.name],
        f"try_it?run={a}": HOSTILE,
        f"runs?runs={a}": [],
        f"sql?query=select error(name) from runs where run_id = {a}": [HOSTILE_NAME],
        "run?run=*a*_b www.localhost a@b.localhost :material/home: <- x": [
            "*a*_b www.localhost a@b.localhost :material/home: <- x"
        ],
        f"compare?runs={a}&runs={b}": [knnlab.compare(a, b).verdict],
    }
    for link, texts in expected.items():
        visit(page, link)
        if link == "new_run":
            page.get_by_role("radio", name="Upload").click()
            page.locator("input[type=file]").first.set_input_files(table)
            expect(page.get_by_role("button", name="Find the best")).to_be_visible()
            expect(page.get_by_text("16 samples")).to_be_visible()
        elif link.startswith("runs"):
            page.get_by_role("button", name="Delete").click()
            expect(page.get_by_role("dialog")).to_contain_text(HOSTILE_NAME)
        main = page.get_by_test_id("stMain")
        # A chart shortens long labels, but describes its marks in full.
        described = main.locator("svg [aria-label]").evaluate_all("all => all.map(mark => mark.ariaLabel)")
        for text in texts:
            assert text in " ".join([main.text_content(), *described]), link
        assert main.locator(f"{markup}, a[href*=localhost]").count() == 0, link

    saved(page, "HTML report").save_as(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert HOSTILE_NAME in page.locator("h1").inner_text()
    assert page.locator(markup).count() == 0
    assert page.locator("figure > svg").count() == 6


def test_four_runs_at_once_while_the_dashboard_is_read(fresh):
    knnlab.run("digits", metric=["euclidean", "cosine"])
    sweep = ["--train-size", 100, "--train-size", 200, "--train-size", 300]
    writers = [commands.start("run", "digits", "--name", name, *sweep) for name in "abcd"]
    while True:
        for link in ("runs", "compare?runs=1&runs=2", "run", "sql"):
            text = visit(fresh, link)
            assert fresh.get_by_test_id("stAlertContentError").count() == 0, text
            assert "is held by" not in text
        if all(writer.poll() is not None for writer in writers):
            break
    messages = [writer.communicate()[1] for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * 4, messages
    assert "14 of 14 runs" in visit(fresh, "runs")
