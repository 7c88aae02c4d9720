import csv
import io

from playwright.sync_api import expect

from browser.tab import eventually
from folders import edited, photo, put


def with_versions(small):
    original = photo("coffee", 12)
    put(small / "a/original.jpg", original)
    put(small / "a/small.jpg", edited(original, lambda image: image.reduce(2)))
    put(small / "a/grey.jpg", edited(original, lambda image: image.convert("L")))
    return small


def test_deciding_on_duplicates(tab_on, small):
    tab = tab_on(with_versions(small)).open("duplicates")
    group = tab.page.get_by_role("group", name="Group of original.jpg")
    expect(group.locator(".role")).to_have_text(["Best original", "Extra copy"])
    expect(group).to_contain_text("50% of the size")
    tab.press("Export the extra copies")
    [row] = csv.DictReader(
        io.StringIO(tab.download(lambda: tab.press("Export", tab.dialog)).decode())
    )
    assert (row["path"], row["keep"]) == (str(small / "a/small.jpg"), str(small / "a/original.jpg"))

    tab.press("These are different")
    expect(tab.button("Export the extra copies")).to_have_count(0)
    tab.press("Undo")
    expect(tab.button("Export the extra copies")).to_be_visible()
    tab.press("These are different")
    expect(tab.button("Undo")).to_be_visible()
    tab.page.reload()
    expect(tab.page.get_by_text("No picture is in this collection twice.")).to_be_visible()
    tab.press("Forget “different” (1)")
    tab.submit("Forget")
    tab.press("Similar")
    expect(tab.page.locator("figure", has_text="a/grey.jpg")).to_contain_text("black and white")


def test_a_stack_opens_and_each_picture_has_its_own_mark(tab_on, small):
    tab = tab_on(with_versions(small)).start("cat/0.jpg")
    before = len(tab.shown_ids())
    tab.press("Stack similar")
    stack = tab.tiles().filter(has=tab.page.locator(".unstack")).first
    stack.locator(".no").click()
    eventually(lambda: 1 <= len(tab.stored_marks()) <= 2, True)
    while tab.page.locator(".unstack").count():
        tab.page.locator(".unstack").first.click()
    assert len(tab.shown_ids()) == before
    expect(tab.tiles().and_(tab.page.locator("[data-mark]"))).to_have_count(1)
    tab.press("Stack similar")
