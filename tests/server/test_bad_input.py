import asyncio
import json
import os
import re
import time
from pathlib import Path

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from cbir.server import api
from cbir.workers import Worker
from folders import photo


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        ("{}", 400, "needs an example"),
        ('{"text": "a cat"}', 400, "siglip2"),
        ('{"pictures": ["cat/0.jpg"]}', 404, "not the id"),
        ('{"pictures": ["\\ud800"]}', 404, "not the id"),
        ('{"method": "magic"}', 400, "Choose from"),
        ('{"where": {"after": "May"}}', 400, "not a date"),
        ('{"strictness": NaN}', 422, "strictness"),
        ('{"\\ud800": 1}', 422, "body"),
        ("{", 422, "JSON"),
        ("[" * 100_000, 400, "body"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_search_is_refused_with_its_reason(client, body, status, words):
    headers = {"content-type": "application/json"}
    response = client.post("/api/searches", content=body, headers=headers)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_an_unknown_parameter_is_refused_with_the_known_ones(client):
    response = client.get(f"/api/{client.search()}/results?k=2")
    assert response.status_code == 422
    assert response.json()["detail"].startswith("“k”:")
    assert response.json()["detail"].endswith("collection, fold, limit, offset, snapshot, stack.")
    assert client.get("/api/collections?collection=any").is_success


@pytest.mark.parametrize("headers", [{}, {"content-type": "application/x-www-form-urlencoded"}])
@pytest.mark.parametrize("route", ["searches", "update"])
def test_json_without_its_content_type_is_told_the_header(client, route, headers):
    response = client.post(f"/api/{route}", content="{}", headers=headers)
    assert response.status_code == 422
    assert "Content-Type: application/json" in response.json()["detail"]


def test_bad_files_are_refused_with_their_reason(client):
    def upload(data, options="{}"):
        return client.post(
            "/api/searches/upload", files={"images": data}, data={"options": options}
        )

    assert "Cannot use upload" in upload(b"no picture").json()["detail"]
    assert upload(photo("cat", 0), "{").status_code == 422
    for data in (b"{", json.dumps({"kind": "cbir-search", "version": 1}).encode()):
        assert "not a search file" in client.post("/api/saved", files={"file": data}).text


@pytest.mark.parametrize(
    ("fault", "seconds", "words"),
    [((os._exit, 1), 60, "crashed"), ((time.sleep, 600), 0.2, "more than")],
)
def test_a_codec_that_crashes_or_hangs_costs_one_request(
    serve, photos, monkeypatch, fault, seconds, words
):
    run = Worker.run
    monkeypatch.setattr(Worker, "run", lambda worker, *job: run(worker, seconds, *fault))
    client = serve(photos)
    response = client.post("/api/searches/upload", files={"images": photo("cat", 0)})
    monkeypatch.setattr(Worker, "run", run)
    assert response.status_code == 400
    assert words in response.json()["detail"]
    assert client.post("/api/searches/upload", files={"images": photo("cat", 0)}).is_success


@pytest.mark.parametrize("is_declared", [False, True])
@pytest.mark.parametrize("path", ["/api/searches", *api.BODY_LIMITS])
def test_an_endless_body_is_cut_off_at_its_limit(client, monkeypatch, path, is_declared):
    monkeypatch.setattr(api, "BODY_LIMITS", dict.fromkeys(api.BODY_LIMITS, 2 * api.MAX_JSON_BYTES))
    headers = [(b"content-type", b"multipart/form-data; boundary=x")]
    headers += [(b"content-length", b"9" * 12)] if is_declared else []
    scope = {"type": "http", "method": "POST", "path": path, "query_string": b""}
    start = b'--x\r\nContent-Disposition: form-data; name="images"; filename="a"\r\n\r\n'
    read, sent = [], []

    async def receive():
        read.append((b"" if read else start).ljust(100_000))
        return {"type": "http.request", "body": read[-1], "more_body": True}

    async def send(message):
        sent.append(message)

    asyncio.run(client.app(scope | {"headers": headers}, receive, send))
    assert sent[0]["status"] == 413
    limit = api.BODY_LIMITS.get(path, api.MAX_JSON_BYTES)
    assert len(read) == (0 if is_declared else limit // 100_000 + 1)


def test_every_route_is_documented_and_no_page_needs_a_cdn(client):
    described = client.ask("GET", "openapi.json")["paths"]
    routes = {f"{method.upper()} {path}" for path in described for method in described[path]}
    manual = (Path(__file__).parents[2] / "docs/http.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`([A-Z]+ /api/[^`]*)`", manual)) == routes
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
EXAMPLES = int(os.environ.get("CBIR_FUZZ_EXAMPLES", 6))


def test_generated_requests_get_the_described_answers(shared):
    """Shared, so that no generated request opens a folder or downloads a model."""
    schema = schemathesis.openapi.from_asgi("/api/openapi.json", shared.app)
    operations = [each.ok() for each in schema.get_all_operations()]
    never_met = {each.label for each in operations if min(fuzz(shared, each)) >= 300}
    # Some need a real file or a free name. The rest must get past validation.
    assert len(never_met) <= len(operations) / 5, never_met


def fuzz(client, operation):
    search, picture, statuses = client.search(), client.ids()["cat/1.jpg"], set()
    client.ask("POST", f"{search}/save", {"name": operation.label})
    client.ask("POST", f"{search}/spot-check")
    saved = {each["name"]: each["id"] for each in client.ask("GET", "saved", count_new=False)}
    real = {
        "search_id": search.removeprefix("searches/"),
        "saved_id": saved[operation.label],
        "picture_id": picture,
        "number": 0,
    }
    modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=HealthCheck)
    @given(st.one_of(modes), st.sampled_from([True, True, True, False]))
    def call(case, has_real_ids):
        # Made-up ids alone would end every request at a 404.
        if has_real_ids:
            case.path_parameters |= {key: real[key] for key in real if key in case.path_parameters}
            case.query.pop("collection", None)
            if operation.label == "POST /api/searches" and isinstance(case.body, dict):
                case.body["pictures"] = [picture]
        statuses.add(case.call_and_validate(checks=CHECKS).status_code)

    call()
    return statuses
