"""Acting on the dashboard as a user would. Every tab also checks that no request leaves the server's address."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect

PATIENCE = 180_000  # milliseconds; enough to compile the kernels on a busy machine
_ROW = 35  # pixels

expect.set_options(timeout=PATIENCE)


@contextmanager
def tab(browser, server, **options):
    strays = []
    options = {"viewport": {"width": 1366, "height": 768}} | options
    with browser.new_context(base_url=server.url, **options) as context:
        context.set_default_timeout(PATIENCE)
        elsewhere = re.compile(f"^(?!{re.escape(server.url)}/|file:)")
        context.route(elsewhere, lambda route: (strays.append(route.request.url), route.abort()))
        page = context.new_page()
        page.on("dialog", lambda dialog: (strays.append(dialog.message), dialog.dismiss()))
        yield page
    assert strays == []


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


def shows(page, text):
    """Wait for this text, and give all of the page's."""
    expect(page.get_by_test_id("stMain")).to_contain_text(text)
    return settled(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def menu(page, title):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=title, exact=True).click()


def enter(page, label, text):
    field = page.locator(f"input[aria-label='{label}'], input[aria-label$='. {label}']")
    field.fill(text)
    field.press("Enter")


def choose(page, label, option):
    page.get_by_role("combobox", name=re.compile(f"(^|\\. ){re.escape(label)}$")).click()
    page.get_by_role("option", name=option, exact=True).click()


def click_cell(page, description):
    page.locator(f".mark-rect path[aria-label*='{description}']").first.click()


def click_grid(page, row, x=15):
    """Tick a row; or with row -1, click a heading."""
    page.locator(".dvn-scroller").first.click(position={"x": x, "y": (row + 1.5) * _ROW})


def column(page, place):
    """A column's cells in the first grid, which a screen reader would get. Column 0 is the first with data."""
    return page.locator("canvas").first.locator(f"td[id^='glide-cell-{place + 1}-']")


def saved(page, button):
    with page.expect_download() as download:
        page.get_by_role("button", name=button).click()
    return download.value
