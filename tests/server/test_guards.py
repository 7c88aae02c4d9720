"""Against the real server, which the tests start on loopback."""

import os
import shutil
import socket
import threading
import tomllib
from contextlib import contextmanager
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from cbir.errors import CbirError
from cbir.server.guards import Access, Guards
from cbir.ui import launch
from folders import command, fill
from serving import running, serving

CHECKOUT = Path(__file__).parents[2]
ROUTES = ("/", "/favicon.png", "/_stcore/health", "/api/status", "/api/openapi.json", "/ui/any")
# Loaded by the server's Python: it stops and logs any attempt to reach beyond the machine.
TRIPWIRE = """
import sys

def watch(event, arguments):
    # On Windows, asyncio wakes itself through a connection to its own port.
    if sys.platform == "win32" and event == "socket.connect" and arguments[1][0] == "127.0.0.1":
        return
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect"):
        print("TRIPWIRE", event, arguments, file=sys.stderr, flush=True)
        raise OSError("no outside request is allowed")

sys.addaudithook(watch)
print("watching", file=sys.stderr)
"""
STRAY_CONFIG = """
[server]
baseUrlPath = "elsewhere"
enableStaticServing = true
[theme]
base = "missing-theme.toml"
"""


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    place = tmp_path_factory.mktemp("served")
    fill(place / "photos", 2)
    (place / "sitecustomize.py").write_text(TRIPWIRE)
    (place / ".streamlit").mkdir()
    (place / ".streamlit/config.toml").write_text(STRAY_CONFIG)
    return place


def watched(place):
    return {"home": place / "home", "env": {"PYTHONPATH": str(place)}}


@pytest.fixture(scope="module")
def server(place):
    with serving(place / "photos", cwd=place, **watched(place)) as server:
        yield server


@pytest.fixture(scope="module")
def locked(place):
    with serving(place / "photos", "--token", **watched(place)) as server:
        yield server


@contextmanager
def websocket(server, host=None, **headers):
    """With the token, unless other credentials are given."""
    if not headers.keys() & {"authorization", "cookie"}:
        headers["authorization"] = f"Bearer {server.token}"
    with (
        socket.create_connection(("127.0.0.1", server.port)) as wire,
        connect(
            f"ws://{host or '127.0.0.1'}:{server.port}/_stcore/stream",
            sock=wire,
            additional_headers=headers,
            subprotocols=["streamlit"],
            open_timeout=60,
        ) as connection,
    ):
        yield connection


def opens(server, host=None, **headers):
    try:
        with websocket(server, host, **headers):
            return True
    except InvalidStatus:
        return False


def assert_no_look_up(server):
    assert "watching" in server.log
    assert "TRIPWIRE" not in server.log


def test_foreign_hosts_and_origins_are_refused_everywhere(server):
    origins = ["http://other.example", "null", "http://127.0.0.1:1", f"{server.url}.other.example"]
    foreign = [({"origin": origin}, 403) for origin in origins]
    foreign += [({"sec-fetch-site": site}, 403) for site in ("cross-site", "same-site")]
    foreign += [({"host": x}, 400) for x in ("other.example", "localhost.other.example", "[::2]")]
    with server.client() as client:
        for route in ROUTES:
            for headers, status in foreign:
                assert client.get(route, headers=headers).status_code == status, (route, headers)
        own = {"host": "localhost:9", "origin": "http://localhost:9"}
        assert client.get("/api/status", headers=own).status_code == 200
    assert opens(server, origin=server.url)
    assert not any(opens(server, origin=origin) for origin in origins)
    assert not opens(server, "other.example", origin=f"http://other.example:{server.port}")
    assert_no_look_up(server)


def test_another_site_may_link_to_the_page_and_to_nothing_else(server):
    link = {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}
    with server.client() as client:
        assert client.get("/saved", headers=link).status_code == 200
        assert client.get("/api/status", headers=link).status_code == 403


def test_every_answer_carries_the_policy(server):
    with server.client() as client:
        for route in ROUTES:
            headers = client.get(route).headers
            assert "frame-ancestors 'none'" in headers["content-security-policy"]
            assert headers["x-content-type-options"] == "nosniff"


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH")
def test_the_policy_keeps_a_browser_from_any_other_server(server):
    from playwright.sync_api import sync_playwright

    reached = []

    class Other(SimpleHTTPRequestHandler):
        def do_GET(self):
            reached.append(self.path)
            self.send_error(404)

    attempts = """other => Promise.allSettled([
        fetch(other, {mode: "no-cors"}),
        import(other),
        Object.assign(new Image(), {src: other}).decode(),
        new FontFace("f", `url(${other})`).load(),
    ])"""
    with HTTPServer(("127.0.0.1", 0), Other) as other, sync_playwright() as playwright:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.request.get(server.link)
        page.goto(f"{server.url}/_stcore/health")
        page.evaluate(attempts, f"http://127.0.0.1:{other.server_port}/asked")
        page.goto(f"http://127.0.0.1:{other.server_port}/visited")
        other.shutdown()
    assert "/visited" in reached
    assert "/asked" not in reached


