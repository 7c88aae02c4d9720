"""The main loop in Firefox and WebKit, as Debian builds them. Playwright drives only its own."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys

from browser.tab import eventually
from serving import serving

FIND = """return [...document.querySelectorAll("*")]
    .flatMap((each) => [...(each.shadowRoot?.querySelectorAll(arguments[0]) ?? [])])"""
SETTLED = '.screen[aria-busy="false"] .toolbar'


def programs(*names):
    found = [shutil.which(name) for name in names]
    if not all(found):
        pytest.skip(f"This needs {' and '.join(names)} on PATH.")
    return found


@contextmanager
def firefox():
    program, driver = programs("firefox-esr", "geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location = os.path.realpath(program)
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        yield browser


@contextmanager
def webkit():
    driver, xvfb = programs("WebKitWebDriver", "Xvfb")
    command = [xvfb, "-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            display = {"DISPLAY": f":{screen.stdout.readline().strip()}"}
            service = webdriver.WebKitGTKService(driver, env=os.environ | display)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as browser:
                yield browser
        finally:
            screen.terminate()


@pytest.mark.filterwarnings("ignore:setting remote_server_addr")
@pytest.mark.parametrize("start", [firefox, webkit])
def test_the_main_loop(start):
    with start() as browser, serving() as server, server.client() as client:

        def find(selector):
            return browser.execute_script(FIND, selector)

        def first(selector):
            eventually(lambda: bool(find(selector)), True)
            return find(selector)[0]

        def click(element):
            browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
            ActionChains(browser, duration=0).click(element).perform()

        def press(*keys):
            ActionChains(browser).send_keys(*keys).perform()

        def ask(route):
            search = browser.current_url.partition("search=")[2]
            return client.get(f"/api/searches/{search}/{route}").json()

        def counts():
            return [len(ask("marks")[answer]) for answer in ("relevant", "irrelevant")]

        def shown(group):
            return browser.execute_script(
                FIND + ".map((x) => x.dataset.id)", f'[aria-label="{group}"] .tile'
            )

        browser.set_window_size(1400, 1000)
        browser.get(server.link)
        click(first('[aria-label="Gallery"] .tile'))
        first(SETTLED)
        asked = shown("Questions")
        click(first('[aria-label="Questions"] .tile'))
        press(Keys.ARROW_RIGHT, "y", " ")
        first("dialog[open]")
        press("n", Keys.ESCAPE)
        eventually(counts, [2, 1])
        eventually(lambda: find("dialog"), [])

        click(first('[aria-label="The rest of these are wrong"]'))
        eventually(lambda: set(shown("Questions")) & set(asked), set())
        first(SETTLED)
        assert counts() == [2, 8]
        ranked = [each["id"] for each in ask("results?fold=true")["pictures"]]
        assert shown("Matches") + shown("Other results") == ranked
        press("z")
        eventually(counts, [2, 1])
        questions = [each["id"] for each in ask("suggest")["pictures"]]
        eventually(lambda: shown("Questions"), questions)
        first(SETTLED)

        browser.refresh()
        first(SETTLED)
        assert first(".toolbar .count").text == "2 right · 1 wrong"
        click(first('.toolbar [aria-label="Export"]'))
        offer = first("dialog[open] option").get_attribute("textContent")
        assert offer.startswith(f"The {ask('matches')['total']} match")
