"""Example, mark, refine."""

import base64
import csv
import io
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser.tab import eventually
from folders import photo, put

SEND_FILE = """([type, data]) => {
    const files = new DataTransfer();
    const bytes = Uint8Array.from(atob(data), (each) => each.charCodeAt(0));
    files.items.add(new File([bytes], "example.jpg", { type: "image/jpeg" }));
    const options = { bubbles: true, cancelable: true, dataTransfer: files, clipboardData: files };
    document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


def test_precision_rises_from_the_gallery_to_the_csv(tab):
    tab.open()
    gallery = tab.names("Gallery")
    assert len({name.split("_")[0] for name in gallery}) == 10
    tab.press("Shuffle")
    eventually(lambda: tab.names("Gallery") != gallery, True)
    tab.tiles("Gallery").first.click()
    tab.settled()

    # A toned print, whose colours point to the wrong classes.
    tab.start("astronaut/astronaut_03.jpg")

    def precision():
        """Among as many results as there are unmarked astronauts."""
        left = 23 - list(tab.stored_marks().values()).count("relevant")
        return sum(name.startswith("astronaut") for name in tab.names()[:left]) / left

    first = precision()
    tab.answer("astronaut")
    tab.answer("astronaut")
    assert len(tab.stored_marks()) == 20
    assert precision() > first
    ranking = tab.ask(f"{tab.search}/results", fold=True, limit=120)["pictures"]
    tab.press("Show more")
    expect(tab.tiles()).to_have_count(120)
    assert tab.shown_ids()[:60] == [each["id"] for each in ranking[:60]]

    tab.press("Export")
    rows = csv.DictReader(
        io.StringIO(tab.download(lambda: tab.submit("Export")).decode("utf-8-sig"))
    )
    matches = tab.ask(f"{tab.search}/matches", limit=2000)["pictures"]
    assert [Path(row["path"]).name for row in rows] == [each["name"] for each in matches]


def test_the_keyboard_alone_marks_views_refines_and_undoes(tab):
    tab.start("cat/cat_01.jpg")
    asked, names, keys = tab.shown_ids("Questions"), tab.names("Questions"), tab.page.keyboard
    for key in ("ArrowRight", "y", "n", "y", "ArrowLeft", "Backspace", "ArrowDown"):
        keys.press(key)
    tab.expect_count(1, 1)
    focused = tab.tiles("Questions").nth(7)
    expect(focused).to_be_focused()
    expect(focused).to_have_css("outline-style", "solid")
    expect(tab.tiles("Questions").first).to_have_accessible_name(f"{names[0]}, marked right")

    keys.press("Space")
    expect(tab.dialog.get_by_role("heading")).to_have_text(names[7])
    keys.press("y")
    expect(tab.dialog.get_by_role("heading")).to_have_text(names[8])
    keys.press("Escape")
    expect(tab.dialog).to_have_count(0)
    own = {asked[0]: "relevant", asked[1]: "irrelevant", asked[7]: "relevant"}
    eventually(tab.stored_marks, own)

    keys.press("w")
    tab.settled().expect_count(2, 8)
    assert not set(asked) & set(tab.shown_ids("Questions"))
    keys.press("z")
    tab.expect_count(2, 1)
    assert tab.stored_marks() == own

    before = tab.settled().search
    tab.tiles().first.focus()
    keys.press("s")
    tab.page.wait_for_url(lambda url: before.split("/")[1] not in url)
    tab.settled().expect_count(0, 0)
    tab.page.go_back()
    tab.expect_count(2, 1)


def test_upload_paste_and_drop(tab, tmp_path):
    def sent(kind, type):
        data = base64.b64encode(photo(kind, 0)).decode()
        return lambda: tab.page.evaluate(SEND_FILE, [type, data])

    def chosen(*files):
        return lambda: tab.page.locator("input[type=file]").set_input_files(files)

    tab.open()
    chosen(put(tmp_path / "notes.jpg", b"no picture"))()
    expect(tab.page.get_by_role("alert")).to_contain_text("not a picture")
    two = [put(tmp_path / f"{n}.jpg", photo("rocket", n)) for n in (0, 1)]
    for kind, examples, send in [
        ("rocket", 2, chosen(*two)),
        ("cat", 1, sent("cat", "paste")),
        ("coffee", 1, sent("coffee", "drop")),
    ]:
        send()
        expect(tab.tiles().first.locator("img")).to_have_attribute("alt", re.compile(f"^{kind}"))
        expect(tab.page.get_by_alt_text("Your example")).to_have_count(examples)


def test_a_dragged_box_searches_for_that_part(tab):
    tab.start("rocket/rocket_01.jpg")
    box, mouse = tab.page.locator(".croppable").bounding_box(), tab.page.mouse
    whole = tab.page.locator(".croppable img").evaluate("image => image.naturalWidth")
    mouse.move(box["x"] + 0.25 * box["width"], box["y"] + 5)
    mouse.down()
    mouse.move(box["x"] + 0.75 * box["width"], box["y"] + box["height"] + 50, steps=3)
    mouse.up()
    expect(tab.page.get_by_role("heading", name="Looking for this part")).to_be_visible()
    part = tab.page.locator(".croppable img")
    eventually(lambda: abs(part.evaluate("image => image.naturalWidth") - whole / 2) <= 2, True)
    assert tab.ask(tab.search)["options"]["ranker"] == "parts"


def test_the_keys_choose_a_part(tab):
    tab.start("rocket/rocket_01.jpg")
    picture, size = tab.page.locator(".croppable img"), "x => [x.naturalWidth, x.naturalHeight]"
    eventually(lambda: all(picture.evaluate(size)), True)
    width, height = picture.evaluate(size)
    for key in ["p", "Enter", *["ArrowLeft"] * 7, *["Shift+ArrowRight"] * 6, "Enter"]:
        tab.page.keyboard.press(key)
    expect(tab.page.get_by_role("heading", name="Looking for this part")).to_be_visible()
    eventually(lambda: picture.evaluate(size), pytest.approx([0.8 * width, 0.5 * height], abs=2))


def test_options_filters_and_the_line(tab):
    tab.start("cat/cat_01.jpg").answer("cat")
    tab.press(re.compile("^Similar by"))
    tab.dialog.get_by_label("By colour only").check()
    tab.submit("Apply")
    expect(tab.button("Pinned: colour 100%")).to_be_visible()

    for label, sign in (("Looser", 1), ("Stricter", -1), ("Stricter", -1)):
        before = tab.ask(f"{tab.search}/results")["matches"]
        with tab.page.expect_response(re.compile("/results.*fold=true")):
            tab.press(label)
        expect(tab.button(label)).not_to_have_attribute("aria-busy", "true")
        assert sign * (tab.ask(f"{tab.search}/results")["matches"] - before) > 0
    ranking = tab.ask(f"{tab.search}/results", fold=True)["pictures"]
    assert tab.shown_ids("Matches") == [each["id"] for each in ranking if each["match"]]

    tab.press("Spot check")
    expect(tab.tiles("Spot check")).to_have_count(30)
    tab.tiles("Spot check").first.click()
    tab.press("Estimate")
    expect(tab.dialog.get_by_text("90% interval")).to_have_count(2)
    assert len(tab.stored_marks()) == 10
    tab.submit("Keep my answers as marks")
    eventually(lambda: len(tab.stored_marks()), 40)

    tab.settled().press("Filter")
    tab.dialog.get_by_label("Taken from").fill("last year")
    tab.press("Apply")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("is not a date")
    tab.dialog.get_by_label("Taken from").fill("")
    expect(tab.dialog.locator("datalist option[value=rocket]")).to_be_attached()
    tab.dialog.get_by_label("Sub-folder").fill("rocket")
    tab.submit("Apply")
    assert {name.split("_")[0] for name in tab.names()} == {"rocket"}

    tab.press("Options")
    tab.dialog.get_by_text("Advanced").click()
    tab.dialog.get_by_label("Learn it from my marks").check()
    tab.dialog.locator("[name=method]").select_option("classic")
    tab.submit("Apply")
    options = tab.ask(tab.search)["options"]
    assert (options["features"], options["learner"]) == (["classic"], "csvm")


def test_a_slip_is_offered_for_checking_and_marks_can_be_reviewed(tab):
    tab.start("galaxies/galaxies_01.jpg")
    ids = tab.ids()
    slip = ids.pop("galaxies/galaxies_02.jpg")
    del ids["galaxies/galaxies_01.jpg"]
    right = [each for path, each in ids.items() if path.startswith("galaxies")]
    wrong = [each for path, each in ids.items() if path.endswith(("_04.jpg", "_05.jpg"))]
    marks = {"relevant": right, "irrelevant": [slip, *(set(wrong) - set(right))]}
    tab.client.post(f"/api/{tab.search}/marks", json=marks).raise_for_status()
    tab.press("Refine")
    expect(tab.tiles("Check these").first).to_have_attribute("data-id", slip)
    tab.tiles("Check these").first.click()
    tab.expect_count(23, 18)

    tab.press(re.compile("^Review the marks"))
    expect(tab.tiles("Right")).to_have_count(23)
    tab.submit("Clear all marks")
    tab.expect_count(0, 0)
    tab.settled().press("Undo")
    tab.expect_count(23, 18)


def test_a_narrow_dark_window(new_tab):
    tab = new_tab()
    tab.page.set_viewport_size({"width": 360, "height": 700})
    tab.page.emulate_media(color_scheme="dark")
    tab.start("cat/cat_01.jpg")
    expect(tab.page.locator(".toolbar")).to_have_css("background-color", "rgb(21, 22, 23)")
    edges = "all => Math.max(...all.map(each => each.getBoundingClientRect().right))"
    assert tab.page.locator(".cbir :is(.button, .tile)").evaluate_all(edges) <= 360
    tab.tiles().nth(40).scroll_into_view_if_needed()
    expect(tab.button("Refine")).to_be_in_viewport()
