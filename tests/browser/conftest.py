"""One server and one browser for all tests. A test that changes files opens a folder of its own."""

import os
import shutil
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

import cbir
from browser.tab import Tab
from folders import fill
from serving import PATIENCE, finished_update, serving

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="package")
def browser():
    names = filter(None, [os.environ.get("CBIR_BROWSER"), "chromium", "chromium-browser"])
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("Chromium is not on PATH. Install it, or name it in CBIR_BROWSER.")
    expect.set_options(timeout=PATIENCE * 1000 / 2)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="package")
def file_manager(tmp_path_factory):
    """The file in which a stand-in for the desktop's file manager notes its argument."""
    folder = tmp_path_factory.mktemp("desktop")
    program = folder / ("open" if sys.platform == "darwin" else "xdg-open")
    program.write_text(f'#!/bin/sh\nprintf %s "$@" > "{folder}/opened"\n')
    program.chmod(0o755)
    return folder / "opened"


@pytest.fixture(scope="package")
def server(browser, file_manager):
    path = f"{file_manager.parent}{os.pathsep}{os.environ['PATH']}"
    with serving(home=os.environ["CBIR_HOME"], env={"PATH": path}) as running:
        yield running
        assert "Traceback" not in running.log


@pytest.fixture(scope="package")
def context(browser):
    """Shared, so that Streamlit's scripts are loaded once."""
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    context.set_default_timeout(PATIENCE * 1000 / 2)
    return context


@pytest.fixture
def new_tab(context, server):
    """No tab may meet a script error or a server error, or ask anything of another site."""
    tabs = []

    def start(collection=None, on=server, within=context):
        tabs.append(Tab(within.new_page(), on, collection))
        return tabs[-1]

    yield start
    for each in tabs:
        each.close()
    assert [fault for each in tabs for fault in each.faults] == []


@pytest.fixture
def tab(new_tab):
    return new_tab()


@pytest.fixture
def tab_on(new_tab, server):
    def start(folder):
        # Tests share pictures, and must not get each other's labels with them.
        with cbir.Collection(folder, follow=False) as photos:
            photos.update()
        with server.client() as client:
            opened = client.post("/api/collections", json={"folder": str(folder)})
            collection = opened.raise_for_status().json()["id"]
            finished_update(client, collection)
        return new_tab(collection)

    return start


@pytest.fixture
def small(tmp_path):
    return fill(tmp_path / "photos", 8)
