import io
import json
import os
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cbir
from folders import edited, fill, names, photo, put


def test_the_routes_rank_as_the_library_does(client, photos):
    ids, search = client.ids(), client.search()
    own = photos.search(photos.root / "cat/0.jpg")
    for marks in ({}, {"relevant": ["cat/1.jpg"], "irrelevant": ["coffee/0.jpg"]}):
        client.ask("POST", f"{search}/marks", {k: [ids[x] for x in v] for k, v in marks.items()})
        own.mark(**marks)
        results = client.ask("GET", f"{search}/results")
        assert [(x["path"], x["score"]) for x in results["pictures"]] == list(
            zip(names(photos, own.results()), [hit.score for hit in own.results()], strict=True)
        )
        assert client.paths(f"{search}/suggest", limit=3) == names(photos, own.suggest(3))
        matches = names(photos, own.matches())
        assert client.paths(f"{search}/matches") == matches
        assert all(x["match"] == (x["path"] in matches) for x in results["pictures"])
        assert client.ask("GET", search)["mix"] == own.mix


@pytest.mark.parametrize("options", [{}, {"crop": [0, 0, 0.5, 0.5]}, {"method": "classic"}])
def test_an_upload_ranks_as_its_bytes_do(client, photos, options):
    data = photo("cat", 9)
    state = client.post(
        "/api/searches/upload", files={"images": data}, data={"options": json.dumps(options)}
    ).json()
    expected = names(photos, photos.search(data, **options).results())
    assert client.paths(f"searches/{state['id']}/results") == expected
    [example] = state["examples"]
    assert example["picture"] is None
    assert client.get(example["thumbnail"]).content.startswith(b"\xff\xd8")


def test_adjusting_changes_only_what_is_named(client):
    search = client.search(strictness=0.5)
    state = client.ask("PATCH", search, {"where": {"folder": "coffee"}, "mix": {"color": 1}})
    assert (state["options"]["strictness"], state["mix"]["color"]) == (0.5, 1)
    assert {path.split("/")[0] for path in client.paths(f"{search}/results")} == {"coffee"}
    client.ask("PATCH", search, {"where": None})
    assert len(client.paths(f"{search}/results")) == 11


@pytest.mark.parametrize("fold", [False, True])
def test_pages_add_up_to_the_whole(client, folder, fold):
    for copy in range(3):
        put(folder / f"copy{copy}.jpg", photo("cat", 1))
    client.update()
    search = client.search()
    pages = [
        client.ask("GET", f"{search}/results", offset=at, limit=5, fold=fold) for at in (0, 5, 10)
    ]
    assert [page["more"] for page in pages] == [True, True, False]
    tiles = [tile for page in pages for tile in page["pictures"]]
    listed = [each["path"] for tile in tiles for each in (tile, *tile["copies"])]
    assert sorted(listed) == sorted(client.paths(f"{search}/results"))
    assert max(len(tile["copies"]) for tile in tiles) == (3 if fold else 0)
    [group] = client.ask("GET", "duplicates")["groups"]
    assert len(group) == 4
    assert client.ask("GET", "duplicates", offset=1) == {
        "groups": [],
        "total": 1,
        "marked_different": 0,
    }


ROLES = ("relevant", "irrelevant", "skipped", "cleared")


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(st.integers(1, 4), st.sampled_from(ROLES)), max_size=5))
def test_marks_sent_twice_are_one_step(client, batches):
    ids, search = list(client.ids().values()), client.search()
    history = [{}]

    def standing(marks):
        return {each: role for role in ROLES[:3] for each in marks[role]}

    for batch in batches:
        body = {role: [ids[n] for n in batch if batch[n] == role] for role in ROLES}
        merged = history[-1] | {ids[n]: role for n, role in batch.items()}
        expected = {each: role for each, role in merged.items() if role != "cleared"}
        for _ in range(2):
            assert standing(client.ask("POST", f"{search}/marks", body)) == expected
        if expected != history[-1]:
            history.append(expected)
    for expected in reversed(history[:-1]):
        assert standing(client.ask("POST", f"{search}/undo")) == expected
    assert not client.ask("GET", search)["can_undo"]


def test_copies_given_two_marks_settle_on_one(client, photos, folder):
    put(folder / "copy.jpg", photo("cat", 1))
    client.update()
    search, ids = client.search(), dict(zip(names(photos), photos.hits(), strict=True))
    body = {"relevant": [ids["cat/1.jpg"].id], "irrelevant": [ids["copy.jpg"].id]}
    first = client.ask("POST", f"{search}/marks", body)
    assert len(first["relevant"]) == 2
    assert client.ask("POST", f"{search}/marks", body) == first


def test_marking_ranks_nothing(client, monkeypatch):
    ids, search = client.ids(), client.search()
    monkeypatch.setattr("cbir.search.ranking.Ranking.model", None)
    marks = client.ask("POST", f"{search}/marks", {"relevant": [ids["cat/1.jpg"]]})
    assert marks["relevant"] == [ids["cat/1.jpg"]]


