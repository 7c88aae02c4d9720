"""Time the page in Chromium: a click to its mark shown, and Refine to the grid painted.

Each time runs from the browser's own stamp on the click to the end of the frame that shows the
outcome. A grid counts as painted once every picture in the window is decoded.
"""

import os
import shutil
import time

from playwright.sync_api import Locator, Page, sync_playwright

_STOPWATCH = """(screen, outcome) => {
    const frame = () => new Promise(requestAnimationFrame);
    const all = (selector) => [...screen.querySelectorAll(selector)];
    const [marked, first] = [all("[data-mark]").length, all(".tile")[0]];
    const isThere = {
        mark: () => all("[data-mark]").length > marked,
        grid: () => !first.isConnected,
    }[outcome];
    const click = new Promise((resolve) => addEventListener("click", resolve, { once: true }));
    window.elapsed = click.then(async ({ timeStamp }) => {
        while (!isThere()) await frame();
        const inView = (image) => image.getBoundingClientRect().top < innerHeight;
        if (outcome === "grid") await Promise.all(all("img").filter(inView).map((x) => x.decode()));
        await frame();
        await new Promise((resolve) => setTimeout(resolve));
        return performance.now() - timeStamp;
    });
}"""


def milliseconds(page: Page, target: Locator, outcome: str) -> float:
    page.locator(".screen").evaluate(_STOPWATCH, outcome)
    target.click()
    return page.evaluate("window.elapsed")


def measure(page: Page, link: str, searches: int, rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {"example to grid painted": []}
    times |= {"click to mark shown": [], "refine to grid painted": []}
    first, marking, refining = times.values()
    gallery = page.get_by_role("group", name="Gallery").locator(".tile")
    questions = page.get_by_role("group", name="Questions").locator(".tile")
    page.goto(link)
    link = link.partition("?")[0]
    gallery.first.wait_for()
    # Opening the page starts a rescan, which is not what is measured here.
    while page.request.get(f"{link}api/update").json()["phase"] == "running":
        time.sleep(0.2)
    for search in range(searches):
        first.append(milliseconds(page, gallery.nth(search), "grid"))
        for _ in range(rounds):
            for place, tile in enumerate(questions.all()):
                marking.append(milliseconds(page, tile.locator((".yes", ".no")[place % 2]), "mark"))
            refining.append(milliseconds(page, page.get_by_role("button", name="Refine"), "grid"))
        # The folder's list of recent searches stays as it was.
        used = page.url.rpartition("search=")[2]
        page.get_by_role("button", name="Start over").click()
        page.request.delete(f"{link}api/searches/{used}")
        gallery.first.wait_for()
    return times


def page_milliseconds(link: str) -> dict[str, list[float]]:
    program = shutil.which(os.environ.get("CBIR_BROWSER", "chromium"))
    if program is None:
        raise SystemExit("Chromium is not on PATH. Install it, or name it in CBIR_BROWSER.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(120_000)
        return measure(page, link, searches=5, rounds=4)
