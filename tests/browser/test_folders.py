"""Real folders: odd files and names, drives that go, photos that come."""

import io
import os
import re
import sys
import zipfile
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from browser.tab import eventually
from cbir.text import printable
from folders import edited, photo, put
from images import makers
from serving import running, serving

# Each address is on the test's own server, and names no route that the page uses.
HOSTILE = [
    "<img src=leak onerror=alert(1)>",
    "![x](leak) [y](leak) **bold** `code` $x^2$",
    '"><script>alert(1)<\\script>',
    "=1+1 :red[x] :smile: a -> b www.a.invalid a@b.invalid :material_home:",
]
ALL_LOADED = """async (images) => {
    for (const image of images) image.loading = "eager";
    // The large view swaps its thumbnail for the picture, which rejects a decode under way.
    await Promise.all(images.map((image) => image.decode().catch(() => image.decode())));
    return images.map((image) => image.alt);
}"""


def test_every_file_of_an_opened_folder_is_shown_or_listed_as_skipped(tab, tmp_path):
    makers.write_all(tmp_path / "all", makers.GOOD | makers.BAD)
    tab.open().press("Open a folder")
    tab.dialog.get_by_label("Folder", exact=True).fill(str(tmp_path / "nowhere"))
    tab.press("Open and index")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("nowhere")
    tab.dialog.get_by_label("Folder", exact=True).fill(str(tmp_path / "all"))
    tab.press("Open and index")
    tab.page.wait_for_url(re.compile("collection="))
    [tab.collection] = parse_qs(urlsplit(tab.page.url).query)["collection"]
    expect(tab.page.get_by_text(f"{len(makers.GOOD)} pictures")).to_be_visible()

    tab.press(f"{len(makers.BAD)} skipped")
    rows = tab.page.get_by_role("list", name="Skipped files").get_by_role("listitem")
    expect(rows).to_have_count(len(makers.BAD))
    reasons = dict(
        rows.evaluate_all("all => all.map(x => [...x.children].map(y => y.textContent))")
    )
    assert [name for name, why in makers.REASONS.items() if why not in reasons[name]] == []

    # The grid folds copies, and nearly all of these files are one scene.
    tab.start("photo.jpg")
    expect(tab.tiles().first).to_contain_text("copies")
    shown = {*tab.tiles().locator("img").evaluate_all(ALL_LOADED)}
    tab.visit("Duplicates")
    expect(tab.page.locator(".copy").first).to_be_visible()
    while (more := tab.button(re.compile("more files?$"))).count():
        more.first.click()
    shown |= {*tab.page.locator(".copy img").evaluate_all(ALL_LOADED)}
    assert shown == set(makers.GOOD)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_hostile_names_stay_text(tab_on, tmp_path):
    folder = tmp_path / HOSTILE[0]
    names = [f"{name}.jpg" for name in (*HOSTILE, os.fsdecode(b"caf\xe9\n"), "雪\u202e")]
    for number, name in enumerate(names):
        put(folder / HOSTILE[1] / name, photo("cat", number))
        put(folder / f"copy {name}", photo("cat", number))
        put(folder / f"bad {name}", b"")
    tab = tab_on(folder)
    tab.page.on("request", lambda request: "leak" in request.url and tab.faults.append(request.url))

    def expect_text(text):
        expect(tab.page.get_by_text(text).first).to_be_visible()
        assert tab.page.locator(".cbir :is(script, code, a[href], img[src=leak])").count() == 0

    tab.open("library")
    for name in names:
        expect_text(f"bad {printable(name)}")
    tab.visit("Duplicates")
    for name in names:
        expect_text(f"{HOSTILE[1]}/{printable(name)}")
    tab.visit("Search")
    expect_text(HOSTILE[0])
    tab.tiles("Gallery").first.click()
    tab.settled().tiles().first.press("Space")
    expect(tab.dialog.get_by_role("heading")).to_have_text(tab.names()[0])
    tab.press("Close")
    for name in HOSTILE:
        tab.press("Save")
        tab.dialog.get_by_label("Name").fill(name)
        tab.submit("Save")
        expect_text(f"Saved as “{name}”")
    tab.visit("Saved")
    for name in HOSTILE:
        expect_text(name)


