import json
import runpy
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import cbir
from cbir.index import cache, pipeline
from cbir.index.store import schema
from cbir.places import sample_dir
from faulty import extract_or_misbehave
from folders import command, counts, photo, put, ranking

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and limits")


def test_a_crash_or_a_hang_costs_that_file_alone(folder, home, monkeypatch):
    monkeypatch.setattr(pipeline, "extract", extract_or_misbehave)
    monkeypatch.setattr(pipeline, "BATCH_SECONDS", 3)
    monkeypatch.setattr(pipeline, "ALONE_SECONDS", 8)
    put(folder / "cat/crash.jpg", b"crash")
    put(folder / "rocket/hang.jpg", b"hang")
    report = cbir.Collection(folder).update()
    assert report.added == 12
    crash, hang = report.skipped
    assert (crash.path.name, hang.path.name) == ("crash.jpg", "hang.jpg")
    assert "crashed" in crash.reason
    assert "8 seconds" in hang.reason


def test_a_heavy_file_is_decoded_alone(folder, home, monkeypatch):
    monkeypatch.setattr(pipeline, "extract", extract_or_misbehave)
    put(folder / "big.jpg", photo("grass", 0) + b"heavy")
    assert counts(cbir.Collection(folder).update()) == {"added": 13}


def test_update_works_from_a_script_with_no_main_guard(folder, home, tmp_path):
    script = put(tmp_path / "s.py", b"import cbir; print(cbir.Collection('photos').update().added)")
    run = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, timeout=120)
    assert (run.stdout.split(), run.stderr) == ([b"12"], b"")


def test_killed_indexing_ends_like_an_uninterrupted_run():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts/kill_indexing.py"))
    assert script["survives"](sample_dir(), kills=4, seed=0) >= 1


@posix_only
def test_ctrl_c_stops_cleanly_and_leaves_no_worker(tmp_path):
    words = [sys.executable, "-m", "cbir", "index", sample_dir(), "--index-dir", tmp_path]
    process = psutil.Popen(words, stderr=subprocess.PIPE)
    while not (workers := process.children()):
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    _, errors = process.communicate(timeout=120)
    assert process.returncode == 130
    assert b"Traceback" not in errors
    assert not psutil.wait_procs(workers, timeout=30)[1]
    photos = cbir.Collection(sample_dir(), tmp_path)
    photos.update()
    assert len(photos.paths) == len(list(sample_dir().rglob("*.jpg")))


@posix_only
def test_a_full_disk_is_a_message_and_loses_nothing(photos, folder):
    import resource

    for number in range(24):
        put(folder / f"grass/{number}.jpg", photo("grass", number))
    photos.close()

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    run = command("index", folder, preexec_fn=fill_disk)
    assert run.returncode == 1
    assert b"disk is full" in run.stderr
    assert b"Traceback" not in run.stderr
    assert len(photos.paths) >= 12
    photos.update()
    assert len(photos.search(folder / "cat/0.jpg").results(99)) == 35


def test_two_indexers_and_a_search_at_once(sample, tmp_path):
    example = sample.paths[0]
    with ThreadPoolExecutor() as threads:
        words = ("index", sample.root, "--index-dir", tmp_path, "--json")
        runs = [threads.submit(command, *words) for _ in range(2)]
        photos = cbir.Collection(sample.root, tmp_path)
        while not all(run.done() for run in runs):
            if photos.count():
                search = photos.search(example.read_bytes())
                search.keep()
                search.mark(search.results(1))
    reports = [json.loads(run.result().stdout) for run in runs]
    assert sorted(report["added"] for report in reports) == [0, len(sample.paths)]
    assert ranking(photos, example) == ranking(sample, example)


@pytest.mark.parametrize("damage", ["flip", "cut", "empty", "delete"])
@pytest.mark.parametrize("suffix", ["npz", "codes", "coarse"])
def test_a_damaged_cache_is_rebuilt(photos, folder, damage, suffix):
    before = ranking(photos, folder / "cat/0.jpg")
    photos.close()
    [file] = (photos.index_dir / cache.FOLDER).glob(f"*.{suffix}")
    data = file.read_bytes()
    half = len(data) // 2
    file.unlink()
    flipped = data[:half] + bytes(byte ^ 0x55 for byte in data[half : half + 9]) + data[half + 9 :]
    if damage != "delete":
        file.write_bytes({"flip": flipped, "cut": data[:half], "empty": b""}[damage])
    assert ranking(cbir.Collection(folder), folder / "cat/0.jpg") == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("PRAGMA user_version = 999", "newer version"),
        ("PRAGMA application_id = 7", "not a cbir index"),
        (lambda data: b"garbage" * 999, "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
    ],
)
def test_a_damaged_or_newer_index_is_refused_untouched(photos, folder, damage, message):
    photos.close()
    file = photos.index_dir / "index.sqlite"
    if callable(damage):
        file.write_bytes(damage(file.read_bytes()))
    else:
        with closing(sqlite3.connect(file)) as sql:
            sql.execute(damage)
    before = file.read_bytes()
    with pytest.raises(cbir.CbirError, match=message):
        cbir.Collection(folder).update()
    assert file.read_bytes() == before


def test_a_migration_is_all_or_nothing_and_keeps_the_marks(photos, folder):
    search = photos.search(folder / "cat/0.jpg")
    search.mark(folder / "cat/1.jpg")
    search.save("cats")
    photos.close()
    step = ["ALTER TABLE labels ADD COLUMN note TEXT", "no such statement"]
    schema.MIGRATIONS.append(step)
    try:
        with pytest.raises(cbir.CbirError):
            cbir.Collection(folder)
        step.pop()
        assert cbir.Collection(folder).saved("cats").relevant == search.relevant
    finally:
        schema.MIGRATIONS.pop()
