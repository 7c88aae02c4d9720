"""The page's entry script: the navigation, and the view that the address names."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from cbir.errors import CbirError
from cbir.search.options import METHODS
from cbir.search.space import choices
from cbir.svm.classifiers import CLASSIFIERS
from cbir.ui import evaluate, kit

# The path, the title and the function of each view. See `cbir.ui.kit` for how to write one.
VIEWS: list[tuple[str, str, Callable[[], None]]] = [
    ("search", "Search", partial(kit.screen, "home", choices() | {"methods": METHODS})),
    ("saved", "Saved", partial(kit.screen, "saved")),
    ("tag", "Tag", partial(kit.screen, "tag", {"classifiers": list(CLASSIFIERS)})),
    ("map", "Map", partial(kit.screen, "map")),
    ("duplicates", "Duplicates", partial(kit.screen, "duplicates")),
    ("evaluate", "Evaluate", evaluate.show),
    ("library", "Library", partial(kit.screen, "library")),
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
