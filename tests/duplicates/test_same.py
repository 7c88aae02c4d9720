import os
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

import cbir
from cbir.duplicates import compare, jobs
from cbir.features import pixels
from folders import names, with_comment
from images import makers
from images.makers import exif, save
from learn.test_sketches import EDITS, trim

FONT = ImageFont.load_default(22)


def groups(photos, **options):
    return [names(photos, group) for group in photos.duplicates(**options)]


def roles(photos):
    return [{x.path.name: x.role for x in group.copies} for group in photos.duplicates()]


def bill(amount):
    page = Image.new("L", (1240, 1754), 250)
    draw = ImageDraw.Draw(page)
    for row, top in enumerate(range(200, 1500, 100)):
        draw.rectangle((100, top, 1140, top + 100), outline=40, width=2)
        draw.text(
            (120, top + 36), f"Item {row}: " + "goods and services " * (row % 3 + 1), 20, FONT
        )
    draw.text((1000, 1440), amount, 20, FONT)
    return page


def test_every_kind_of_copy_joins_its_original(library, scenes):
    files = {
        f"{n}/{kind}.jpg": edit(x) for n, x in enumerate(scenes) for kind, edit in EDITS.items()
    }
    found = groups(library(files))
    assert [sorted(group) for group in found] == [
        sorted(f"{n}/{kind}.jpg" for kind in EDITS) for n in range(4)
    ]


@settings(max_examples=25)
@given(st.integers(0, 3), st.floats(0, 0.94), st.floats(0, 0.92), st.sampled_from(list(EDITS)))
def test_a_small_patch_anywhere_is_a_difference(scenes, number, left, top, edit):
    changed, (x, y) = scenes[number].copy(), (int(10 + left * 460), int(10 + top * 300))
    is_dark = np.asarray(changed.convert("L"))[y : y + 14, x : x + 14].mean() < 128
    changed.paste("white" if is_dark else "black", (x, y, x + 14, y + 14))
    original, copy, other = (
        pixels.of_image(x)
        for x in (scenes[number], EDITS[edit](scenes[number]), EDITS[edit](changed))
    )
    assert pixels.are_same(original, copy)
    assert not pixels.are_same(original, other)


def test_a_patch_of_another_colour_and_the_same_lightness_is_a_difference(scenes):
    red, green = scenes[0].copy(), scenes[0].copy()
    red.paste((200, 70, 70), (100, 100, 124, 124))
    green.paste((40, 152, 70), (100, 100, 124, 124))
    assert not pixels.are_same(pixels.of_image(red), pixels.of_image(green))


def test_bills_that_differ_in_a_digit_stay_apart_and_a_copy_of_one_is_found(library):
    files = {f"{n}.jpg": bill(f"148.5{n}") for n in range(10)}
    photos = library(files | {"copy.png": bill("148.56").resize((930, 1316))})
    assert groups(photos) == [["6.jpg", "copy.png"]]
    search = photos.search(photos.root / "0.jpg")
    assert len(photos.fold(search.results(99))) == 9
    search.mark(photos.root / "8.jpg", photos.root / "9.jpg")
    assert len(search.results(99)) == 8


def test_a_copy_too_small_to_tell_two_bills_apart_joins_neither(library):
    small = bill("148.56").resize((155, 219), Image.Resampling.BOX)
    assert groups(library({"6.jpg": bill("148.56"), "8.jpg": bill("148.58"), "s.jpg": small})) == []


def test_files_out_of_reach_are_in_doubt_until_they_are_back(library, tmp_path):
    photos = library({"a.png": bill("1"), "b.jpg": bill("1")})
    photos.root.rename(tmp_path / "away")
    assert groups(photos) == []
    (tmp_path / "away").rename(photos.root)
    assert len(groups(photos)) == 1


def test_a_repeat_compares_nothing_and_a_small_update_reads_no_file_again(
    library, scenes, monkeypatch
):
    photos = library({"a.png": bill("1"), "b.jpg": bill("1")})
    found = groups(photos)
    monkeypatch.setattr(compare, "by_files", None)
    assert groups(library({"new.jpg": scenes[0]})) == found
    monkeypatch.setattr(compare, "by_thumbnails", None)
    assert groups(cbir.Collection(photos.root, photos.index_dir)) == found


def test_workers_give_the_same_groups(library, scenes, monkeypatch):
    monkeypatch.setattr(jobs, "_INLINE_SECONDS", 0)
    photos = library({"a.png": bill("1"), "b.jpg": bill("1"), "c.jpg": bill("7")})
    assert [sorted(each) for each in groups(photos)] == [["a.png", "b.jpg"]]


