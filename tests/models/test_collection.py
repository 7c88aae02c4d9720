"""Models in a collection, with tiny random weights."""

import sys
from dataclasses import replace

import numpy as np
import pytest

import cbir
from cbir.cli import main
from cbir.features.models import MODELS, embed_text
from cbir.search import space
from cbir.server.updates import Updater
from folders import fill, ranking


@pytest.fixture
def photos(built_home, backend, tmp_path):
    return cbir.Collection(fill(tmp_path / "photos", 24), tmp_path / "index")


def test_a_third_model_needs_only_its_entry(photos, published, monkeypatch):
    monkeypatch.setitem(MODELS, "mine", replace(MODELS["dinov2"], name="mine"))
    photos.update(model="dinov2")
    photos.update(model="mine", weights=published["dinov2"])
    assert photos.models == ["dinov2", "mine"]
    ours, theirs = (photos.search(photos.paths[0], features=name) for name in photos.models)
    assert ours.results() == theirs.results()
    assert photos.search(photos.paths[0]).mix["subject"] > 0.5
    photos.drop_model("mine")
    assert photos.models == ["dinov2"]


@pytest.mark.parametrize("is_large", [False, True])
def test_words_rank_by_picture_and_best_region_in_a_collection_of_any_size(
    photos, monkeypatch, is_large
):
    photos.update(model="siglip2")
    if is_large:
        for name, value in {"SCORE_ALL_UP_TO": 10, "SHORTLIST": 30, "_LONG_LIST": 20}.items():
            monkeypatch.setattr(space, name, value)
    words, regions = embed_text("siglip2", "a cat"), photos.features("siglip2_regions")
    best = (regions @ words).max(1)
    whole = photos.features("siglip2") @ words
    cosines = np.maximum(whole, 0.45 * whole + 0.55 * best)
    search = photos.search(text="a cat")
    found = [cosines[photos.paths.index(hit.path)] for hit in search.results(8)]
    assert found == pytest.approx(np.sort(cosines)[::-1][:8], abs=1e-3)
    search.mark(search.results(2), search.results(99)[-2:])
    assert len(search.suggest(5)) == 5


def test_words_read_the_same_regions_with_any_filter(photos, monkeypatch):
    photos.update(model="siglip2")
    for name, value in {"_MOST_READ": 24, "BACKGROUND": 0}.items():
        monkeypatch.setattr(f"cbir.search.words.{name}", value)
    everything = photos.search(text="a cat").results(99)
    found = photos.search(text="a cat", where=cbir.Filter(folder="rocket")).results(99)
    assert found == [hit for hit in everything if hit.path.parent.name == "rocket"]
    assert sum(bool(hit.box) for hit in photos.search(text="a cat").results(99)) == 24


def test_a_model_added_while_a_folder_is_away_ends_as_a_fresh_index(photos, tmp_path):
    photos.update()
    (photos.root / "cat").rename(tmp_path / "away")
    (photos.root / "cat").mkdir()
    assert photos.update(model="dinov2").held == 24
    photos.search(photos.paths[-1]).results()
    (photos.root / "cat").rmdir()
    (tmp_path / "away").rename(photos.root / "cat")
    photos.update()
    fresh = cbir.Collection(photos.root, tmp_path / "fresh")
    fresh.update(model="dinov2")
    assert ranking(photos, "cat/0.jpg") == ranking(fresh, "cat/0.jpg")


def test_an_evaluation_with_a_model_leaves_the_collection_as_it_was(photos, backend):
    photos.update()
    before = ranking(photos, "cat/0.jpg")
    words = ["eval", photos.root, "--index-dir", photos.index_dir, "--model", "dinov2"]
    assert main([*map(str, words), "--queries=2", "--rounds=1", "--workers=1"]) == 0
    assert (photos.models, ranking(photos, "cat/0.jpg")) == ([], before)
    backend.extracted.clear()
    photos.update(model="dinov2")
    assert (photos.models, backend.extracted) == (["dinov2"], [])
    photos.forget()
    assert not photos.index_dir.exists()


def test_a_stopped_model_that_is_dropped_is_not_offered_again(photos, monkeypatch):
    photos.update()
    updater = Updater(photos)
    monkeypatch.setattr("cbir.index.update.prepare", lambda *_, **__: updater.stop())
    updater.start("dinov2")
    assert (updater.wait().phase, updater.current().model) == ("stopped", "dinov2")
    photos.drop_model("dinov2")
    assert (updater.current().phase, updater.current().model) == ("idle", None)


def test_a_copy_takes_along_a_model_only_if_that_costs_nothing(built_home, backend, tmp_path):
    cbir.Collection(fill(tmp_path / "photos")).update(model="dinov2")
    for each, models in ((4, ["dinov2"]), (5, [])):
        copy = cbir.Collection(fill(tmp_path / f"copy{each}", each))
        assert (copy.update().reused, copy.models) == (12, models)
    chosen = cbir.Collection(fill(tmp_path / "chosen"))
    chosen.update(model="siglip2")
    assert chosen.models == ["siglip2"]


def test_without_the_runtime_only_models_are_refused(photos, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(cbir.CbirError, match="ONNX Runtime"):
        photos.update(model="dinov2")
    assert photos.update().added == 72