def test_plain_keeps_text_as_text_in_streamlit(context, tmp_path):
    texts = [*HOSTILE, "# a", "1. a", "a_b_c &amp; ~~d~~ http://a.invalid -- :material/home:"]
    script = put(
        tmp_path / "script.py",
        f"""import streamlit as st
from cbir.ui.kit import plain
for text in {texts!r}:
    st.caption(plain(text))""".encode(),
    )
    # The page's own server, with this script in the place of its views.
    put(
        tmp_path / "other_page.py",
        f"""import pathlib, sys
from cbir import cli
from cbir.ui import launch
launch.PAGE = pathlib.Path({str(script)!r})
sys.exit(cli.main())""".encode(),
    )
    (tmp_path / "empty").mkdir()
    arguments = ["other_page", "ui", tmp_path / "empty", "--no-browser", "--port", 0]
    with running(arguments, cwd=tmp_path) as server, context.new_page() as page:
        page.goto(server.link)
        captions = page.get_by_test_id("stCaptionContainer")
        expect(captions).to_have_count(len(texts))
        assert [text.replace("\u2060", "") for text in captions.all_inner_texts()] == texts
        assert captions.locator("p *").count() == 0


def test_an_unplugged_drive_and_a_deleted_file(tab_on, small):
    tab = tab_on(small).start("cat/0.jpg")
    tab.wait_for_update()
    gone = tab.ask(f"{tab.search}/results")["pictures"][0]
    (small / gone["path"]).unlink()
    tab.tiles().first.press("Space")
    assert tab.dialog.locator("img").evaluate_all(ALL_LOADED) == [gone["name"]]
    tab.press("Right", tab.dialog)
    tab.press("Close")
    eventually(tab.stored_marks, {gone["id"]: "relevant"})

    def export_zip():
        tab.press("Export")
        tab.dialog.locator("[name=format]").select_option("zip")
        tab.press("Export", tab.dialog)

    tab.download(export_zip)
    expect(tab.page.get_by_text("Exported, except for 1 file")).to_be_visible()

    small.rename(small.with_name("elsewhere"))
    tab.page.reload()
    expect(tab.page.get_by_text("is not there. Is its drive unplugged?")).to_be_visible()
    export_zip()
    expect(tab.page.get_by_text("None of these pictures can be read")).to_be_visible()
    tab.page.keyboard.press("Escape")
    tab.settled().expect_count(1, 0)
    assert len(tab.tiles().locator("img").evaluate_all(ALL_LOADED)) > 10

    small.with_name("elsewhere").rename(small)
    for path in (small / "rocket").iterdir():
        path.unlink()
    tab.press("Look again")
    expect(tab.page.get_by_text("A folder with 8 pictures suddenly holds none")).to_be_visible()
    assert tab.ask("status")["pictures"] == 23
    tab.press("Remove them…")
    tab.submit("Remove 8 pictures")
    expect(tab.page.get_by_text("suddenly empty")).to_have_count(0)
    assert tab.ask("status")["pictures"] == 15
    tab.press("Refine")
    tab.settled().expect_count(1, 0)