def test_shots_seconds_apart_differ_and_a_corrected_clock_does_not(library, scenes):
    def shot(time, quality):
        return save(scenes[0], "JPEG", exif=exif(taken=f"2020:05:01 {time}"), quality=quality)

    assert groups(library({"a.jpg": shot("10:00:00", 95), "b.jpg": shot("10:00:01", 90)})) == []
    assert groups(library({"b.jpg": shot("16:00:00", 90)})) == [["a.jpg", "b.jpg"]]


def test_a_slow_pan_does_not_chain_into_one_group(library, scenes):
    wide = scenes[1].filter(ImageFilter.BoxBlur(1))
    assert (
        groups(library({f"{x}.jpg": wide.crop((x, 0, x + 400, 320)) for x in range(0, 80, 2)}))
        == []
    )


ANIMATED = {
    "gif": ("GIF", {}),
    "png": ("PNG", {}),
    "webp": ("WEBP", {"lossless": True}),
    "avif": ("AVIF", {"speed": 10}),
    "tif": ("TIFF", {}),
}


@pytest.mark.parametrize("suffix", ANIMATED)
def test_every_frame_and_page_counts(library, scenes, suffix):
    format, options = ANIMATED[suffix]

    def clip(*numbers, size=(120, 80)):
        first, *later = (scenes[n].resize(size) for n in numbers)
        return save(first, format, save_all=True, append_images=later, **options)

    clips = {"a": clip(0, 1, 2), "b": clip(0, 1, 3), "short": clip(0, 1), "still": clip(0)}
    files = {f"{name}.{suffix}": data for name, data in clips.items()}
    photos = library(files | {"other.jpg": scenes[3]})
    assert groups(photos) == []
    search = photos.search(photos.root / "other.jpg")
    search.mark(photos.root / f"a.{suffix}", photos.root / f"b.{suffix}")
    assert names(photos, search.relevant) == [f"a.{suffix}"]
    assert len(search.results(9)) == 2
    if suffix in ("png", "tif"):
        smaller = library({f"small.{suffix}": clip(0, 1, 2, size=(96, 64))})
        assert groups(smaller) == [[f"a.{suffix}", f"small.{suffix}"]]


def test_a_mark_follows_a_retouch_but_not_another_page_under_its_name(library, scenes):
    def page(word):
        image = Image.new("L", (600, 800), 250)
        ImageDraw.Draw(image).text((40, 40), "\n".join([word * 8] * 26), 20, FONT)
        return image

    photos = library({"scan.jpg": page("then "), "photo.jpg": scenes[0], "example.jpg": scenes[1]})
    search = photos.search(photos.root / "example.jpg")
    search.mark([photos.root / "scan.jpg", photos.root / "photo.jpg"])
    search.save("mine")
    retouched = scenes[0].copy()
    retouched.paste("white", (20, 20, 26, 26))
    photos = library({"scan.jpg": page("than "), "photo.jpg": retouched})
    assert names(photos, photos.saved("mine").results(9)) == ["scan.jpg"]


def test_the_best_original_leads_and_only_true_repeats_are_extra(library, scenes):
    original = save(scenes[0], "JPEG", exif=exif(), quality=90)
    files = {
        "z/original.jpg": original,
        "a-recompressed.jpg": save(scenes[0], "JPEG", exif=exif(), quality=40),
        "b-stripped.png": scenes[0],
        "c-small.jpg": scenes[0].reduce(2),
        "z/original copy.jpg": original,
    }
    [group] = library(files).duplicates()
    assert (group[0].name, group.copies[0].bytes) == ("original.jpg", len(original))
    assert group.extras == [each for each in group[1:] if each.suffix != ".png"]
    said = {each.path.name: each.differences for each in group.copies}
    assert said["original copy.jpg"] == ("identical",)
    assert said["c-small.jpg"] == ("50% of the size",)
    assert pickle.loads(pickle.dumps(group)) == group


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_links_are_named_and_what_they_need_is_never_extra(library, scenes):
    photos = library({"m.jpg": scenes[0], "x.jpg": scenes[1], "y.jpg": scenes[1].reduce(2)})
    (photos.root / "a.jpg").symlink_to("m.jpg")
    os.link(photos.root / "m.jpg", photos.root / "mm.jpg")
    (photos.root / "z.jpg").symlink_to("y.jpg")
    photos.update()
    assert roles(photos) == [
        {"m.jpg": "best", "mm.jpg": "hard link", "a.jpg": "link"},
        {"x.jpg": "best", "y.jpg": "linked", "z.jpg": "link"},
    ]


