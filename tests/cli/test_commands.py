import io
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import cbir
from cbir.cli import main
from folders import command, edited, photo, put
from images.makers import BAD, GOOD, REASONS, write_all


@pytest.fixture
def run(capsysbinary):
    def call(*words, code=0):
        assert main([str(word) for word in words]) == code
        out, err = capsysbinary.readouterr()
        return json.loads(out) if "--json" in words else os.fsdecode(out if code == 0 else err)

    return call


def test_search_indexes_a_new_folder_and_prints_one_path_a_line(folder, home):
    done = command("search", "photos", "photos/cat/0.jpg", "-k", 3, cwd=folder.parent)
    expected = cbir.Collection(folder).search(folder / "cat/0.jpg").results(3)
    assert done.stdout.decode().splitlines() == [str(hit.path) for hit in expected]
    assert b"12 added" in done.stderr


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ([], {}),
        (["--method", "classic"], {"method": "classic"}),
        (["--features", "color", "--learner", "csvm"], {"features": "color", "learner": "csvm"}),
        (["--mix", "color=1,texture=3"], {"mix": {"color": 1, "texture": 3}}),
        (["--crop", "0,0,.5,.5"], {"crop": (0, 0, 0.5, 0.5)}),
        (["--in", "cat", "--type", "jpg,png"], {"where": cbir.Filter("cat", types=["jpg", "png"])}),
    ],
)
def test_the_command_and_the_library_give_one_ranking(run, sample, words, options):
    example, yes, no = sample.paths[48], sample.paths[49], sample.paths[0]
    search = sample.search(example, **options)
    search.mark(yes, no)
    words = [*words, "--relevant", yes, "--irrelevant", no, "--index-dir", sample.index_dir]
    for wish, hits in (
        (["-k", 9], search.results(9)),
        (["--suggest", 4], search.suggest(4)),
        (["--matches"], search.matches()),
    ):
        printed = run("search", sample.root, example, *words, *wish, "--json")
        assert printed == [{"path": str(hit.path), "score": hit.score} for hit in hits]


def test_every_kind_of_file_is_indexed_or_skipped_with_its_reason(run, tmp_path, home):
    folder = tmp_path / "all"
    folder.mkdir()
    write_all(folder, GOOD | BAD)
    report = run("index", folder, "--json")
    reasons = {os.path.basename(each["path"]): each["reason"] for each in report["skipped"]}
    assert report["added"] == len(GOOD)
    assert reasons.keys() == BAD.keys()
    for name, reason in reasons.items():
        assert REASONS[name] in reason
        assert reason in run("search", folder, folder / name, code=1)
    assert all(reason in run("status", folder) for reason in reasons.values())
    photos = cbir.Collection(folder)
    assert all(np.isfinite(photos.features(name)).all() for name in ("color", "texture", "regions"))
    for name in GOOD:
        copy = put(tmp_path / "example", GOOD[name]())
        hits = {hit.path.name: hit.score for hit in photos.search(copy, ranker="emd").results(999)}
        assert hits[name] == pytest.approx(0, abs=1e-6)


def test_saved_searches_and_export(run, photos, folder, tmp_path):
    run("search", folder, folder / "cat/0.jpg", "--relevant", "cat/1.jpg", "--save", "cats")
    run("search", folder, "--saved", "cats", "--irrelevant", "rocket/0.jpg", "--save", "cats")
    run("saved", folder, "--export", "cats", tmp_path / "cats.json")
    run("saved", folder, "--rename", "cats", "kittens")
    run("saved", folder, "--import", tmp_path / "cats.json")
    run("saved", folder, "--delete", "kittens", "--yes")
    [listed] = run("saved", folder, "--json")
    assert (listed["name"], listed["relevant"], listed["irrelevant"]) == ("cats", 1, 1)
    put(folder / "new.jpg", edited(photo("cat", 1), quality=60))
    run("index", folder)
    assert run("search", folder, "--saved", "cats", "--new", "-z") == f"{folder / 'new.jpg'}\0"
    assert run("duplicates", folder, "--json") == [
        [str(folder / "cat/1.jpg"), str(folder / "new.jpg")]
    ]
    run("export", folder, "--saved", "cats", "--to", tmp_path / "out", "--xmp")
    assert {"1.jpg", "1.jpg.xmp"} <= set(os.listdir(tmp_path / "out"))
    run("export", folder, "--to", tmp_path / "f.npz")
    assert len(np.load(tmp_path / "f.npz")["color"]) == 13


