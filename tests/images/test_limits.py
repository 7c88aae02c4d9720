"""Limits are applied from the header, and memory stays bounded below them."""

import io
import subprocess
import sys

import pytest
from PIL import Image, ImageFile

from cbir.images import HeavyImageError, UnreadableImageError, decode
from cbir.images.formats import MAX_FILE_BYTES
from images import makers
from images.makers import BAD, GOOD

BUDGET = 500_000_000
HUGE = (16_320, 12_240)


@pytest.mark.parametrize("name", GOOD)
def test_heavy_file_is_refused_before_decoding(name, monkeypatch):
    data, loaded = GOOD[name](), []
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda image: loaded.append(image))
    with pytest.raises(HeavyImageError, match="MB"):
        decode(data, memory=10)
    assert not loaded


def test_progressive_jpeg_is_heavy_where_baseline_is_not():
    assert decode(makers.jpeg_claiming(*HUGE), memory=BUDGET).image.size == (408, 306)
    with pytest.raises(HeavyImageError):
        decode(makers.jpeg_claiming(*HUGE, progressive=True), memory=BUDGET)


def test_memory_limit_is_named():
    data = makers.plain("JPEG", "CMYK", progressive=True)
    with pytest.raises(UnreadableImageError, match="memory limit of 1,750 MB"):
        decode(data.replace(b"\x08\x00\x80\x00\xc0", b"\x08\x3e\x80\x3e\x80"))


def test_file_size_limit_is_named(tmp_path):
    with open(tmp_path / "sparse.jpg", "wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(UnreadableImageError, match="limit of 2 GB"):
        decode(tmp_path / "sparse.jpg")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_200_megapixels_pass_pillows_own_limit(format):
    options = {"compression": "group4"} if format == "TIFF" else {}
    data = makers.save(Image.new("1", HUGE, 1), format, **options)
    picture = decode(data, memory=BUDGET)
    assert ((picture.width, picture.height), picture.image.size) == (HUGE, (408, 306))
    assert picture.image.getextrema() == ((255, 255),) * 3


def test_twelve_megapixels_decode_at_an_eighth():
    data = makers.save(Image.new("RGB", (4000, 3000)), "JPEG", exif=makers.exif(6))
    # A full-size decode would need 48 MB.
    assert decode(data, memory=2_000_000).image.size == (375, 500)


def test_panorama_is_bounded_in_area():
    picture = decode(makers.save(Image.new("L", (30_000, 600)), "JPEG"))
    assert picture.image.width * picture.image.height < 1_000_000
    assert max(Image.open(io.BytesIO(picture.thumbnail())).size) <= 1200


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_refusals_under_a_memory_cap(tmp_path):
    files = {name: BAD[name] for name in ("too-many-pixels.png", "too-many-pixels.jpg")}
    files["allowed.png"] = lambda: makers.png_claiming(*HUGE)
    program = """
import resource, sys, psutil
from cbir.images import UnreadableImageError, decode
cap = psutil.Process().memory_info().vms + 100_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        decode(path)
    except UnreadableImageError as error:
        print(error)
"""
    command = [sys.executable, "-c", program, *makers.write_all(tmp_path, files)]
    png, jpeg, allowed = subprocess.check_output(command, text=True).splitlines()
    assert "limit of 260 megapixels" in png
    assert "limit of 260 megapixels" in jpeg
    assert "not enough memory" in allowed
