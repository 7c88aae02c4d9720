"""The screen and the server hold one state, and no action lands where it was not meant."""

import csv
import io
import re
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from browser.tab import eventually
from folders import photo, put
from serving import serving

MATCHES = re.compile(r"^\d+ match")


def exported(tab):
    tab.press("Export")
    text = tab.download(lambda: tab.submit("Export")).decode("utf-8-sig")
    return [Path(row["path"]).name for row in csv.DictReader(io.StringIO(text))]


def cross(tile):
    tile.hover()
    tile.get_by_role("button", name="Wrong (N)").click()


def test_what_is_on_screen_is_what_is_exported(tab):
    tab.start("cat/cat_01.jpg").press(MATCHES)
    expect(tab.tiles("Other results")).to_have_count(0)
    names = tab.names()
    for place in (1, 2, 3):
        cross(tab.tiles().nth(place))
    expect(tab.button(f"{len(names) - 3} matches")).to_be_visible()
    tab.press("Export")
    tab.dialog.locator("[name=what]").select_option("top")
    tab.dialog.get_by_label("How many").fill("")
    tab.dialog.locator("[name=what]").select_option("score")
    tab.download(lambda: tab.submit("Export"))
    assert exported(tab) == [names[0], *names[4:]]
    # Neither the line nor a reload learns from the crosses.
    tab.press("Looser")
    expect(tab.page.get_by_text(f"up from {len(names) - 3} matches")).to_be_visible()
    tab.settled().press("Undo")
    expect(tab.button(f"{len(names) - 3} matches")).to_be_visible()
    tab.page.reload()
    assert exported(tab.settled()) == tab.names() == [names[0], *names[4:]]


def test_undo_and_redo_take_the_last_action_whole(tab):
    def state():
        options = tab.ask(tab.search)["options"]
        return len(tab.stored_marks()), options["where"]["folder"], options["strictness"] > 0

    tab.start("astronaut/astronaut_03.jpg").tiles("Questions").first.click()
    tab.press("Stricter")
    expect(tab.page.get_by_role("status").filter(has_text="match")).to_be_visible()
    tab.press("Filter")
    tab.dialog.get_by_label("Sub-folder").fill(' "rocket" ')
    tab.submit("Apply")
    tab.page.reload()
    states = [(1, "rocket", True), (1, None, True), (1, None, False), (0, None, False)]
    for button, expected in [
        *(("Undo", x) for x in states[1:]),
        *(("Redo", x) for x in states[2::-1]),
    ]:
        tab.settled().press(button)
        eventually(state, expected)
    expect(tab.button("Redo")).to_be_disabled()
    expect(tab.button("Filter (1)")).to_be_visible()


def test_the_large_view_pages_on_undoes_and_leaves_the_focus_where_it_ended(tab):
    tab.start("cat/cat_01.jpg").tiles().nth(55).focus()
    keys, title = tab.page.keyboard, tab.dialog.get_by_role("heading")
    keys.press("Space")
    expect(tab.tiles()).to_have_count(120)
    names, ids = tab.names(), tab.shown_ids()
    for place in range(55, 64):
        expect(title).to_have_text(names[place])
        keys.press("n")
    keys.press("z")
    expect(title).to_have_text(names[63])
    keys.press("Escape")
    expect(tab.tiles().nth(63)).to_be_focused()
    keys.press("y")
    eventually(tab.stored_marks, dict.fromkeys(ids[55:63], "irrelevant") | {ids[63]: "relevant"})


def test_nothing_lands_on_a_search_that_is_being_left(tab):
    first = tab.start("cat/cat_01.jpg").search
    waiting = []
    tab.page.route("**/snapshots*", lambda route: waiting.append(route))
    tab.tiles().first.focus()
    tab.page.keyboard.press("s")
    eventually(lambda: tab.page.wait_for_timeout(20) or len(waiting), 1)
    tab.tiles("Questions").nth(2).click()
    tab.page.keyboard.press("y")
    waiting[0].continue_()
    tab.settled().expect_count(0, 0)
    assert tab.search != first
    assert tab.ask(f"{first}/marks")["relevant"] == []


def test_a_double_click_starts_one_search_and_marks_nothing(tab):
    started = []
    tab.page.on(
        "request", lambda x: x.method == "POST" and "/searches?" in x.url and started.append(x)
    )
    tab.open().tiles("Gallery").nth(3).dblclick()
    tab.settled()
    # A slow one, whose second half comes after the search has.
    tab.open().tiles("Gallery").nth(3).click()
    tab.settled().tiles("Questions").first.hover()
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)
    tab.expect_count(0, 0)
    assert len(started) == 2


def test_a_drag_on_the_example_asks_before_it_leaves_marks(tab):
    first = tab.start("rocket/rocket_01.jpg").search
    tab.tiles("Questions").first.click()
    box, mouse = tab.page.locator(".croppable").bounding_box(), tab.page.mouse
    mouse.move(box["x"] + 20, box["y"] + 20)
    mouse.down()
    mouse.move(box["x"] + 45, box["y"] + 45, steps=3)
    mouse.up()
    tab.submit("Cancel")
    assert tab.search == first
    tab.press("Start over")
    expect(tab.page.get_by_text("Like rocket/rocket_01.jpg").first).to_be_visible()


