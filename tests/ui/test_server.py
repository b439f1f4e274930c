"""The server itself, under both of the commands that start it."""

import http.client
import os

import psutil
import pytest

from tests.dashboard import STREAMLIT, serving

#: Imported as the server's Python starts. Its mocks note each call, and reach nothing.
MOCKS = """
import pathlib
from streamlit import cli_util, net_util

def noting(name):
    return lambda *_: pathlib.Path(__file__).with_name(name).touch()

net_util.get_external_ip = net_util.get_internal_ip = net_util._make_blocking_http_get = noting("looked up")
cli_util.open_browser = noting("opened")
"""


def handshake(server, origin):
    connection = http.client.HTTPConnection(server.url.removeprefix("http://"))
    headers = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Origin": origin,
    }
    connection.request("GET", "/_stcore/stream", headers=headers | {"Sec-WebSocket-Key": "a" * 22 + "=="})
    status = connection.getresponse().status
    connection.close()
    return status


@pytest.mark.slow
@pytest.mark.parametrize("command", [STREAMLIT, ("knnlab", "app")], ids=["streamlit", "knnlab"])
def test_another_sites_socket_is_refused_without_a_lookup(home, tmp_path, command):
    (tmp_path / "sitecustomize.py").write_text(MOCKS)
    places = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    with serving(home, *command, PYTHONPATH=places, headless=False) as server:
        assert (tmp_path / "opened").exists()  # so the mocks are in place
        assert (handshake(server, server.url), handshake(server, "http://elsewhere.invalid")) == (101, 403)
        listening = (each for each in server.process.net_connections() if each.status == psutil.CONN_LISTEN)
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    assert not (tmp_path / "looked up").exists()
