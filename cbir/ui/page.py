"""The page's entry script: the navigation, and the view that the address names."""

import streamlit as st

from cbir.errors import CbirError
from cbir.ui import kit
from cbir.ui.views import evaluate, screens, tagging

# The path, the title and the function of each view. See `cbir.ui.kit` for how to write one.
VIEWS = [
    ("search", "Search", screens.search),
    ("saved", "Saved", screens.saved),
    ("tag", "Tag", tagging.tag),
    ("map", "Map", tagging.collection_map),
    ("duplicates", "Duplicates", screens.duplicates),
    ("evaluate", "Evaluate", evaluate.show),
    ("library", "Library", screens.library),
]

st.set_page_config(layout="wide", page_icon=kit.STATIC / "icon.svg")
st.html(kit.STATIC / "css" / "frame.css")
view = st.navigation(
    [
        st.Page(show, title=title, url_path=path, default=path == "search")
        for path, title, show in VIEWS
    ],
    position="top",
)
st.set_page_config(page_title=f"{view.title} · cbir")
try:
    kit.collection()
    view.run()
except CbirError as error:
    kit.show_error(error)
