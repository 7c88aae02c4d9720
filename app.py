"""For `streamlit run app.py [FOLDER]`, which serves what `cbir ui` does."""

import streamlit as st

from cbir.ui import launch

app = st.App(launch.PAGE, **launch.for_streamlit_run())