def test_spot_check_and_explanation(run, photos, folder, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n" * 40))
    estimate = run("search", folder, folder / "cat/0.jpg", "--spot-check", "--json")
    assert estimate["missed"]["value"] == 0
    assert "% of the area" in run("search", folder, folder / "cat/0.jpg", "--explain", "cat/1.jpg")


def test_excludes_add_up_until_cleared(run, photos, folder):
    run("index", folder, "--exclude", "cat")
    run("index", folder, "--exclude", "0.*")
    status = run("status", folder, "--json")
    assert (status["exclude"], status["pictures"]) == (["0.*", "cat"], 6)
    assert run("index", folder, "--clear-excludes", "--json")["added"] == 6


def test_forget_asks_first_if_there_is_saved_work(run, photos, folder, monkeypatch):
    photos.search(folder / "cat/0.jpg").save("cats")
    photos.close()
    monkeypatch.setattr(sys, "stdin", io.StringIO("\ny\n"))
    assert "Nothing was deleted" in run("forget", folder, code=1)
    assert str(folder) in run("list")
    run("forget", folder)
    assert run("list", "--json") == []
    assert "has no index" in run("status", folder, code=1)
    assert len(list(folder.rglob("*.jpg"))) == 12


def test_an_unplugged_drive_is_a_message_and_search_goes_on(run, photos, folder):
    folder.rename(folder.with_name("away"))
    assert "plug that in" in run("index", folder, code=1)
    assert "not there now" in run("list")
    assert len(run("search", folder, folder / "cat/0.jpg", "--json")) == 11


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_odd_names_stay_text(run, photos, folder):
    latin = put(folder / os.fsdecode(b"caf\xe9.jpg"), photo("grass", 0))
    put(folder / "\x1b[2Jtwo\nlines.jpg", photo("grass", 1))
    put(folder / "\x1b[2Jbad.jpg", b"")
    run("index", folder)
    lines = run("search", folder, folder / "cat/0.jpg").splitlines()
    assert len(lines) == 13
    assert str(latin) in lines
    assert "\x1b" not in "".join(lines) + run("status", folder)


@pytest.mark.parametrize(
    "words", [["search", "nowhere", "a.jpg"], ["search"], ["fly"], ["index", ".", "--workers", "x"]]
)
def test_an_error_is_one_line(words, home):
    done = command(*words)
    assert done.returncode != 0
    assert (done.stdout, len(done.stderr.splitlines())) == (b"", 1)


def test_help_and_version_load_nothing_heavy():
    assert command("--version").stdout.decode().split() == ["cbir", cbir.__version__]
    words = [sys.executable, "-X", "importtime", "-m", "cbir", "search", "--help"]
    done = subprocess.run(words, capture_output=True, check=True)
    assert b"--relevant" in done.stdout
    assert b"numpy" not in done.stderr


def test_marks_and_filters_of_a_saved_search_can_be_seen_and_taken_back(run, photos, folder):
    wrong = sorted((folder / "rocket").iterdir())
    words = ("--irrelevant", *wrong, "--strictness", -0.5, "--after", 2030, "--save", "cats")
    assert run("search", folder, folder / "cat/0.jpg", *words) == ""
    assert "only after 2030" in run("saved", folder)
    again = ("search", folder, "--saved", "cats")
    run(*again, "--unmark", *wrong[:2], "--no-filter", "--save", "cats")
    assert run(*again, "--marked", "irrelevant").splitlines() == list(map(str, wrong[2:]))
    assert len(run(*again, "--json")) == 9


def test_status_follows_a_move_and_forget_does_not(run, photos, folder):
    moved = folder.rename(folder.with_name("moved"))
    assert "has no index" in run("forget", moved, code=1)
    assert run("status", moved, "--json")["pictures"] == 12


def test_advice_is_that_of_the_interface_in_use(photos, folder):
    with pytest.raises(cbir.CbirError, match=r"update\(model='siglip2'\)"):
        photos.search(text="a cat")
    refused = command("search", folder, "--text", "a cat").stderr
    assert b"--model siglip2" in refused
    assert b"update(" not in refused
    shutil.rmtree(folder / "cat")
    (folder / "cat").mkdir()
    assert b"--prune" in command("index", folder).stderr


def test_a_search_says_when_nothing_matches(sample, tmp_path):
    Image.new("RGB", (99, 99), "magenta").save(tmp_path / "blank.png")
    done = command(
        "search",
        sample.root,
        tmp_path / "blank.png",
        "--index-dir",
        sample.index_dir,
        "--strictness",
        1,
    )
    assert b"Nothing here matches" in done.stderr
    assert len(done.stdout.splitlines()) == 20


def test_duplicates_lists_extras_and_remembers_what_is_different(run, photos, folder):
    small = put(folder / "small.jpg", edited(photo("cat", 0), lambda image: image.reduce(2)))
    photos.update()
    assert run("duplicates", folder, "--extras") == f"{small}\n"
    [[best, extra]] = run("duplicates", folder, "--details", "--json")
    assert (best["role"], extra["differences"]) == ("best", ["50% of the size"])
    assert str(small) in run("duplicates", folder, "--similar")
    run("duplicates", folder, "--different", small, folder / "cat/0.jpg")
    assert run("duplicates", folder, "--json") == []
    run("duplicates", folder, "--forget-different")
    assert run("duplicates", folder, "--extras", "-z") == f"{small}\0"


def test_a_repeated_filter_adds_up_or_is_refused(run, photos, folder):
    words = ["search", folder, folder / "rocket/0.jpg"]
    found = run(*words, "--in", "cat", "--in", "coffee", "--save", "two", "--json")
    assert len(found) == 8
    (folder / "cat").rename(folder / "cats")
    photos.update()
    assert photos.saved("two").query.where.folders == ["cats", "coffee"]
    with pytest.raises(SystemExit):
        run(*words, "--after", "2019", "--after", "2020")


@pytest.mark.skipif(not os.path.exists("/dev/full") or os.name == "nt", reason="needs /dev/full")
def test_a_full_output_is_one_line(photos, folder):
    with open("/dev/full", "w") as full:
        words = [sys.executable, "-m", "cbir", "search", folder, folder / "cat/0.jpg"]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
    [line] = done.stderr.splitlines()
    assert (done.returncode, "cannot write the output" in line) == (1, True)


def test_too_little_memory_is_one_line(run, photos, folder, monkeypatch):
    monkeypatch.setattr("cbir.search.ranking.score_pool", lambda *_: np.empty(2**55))
    assert "not enough memory" in run("search", folder, folder / "cat/0.jpg", code=1)
