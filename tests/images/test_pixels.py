"""Orientation, depth, transparency, colour, dates, hashes and thumbnails."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms, ImageFile

from cbir.images import UnreadableImageError, decode
from images import makers
from images.makers import GOOD, SIZE, difference, exif, save, scene

TURNABLE = {
    "JPEG": {},
    "PNG": {},
    "WEBP": {},
    "TIFF": {},
    "AVIF": {"speed": 10},
    "HEIF": {"enc_params": {"preset": "ultrafast"}},
}


def greys(data):
    return np.asarray(decode(data).image)[0, :, 0].tolist()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", [*TURNABLE, "LZW", "DNG"])
def test_every_orientation_comes_out_upright(format, orientation, tmp_path):
    if format == "DNG":
        data = makers.dng(orientation=orientation)
    elif format == "LZW":
        data = save(
            makers.stored_as(scene(), orientation),
            "TIFF",
            compression="tiff_lzw",
            tiffinfo={274: orientation},
        )
    else:
        data = makers.oriented(format, orientation, **TURNABLE[format])
    (tmp_path / "photo").write_bytes(data)
    picture = decode(tmp_path / "photo", side=64)
    assert (picture.width, picture.height) == SIZE
    assert difference(picture.image, scene().reduce(2)) < 8


@pytest.mark.parametrize("format", TURNABLE)
def test_pixel_hash_survives_new_tags_but_not_new_pixels(format, monkeypatch):
    monkeypatch.setattr("cbir.images.shrink._STRIP_PIXELS", 5000)
    original = scene((202, 134))

    def pixel_hash(image, **tags):
        return decode(save(image, format, **tags, **TURNABLE[format]), side=32).pixel_hash

    profile = Image.open(io.BytesIO(GOOD["adobe-rgb.jpg"]())).info["icc_profile"]
    hashes = {pixel_hash(original, exif=exif(turn), icc_profile=profile) for turn in range(1, 9)}
    assert hashes == {pixel_hash(original)}
    assert pixel_hash(original.rotate(180)) not in hashes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2019:07:14 09:30:05", "2019-07-14T09:30:05"),
        ("2019-07-14T09:30:05+02:00", "2019-07-14T09:30:05"),
        ("1962:01:31 23:59", "1962-01-31T23:59:00"),
        ("0000:00:00 00:00:00", None),
        ("    :  :     :  :  ", None),
        ("2019:02:30 09:30:05", None),
        ("1970:01:01 00:00:00", None),
        ("9999:01:01 00:00:00", None),
        ("", None),
    ],
)
def test_date_taken(text, expected):
    assert decode(makers.plain("JPEG", exif=exif(taken=text))).taken == expected


@pytest.mark.parametrize("format", TURNABLE)
def test_date_is_read_in_every_format(format):
    assert decode(makers.oriented(format, 1, **TURNABLE[format])).taken == makers.TAKEN


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([0, 341, 1023], np.uint16, [0, 85, 255]),
        ([0, 1024], np.uint16, [0, 64]),
        ([0, 4096], np.uint16, [0, 64]),
        ([0, 16384, 65535], np.uint16, [0, 64, 255]),
        ([-100, 0, 200], np.int16, [0, 85, 255]),
        ([10**6, 2 * 10**6, 4 * 10**6], np.int32, [0, 85, 255]),
        ([0.2, 0.4], np.float32, [51, 102]),
        ([-5, 0, 10], np.float32, [0, 85, 255]),
        ([np.nan, np.inf, -3e38, 10, 20, 40], np.float32, [208, 208, 208, 0, 85, 255]),
    ],
)
def test_deep_grey_is_scaled(values, dtype, expected):
    assert greys(makers.tiff(np.array([values], dtype))) == expected


@pytest.mark.parametrize("format", ["PNG", "GIF", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("ink", [0, 255])
def test_ink_on_clear_stays_visible(format, ink):
    pixels = np.asarray(decode(makers.ink((ink,) * 3, format), side=32).image, int)
    assert np.abs(pixels[2, 2] - 208).max() < 4
    assert np.abs(pixels[16, 24] - ink).max() < 4


def test_invisible_colours_do_not_show():
    first, second = (
        decode(makers.ink((0, 0, 90), hidden=hidden, size=(101, 99)), side=20)
        for hidden in [(0, 0, 0), (255, 0, 0)]
    )
    assert first == second


@pytest.mark.parametrize(("mode", "key"), [("L", 0), ("P", 0), ("RGB", (0, 0, 0)), ("I;16", 0)])
def test_png_colour_key_is_clear(mode, key):
    assert greys(save(Image.new(mode, (2, 1)), "PNG", transparency=key)) == [208, 208]


@pytest.mark.parametrize("name", ["adobe-rgb.jpg", "display-p3.png", "press.jpg"])
def test_profile_makes_the_difference(name):
    unconverted = Image.open(io.BytesIO(GOOD[name]())).convert("RGB")
    error = difference(decode(GOOD[name](), side=64).image, scene().reduce(2))
    assert error < difference(unconverted, scene()) / 2


@pytest.mark.parametrize(("transfer", "middle", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_reference_levels_become_middle_grey_and_white(transfer, middle, white):
    # The signal levels of an 18% grey card and of diffuse white, from ITU-R BT.2408.
    # They stand for 26 and 203 cd/m2, and that ratio is level 100 in sRGB.
    code = np.tile(np.repeat([middle, white], 32)[:, None], (64, 1, 3))
    space = {"color_primaries": 9, "transfer_characteristics": transfer, "matrix_coefficients": 9}
    row = greys(makers.deep_heic(code, **space))
    assert row[8] == pytest.approx(100, abs=3)
    assert row[-8] > 235


def test_small_jpeg_is_its_own_thumbnail():
    data = GOOD["photo.jpg"]()
    assert decode(data).thumbnail() == data


@pytest.mark.parametrize("progressive", [False, True])
def test_private_data_is_removed_without_encoding_again(progressive):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    tags = {"exif": exif(), "comment": "Secret", "xmp": b"Secret", "icc_profile": srgb}
    tagged = makers.plain("JPEG", progressive=progressive, **tags) + b"Secret"
    assert decode(tagged).thumbnail() == makers.plain("JPEG", progressive=progressive)


def test_comment_between_scans_stays_out_of_the_thumbnail():
    before, marker, after = GOOD["progressive.jpeg"]().rpartition(b"\xff\xda")
    assert b"Secret" not in decode(before + b"\xff\xfe\0\x08Secret" + marker + after).thumbnail()


def test_thumbnail_is_sized_for_a_tile():
    thumbnail = decode(save(scene((900, 600)), "JPEG")).thumbnail()
    assert Image.open(io.BytesIO(thumbnail)).size == (600, 400)


@pytest.mark.parametrize("name", ["turned.jpg", "turned.tif", "mosaic.dng", "frames.gif"])
def test_unread_image_equals_its_file_and_is_left_unread(name, tmp_path):
    (path,) = makers.write_all(tmp_path, {name: GOOD[name]})
    with Image.open(path) as image, Image.open(io.BytesIO(GOOD[name]())) as untouched:
        assert decode(image, side=32) == decode(path, side=32)
        assert image.tile
        assert image.size == untouched.size


@pytest.mark.parametrize(
    "name", ["turned.jpg", "turned.tif", "press.jpg", "grey12.tif", "black-ink.gif", "photo.jp2"]
)
def test_loaded_image_is_close_to_its_file_and_is_not_altered(name):
    image = Image.open(io.BytesIO(GOOD[name]()))
    before = image.tobytes(), dict(image.info), image.mode, image.size
    for side in 64, 340:
        assert difference(decode(image, side).image, decode(GOOD[name](), side).image) < 3
    assert (image.tobytes(), image.info, image.mode, image.size) == before


@pytest.mark.parametrize("mode", Image.MODES)
def test_every_mode_of_pillow(mode):
    picture = decode(Image.new(mode, (40, 20)), side=10)
    assert (picture.image.mode, picture.image.size) == ("RGB", (20, 10))


def test_the_frame_that_the_caller_chose_is_used():
    image = Image.open(io.BytesIO(GOOD["pages.tif"]()))
    image.seek(1)
    assert decode(image).image.getbbox() is None


def test_closed_or_empty_image_is_refused(tmp_path):
    with Image.open(*makers.write_all(tmp_path, {"a.jpg": GOOD["photo.jpg"]})) as image:
        pass
    with pytest.raises(UnreadableImageError, match="closed"):
        decode(image)
    with pytest.raises(UnreadableImageError, match="no pixels"):
        decode(Image.new("RGB", (0, 5)))


def test_threads_agree_and_leave_pillow_as_it_was():
    before = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
    sources = [make() for make in GOOD.values()] + 8 * [Image.open(io.BytesIO(makers.psd()))]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(decode, sources)) == [decode(source) for source in sources]
    assert before == (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 900), st.integers(1, 900), st.integers(4, 100))
def test_size_is_bounded_and_the_same_in_every_format(width, height, side):
    image = Image.new("RGB", (width, height), "teal")
    (size,) = {decode(save(image, format), side).image.size for format in ("JPEG", "BMP")}
    assert size[0] <= width
    assert size[1] <= height
    assert min(size) <= 2 * side
    assert max(size) <= 16 * side
    if max(width, height) <= 2 * min(width, height):
        assert min(size) >= min(width, height, round(0.9 * side))