@pytest.mark.parametrize("name", ["server", "locked"])
def test_the_token_is_needed_everywhere(request, name):
    locked = request.getfixturevalue(name)
    with locked.client(with_token=False) as client:
        for route in ROUTES:
            assert client.get(route).status_code == 401
            assert client.get(route, params={"token": "é"}).status_code == 401
            assert client.get(route, headers={"authorization": "Bearer x"}).status_code == 401
    assert not opens(locked, authorization="none")
    assert opens(locked, authorization=f"Bearer {locked.token}")


def test_the_link_leaves_a_cookie_and_a_shared_page(locked, place):
    with locked.client(with_token=False) as client:
        welcome = client.get(f"{locked.link}&search=1")
        assert welcome.headers["location"] == "/?search=1"
        cookie = welcome.headers["set-cookie"]
        assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
        assert client.get("/api/status").json()["is_shared"]
        assert client.post("/api/collections", json={"folder": str(place)}).status_code == 403
        assert client.get("/", headers={"origin": "http://other.example"}).status_code == 403
    assert opens(locked, cookie=cookie.partition(";")[0])
    assert_no_look_up(locked)


def test_the_owners_token_lasts_in_a_private_file_and_is_never_a_visitors(home):
    [token] = {Access.on(host).token for host in ("127.0.0.1", "::1", "LocalHost")}
    assert (home / "token").read_text() == token != Access.on("localhost", share=True).token
    if os.name != "nt":
        assert (home / "token").stat().st_mode & 0o777 == 0o600
        (home / "token").chmod(0o644)
        assert Access.on("localhost").token != token


def test_the_browser_gets_a_ticket_that_works_once(home):
    access = Access.on("127.0.0.1")
    link, page = access.link(80, for_browser=True), Guards(PlainTextResponse("in"), access)
    assert access.token not in link
    owner, other = TestClient(page), TestClient(page)
    assert [each.get(link).status_code for each in (owner, other, owner)] == [200, 401, 200]


def test_any_address_but_loopback_is_shared():
    shared = [Access.on(host) for host in ("0.0.0.0", "::", "192.0.2.1", "nas", "0")]
    assert len({each.token for each in shared if each.is_shared}) == 5
    everywhere = Access.on("0.0.0.0")
    assert all(map(everywhere.knows, ("192.0.2.1:80", "[2001:db8::1]:80", "localhost")))
    assert not any(map(everywhere.knows, ("other.example", "localhost@other.example", "")))


def test_a_busy_port_is_one_line_and_the_default_moves_on(server, place, monkeypatch):
    refused = command("ui", place / "photos", "--port", server.port, "--no-browser")
    assert refused.returncode == 1
    [line] = refused.stderr.decode().splitlines()
    assert f"Port {server.port} is in use" in line
    monkeypatch.setattr(launch, "USUAL_PORT", server.port)
    assert launch.free_port("127.0.0.1", None) > server.port
    with pytest.raises(CbirError, match="up to 65535"):
        launch.free_port("127.0.0.1", 70_000)


@pytest.mark.skipif(os.name == "nt", reason="a test cannot press Ctrl-C there")
def test_streamlit_run_is_guarded_too_and_ctrl_c_is_clean(place):
    arguments = ["streamlit", "run", CHECKOUT / "app.py", "--server.port=0", place / "photos"]
    with running(arguments, **watched(place)) as server, server.client() as client:
        assert (
            server.link
            == f"http://127.0.0.1:{server.port}/?token={(place / 'home/token').read_text()}"
        )
        assert client.get("/api/status").json()["pictures"] == 6
        assert client.get("/", headers={"host": "other.example"}).status_code == 400
        with websocket(server):
            server.stop()
        assert "Traceback" not in server.log
        assert_no_look_up(server)


def test_both_ways_to_start_have_the_same_settings():
    sections = tomllib.loads((CHECKOUT / ".streamlit/config.toml").read_text())
    written = {f"{name}.{key}": value for name in sections for key, value in sections[name].items()}
    assert written == launch.SETTINGS


@pytest.mark.skipif(os.name == "nt", reason="a test cannot press Ctrl-C there")
def test_a_known_folder_is_rescanned_and_ctrl_c_is_clean(tmp_path, photos, folder):
    fill(folder / "more", 1)
    with serving(folder, "--index-dir", photos.index_dir) as server, websocket(server):
        assert photos.count() == 15
        assert server.stop() == 0
        assert len(server.log.splitlines()) == 1
