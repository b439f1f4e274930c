"""What is done once, as the dashboard's server starts."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st
from streamlit import cli_util, net_util
from streamlit.web.server import server_util


@asynccontextmanager
async def lifespan(_: object) -> AsyncIterator[None]:
    # Before it refuses another site's socket, Streamlit would ask an outside host for this computer's address.
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]
    if not st.get_option("server.headless"):
        address = server_util.get_display_address(st.get_option("server.address"))
        cli_util.open_browser(server_util.get_url(address))
    yield
