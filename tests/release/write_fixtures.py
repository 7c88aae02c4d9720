"""Write the files in 0.1.0/ again. It runs only with cbir 0.1.0 (commit 62e76a7) installed.

python tests/release/write_fixtures.py tests/release/0.1.0
"""

import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path

import cbir
from cbir.places import sample_dir
from cbir.tagging import Settings, Tagger, settings

CLASSES = ("cat", "coffee", "rocket")
METHODS = [
    {},
    {"method": "classic"},
    {"features": "subimages"},
    {"learner": "rocchio"},
    {"ranker": "emd"},
    {"crop": [0.25, 0.25, 0.75, 0.75]},
]


def sample(kind, number):
    return sorted((sample_dir() / kind).glob("*.jpg"))[number].read_bytes()


def answers(photos, search):
    def name(hit):
        return hit.path.relative_to(photos.root).as_posix()

    return {
        "results": {name(hit): round(hit.score, 5) for hit in search.results(99)},
        "matches": [name(hit) for hit in search.matches()],
    }


def write(scratch, target):
    root = scratch / "photos"
    for kind in CLASSES:
        (root / kind).mkdir(parents=True)
        for number in range(8):
            (root / kind / f"{number}.jpg").write_bytes(sample(kind, number))
    (root / "gone.jpg").write_bytes(sample("grass", 0))
    (root / "corrected.jpg").write_bytes(sample("grass", 1))
    photos = cbir.Collection(root, scratch / "index")
    photos.update(exclude=["*.tmp"])

    cats = photos.search(root / "cat/0.jpg", strictness=0.25, mix={"color": 1, "texture": 2})
    cats.mark(["cat/1.jpg", "cat/2.jpg", "coffee/1.jpg"], ["rocket/0.jpg", "gone.jpg"])
    cats.mark(irrelevant="coffee/1.jpg", skipped="cat/7.jpg", cleared="cat/2.jpg")
    cats.save("cats")
    photos.search(root / "coffee/0.jpg", crop=(0.25, 0.25, 0.75, 0.75)).save("a part")
    upload = photos.search(sample("rocket", 9), where=cbir.Filter(folder="rocket"))
    upload.mark("rocket/1.jpg")
    upload.save("an upload")

    unnamed = photos.search(root / "rocket/2.jpg", learner="rocchio")
    unnamed.mark("rocket/3.jpg", "cat/3.jpg")
    changed, untouched = photos.saved("cats"), photos.saved("cats")
    drafts = {"unnamed": unnamed.keep(), "changed": changed.keep(), "untouched": untouched.keep()}
    changed.mark("cat/4.jpg")

    Tagger(photos, root).correct({"coffee/5.jpg": "rocket", "corrected.jpg": "coffee"})
    Tagger(photos, searches=["cats", "an upload"]).correct({"rocket/6.jpg": "an upload"})
    settings.store(photos, photos.vectors()[1], Settings({"color": 0.4, "texture": 0.6}, C=12.0))
    view = {"folder": "", "searches": None, "classifier": None}
    photos.set_setting("tag-view", {"source": view, "lesson": "1", "min_confidence": 0.35})

    retagged = photos.hits()[5]
    data = retagged.path.read_bytes()
    retagged.path.write_bytes(data[:2] + b"\xff\xfe\x00\x03!" + data[2:])
    photos.update()
    retagged.path.write_bytes(data)
    (root / "gone.jpg").unlink()
    (root / "corrected.jpg").unlink()
    (root / "cat/8.jpg").write_bytes(sample("cat", 8))
    photos.update()

    rankings = []
    for options in METHODS:
        search = photos.search(root / "cat/0.jpg", **options)
        first = answers(photos, search)
        search.mark(["cat/1.jpg", "cat/2.jpg"], ["coffee/0.jpg", "rocket/0.jpg"])
        rankings.append({"options": options, "first": first, "marked": answers(photos, search)})
    expected = {
        "drafts": drafts,
        "retagged": retagged.id,
        "saved": {
            each.name: answers(photos, photos.searches.open(each.name, peek=True))
            for each in photos.searches.saved()
        },
        "rankings": rankings,
    }
    (target / "expected.json").write_text(json.dumps(expected))
    (target / "cats.json").write_bytes(photos.searches.to_file("cats"))
    photos.close()
    packed = gzip.compress((scratch / "index/index.sqlite").read_bytes(), mtime=0)
    (target / "index.sqlite.gz").write_bytes(packed)


if __name__ == "__main__":
    scratch = Path(tempfile.mkdtemp())
    Path(sys.argv[1]).mkdir(exist_ok=True)
    write(scratch, Path(sys.argv[1]))
    shutil.rmtree(scratch)
