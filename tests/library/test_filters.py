from datetime import date

import pytest

import cbir
from cbir.search.filters import TYPES
from folders import edited, names, photo, put
from images.makers import GOOD, exif, write_all

FILES = {
    "a/old.jpg": ((300, 200), "JPEG", "2018:12:31 23:59:59"),
    "a/b/july.jpg": ((200, 300), "JPEG", "2019:07:31 18:00:00"),
    "a b/really png.jpg": ((200, 200), "PNG", None),
    "ab/large.webp": ((1500, 1000), "WEBP", "2020:01:01 00:00:00"),
}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    for number, (name, (size, format, taken)) in enumerate(FILES.items()):
        tags = {"exif": exif(taken=taken)} if taken else {}
        resize = lambda image, size=size: image.resize(size)  # noqa: E731
        put(folder / name, edited(photo("cat", number), resize, format, **tags))
    photos = cbir.Collection(folder)
    photos.update()
    return photos


@pytest.mark.parametrize("ranker", ["fused", "emd", "citation", "parts"])
@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ({"folder": "a"}, {0, 1}),
        ({"folder": "a/b/"}, {1}),
        ({"after": "2019"}, {1, 3}),
        ({"before": "2019-07"}, {0, 1}),
        ({"after": date(2019, 7, 31), "before": "2019-07-31"}, {1}),
        ({"min_megapixels": 1.5}, {3}),
        ({"max_megapixels": 0.05}, {2}),
        ({"orientation": "portrait"}, {1}),
        ({"orientation": "square"}, {2}),
        ({"types": [".JPG"]}, {0, 1}),
        ({"types": "png", "folder": "a"}, set()),
    ],
)
def test_a_filter_keeps_just_what_it_names(mixed, conditions, expected, ranker):
    search = mixed.search(photo("cat", 9), where=cbir.Filter(**conditions), ranker=ranker)
    wanted = {list(FILES)[number] for number in expected}
    assert set(names(mixed, search.results(len(wanted) or 9))) == wanted
    assert set(names(mixed, search.suggest(9))) == wanted
    assert set(names(mixed, search.matches())) <= wanted


def test_matches_sort_by_date_with_undated_ones_last(mixed):
    search = mixed.search(photo("cat", 9))
    search.mark(mixed.paths)
    assert names(mixed, search.matches("date")) == [list(FILES)[n] for n in (0, 1, 3, 2)]


def test_an_absolute_folder_is_stored_relative(mixed):
    search = mixed.search(photo("cat", 9), where=cbir.Filter(folder=mixed.root / "a/b"))
    assert search.query.where.folder == "a/b"


@pytest.mark.parametrize(
    "conditions",
    [{"after": "31/07/2019"}, {"before": "2019-13"}, {"types": "doc"}, {"folder": "nowhere"}],
)
def test_a_bad_filter_is_a_message(mixed, conditions):
    with pytest.raises(cbir.CbirError):
        mixed.search(photo("cat", 9), where=cbir.Filter(**conditions))


def test_every_format_belongs_to_one_type(tmp_path, home):
    write_all(tmp_path, GOOD)
    photos = cbir.Collection(tmp_path)
    photos.update()
    found = []
    for name in TYPES:
        found += photos.search(photo("cat", 9), where=cbir.Filter(types=name)).results(999)
    assert sorted(names(photos, found)) == sorted(GOOD)
