"""Add, stop, use and drop a model."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browser.tab import eventually
from serving import running

WORDS = "red bus <img src=x onerror=alert(1)> **a**"


def test_a_model_from_its_offer_to_words_and_back(new_tab, small, tmp_path):
    home = tmp_path / "home"
    arguments = ["browser.tiny_server", "ui", small, "--no-browser", "--port", 0]
    # With the user's own cache, the other model might be there after all.
    offline = {"HF_HUB_CACHE": str(home / "hub")}
    with running(arguments, home=home, cwd=Path(__file__).parents[1], env=offline) as server:
        tab = new_tab(on=server).open()
        expect(tab.page.get_by_role("searchbox")).to_have_count(0)
        tab.press(re.compile(r"^Search by subject · \d+ MB download · about \d+ seconds"))
        expect(tab.page.locator(".warning")).to_contain_text("Could not download dinov2")

        (home / "hold").touch()
        tab.press(re.compile("^Search by subject and by words · downloaded"))
        expect(tab.page.get_by_role("progressbar", name="Indexing")).to_be_visible()
        tab.tiles("Gallery").first.click()
        tab.settled().tiles().first.click()
        tab.press("Stop")
        eventually(lambda: tab.ask("update")["phase"] in ("stopping", "stopped"), True)
        (home / "hold").unlink()
        expect(tab.page.get_by_text("Indexing was stopped")).to_be_visible()
        tab.press("Go on")
        eventually(lambda: tab.ask("status")["models"], ["siglip2"])

        tab.page.get_by_role("searchbox").fill(WORDS)
        tab.page.keyboard.press("Enter")
        expect(tab.page.locator("q")).to_have_text(WORDS)
        expect(tab.button(re.compile("^Similar by.*subject"))).to_be_visible()
        state, address = tab.ask(tab.search), tab.page.url
        assert (state["options"]["text"], len(state["examples"])) == (WORDS, 1)

        tab.press(re.compile("^Similar by"))
        tab.dialog.get_by_label("By subject only").check()
        tab.submit("Apply")
        tab.press("Save")
        tab.dialog.get_by_label("Name").fill("Pinned")
        tab.submit("Save")

        tab.press("Start over")
        tab.page.get_by_placeholder("Search by words").fill("horse")
        tab.page.keyboard.press("Enter")
        expect(tab.page.locator("q")).to_have_text("horse")

        tab.visit("Library")
        tab.press("Drop")
        tab.submit("Drop it")
        assert tab.ask("status")["models"] == []
        tab.page.goto(address)
        tab.press("Open it without that")
        tab.settled().expect_count(1, 0)

        tab.visit("Saved")
        tab.press(re.compile("^Pinned"))
        tab.press("Open it without that")
        tab.settled().expect_count(1, 0)
        tab.tiles().first.click()
        eventually(lambda: len(tab.stored_marks()), 2)
        tab.press("Start over")
        expect(tab.button(re.compile("^Unsaved marks on “Pinned”"))).to_be_visible()


def test_things_are_outlined_pointed_at_and_exported(new_tab, small, tmp_path):
    arguments = ["browser.tiny_server", "ui", small, "--no-browser", "--port", 0]
    with running(arguments, home=tmp_path / "home", cwd=Path(__file__).parents[1]) as server:
        tab = new_tab(on=server).start("cat/0.jpg")
        page, notice = tab.page, tab.page.get_by_text("compares only colour and texture")
        expect(notice).to_be_visible()
        expect(page.locator(".outline")).to_have_count(0)
        tab.client.post("/api/update", json={"model": "siglip2"})
        expect(notice).to_be_hidden()
        tab.press("Refine")
        expect(page.get_by_text("Click a thing in it")).to_be_visible()
        page.locator(".croppable").hover()
        expect(page.locator(".croppable .box")).to_be_visible()
        page.locator(".croppable").click()
        expect(page.get_by_text("Looking for this part")).to_be_visible()
        expect(tab.settled().tiles("Questions").locator(".outline")).to_have_count(10)

        [first, *_] = tab.shown_ids("Questions")
        tab.tiles("Questions").first.press("Space")
        place = tab.dialog.locator(".croppable").bounding_box()
        for share, act in ((0.25, page.mouse.down), (0.75, page.mouse.up)):
            page.mouse.move(
                place["x"] + share * place["width"], place["y"] + share * place["height"]
            )
            act()
        eventually(tab.stored_marks, {first: "relevant"})
        drawn = tab.ask(f"{tab.search}/marks")["boxes"][first]
        assert drawn == pytest.approx([0.25, 0.25, 0.75, 0.75], abs=0.01)
        tab.press("Zoom to the match")
        zoomed = tab.dialog.locator(".croppable").bounding_box()
        assert zoomed["width"] == pytest.approx(1.7 * place["width"], rel=0.03)
        tab.press("Close")

        tab.press("Export")
        tab.dialog.locator("[name=format]").select_option("coco")
        expect(tab.dialog.get_by_text("are rough")).to_be_visible()
        coco = json.loads(tab.download(lambda: tab.submit("Export")))
        assert len(coco["annotations"]) == len(coco["images"]) > 1
