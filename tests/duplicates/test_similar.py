import re

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from cbir.duplicates.neighbours import InvertedFile
from folders import names
from images.makers import exif, save


def watermarked(image):
    marked = image.copy()
    font = ImageFont.load_default(44)
    ImageDraw.Draw(marked).text(
        (150, 130), "PROOF", "white", font, stroke_width=2, stroke_fill="black"
    )
    return marked


EDITS = {
    "cropped to 60%": lambda image: image.crop((120, 0, 480, 256)),
    "with a border": lambda image: ImageOps.expand(image, 30, "white"),
    "with a watermark or text": watermarked,
    "turned by 5°": lambda image: image.rotate(5, Image.Resampling.BICUBIC).crop(
        (30, 20, 450, 300)
    ),
    "black and white": lambda image: image.convert("L"),
    "on its side": lambda image: image.crop((0, 0, 420, 320)).rotate(90, expand=True),
    "mirrored": lambda image: ImageOps.mirror(image.crop((0, 0, 420, 320))),
}


@pytest.mark.parametrize("words", EDITS)
def test_an_edit_is_similar_but_not_the_same_and_is_named(library, scenes, words):
    files = {f"{n}.jpg": image for n, image in enumerate(scenes)}
    photos = library(files | {f"{n}-edit.jpg": EDITS[words](x) for n, x in enumerate(scenes)})
    assert photos.duplicates() == []
    groups = photos.duplicates(similar=True)
    assert [sorted(names(photos, x)) for x in groups] == [
        [f"{n}-edit.jpg", f"{n}.jpg"] for n in range(4)
    ]
    assert all([x.role for x in group.copies] == ["best", "similar"] for group in groups)
    said = [", ".join(x.copies[1].differences) for x in groups if "edit" in x[1].name]
    named = [re.sub("59%|61%", "60%", each) for each in said]
    # Opaque text over a busy part adds no detail, so there it cannot tell which is the original.
    assert sum(words in each for each in named) >= (3 if "watermark" in words else 4)


def test_a_burst_says_when_each_frame_was_taken(library, scenes):
    def frame(second):
        shifted = scenes[0].crop((15 * second, 0, 420 + 15 * second, 320))
        return save(
            shifted, "JPEG", exif=exif(taken=f"2020:05:01 10:00:0{second}"), quality=95 - 9 * second
        )

    photos = library({f"{n}.jpg": frame(n) for n in range(3)} | {"other.jpg": scenes[1]})
    [group] = photos.duplicates(similar=True)
    assert [x.differences[:1] for x in group.copies] == [
        (),
        ("taken 1 s later",),
        ("taken 2 s later",),
    ]


def test_a_stack_holds_pictures_that_keep_their_own_marks(library, scenes):
    crop = EDITS["cropped to 60%"](scenes[0])
    files = {"a.jpg": scenes[0], "copy.jpg": scenes[0].reduce(2), "crop.jpg": crop}
    photos = library(files | {"example.jpg": scenes[1], "other.jpg": scenes[2]})
    search = photos.search(photos.root / "example.jpg")
    stacks = [sorted(sorted(names(photos, x)) for x in y) for y in photos.stack(search.results(9))]
    assert sorted(stacks) == [[["a.jpg", "copy.jpg"], ["crop.jpg"]], [["other.jpg"]]]
    search.mark(photos.root / "a.jpg")
    assert "crop.jpg" in names(photos, search.results(9))
    photos.mark_different(["a.jpg", "copy.jpg"], "crop.jpg")
    assert [names(photos, x) for x in photos.duplicates(similar=True)] == [["a.jpg", "copy.jpg"]]


def test_probing_every_cell_equals_brute_force():
    rows = np.random.default_rng(0).normal(size=(300, 8)).astype(np.float32)
    products = rows @ rows.T - 1e9 * np.eye(300)
    found = InvertedFile(rows).search(rows[:, None], np.arange(300), probes=99, each=3, kept=3)
    assert np.array_equal(found, np.argsort(-products)[:, :3])
