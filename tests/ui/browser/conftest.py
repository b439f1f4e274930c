"""One browser and two servers for all these tests: one on the shared store, and one on a store that is emptied."""

import http.server
import shutil
import threading
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from knnlab.runs import jobs
from tests import dashboard
from tests.dashboard import serving
from tests.ui.browser.driving import tab

runs = dashboard.runs


@pytest.fixture(scope="package")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with serving(dashboard.shared_home(tmp_path_factory)) as started:
        yield started


@pytest.fixture
def page(browser, runs, server):
    """A tab on the shared store."""
    with tab(browser, server) as opened:
        yield opened


class Mirror(http.server.BaseHTTPRequestHandler):
    """Serves the server's `folder`, after answering with each of its `faults`."""

    def do_GET(self):
        self.server.asked.append(self.path)
        if self.server.faults or not self.server.folder:
            self.send_error(self.server.faults.pop() if self.server.faults else 404)
            return
        content = (self.server.folder / Path(self.path).name).read_bytes()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="package")
def scratch_server(tmp_path_factory):
    """`streamlit run app.py`, whose built-in data comes from a mirror on loopback."""
    home = tmp_path_factory.mktemp("scratch")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as mirror:
        threading.Thread(target=mirror.serve_forever, daemon=True).start()
        places = {
            "KNNLAB_DATA": str(home / "data"),
            "KNNLAB_MIRROR": f"http://127.0.0.1:{mirror.server_port}",
        }
        with serving(home, *dashboard.STREAMLIT, **places) as started:
            started.mirror = mirror
            yield started
        mirror.shutdown()


@pytest.fixture
def scratch(scratch_server, monkeypatch):
    """That server, with an empty store that the test shares, and an empty mirror."""
    monkeypatch.setenv("KNNLAB_HOME", str(scratch_server.home))
    for each in scratch_server.home.iterdir():
        shutil.rmtree(each) if each.is_dir() else each.unlink()
    vars(scratch_server.mirror).update(folder=None, faults=[], asked=[])
    yield scratch_server
    for job in jobs.listed():
        jobs.cancel(job)


@pytest.fixture
def fresh(browser, scratch):
    """A tab on an empty store."""
    with tab(browser, scratch) as opened:
        yield opened