def test_a_spot_check_keeps_its_answers_and_needs_some(tab):
    tab.start("cat/cat_01.jpg").press("Spot check")
    expect(tab.button("Estimate")).to_be_disabled()
    names = tab.names("Spot check")
    wrong = [place for place, name in enumerate(names) if not name.startswith("cat")]
    for place in wrong:
        cross(tab.tiles("Spot check").nth(place))
    tab.page.mouse.click(3, 300)
    expect(tab.dialog).to_be_visible()
    tab.page.reload()
    tab.settled().press("Spot check")
    expect(tab.dialog.get_by_role("status")).to_contain_text(f"0 right, {len(wrong)} wrong")
    tab.press("Estimate")
    assert int(tab.dialog.locator(".figure").first.inner_text().rstrip("%")) > 70
    tab.submit("Keep my answers as marks")
    tab.expect_count(30 - len(wrong), len(wrong))
    tab.settled().press("Undo")
    eventually(tab.stored_marks, {})


def test_it_says_when_nothing_matches_and_when_to_stop(tab, tmp_path):
    stripes = Image.new("RGB", (300, 200))
    for y in range(0, 200, 7):
        stripes.paste((0, 255, 90), (0, y, 300, y + 1))
    stripes.save(tmp_path / "stripes.png")
    tab.open().page.locator("input[type=file]").set_input_files(tmp_path / "stripes.png")
    expect(tab.page.get_by_text("Nothing here matches")).to_be_visible()
    expect(tab.tiles("Other results")).to_have_count(60)

    tab.start("rocket/rocket_01.jpg")
    notice = tab.page.get_by_text("You can stop here")
    expect(notice).to_have_count(0)
    for _ in range(3):
        tab.answer("rocket")
    expect(notice).to_be_visible()
    expect(tab.tiles("Questions").first.locator("img")).to_have_css("object-fit", "contain")


def test_refusals_name_the_cause_and_the_pages_own_remedy(tab, tmp_path):
    files = [put(tmp_path / "good.jpg", photo("cat", 0)), put(tmp_path / "notes.jpg", b"text")]
    tab.open().page.locator("input[type=file]").set_input_files(files)
    expect(tab.page.get_by_role("alert")).to_contain_text("notes.jpg")
    tab.start("cat/cat_01.jpg").press("Save")
    tab.dialog.get_by_label("Name").fill("x" * 999)
    tab.press("Save", tab.dialog)
    expect(tab.dialog.get_by_role("alert")).to_contain_text("“name” should have at most")
    tab.page.keyboard.press("Escape")
    tab.page.evaluate("""async () => {
        const { startSearch } = await import("/ui/js/address.js");
        void startSearch({ text: "cat" });
    }""")
    alert = tab.page.get_by_role("alert")
    expect(tab.button("Add siglip2", alert)).to_be_visible()
    expect(alert).not_to_contain_text("`")


def test_links_to_views_keep_the_collection(tab_on, small):
    tab = tab_on(small).open()
    link = tab.page.get_by_role("link", name="Library", exact=True)
    expect(link).to_have_attribute("href", re.compile(tab.collection))
    tab.page.goto(link.get_attribute("href"))
    expect(tab.page.get_by_text(f"24 pictures · {small}")).to_be_visible()


def test_a_folder_is_opened_as_people_paste_it(tab_on, small):
    tab = tab_on(small)
    for typed, name in ((f' "{small / "cat"}" ', "cat"), ("rocket", "rocket")):
        tab.open().press("Open a folder")
        tab.dialog.get_by_label("Folder").fill(typed)
        tab.press("Open and index")
        expect(tab.page.get_by_role("heading", name=name, exact=True)).to_be_visible()


def test_duplicates_say_when_indexing_is_unfinished(tab):
    def unfinished(route):
        route.fulfill(json=route.fetch().json() | {"is_indexed": False})

    tab.page.route("**/api/status*", unfinished)
    tab.open("duplicates")
    expect(tab.page.get_by_text("Indexing is unfinished")).to_be_visible()
    expect(tab.page.get_by_text("No picture is in this collection twice")).to_have_count(0)
    tab.page.unroute_all(behavior="ignoreErrors")


def test_a_stopped_server_is_named_and_a_restart_loses_nothing(new_tab, small, tmp_path):
    with serving(small, home=tmp_path / "home") as first:
        tab = new_tab(on=first).start("cat/0.jpg")
        tab.press("Spot check")
        tab.tiles("Spot check").first.click()
    notice = tab.page.get_by_text("cbir does not answer")
    expect(notice).to_be_attached()
    with serving(small, home=tmp_path / "home", port=first.port):
        expect(notice).to_have_count(0)
        expect(tab.page.get_by_text("connected to the internet")).to_have_count(0)
        tab.press("Estimate")
        expect(tab.dialog.get_by_text("90% interval")).to_have_count(2)
        tab.press("Close")
        tab.press(MATCHES)
        cross(tab.tiles("Matches").first)
        eventually(lambda: len(tab.stored_marks()), 1)
    # The ranking on the screen is gone now, and the marks no longer give it.
    with serving(small, home=tmp_path / "home", port=first.port):
        tab.press("Export")
        expect(tab.page.get_by_text("The results were out of date")).to_be_visible()
        assert exported(tab) == tab.names()


def test_a_shared_link_without_its_token_gets_a_plain_page(context, small):
    with serving(small, "--token") as shared, context.new_page() as page:
        assert page.goto(shared.url).status == 401
        expect(page.get_by_role("paragraph")).to_have_text(re.compile("^This page needs its token"))
