import io
import shutil
import threading

import pytest
from PIL import Image

from cbir.errors import CbirError
from folders import edited, fill, photo, put


def test_two_folders_do_not_disturb_each_other(client, serve, photos, tmp_path):
    put(tmp_path / "other/a.jpg", photo("rocket", 9))
    put(tmp_path / "other/broken.jpg", b"no picture")
    other = client.ask("POST", "collections", {"folder": str(tmp_path / "other")})["id"]
    client.app.state.workspace.updater(other).wait()
    assert [each["pictures"] for each in client.ask("GET", "collections")] == [12, 1]
    assert client.ask("GET", "skipped", collection=other)["files"][0]["path"] == "broken.jpg"
    assert client.get(f"/api/{client.search()}?collection={other}").status_code == 404
    assert list(serve(photos).ids(other)) == ["a.jpg"]
    assert serve(photos, is_shared=True).get(f"/api/status?collection={other}").status_code == 404


def test_an_update_reports_progress_and_stops(client, folder, backend, monkeypatch):
    reached, go_on, submit = threading.Event(), threading.Event(), backend.submit

    def held_up(batch):
        reached.set()
        go_on.wait()
        return submit(batch)

    monkeypatch.setattr(backend, "submit", held_up)
    fill(folder / "more", 8)
    number = client.ask("POST", "update")["number"]
    reached.wait()
    assert client.ask("POST", "update")["number"] == number
    assert client.post("/api/update", json={"prune": True}).status_code == 409
    assert len(client.paths(f"{client.search()}/results")) >= 11
    assert client.ask("DELETE", "update")["phase"] == "stopping"
    go_on.set()
    assert client.app.state.workspace.updater().wait().phase == "stopped"
    assert client.update()["phase"] == "done"
    assert client.ask("GET", "status")["pictures"] == 36


def test_rate_and_time_left_count_from_the_start_of_a_stage(client, monkeypatch):
    workspace, clock, seen = client.app.state.workspace, [0], []

    def update(model, progress, **options):
        for clock[0], *step in (
            (0, "Looking", 0, 0),
            (50, "Indexing", 10, 90),
            (54, "Indexing", 30, 90),
        ):
            progress(*step)
            state = workspace.updater().state
            seen.append((state.rate, state.seconds_left))

    monkeypatch.setattr("cbir.server.updates.monotonic", lambda: clock[0])
    monkeypatch.setattr(workspace.first, "update", update)
    client.update()
    assert seen == [(None, None), (None, None), (5, 12)]


def test_an_empty_root_and_an_empty_sub_folder_each_wait_for_confirmation(client, folder):
    for file in (folder / "cat").iterdir():
        file.unlink()
    update = client.update()
    assert (update["report"]["held"], update["is_root_empty"]) == (4, False)
    assert client.update(prune=True)["report"]["removed"] == 4
    shutil.rmtree(folder)
    update = client.update()
    assert (update["phase"], update["is_root_empty"]) == ("failed", False)
    folder.mkdir()
    assert client.update()["is_root_empty"]
    assert client.update(prune=True)["report"]["removed"] == 8
    assert client.ids() == {}


def test_a_thumbnail_lasts_only_at_an_address_that_names_its_collection(client):
    picture = client.ask("GET", "gallery")["pictures"][0]
    assert "immutable" in client.get(picture["thumbnail"]).headers["cache-control"]
    bare = picture["thumbnail"].partition("?")[0]
    headers = client.get(bare).headers
    assert "no-cache" in headers["cache-control"]
    assert client.get(bare, headers={"if-none-match": headers["etag"]}).status_code == 304
    assert client.get("/api/status").headers["cache-control"] == "no-store"


def test_the_large_view_is_the_file_and_else_the_thumbnail(client, folder):
    file = put(folder / "big.png", edited(photo("cat", 8), lambda x: x.resize((1200, 900)), "PNG"))
    client.update()
    details = client.ask("GET", f"pictures/{client.ids()['big.png']}")
    large = client.get(details["large"])
    assert Image.open(io.BytesIO(large.content)).size == (details["width"], details["height"])
    held = {"if-none-match": large.headers["etag"]}
    assert client.get(details["large"], headers=held).status_code == 304
    for spoil in (lambda: file.write_bytes(b"damaged"), file.unlink):
        spoil()
        fallback = client.get(details["large"], headers=held)
        assert fallback.content == client.get(details["thumbnail"]).content


@pytest.mark.parametrize("name", ["cat%2F0.jpg", "0.jpg", "999-00000000"])
def test_pictures_go_by_id_only(client, name):
    for view in ("thumbnail", "large"):
        assert client.get(f"/api/pictures/{name}/{view}").status_code == 404


def test_a_shared_page_stays_in_its_folder_and_does_not_say_where_that_is(shared, folder, tmp_path):
    assert shared.post("/api/collections", json={"folder": str(tmp_path)}).status_code == 403
    assert shared.post("/api/update", json={"model": "dinov2"}).status_code == 403
    search, picture = shared.search(), shared.ids()["cat/1.jpg"]
    routes = ["status", "collections", f"pictures/{picture}", search, f"{search}/results"]
    routes += [f"{search}/download?format={format}" for format in ("csv", "json", "nul")]
    answers = [shared.get(f"/api/{route}").raise_for_status().text for route in routes]
    answers.append(shared.patch(f"/api/{search}", json={"where": {"folder": "x"}}).text)
    assert "photos has no sub-folder x" in answers[-1]
    shutil.rmtree(folder)
    answers.append(shared.update()["error"])
    assert not [answer for answer in answers if tmp_path.name in answer]


@pytest.mark.parametrize("has_words", [False, True])
def test_warming_up_runs_the_text_tower_if_there_is_one(client, monkeypatch, has_words):
    asked = []

    def embed_text(model, text):
        asked.append(model)
        raise CbirError("The model is damaged.")

    monkeypatch.setattr("cbir.features.models.embed_text", embed_text)
    if has_words:
        monkeypatch.setattr("cbir.search.words._text_model", lambda catalog: "siglip2")
    workspace = client.app.state.workspace
    workspace.warm_up()
    workspace.close()
    assert asked == ["siglip2"] * has_words
