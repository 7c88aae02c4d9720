from playwright.sync_api import expect


def test_the_map_is_coloured_by_tag_and_the_keys_start_a_search(tab_on, small):
    tab = tab_on(small)
    tab.client.post("/api/tags/source", json={}, params={"collection": tab.collection})
    page = tab.open("map").page
    legend = page.get_by_role("group", name="Legend")
    expect(legend.get_by_role("button")).to_have_text(["cat8", "coffee8", "rocket8"])
    shapes = legend.locator("path").evaluate_all("all => all.map(x => x.getAttribute('d'))")
    assert len(set(shapes)) == 3

    legend.get_by_text("rocket").click()
    page.locator("canvas").press("ArrowRight")
    expect(page.locator(".preview")).to_contain_text("rocket · 100%")
    name = page.locator(".preview strong").inner_text()
    page.keyboard.press("Enter")
    tab.settled()
    assert tab.ask(tab.search)["examples"][0]["picture"]["path"] == f"rocket/{name}"


def test_a_click_after_zooming_starts_a_search_that_can_colour_the_map(tab_on, small):
    tab = tab_on(small).open("map")
    page = tab.page
    expect(page.get_by_text("24 pictures")).to_be_visible()
    points = tab.client.get("/api/map", params={"collection": tab.collection}).json()
    corner = min(points, key=lambda each: each["x"])
    page.get_by_label("Thumbnails").uncheck()
    box, margin = page.locator("canvas").bounding_box(), 44
    x = box["x"] + margin + corner["x"] * (box["width"] - 2 * margin)
    y = box["y"] + margin + corner["y"] * (box["height"] - 2 * margin)
    page.mouse.move(x, y)
    page.mouse.wheel(0, -500)
    page.mouse.down()
    page.mouse.move(x + 150, y, steps=3)
    page.mouse.up()
    page.mouse.click(x + 150, y)
    tab.settled()
    assert tab.ask(tab.search)["examples"][0]["picture"]["id"] == corner["id"]

    page.go_back()
    page.get_by_label("Colour by").select_option(label=f"Score: search from {corner['name']}")
    expect(tab.button("Examples and marked right 1")).to_be_visible()
    expect(page.get_by_text("Best 2% by score")).to_be_visible()
