import io
import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from browser.tab import eventually
from folders import CLASSES, photo, put

ODD = "<img src=x> **cat**"


@pytest.fixture
def examples(tmp_path):
    for kind, label in zip(CLASSES, (ODD, "coffee", "rocket"), strict=True):
        for number in range(2):
            put(tmp_path / "sorted" / label / f"{number}.jpg", photo(kind, number))
    return tmp_path / "sorted"


def learn(tab, folder):
    tab.page.get_by_text("Another folder of examples").click()
    tab.page.locator("input[name=folder]").fill(str(folder))
    tab.press("Learn")


def ask(tab, route, **params):
    params |= {"collection": tab.collection}
    return tab.client.get(f"/api/tags/{route}", params=params).raise_for_status().json()


def corrections(tab):
    return {x["id"]: x["label"] for x in ask(tab, "pictures", part="corrections")["pictures"]}


def test_fast_answers_are_all_kept_through_a_reload_and_can_be_taken_back(tab_on, small, examples):
    tab = tab_on(small).open("tag")
    page = tab.page
    learn(tab, examples / "missing")
    expect(page.get_by_role("alert")).to_contain_text("There is no folder")
    learn(tab, examples)
    expect(tab.tiles("To check")).to_have_count(12)
    expect(page.get_by_text("Cross-validated accuracy on the examples")).to_be_visible()
    asked = ask(tab, "pictures", part="doubtful", limit=12)["pictures"]
    assert tab.shown_ids("To check") == [each["id"] for each in asked]

    # The server is not reached until after the reload.
    page.route("**/api/tags/corrections*", lambda route: route.abort())
    tab.tiles("To check").first.locator(".answers button").first.click()
    for key in ("ArrowRight", "n", "3", "y", "z"):
        page.keyboard.press(key)
    expect(page.locator(".tile[data-given]")).to_have_count(3)
    page.unroute_all(behavior="ignoreErrors")
    page.reload()

    labels = [asked[0]["label"], asked[1]["runner_up"], "rocket"]
    given = {each["id"]: label for each, label in zip(asked, labels, strict=False)}
    expect(tab.button("Your corrections 3")).to_be_visible()
    assert corrections(tab) == given
    tab.press("Your corrections 3")
    expect(tab.tiles("Your corrections")).to_have_count(3)
    page.locator(f'.tile[data-id="{asked[2]["id"]}"] [aria-pressed=true]').click()
    del given[asked[2]["id"]]
    eventually(lambda: corrections(tab), given)


def test_a_label_is_browsed_and_exported_above_the_minimum(tab_on, small, examples, tmp_path):
    tab = tab_on(small).open("tag")
    page = tab.page
    learn(tab, examples)
    page.get_by_role("navigation", name="Labels").get_by_text(ODD, exact=True).click()
    expect(tab.tiles(ODD)).to_have_count(8)
    page.get_by_label("Minimum confidence").press("End")
    expect(tab.tiles(ODD)).to_have_count(2)
    page.reload()
    expect(tab.button("Unlabelled 18")).to_be_visible()

    tab.press("Export")
    tab.dialog.locator("[name=format]").select_option("zip")
    packed = zipfile.ZipFile(io.BytesIO(tab.download(lambda: tab.submit("Export"))))
    assert {packed.read(x) for x in packed.namelist()} == {photo("cat", 0), photo("cat", 1)}
    tab.press("Export")
    tab.dialog.locator("[name=label]").select_option("")
    tab.dialog.locator("[name=format]").select_option("copy")
    tab.dialog.locator("[name=folder]").fill(str(tmp_path / "out"))
    tab.submit("Export")
    assert (tmp_path / "out/rocket/1.jpg").read_bytes() == photo("rocket", 1)
    assert len(list(tmp_path.glob("out/*/*"))) == 6


def test_saved_searches_are_labels_and_the_last_two_cannot_become_one(tab_on, small):
    tab = tab_on(small)
    ids, params = tab.ids(), {"collection": tab.collection}
    for kind in ("cat", "rocket"):
        body = {"pictures": [ids[f"{kind}/0.jpg"]]}
        search = tab.client.post("/api/searches", json=body, params=params).json()["id"]
        tab.client.post(f"/api/searches/{search}/save", json={"name": kind}, params=params)
    tab.open("tag").page.get_by_text("Saved searches", exact=True).click()
    tab.press("Learn")
    tab.page.get_by_role("navigation", name="Labels").get_by_text("cat").click()
    tab.tiles("cat").filter(has_text="Example").press("2")
    expect(tab.page.get_by_role("alert")).to_contain_text("only one label")
    expect(tab.page.locator(".tile[data-given]")).to_have_count(0)
    assert corrections(tab) == {}


def test_a_list_shows_each_picture_once_while_it_is_corrected(tab_on, sample, examples, tmp_path):
    shutil.copytree(sample.root, tmp_path / "all")
    tab = tab_on(tmp_path / "all").open("tag")
    tab.page.get_by_label("Every picture is one of these").check()
    learn(tab, examples)
    expect(tab.tiles("To check")).to_have_count(12)
    name = max(ask(tab, "summary")["labels"], key=lambda label: label["pictures"])["name"]
    tab.page.get_by_role("navigation", name="Labels").get_by_text(name, exact=True).click()
    expect(tab.tiles(name)).to_have_count(60)
    tab.tiles(name).nth(30).focus()
    for key in "nxnx":
        tab.page.keyboard.press(key)
    eventually(lambda: len(ask(tab, "corrections")["rejected"]), 2)
    while (more := tab.button("Show more")).is_visible():
        more.click()
        expect(tab.page.locator(".more")).to_have_attribute("aria-busy", "false")
    listed = ask(tab, "pictures", part="label", label=name, limit=2000)["pictures"]
    assert len(shown := tab.shown_ids(name)) == len(set(shown))
    assert {each["id"] for each in listed} <= set(shown)


def test_none_of_these_long_labels_and_another_tabs_minimum(tab_on, new_tab, small, examples):
    long = "coffee cups on the kitchen table"
    (examples / "coffee").rename(examples / long)
    tab = tab_on(small).open("tag")
    learn(tab, examples)
    tile = tab.tiles("To check").first
    tab.button("None of these", tile).click()
    eventually(lambda: list(corrections(tab).values()), [None])
    is_whole = "x => x.scrollHeight <= x.clientHeight + 1 && x.scrollWidth <= x.clientWidth + 1"
    assert tab.page.locator(".answers span", has_text=long).first.evaluate(is_whole)

    other = new_tab(tab.collection).open("tag")
    other.page.get_by_label("Minimum confidence").press("End")
    tab.page.bring_to_front()
    expect(tab.page.get_by_label("Minimum confidence")).to_have_value("100")
    other.press("Undo")
    expect(other.page.get_by_label("Minimum confidence")).to_have_value("0")
    assert len(corrections(tab)) == 1
