"""No mark is lost, and none goes to another search."""

import re

from playwright.sync_api import expect

from browser.tab import eventually
from folders import edited, photo, put
from serving import serving

# Real clicks wait for the page between them. These give it no time at all.
CLICK_ALL = """(tiles, count) => Object.fromEntries(tiles.slice(0, count).map((tile, place) => {
    tile.querySelector(place % 3 ? ".yes" : ".no").click();
    return [tile.dataset.id, tile.dataset.mark];
}))"""


def test_forty_fast_clicks_are_forty_marks_and_forty_steps(tab):
    tab.page.set_viewport_size({"width": 1400, "height": 2200})
    tab.start("cat/cat_01.jpg")
    boxes = tab.tiles().evaluate_all("all => all.map(each => each.getBoundingClientRect())")
    clicked = tab.shown_ids()[:40]
    for box in boxes[:40]:
        tab.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert tab.tiles().and_(tab.page.locator("[data-mark=relevant]")).count() == 40
    tab.press("Undo")
    tab.expect_count(39, 0)
    eventually(tab.stored_marks, dict.fromkeys(clicked[:39], "relevant"))


def test_clicks_outlive_a_reload_or_a_closing_right_after_them(new_tab):
    tab = new_tab().start("cat/cat_01.jpg")
    marks = tab.tiles().evaluate_all(CLICK_ALL, 40)
    tab.page.reload()
    tab.settled().expect_count(26, 14)
    assert tab.stored_marks() == marks

    tab.press("Refine")
    tab.settled()
    marks |= tab.tiles().evaluate_all(CLICK_ALL, 40)
    assert len(marks) == 80
    tab.page.close(run_before_unload=True)
    eventually(tab.stored_marks, marks)


def test_marks_outlive_a_restart_and_those_made_meanwhile_too(new_tab, small, tmp_path):
    with serving(small, home=tmp_path / "home") as first:
        tab = new_tab(on=first).start("cat/0.jpg")
        shown = tab.shown_ids()
        tab.tiles().first.click()
        eventually(tab.stored_marks, {shown[0]: "relevant"})
    tab.tiles().nth(1).locator(".no").click()
    expect(tab.page.locator(".toast")).to_contain_text("marks wait in this tab")
    with serving(small, home=tmp_path / "home", port=first.port):
        tab.page.reload()
        tab.settled().expect_count(1, 1)
        assert tab.stored_marks() == {shown[0]: "relevant", shown[1]: "irrelevant"}
        tab.press("Start over")
        tab.press(re.compile("1 right, 1 wrong"))
        tab.expect_count(1, 1)


def test_two_tabs_keep_apart_unless_they_hold_one_search(new_tab):
    one, two = (new_tab().start("cat/cat_01.jpg") for _ in range(2))
    shown = one.shown_ids()
    one.tiles().first.click()
    two.tiles().first.locator(".no").click()
    eventually(one.stored_marks, {shown[0]: "relevant"})
    eventually(two.stored_marks, {shown[0]: "irrelevant"})

    two.page.goto(one.page.url)
    two.settled().tiles().last.locator(".no").click()
    one.tiles().nth(1).click()
    eventually(lambda: len(one.stored_marks()), 3)
    for tab in (one, two):
        tab.press("Refine")
        tab.expect_count(2, 1)


def test_eight_tabs_search_and_mark_during_updates(tab_on, new_tab, tmp_path):
    folder = tmp_path / "photos"
    kinds = ("cat", "coffee", "rocket", "brick", "grass", "retina", "gravel", "astronaut")
    for kind in kinds:
        for number in range(8):
            put(folder / f"{kind}{number}.jpg", photo(kind, number))
    first = tab_on(folder)
    tabs = [first, *(new_tab(first.collection) for _ in kinds[1:])]
    for tab, kind in zip(tabs, kinds, strict=True):
        tab.start(f"{kind}0.jpg")
    first.wait_for_update()

    given = [{} for _ in tabs]
    rounds_during_update = 0
    for turn in range(3):
        for kind in kinds:
            for number in range(8, 24):
                data = edited(
                    photo(kind, number), lambda x: x.resize((900, 700)), quality=60 + turn
                )
                put(folder / f"new{turn}" / f"{kind}{number}.jpg", data)
        first.client.post("/api/update", params={"collection": first.collection})
        for tab, marks in zip(tabs, given, strict=True):
            marks |= tab.tiles("Questions").evaluate_all(CLICK_ALL, 5)
            rounds_during_update += first.ask("update")["phase"] == "running"
            tab.button("Refine").dispatch_event("click")
        for tab in tabs:
            tab.settled()
        assert first.wait_for_update()["phase"] == "done"

    assert rounds_during_update >= len(tabs)
    assert first.ask("status")["pictures"] == 8 * (8 + 3 * 16)
    for tab, marks in zip(tabs, given, strict=True):
        assert len(marks) == 15
        assert tab.stored_marks() == marks
        expect(tab.page.get_by_role("alert")).to_have_count(0)
