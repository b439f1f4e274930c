"""The dashboard in a real browser. Every test also checks that no request leaves the server's address."""

import csv
import re
from contextlib import contextmanager

import pandas as pd
import psutil
import pyarrow.parquet
import pytest
from playwright.sync_api import expect, sync_playwright

import knnlab
from knnlab import store, ui
from knnlab.analysis import report
from knnlab.core import paths
from knnlab.runs import jobs
from tests import commands, dashboard
from tests.dashboard import HOSTILE, HOSTILE_NAME, serving, until

runs = dashboard.runs

PATIENCE = 180_000  # milliseconds; enough to compile the kernels on a busy machine

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """`knnlab app` on the shared store."""
    with serving(tmp_path_factory.getbasetemp() / "filled") as started:
        yield started


@contextmanager
def tab(browser, server):
    strays = []
    with browser.new_context(base_url=server.url, viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(PATIENCE)
        elsewhere = re.compile(f"^(?!{re.escape(server.url)}/|file:)")
        context.route(elsewhere, lambda route: (strays.append(route.request.url), route.abort()))
        page = context.new_page()
        page.on("dialog", lambda dialog: (strays.append(dialog.message), dialog.dismiss()))
        yield page
    assert strays == []


@pytest.fixture
def page(browser, runs, server):
    with tab(browser, server) as opened:
        yield opened


def visit(page, link):
    page.goto(f"/{link}")
    expect(page.locator("h1")).to_be_visible()
    return settled(page)


def settled(page):
    """The page's text, once its script has ended and its charts are drawn."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(
        page.locator("[data-testid=stSkeleton], [data-testid=stVegaLiteChart]:not(:has(svg))")
    ).to_have_count(0)
    assert page.get_by_test_id("stException").count() == 0
    return page.get_by_test_id("stMain").inner_text()


def click_cell(page, description):
    page.locator(f".mark-rect path[aria-label*='{description}']").first.click()


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value


def assert_loopback_only(server):
    sockets = server.process.net_connections() + [
        each for child in server.process.children() for each in child.net_connections()
    ]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_from_an_empty_store_to_the_verdict(browser, home, mnist):
    with (
        serving(home, "streamlit", "run", str(paths.BUNDLE / "app.py")) as server,
        tab(browser, server) as page,
    ):
        for link in reversed(list(ui.PAGES)[1:]):  # the very first request runs a page without app.py
            text = visit(page, link)
            assert re.search("No runs|has not been run|Start the run", text), link
            expect(page.get_by_role("link", name="Sliding window", exact=True)).to_be_visible()
        assert_loopback_only(server)
        assert jobs.listed() == []

        page.goto("/")
        expect(page.get_by_role("progressbar")).to_be_visible()
        verdict = (
            "0.54 points better than baseline (95% interval 0.26 to 0.83; p = 0.0002): it fixed 132 samples"
        )
        expect(page.get_by_text(verdict)).to_be_visible()
        expect(page.get_by_text("over all 60,000 training samples")).to_be_visible()
        assert "97.73%" in settled(page)
        with saved(page, "Download the table as CSV").path().open() as file:
            folds = list(csv.DictReader(file))
        assert (len(folds), float(folds[0]["k = 4"])) == (10, 5865 / 6000)
        assert len(jobs.listed()) == 1


def test_a_run_survives_a_reload_and_can_be_renamed_and_deleted(browser, home):
    with serving(home) as server, tab(browser, server) as page:
        # The run has to wait its turn, so it is still to come when the page reloads.
        jobs.submit("long", {"data": "digits", "features": [f"blur:{n / 100}" for n in range(1, 900)]})
        visit(page, "new_run")
        page.get_by_role("button", name="Start the run").click()
        expect(page.get_by_text("Queued")).to_be_visible()
        page.reload()
        expect(page.get_by_text("Queued")).to_be_visible()
        page.get_by_role("button", name="Cancel").last.click()
        expect(page.get_by_text("Done · euclidean on digits")).to_be_visible()
        page.get_by_role("link", name="Open the run").first.click()
        expect(page.get_by_text("578 of 597 correct")).to_be_visible()

        [run] = store.find("digits/euclidean")
        visit(page, f"runs?runs={run.run_id}")
        page.get_by_role("button", name="Rename").click()
        page.get_by_role("textbox", name="Name").fill("renamed")
        page.get_by_role("button", name="Save").click()
        expect(page.get_by_role("dialog")).to_have_count(0)
        assert store.find("renamed")[0].uid == run.uid
        settled(page)
        page.get_by_role("button", name="Delete").click()
        page.get_by_role("button", name="Yes, delete").click()
        until(lambda: not store.runs("name = 'renamed'"))


def test_every_page_opens_by_a_cold_link(page, server):
    for link in ui.PAGES:
        text = visit(page, link)
        assert "No runs" not in text
        assert page.get_by_role("dialog").count() == 0
        assert page.get_by_test_id("stAlertContentError").count() == 0, text
    assert_loopback_only(server)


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
            expect(page.get_by_role("button", name="Start the run")).to_be_visible()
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


def test_four_runs_at_once_while_the_dashboard_is_read(browser, home):
    knnlab.run("digits", metric=["euclidean", "cosine"])
    with serving(home) as server, tab(browser, server) as page:
        visit(page, "runs")
        sweep = ["--train-size", 100, "--train-size", 200, "--train-size", 300]
        writers = [commands.start("run", "digits", "--name", name, *sweep) for name in "abcd"]
        while True:
            for link in ("runs", "compare?runs=1&runs=2", "run", "sql"):
                text = visit(page, link)
                assert page.get_by_test_id("stAlertContentError").count() == 0, text
                assert "is held by" not in text
            if all(writer.poll() is not None for writer in writers):
                break
        messages = [writer.communicate()[1] for writer in writers]
        assert [writer.returncode for writer in writers] == [0] * 4, messages
        assert "14 of 14 runs" in visit(page, "runs")