def test_a_raw_and_its_jpeg_are_a_pair(library, scenes):
    raw = makers.dng((480, 320), preview=scenes[0])
    jpeg = save(trim(scenes[0], 0.01, 0.01, 0.01, 0.01), "JPEG", exif=exif(), quality=95)
    photos = library({"IMG_1.dng": raw, "IMG_1.JPG": jpeg, "web.jpg": scenes[0].reduce(2)})
    assert roles(photos) == [{"IMG_1.dng": "best", "IMG_1.JPG": "pair", "web.jpg": "extra"}]


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_the_last_copy_is_never_extra_even_before_a_rescan(library, scenes, change):
    photos = library({"a.jpg": scenes[0], "b.jpg": scenes[0].reduce(2)})
    assert names(photos, photos.duplicates()[0].extras) == ["b.jpg"]
    (photos.root / "a.jpg").unlink()
    if change == "replaced":
        scenes[1].save(photos.root / "a.jpg")
    assert roles(photos) == ([{"b.jpg": "best", "a.jpg": "missing"}] if change == "deleted" else [])


def test_different_is_remembered_through_moves_and_tags_and_can_be_taken_back(library, scenes):
    first = save(scenes[0], "JPEG", quality=95)
    photos = library({"a.jpg": first, "b.jpg": scenes[0].reduce(2), "c.jpg": scenes[0].reduce(3)})
    key = photos.mark_different("a.jpg", ["b.jpg", "c.jpg"])
    (photos.root / "a.jpg").unlink()
    photos = library({"moved.jpg": with_comment(first)})
    assert groups(photos) == groups(photos, similar=True) == [["b.jpg", "c.jpg"]]
    assert len(photos.fold(photos.hits())) == 2
    photos.unmark_different(key)
    assert groups(photos) == [["moved.jpg", "b.jpg", "c.jpg"]]
    with pytest.raises(cbir.CbirError, match="very same pixels"):
        library({"a.jpg": first}).mark_different("a.jpg", "moved.jpg")


def test_odd_shapes_and_plain_pictures_are_compared_without_fault(library, scenes):
    shapes = [(1, 1), (2, 900), (900, 3), (17, 17)]
    files = {f"{w}x{h}.{x}": scenes[0].resize((w, h)) for w, h in shapes for x in ("png", "jpg")}
    files |= {
        f"{x}{side}.png": Image.new("RGB", (side, side), x)
        for x in ("red", "blue")
        for side in (50, 99)
    }
    photos = library(files)
    for similar in (False, True):
        assert {("red99.png", "red50.png"), ("blue99.png", "blue50.png")} <= set(
            map(tuple, groups(photos, similar=similar))
        )


def test_small_print_on_a_large_screen_counts(library):
    def screen(port):
        image = Image.new("RGB", (3840, 2160), "white")
        lines = [f"setting {n} = value {n * n}" for n in range(90)] + [f"port = {port}"]
        ImageDraw.Draw(image).text(
            (200, 100), "\n".join(lines), "black", ImageFont.load_default(14)
        )
        return save(image, "PNG", compress_level=1)

    assert groups(library({"a.png": screen(8080), "b.png": screen(8090)})) == []


def test_a_copy_too_small_to_read_is_in_doubt(library):
    assert groups(library({"a.png": bill("1,368.00"), "b.jpg": bill("1,388.00").reduce(4)})) == []


def test_what_may_be_the_original_is_never_extra(library, scenes):
    files = {
        "0.jpg": save(scenes[0], "JPEG", exif=exif(), quality=90),
        "0-enlarged.jpg": scenes[0].resize((720, 480)),
        "1.jpg": scenes[1],
        "1-darker.jpg": save(scenes[1].point(lambda x: 0.85 * x), "JPEG", quality=98),
        "2.jpg": scenes[2],
        "2-worked-on.jpg": scenes[2],
        "2-worked-on.xmp": makers.xmp(),
        "3.jpg": scenes[3],
        "3-mirrored.jpg": save(
            scenes[3].transpose(Image.Transpose.FLIP_LEFT_RIGHT), "JPEG", quality=98
        ),
    }
    found = library(files).duplicates()
    assert [[x.role for x in group.copies] for group in found] == [
        ["best", "tagged"],
        ["best", "edit"],
        ["best", "extra"],
        ["best", "edit"],
    ]
    assert found[2].extras[0].name == "2.jpg"


def test_a_design_in_another_colour_is_another_picture(scenes):
    lines = scenes[0].convert("L").filter(ImageFilter.FIND_EDGES)
    white, purple = (ImageOps.colorize(lines, "black", ink) for ink in ("#888", "#a4f"))
    assert not pixels.are_same(pixels.of_image(white), pixels.of_image(purple))