def test_one_job_from_example_to_saved_search_new_photos_and_export(tab_on, tmp_path, file_manager):
    folder = tmp_path / "photos"
    for kind in ("galaxies", "coffee", "rocket", "brick"):
        for number in range(1, 13):
            put(folder / f"{kind}_{number}.jpg", photo(kind, number))
    tab = tab_on(folder).start("galaxies_1.jpg")
    tab.answer("galaxies")
    tab.press("Save")
    tab.dialog.get_by_label("Name").fill("Sky")
    tab.submit("Save")

    tab.wait_for_update()
    dated = edited(photo("galaxies", 0), exif=makers.exif(), quality=95)
    new = put(folder / "later" / "galaxies_new.jpg", dated)
    tab.open().press(re.compile(r"^Sky.*1 new"))
    tab.settled().press("1 new")
    eventually(tab.names, [new.name])
    tab.press(re.compile(r"^\d+ matches$"))
    tab.page.get_by_label("Order").select_option("date")
    eventually(lambda: (tab.names()[0], len(tab.names()) > 5), (new.name, True))

    tab.tiles().first.press("Space")
    tab.press("Why this match?")
    expect(tab.dialog.locator(".overlaid svg")).to_have_count(2)
    tab.press("Copy path")
    eventually(lambda: tab.page.evaluate("navigator.clipboard.readText()"), str(new))
    if sys.platform == "linux":
        tab.press("Show in folder")
        eventually(lambda: file_manager.exists() and file_manager.read_text(), str(new.parent))
    tab.press("Close")

    matches = sorted(each["name"] for each in tab.ask(f"{tab.search}/matches")["pictures"])
    tab.press("Export")
    tab.dialog.locator("[name=format]").select_option("copy")
    tab.dialog.locator("[name=folder]").fill(str(tmp_path / "out"))
    tab.dialog.get_by_label("XMP").check()
    tab.submit("Export")
    assert sorted(path.name for path in (tmp_path / "out").glob("*.jpg")) == matches
    assert b">Sky<" in (tmp_path / "out" / f"{new.name}.xmp").read_bytes()
    tab.press("Export")
    tab.dialog.locator("[name=format]").select_option("zip")
    archive = zipfile.ZipFile(io.BytesIO(tab.download(lambda: tab.submit("Export"))))
    assert (sorted(archive.namelist()), archive.read(new.name)) == (matches, dated)

    tab.visit("Saved")
    tab.press("Rename")
    tab.dialog.get_by_role("textbox").fill("Night")
    tab.submit("Rename")
    file = put(tmp_path / "night.json", tab.download(lambda: tab.press("Export as a file")))
    tab.press("Delete", tab.page.get_by_role("group", name="Saved searches"))
    tab.submit("Delete")
    assert tab.ask("saved") == []
    tab.page.locator("input[type=file]").set_input_files(file)
    tab.press("Import", tab.dialog)
    expect(tab.page.locator(".toolbar .title")).to_have_text("Night")
    assert len(tab.stored_marks()) == 10


def test_a_shared_page_offers_nothing_beyond_its_collection(new_tab, small, tmp_path):
    put(small / "private" / "notes.txt", b"")
    with serving(small, "--token") as server:
        tab = new_tab(on=server)
        tab.page.goto(server.link)
        expect(tab.tiles("Gallery").first).to_be_visible()
        expect(tab.button("Open a folder")).to_have_count(0)
        tab.tiles("Gallery").first.click()
        tab.settled().press("Export")
        expect(tab.dialog.locator("[name=format] option")).to_have_count(4)
        target = {"folder": str(tmp_path / "out"), "format": "copy"}
        refused = [
            tab.client.get("/api/folders", params={"folder": str(tmp_path)}),
            tab.client.get("/api/folders/indexed"),
            tab.client.post(f"/api/{tab.search}/export", json=target),
            tab.client.post(f"/api/pictures/{tab.shown_ids()[0]}/reveal"),
            tab.client.delete("/api/models/dinov2"),
            tab.client.post("/api/update", json={"prune": True}),
            tab.client.post("/api/update", json={"download": True}),
        ]
        assert [each.status_code for each in refused] == [403] * 7
        assert "notes.txt" not in tab.client.get("/api/other-files").text
        assert tab.client.get("/api/subfolders").json() == ["cat", "coffee", "rocket"]
