"""What a view is made from.

A view is a function of no arguments in `VIEWS` of `page.py`. A `CbirError` that it raises is shown
as a message.

With Streamlit's widgets, take the collection from `collection()`. Labels, captions, errors and
toasts render Markdown, so pass every name, label and message of the user's through `plain`.

For grids of pictures, call `screen("name", data)` and write `static/js/name.js`:

    export async function show(element, data) { fill(element, h("h1", "Title"), grid(...)) }

`saved.js` is a short example. `dom.js` builds elements and never parses text, `api.js` calls
routes for the current collection, `grid.js` makes tiles, `viewer.js` is the large view, and
`address.js` has `searchFrom(picture)`. A refused request is shown as a message. Every file in
`static/css` applies; the tiles are in `tiles.css`. Routes go in `cbir.server.routes`.
"""

import re
from pathlib import Path

import streamlit as st

from cbir.collection import Collection
from cbir.server import workspace
from cbir.text import printable

STATIC = Path(__file__).with_name("static")

_component = st.components.v2.component(
    "cbir_screen",
    css="\n".join(each.read_text("utf-8") for each in sorted(STATIC.glob("css/*.css"))),
    # This code runs from a blob, where a relative address means nothing.
    js="""export default async (component) =>
        (await import(`${location.origin}/ui/js/mount.js`)).mount(component);""",
)


def collection() -> Collection:
    """This tab's collection. It stays in the address, which a change of view would clear."""
    wanted = st.query_params.get("collection") or st.session_state.get("collection")
    photos = workspace.current().collection(wanted)
    st.session_state["collection"] = wanted
    if wanted and "collection" not in st.query_params:
        st.query_params["collection"] = wanted
    return photos


def plain(text: object) -> str:
    """Markdown that shows exactly this text."""
    escaped = re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", printable(text))
    # Links, emoji and arrows are found after escapes are read. Word joiners hide them.
    return re.sub(r"\\[.:@<>=~-]", "\u2060\\g<0>\u2060", escaped)


def show_error(error: Exception) -> None:
    st.error(plain(workspace.current().public(error)))


def screen(script: str, data: object = None) -> None:
    """Run `show` of static/js/SCRIPT.js. A rerun calls it again only if `data` has changed."""
    shown = {"script": script, "data": data, "collection": collection().id}
    _component(key=f"screen-{script}", data=shown)
