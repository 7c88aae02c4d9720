"""A browser tab, driven as a user would, and a way to ask the server behind its back."""

import time
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import expect

from serving import PATIENCE, finished_update


def eventually(read, expected):
    deadline = time.monotonic() + PATIENCE / 2
    while (found := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    assert found == expected


class Tab:
    def __init__(self, page, server, collection):
        self.page, self.server, self.collection = page, server, collection
        self.client = server.client()
        # This leaves the token in a cookie.
        page.request.get(server.link)
        self.faults = []
        self.dialog = page.get_by_role("dialog")
        page.on("pageerror", lambda error: self.faults.append(error.stack or str(error)))
        page.on("dialog", lambda alert: (self.faults.append(alert.message), alert.dismiss()))
        page.on("request", self._note_request)
        page.on("response", lambda r: r.status >= 500 and self.faults.append(f"{r.status} {r.url}"))
        # A request that the content policy stops is still one that the page tried to make.
        page.on("console", lambda m: "Security Policy" in m.text and self.faults.append(m.text))

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith((f"{self.server.url}/", "data:")):
            self.faults.append(request.url)

    def close(self):
        self.page.close()
        self.client.close()

    # The server's side

    def ask(self, route, **params):
        params |= {"collection": self.collection} if self.collection else {}
        return self.client.get(f"/api/{route}", params=params).raise_for_status().json()

    def ids(self):
        return {each["path"]: each["id"] for each in self.ask("gallery", limit=2000)["pictures"]}

    @property
    def search(self):
        return "searches/" + parse_qs(urlsplit(self.page.url).query)["search"][0]

    def stored_marks(self):
        marks = self.ask(f"{self.search}/marks")
        return {each: role for role in ("relevant", "irrelevant") for each in marks[role]}

    def wait_for_update(self):
        return finished_update(self.client, self.collection)

    # The user's side

    def open(self, view="", **query):
        query |= {"collection": self.collection} if self.collection else {}
        self.page.goto(f"{self.server.url}/{view}?{urlencode(query)}")
        expect(self.page.locator(".screen :is(h1, h2, p)").first).to_be_visible()
        return self

    def start(self, path):
        self.open(picture=self.ids()[path])
        return self.settled()

    def settled(self):
        expect(self.page.locator('.screen[aria-busy="false"] .toolbar')).to_be_visible()
        return self

    def visit(self, view):
        self.page.get_by_role("link", name=view, exact=True).click()

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=isinstance(name, str))

    def press(self, name, within=None):
        self.button(name, within).click()

    def submit(self, name):
        """Press a dialog's button, and wait for the dialog to go."""
        self.press(name, self.dialog)
        expect(self.dialog).to_have_count(0)

    def tiles(self, group=None):
        if group is None:
            return self.page.get_by_role("region", name="Results").locator(".tile")
        return self.page.get_by_role("group", name=group, exact=True).locator(".tile")

    def names(self, group=None):
        return self.tiles(group).locator("img").evaluate_all("all => all.map(each => each.alt)")

    def shown_ids(self, group=None):
        return self.tiles(group).evaluate_all("all => all.map(each => each.dataset.id)")

    def answer(self, kind):
        """One round for the class that the sample's file names begin with."""
        for place, name in enumerate(self.names("Questions")):
            if name.startswith(kind):
                self.tiles("Questions").nth(place).click()
        rest = self.button("The rest of these are wrong")
        (rest if rest.is_enabled() else self.button("Refine")).click()
        self.settled()

    def expect_count(self, right, wrong):
        expect(self.page.locator(".toolbar .count")).to_have_text(f"{right} right · {wrong} wrong")

    def download(self, action):
        with self.page.expect_download() as started:
            action()
        return started.value.path().read_bytes()
