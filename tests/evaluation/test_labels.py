import csv
import io
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cbir import CbirError
from cbir.evaluation.label_csv import labels_from_csv
from cbir.evaluation.labels import check_labels, labels_from_folders

ROOT = Path("/data/photos")
A, B, C = PATHS = [ROOT / "x/a.jpg", ROOT / "x/b é.jpg", ROOT / "y/c.jpg"]


def read(text):
    data = text if isinstance(text, bytes) else text.encode()
    return labels_from_csv(data, Path("/data/lists/labels.csv"), ROOT, PATHS)


@pytest.mark.parametrize(
    "text",
    [
        "x/a.jpg,big cat\nx/b é.jpg,dog\n",
        "\ufeffpath;label\r\nx/a.jpg;big cat\r\nx/b é.jpg;dog\r\n",
        "Tier\tDatei\rbig cat\tx/a.jpg\rdog\tx/b é.jpg",
        'My labels, 2024\n\npath,label\n x/a.jpg , "big\xa0cat" \n,\n\nx/b e\u0301.jpg,dog,\n',
        "id,Class,file,note\n1,big cat,x/a.jpg,blurred\n2,dog,x/b é.jpg,\n3,,y/c.jpg,\n",
        "/data/photos/x/a.jpg,big cat\n../photos/x/b é.jpg,dog\n",
        "C:\\Users\\me\\photos\\x\\a.jpg,big cat\n.\\X\\B É.JPG,dog\n",
        "a.jpg,big cat\nb é.jpg,dog\na.jpg,big cat\ny/c.jpg\n",
    ],
)
def test_files_as_people_save_them(text):
    assert read(text) == ({A: "big cat", B: "dog"}, [])


@settings(max_examples=40)
@given(st.sampled_from(",;\t"), st.lists(st.text(',;"=é1', min_size=1), min_size=3, max_size=3))
def test_any_label_survives_any_separator(separator, names):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(zip(PATHS, names, strict=True))
    assert read(text.getvalue())[0] == dict(zip(PATHS, names, strict=True))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x/a.jpg,cat\nx/b é.jpg,dog".encode("cp1252"), r"not UTF-8 text \(see line 2\)"),
        ("x/a.jpg,cat".encode("utf-16"), "not UTF-8"),
        ("x/a.jpg,cat".encode("utf-16-le"), "not UTF-8"),
        ("", "No row"),
        ("x/a.jpg|cat", "comma, semicolon or tab"),
        ("/elsewhere/x/a.jpg,cat", "No row"),
        ("x/a.jpg,\n", "no labels"),
        ("path,label,left,top,right,bottom\nx/a.jpg,cat,10,10,90,90", "Line 2 .* shares"),
        ("path,label,left,top,right,bottom\nx/a.jpg,cat,0,0,1,", "Line 2 .* no proper box"),
        ("x/a.jpg,cat\ny/c.jpg,dog,small", "Line 2 .* more than a path and a label"),
        ("path,label\nx/a.jpg,dog,small", "Line 2 .* more cells than the header"),
        ('x/a.jpg,"cat\ny/c.jpg,dog\n', "quotes"),
        ('path,label,id\nx/a.jpg,"cat,1\ny/c.jpg,dog,2\nb é.jpg,"cow",3', "quotes"),
    ],
)
def test_anything_else_names_its_cause(text, cause):
    with pytest.raises(CbirError, match=cause):
        read(text)


def test_a_picture_may_have_several_labels_and_boxes():
    assert read("x/a.jpg,cat\nx/a.jpg,dog\ny/c.jpg,dog")[0] == {
        A: {"cat": [], "dog": []},
        C: {"dog": []},
    }
    text = (
        "Top;Left;Right;Bottom;path;label\n"
        "0,1;0;1;0,5;x/a.jpg;cat\n0;0;1;1;x/a.jpg;cat\n;;;;y/c.jpg;dog"
    )
    assert read(text)[0] == {A: {"cat": [(0, 0.1, 1, 0.5), (0, 0, 1, 1)]}, C: {"dog": []}}


def test_a_missing_picture_in_the_first_row_is_not_taken_for_a_header():
    labels, [note] = read("x/gone.jpg,cat\nx/a.jpg,cat\n")
    assert labels == {A: "cat"}
    assert "line 1 (x/gone.jpg)" in note


def test_odd_folders_are_explained():
    names = ["loose.jpg", "cats/1.jpg", "cats/2.jpg", "cats/young/1.jpg", "Cats/1.jpg"]
    labels = labels_from_folders(ROOT, [ROOT / name for name in names])
    assert list(labels.values()) == ["cats", "cats", "cats/young", "cats"]
    notes = " ".join(check_labels(labels, len(names)))
    for words in ("no label: 1", "one picture: 1", "'cats/young' counts"):
        assert words in notes


@pytest.mark.parametrize(
    ("labels", "cause"),
    [({}, "no labelled"), ({A: "x", B: "x"}, "only the class 'x'"), ({A: "x", B: "y"}, "two pic")],
)
def test_labels_that_measure_nothing_are_refused(labels, cause):
    with pytest.raises(CbirError, match=cause):
        check_labels(labels, 3)


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ("train/cat test/cat val/dog", "cat cat dog"),
        ("data/seg_train/cat data/seg_test/cat", "data/cat data/cat"),
        ("train/train test/train test/car", "train train car"),
        ("train car plane", "train car plane"),
        ("cat cat CAT \uff43\uff41\uff54", "cat cat cat cat"),
    ],
)
def test_splits_case_and_width_make_no_other_class(tmp_path, folders, expected):
    paths = [tmp_path / folder / f"{n}.jpg" for n, folder in enumerate(folders.split())]
    assert list(labels_from_folders(tmp_path, paths).values()) == expected.split()
