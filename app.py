"""The dashboard: `streamlit run app.py`, or `knnlab app`."""

import streamlit as st

from knnlab import ui
from knnlab.ui import server

if __name__ == "__main__":  # Streamlit runs this file for each view of a page
    ui.navigation().run()
else:  # and imports it once, before it listens
    app = st.App(__file__, lifespan=server.lifespan)
