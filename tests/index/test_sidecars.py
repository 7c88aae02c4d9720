import json
from datetime import datetime

import pytest

import cbir
from cbir import images
from folders import counts, names, put
from images import makers
from images.makers import difference, exif, plain, xmp

SCANNED = plain("JPEG", exif=exif())


def taken(photos, name):
    photos.update()
    return photos.details([photos.root / name])[0].taken


@pytest.mark.parametrize("sidecar", ["scan.jpg.xmp", "scan.xmp", "scan.XMP"])
def test_a_sidecars_date_counts_for_its_own_file_until_it_goes(photos, backend, sidecar):
    put(photos.root / "scan.jpg", SCANNED)
    put(photos.root / "copy.jpg", SCANNED)
    search = photos.search(photos.root / "cat/0.jpg", where=cbir.Filter(before="1990"))
    photos.update()
    backend.extracted.clear()
    put(photos.root / sidecar, xmp(**{"exif:DateTimeOriginal": "1985-06-07T08:09:10"}))
    assert counts(photos.update()) == {"changed": 1, "unchanged": 13}
    assert names(photos, search.results(9)) == ["scan.jpg"]
    assert (taken(photos, "scan.jpg").year, taken(photos, "copy.jpg").year) == (1985, 2019)
    (photos.root / sidecar).unlink()
    assert (taken(photos, "scan.jpg").year, search.results(9)) == (2019, [])
    assert (backend.extracted, photos.status().passed_over) == ([], [])


@pytest.mark.parametrize(
    ("picture", "sidecar"),
    [
        ("p.jpg", "p.jpg.json"),
        ("p.jpg", "p.json"),
        ("p-edited.jpg", "p.jpg.supplemental-metadata.json"),
        ("p(1).jpg", "p.jpg.supplemental-metadata(1).json"),
        ("p(1).jpg", "p.jpg(1).json"),
        ("a" * 30 + ".jpg", "a" * 30 + ".jpg.supplementa.json"),
    ],
)
def test_takeouts_names(photos, picture, sidecar):
    put(photos.root / picture, plain("JPEG"))
    put(photos.root / sidecar, json.dumps({"photoTakenTime": {"timestamp": "1433678400"}}).encode())
    assert taken(photos, picture) == datetime.fromtimestamp(1433678400)


@pytest.mark.parametrize(("hours", "is_cameras"), [(9, True), (5000, False)])
def test_takeout_overrules_the_camera_only_by_more_than_a_time_zone(photos, hours, is_cameras):
    own = datetime.fromisoformat(makers.TAKEN)
    put(photos.root / "p.jpg", SCANNED)
    said = {"photoTakenTime": {"timestamp": str(int(own.timestamp()) + 3600 * hours)}}
    put(photos.root / "p.jpg.json", json.dumps(said).encode())
    assert (taken(photos, "p.jpg") == own) == is_cameras


@pytest.mark.parametrize(
    "data", [b"", b"<x", b'{"photoTakenTime": 5}', b'["photoTakenTime"]', b"\xff\0"]
)
def test_a_damaged_sidecar_costs_nothing(photos, data):
    put(photos.root / "IMG_20150607.jpg", plain("JPEG"))
    for suffix in ("xmp", "json"):
        put(photos.root / f"IMG_20150607.jpg.{suffix}", data)
    assert taken(photos, "IMG_20150607.jpg") == datetime(2015, 6, 7)


def test_a_sidecars_rotation_shows_everywhere_and_keeps_the_mark(photos, backend):
    file = put(photos.root / "a.jpg", makers.save(makers.stored_as(makers.scene(), 6), "JPEG"))
    photos.update()
    search = photos.search(photos.root / "cat/0.jpg")
    search.mark(file)
    backend.extracted.clear()
    put(photos.root / "a.jpg.xmp", xmp(**{"tiff:Orientation": "1"}))
    photos.update()
    assert backend.extracted == []
    put(photos.root / "a.jpg.xmp", xmp(**{"tiff:Orientation": "6"}))
    photos.update()
    [details], [part] = photos.details([file]), photos.search(file, crop=(0, 0, 1, 1)).examples
    assert (details.width, details.height) == makers.SIZE
    for shown in (photos.thumbnail(file), file, part.thumbnail):
        assert difference(images.decode(shown).image, makers.scene()) < 5
    assert [hit.path for hit in search.relevant] == [file]


def test_a_raws_sidecar_does_not_turn_the_jpeg_beside_it(photos):
    put(photos.root / "a.dng", makers.dng())
    put(photos.root / "a.jpg", plain("JPEG"))
    put(photos.root / "a.xmp", xmp(**{"tiff:Orientation": "6"}))
    photos.update()
    assert [each.width for each in photos.details(["a.dng", "a.jpg"])] == [128, 192]
