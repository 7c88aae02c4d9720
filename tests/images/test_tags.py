"""Dates and colour spaces that are declared in an unusual place, and odd RAW files."""

import struct

import numpy as np
import pytest
import rawpy
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from cbir.images import dates, decode
from images import makers
from images.makers import (
    ADOBE_RGB,
    DISPLAY_P3,
    difference,
    in_space,
    linear,
    plain,
    save,
    scene,
    xmp,
)

DATE = "2015-06-07T08:09:10"


@pytest.mark.parametrize("format", ["JPEG", "WEBP", "AVIF"])
@pytest.mark.parametrize(
    "tag", ["exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate"]
)
def test_a_date_in_xmp_beats_the_time_of_an_edit(format, tag):
    edited = Image.Exif()
    edited[306] = "2024:01:01 10:00:00"
    packet = xmp(**{tag: f"{DATE}.25+02:00"})
    assert decode(plain(format, xmp=packet, exif=edited.tobytes())).taken == DATE
    assert decode(plain(format, xmp=packet, exif=makers.exif())).taken == makers.TAKEN


def test_a_date_in_iptc_or_in_a_year_alone():
    fields = b"".join(
        b"\x1c\x02" + struct.pack(">BH", n, len(x)) + x
        for n, x in [(55, b"20150607"), (60, b"080910+0200")]
    )
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(fields)) + fields + b"\0"
    jpeg = plain("JPEG")
    assert (
        decode(jpeg[:2] + b"\xff\xed" + struct.pack(">H", len(block) + 2) + block + jpeg[2:]).taken
        == DATE
    )
    assert (
        decode(plain("JPEG", xmp=xmp(**{"photoshop:DateCreated": "1980"}))).taken
        == "1980-01-01T00:00:00"
    )
    assert decode(plain("JPEG", xmp=b"<broken")).taken is None


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("IMG_20150607_080910.jpg", DATE),
        ("IMG20150607080910.jpg", DATE),
        ("PXL_20150607_080910123.MP.jpg", DATE),
        ("signal-2015-06-07-080910.jpg", DATE),
        ("photo_2015-06-07_08-09-10.jpg", DATE),
        ("WhatsApp Image 2015-06-07 at 08.09.10 (1).jpeg", DATE),
        ("Screenshot 2015-06-07 at 8.09.10\u202fPM.png", "2015-06-07T20:09:10"),
        ("IMG-20150607-WA0001.jpg", "2015-06-07T00:00:00"),
        ("2007_000123.jpg", None),
        ("2010060712_4f1e.jpg", None),
        ("20151307.jpg", None),
        ("20950607.jpg", None),
        ("ab20150607cd0123456789abcdef.jpg", None),
    ],
)
def test_a_date_in_a_name(name, expected):
    assert dates.in_name(name) == expected


def coded(light, exponent):
    return Image.fromarray(np.uint8(255 * light ** (1 / exponent) + 0.5))


def png(image, **chunks):
    info = PngInfo()
    for name, data in chunks.items():
        info.add(name.encode(), data)
    return save(image, "PNG", pnginfo=info)


def numbers(*values):
    return struct.pack(f">{len(values)}I", *(round(100_000 * x) for x in values))


def adobe_jpeg():
    tags = Image.Exif()
    tags.get_ifd(0x8769).update({0xA001: 0xFFFF, 0xA005: {1: "R03"}})
    return save(
        coded(in_space(ADOBE_RGB), 2.2), "JPEG", exif=tags.tobytes(), quality=98, subsampling=0
    )


DECLARED = {
    "Display P3 by cICP": lambda: png(coded(in_space(DISPLAY_P3), 2.6), cICP=bytes([12, 17, 0, 1])),
    "narrow range by cICP": lambda: png(
        scene().point(lambda x: 16 + x * 219 / 255), cICP=bytes([1, 13, 0, 0])
    ),
    "linear by gAMA": lambda: png(coded(linear(scene()), 1), gAMA=numbers(1)),
    "Adobe RGB by cHRM": lambda: png(
        coded(in_space(ADOBE_RGB), 1.8),
        gAMA=numbers(1 / 1.8),
        cHRM=numbers(0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06),
    ),
    "Adobe RGB by EXIF": adobe_jpeg,
    "sRGB beside a stale gAMA": lambda: png(scene(), sRGB=b"\0", gAMA=numbers(1)),
    "impossible numbers": lambda: png(scene(), gAMA=numbers(0), cHRM=numbers(*[0.3] * 8)),
}


@pytest.mark.parametrize("name", DECLARED)
def test_a_colour_space_without_a_profile_is_converted(name):
    picture = decode(DECLARED[name]())
    assert difference(picture.image, scene()) < 1.5
    assert difference(decode(picture.thumbnail()).image, scene()) < 4


def test_a_raw_whose_preview_cannot_be_read_is_developed(monkeypatch):
    class Unsupported(rawpy.RawPy):
        def extract_thumb(self):
            raise NotImplementedError("thumb type: 6")

    def imread(file):
        (raw := Unsupported()).open_buffer(file)
        return raw

    expected = decode(makers.dng()).image
    monkeypatch.setattr(rawpy, "imread", imread)
    assert decode(makers.dng()).image == expected


def test_bare_sensor_data_is_known_by_its_length():
    mosaic = np.random.default_rng(0).integers(256, size=(768, 1024), dtype=np.uint8)
    picture = decode(mosaic.tobytes())
    assert (picture.format, picture.width, picture.height) == ("raw", 1024, 768)
