"""Work can be taken up again after Back or a reload, and taken away."""

import csv
import re
import zipfile

import pytest
from playwright.sync_api import expect

from knnlab import store
from knnlab.core import paths
from tests import dashboard
from tests.dashboard import finished_jobs
from tests.ui.browser.driving import click_grid, column, enter, menu, press, saved, settled, shows, visit

pytestmark = pytest.mark.slow


def test_back_retraces_each_page(page, runs):
    a, b = runs.baseline.run_id, runs.sliding.run_id
    visit(page, f"runs?runs={a}&runs={b}&filter=digits")
    trail = [(page.url, "Tick rows")]
    press(page, "Compare")
    shows(page, "Fixed and broken")
    enter(page, "Level, %", "90")
    trail.append((page.url.partition("&level")[0], "95% interval"))
    shows(page, "90% interval")
    trail.append((page.url, "90% interval"))
    for title, text in (("One run", "Confusion"), ("Compare", "All the runs"), ("SQL", "Examples")):
        menu(page, title)
        shows(page, text)
        trail.append((page.url, text))
    assert all("run" in address.partition("?")[2] for address, _ in trail[:-1])  # the defaults are named
    for address, text in trail[-2::-1]:
        page.go_back()
        expect(page).to_have_url(address)
        shows(page, text)


def test_back_from_a_sample_keeps_the_gallerys_page(page, runs):
    visit(page, f"compare?runs={runs.baseline.run_id}&runs={runs.sliding.run_id}&outcome=both right")
    first = page.locator(".tiles a").first
    before = first.get_attribute("href")
    page.get_by_test_id("stPagination").get_by_role("button", name="Page 3", exact=True).click()
    expect(first).not_to_have_attribute("href", before)
    link = first.get_attribute("href")
    first.click()
    shows(page, "The neighbours that voted")
    page.go_back()
    expect(first).to_have_attribute("href", link)


def test_the_form_and_its_upload_survive_back_a_reload_and_another_source(fresh, tmp_path):
    dashboard.birds().to_csv(tmp_path / "birds.csv", index=False)
    visit(fresh, "new_run?source=Upload")
    fresh.locator("input[type=file]").first.set_input_files(tmp_path / "birds.csv")
    shows(fresh, "90 samples")
    fresh.get_by_text("Or choose the settings yourself").click()
    enter(fresh, "k", "7")
    command = re.compile("birds.csv --k 7")
    shows(fresh, command)
    fresh.get_by_role("radio", name="Built in").click()
    shows(fresh, "digits --k 7")
    fresh.get_by_role("radio", name="Upload").click()
    shows(fresh, command)
    menu(fresh, "Runs")
    shows(fresh, "No runs")
    fresh.go_back()
    shows(fresh, command)
    fresh.reload()
    shows(fresh, "Using birds.csv")
    expect(fresh.get_by_role("textbox", name="k", exact=True)).to_have_value("7")
    fresh.get_by_test_id("stCode").hover()
    expect(fresh.get_by_role("button", name="Copy to clipboard")).to_be_visible()


def test_find_the_best_takes_one_click_and_leads_on(fresh, tmp_path):
    dashboard.birds().to_csv(tmp_path / "birds.csv", index=False)
    visit(fresh, f"new_run?source=Path&path={tmp_path / 'birds.csv'}&drop=island")
    press(fresh, "Find the best")
    assert "--drop island" in shows(fresh, "Leaderboard")
    fresh.get_by_test_id("stMain").get_by_role("link", name="Try it").click()
    press(fresh, "Fill in an example")
    shows(fresh, "The run says adelie")
    for text in ("Type or upload", "Leaderboard", "Or choose the settings yourself"):
        fresh.go_back()
        shows(fresh, text)
    assert len(finished_jobs()) == 1


def test_try_it_lists_opens_and_downloads_every_prediction(page, runs, tmp_path):
    photos = sorted((paths.home() / "photos").glob("*/photo_?.png"))
    with zipfile.ZipFile(tmp_path / "new.zip", "w") as archive:
        for photo in photos:
            archive.write(photo, photo.name)
    visit(page, f"try_it?run={runs.colour.run_id}&input=Upload")
    page.locator("input[type=file]").set_input_files(tmp_path / "new.zip")
    shows(page, "10 predictions")
    expect(column(page, 0).first).to_contain_text("data:image/png")
    expect(column(page, 1).nth(2)).to_have_text("photo_2.png")
    click_grid(page, 2)
    shows(page, "photo_2.png: The run says even")
    page.reload()
    assert "The neighbours that voted" in shows(page, "photo_2.png: The run says even")
    with saved(page, "Download all as CSV").path().open() as file:
        assert sorted(row["id"] for row in csv.DictReader(file)) == sorted(photo.name for photo in photos)


def test_a_download_that_fails_says_why(page):
    query = "select if(range < 500000, 1, error('too far')) as n, interval 3 day as wait from range(600000)"
    visit(page, f"sql?query={query}")
    expect(page.locator("canvas td").nth(1)).to_have_text("3 days")
    page.get_by_test_id("stDataFrame").hover()
    expect(page.get_by_role("button", name="Search")).to_be_visible()
    expect(page.get_by_role("button", name="Download as CSV")).to_be_hidden()  # it would not guard formulas
    page.get_by_role("button", name="CSV").click()
    shows(page, "too far")


def test_a_chart_can_be_downloaded(page, runs):
    visit(page, f"run?run={runs.baseline.run_id}")
    page.get_by_test_id("stVegaLiteChart").first.hover()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as PNG").first.click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_a_run_on_dask_is_started_from_the_form(fresh):
    from distributed import LocalCluster

    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster:
        visit(fresh, "new_run")
        enter(fresh, "Dask scheduler", cluster.scheduler_address)
        shows(fresh, "--scheduler")
        press(fresh, "Start the run")
        settled(fresh)
        shows(fresh, "euclidean on digits")
        assert [job.state for job in finished_jobs()] == ["done"]
        assert cluster.workers[0].state.executed_count > 0
    assert store.runs()[0].correct == 578