def test_a_picture_that_has_left_costs_no_other_mark(client, folder):
    ids, search = client.ids(), client.search()
    client.ask("POST", f"{search}/marks", {"relevant": [ids["cat/1.jpg"]]})
    (folder / "cat/1.jpg").unlink()
    (folder / "cat/2.jpg").unlink()
    client.update()
    body = {"relevant": [ids["cat/2.jpg"], ids["cat/3.jpg"]], "cleared": [ids["cat/1.jpg"]]}
    marks = client.ask("POST", f"{search}/marks", body)
    assert (marks["relevant"], marks["missing"]) == ([ids["cat/3.jpg"]], [ids["cat/2.jpg"]])


def test_eight_users_during_an_update_lose_and_cross_no_mark(client, folder, monkeypatch):
    # So few that searches are dropped from memory while they are in use.
    monkeypatch.setattr("cbir.server.workspace.MOST_SEARCHES", 3)
    ids, common = list(client.ids().values()), client.search()
    fill(folder / "more", 20)

    def user(number):
        own, mine = client.search(), [ids[1 + (number + step) % 11] for step in range(3)]
        for each in mine:
            client.ask("POST", f"{own}/marks", {"irrelevant": [each]})
            client.ask("POST", f"{common}/marks", {"relevant": [mine[0]]})
            client.ask("GET", f"{own}/results", fold=True)
        assert client.ask("GET", f"{own}/marks")["irrelevant"] == mine

    client.ask("POST", "update")
    with ThreadPoolExecutor(8) as users:
        list(users.map(user, range(8)))
    assert set(client.ask("GET", f"{common}/marks")["relevant"]) == set(ids[1:9])


def test_a_search_outlives_a_restart_until_it_is_discarded(client, serve, photos):
    search = client.search()
    client.ask("POST", f"{search}/marks", {"relevant": [client.ids()["cat/1.jpg"]]})
    restarted = serve(photos)
    assert restarted.ask("GET", search) == client.ask("GET", search)
    assert [f"searches/{x['id']}" for x in restarted.ask("GET", "searches")] == [search]
    restarted.ask("DELETE", search)
    assert client.get(f"/api/{search}").status_code == 404


def test_a_spot_check_estimates_as_the_library_does(client, photos):
    search, check = client.search(), photos.search(photos.root / "cat/0.jpg").spot_check(6)
    assert client.post(f"/api/{search}/spot-check/estimate", json={}).status_code == 400
    ids = [x["id"] for x in client.ask("POST", f"{search}/spot-check", limit=6)["pictures"]]
    answers = {"relevant": ids[:2], "irrelevant": ids[2:]}
    client.ask("POST", f"{search}/marks", answers)
    expected = check.estimate(check.questions[:2], check.questions[2:])
    estimate = client.ask("POST", f"{search}/spot-check/estimate", answers)
    assert estimate == {name: vars(interval) for name, interval in vars(expected).items()}


def test_an_explanation_pairs_the_whole_area(client):
    found = client.ask("GET", f"{client.search()}/explain/{client.ids()['cat/1.jpg']}")
    assert found["example"]["picture"]["path"] == "cat/0.jpg"
    assert sum(flow["mass"] for flow in found["flows"]) == pytest.approx(1, abs=1e-3)


def test_a_saved_search_from_save_to_another_collection(client, serve, folder, tmp_path):
    search, name = client.search(strictness=-1), '../猫 "a"\r\nb'
    client.ask("POST", f"{search}/marks", {"relevant": [client.ids()["cat/1.jpg"]]})
    assert client.ask("POST", f"{search}/save", {"name": "cats"})["name"] == "cats"
    put(folder / "new.jpg", edited(photo("cat", 0), quality=60))
    client.update()
    [stored] = client.ask("GET", "saved")
    saved = f"saved/{stored['id']}"
    opened = client.ask("POST", f"{saved}/open")
    assert client.paths(f"searches/{opened['id']}/matches", new=True) == ["new.jpg"]
    assert (stored["new"], client.ask("GET", "saved")[0]["new"]) == (1, 0)

    client.ask("PATCH", saved, {"name": name})
    file = client.get(f"/api/{saved}/file")
    assert unquote(file.headers["content-disposition"]).endswith("''_猫 _a__r_nb.cbir.json")
    elsewhere = cbir.Collection(fill(tmp_path / "other", 2))
    elsewhere.update()
    state = serve(elsewhere).post("/api/saved", files={"file": file.content}).json()
    assert (state["name"], state["relevant"][0]["path"]) == (name, "cat/1.jpg")
    client.ask("DELETE", saved)
    assert client.ask("GET", "saved") == []


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_survive_json_and_downloads(client, folder):
    odd = put(folder / os.fsdecode(b"=caf\xe9\n.jpg"), photo("cat", 7))
    client.update()
    shown = "=caf\\xe9\\n.jpg"
    assert client.ask("GET", f"pictures/{client.ids()[shown]}")["name"] == shown
    search = client.search(shown)
    client.ask("POST", f"{search}/save", {"name": "cats"})

    def download(format, **params):
        return client.get(f"/api/{search}/download", params={"format": format, **params})

    assert download("json").json()[0]["path"] == str(odd)
    assert download("nul").content.split(b"\0")[0] == bytes(odd)
    assert len(download("csv", k=3).text.splitlines()) == 4
    assert "Leave out k" in download("csv", k=3, order="date").json()["detail"]
    archive = zipfile.ZipFile(io.BytesIO(download("zip", xmp=True).content))
    picture, sidecar = archive.namelist()[:2]
    assert archive.read(picture) == odd.read_bytes()
    assert b">cats<" in archive.read(sidecar)
