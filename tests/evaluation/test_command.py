import csv
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.metrics import f1_score

from cbir.cli import main
from cbir.evaluation import Protocol, headline, labels_from_folders, measure
from folders import photo, put


@pytest.fixture
def on_sample(sample, capsys):
    def run(*options):
        words = ["eval", sample.root, "--index-dir", sample.index_dir, *options]
        assert main(list(map(str, words))) == 0
        return capsys.readouterr().out

    return run


def test_workers_and_files_agree_with_the_library(sample, on_sample, tmp_path):
    options = ["--queries", 4, "--rounds", 2, "--noise", 0.2, "--skip", 0.1, "--seed", 5, "--json"]
    files = ["--to", tmp_path / "raw.json", "--to", tmp_path / "raw.csv"]
    alone = on_sample(*options, "--workers", 1, *files)
    assert alone == on_sample(*options, "--workers", 2)

    methods = json.loads(alone)["methods"]
    assert list(methods) == ["default", "passive", "random", "rocchio", "no-feedback"]
    labels = labels_from_folders(sample.root, sample.paths)
    traces = measure(sample.search, labels, Protocol(4, rounds=2, noise=0.2, skip=0.1, seed=5))
    wanted = headline(traces)["map"]
    assert [x["mean"] for x in methods["default"]["by_round"]["map"]] == pytest.approx(wanted)

    with (tmp_path / "raw.csv").open(encoding="utf-8-sig") as file:
        rows = [float(row["map"]) for row in csv.DictReader(file) if row["method"] == "default"]
    assert np.reshape(rows, (4, 3)).mean(0) == pytest.approx(wanted)
    first = json.loads((tmp_path / "raw.json").read_bytes())["raw"][0]
    assert first["query"] == str(traces[0].query)
    assert first["rounds"][2]["ranks"] == traces[0].rounds[2].ranks.tolist()


def test_the_article_stops_at_the_marks_that_the_classes_allow(on_sample, tmp_path):
    files = [word for kind in ("json", "csv", "html") for word in ("--to", tmp_path / f"a.{kind}")]
    printed = on_sample("--article", "--queries", 2, "--workers", 1, *files)
    assert "too small for more than 10 marks" in printed
    assert len(re.findall("holds on|fails on|is undecided on", printed)) == 4
    saved = json.loads((tmp_path / "a.json").read_bytes())
    assert (saved["marks"], saved["protocol"]["method"]) == ([5, 10], "classic")
    assert len(saved["raw"]) == 2 * 2 * 2


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_a_tiny_folder_with_odd_labels_stays_text(home, backend, tmp_path, capsys):
    names = ["=1+1 <img src=x>", "<script>\x1b[31m"]
    rows = [
        (put(tmp_path / "photos" / f"{kind}{number}.jpg", photo(kind, number)).name, name)
        for kind, name in zip(("cat", "rocket"), names, strict=True)
        for number in range(3)
    ]
    put(tmp_path / "labels.csv", "\n".join(map(";".join, rows)).encode())
    words = ["eval", tmp_path / "photos", "--labels", tmp_path / "labels.csv", "--full"]
    words += ["--methods", "default,textbook", "--workers", 1]
    assert (
        main(list(map(str, [*words, "--to", tmp_path / "r.html", "--to", tmp_path / "r.csv"]))) == 0
    )

    printed = capsys.readouterr().out
    assert "too few pictures" in printed
    assert "6 queries" in printed
    assert "<script>\\x1b[31m" in printed
    page = Page((tmp_path / "r.html").read_text("utf-8"))
    assert names[0] in page.texts
    assert "svg" in page.tags
    assert not page.tags & {"script", "img"}
    assert page.links == ["data:,"]
    assert ",'=1+1" in (tmp_path / "r.csv").read_text("utf-8-sig")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--to", "r.pdf"], "Use .html"),
        (["--to", "taken.csv"], "exists already"),
        (["--labels", "absent.csv"], "Cannot read absent.csv"),
        (["--article"], "at least 15 pictures"),
        (["--article", "--noise", "0.1"], "Leave out"),
        (["-k", "0"], "cut-off"),
        (["--methods", "features=dinov2", "--to", "new.csv"], "no dinov2 vectors"),
    ],
)
def test_mistakes_get_one_line_and_leave_no_file(
    photos, tmp_path, monkeypatch, capsys, options, cause
):
    monkeypatch.chdir(tmp_path)
    put(tmp_path / "taken.csv", b"mine")
    assert main(["eval", str(photos.root), "--workers", "1", *options]) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert {file.name: file.read_bytes() for file in tmp_path.glob("*.*")} == {"taken.csv": b"mine"}


@pytest.mark.parametrize("habit", ["crosses", "ticks"])
def test_a_habit_gives_one_kind_of_mark_and_the_f1_of_the_matches(
    sample, on_sample, habit, tmp_path
):
    options = ["--queries", 6, "--rounds", 1, "--per-round", 3, "--methods", "default"]
    printed = on_sample(*options, "--habit", habit, "--workers", 1, "--to", tmp_path / "raw.json")
    assert "F1 of the matches" in printed
    saved, f1s = json.loads((tmp_path / "raw.json").read_bytes()), []
    for trace in saved["raw"]:
        answers = trace["rounds"][1]["answers"]
        assert {x["mark"] for x in answers} <= {"relevant" if habit == "ticks" else "irrelevant"}
        search, marked = sample.search(trace["query"]), [x["path"] for x in answers]
        search.mark(*((marked, []) if habit == "ticks" else ([], marked)))
        matches = {hit.path for hit in search.matches()}
        others = [path for path in sample.paths if str(path) != trace["query"]]
        truth = [path.parent.name == trace["class"] for path in others]
        f1s.append(f1_score(truth, [path in matches for path in others]))
    assert saved["methods"]["default"]["by_round"]["f1"][1]["mean"] == pytest.approx(np.mean(f1s))
