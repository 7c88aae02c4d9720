"""Every kind of file gives the right picture, or the right reason."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from cbir.images import UnreadableImageError, decode
from cbir.images.formats import SUFFIXES
from images import makers
from images.makers import BAD, GOOD, GREY, ODD, REASONS, SIZE, difference, save, scene

# Developed RAW has a white patch, and its own exposure.
TOLERANCES = {"mosaic.dng": 8, "mosaic.nef": 30}


@pytest.mark.parametrize("name", [name for name in GOOD if name not in ODD])
def test_file_shows_the_scene(name):
    picture = decode(GOOD[name]())
    expected = scene().convert("L").convert("RGB") if name in GREY else scene()
    assert (picture.width, picture.height) == picture.image.size == SIZE
    assert difference(picture.image, expected) < TOLERANCES.get(name, 3.5)


@pytest.mark.parametrize("name", GOOD)
def test_path_and_bytes_agree_and_give_a_clean_thumbnail(name, tmp_path):
    (path,) = makers.write_all(tmp_path, {name: GOOD[name]})
    picture = decode(path)
    assert path.suffix.lower() in SUFFIXES
    assert picture == decode(GOOD[name]())
    assert (picture.image.mode, picture.image.info, len(picture.pixel_hash) % 16) == ("RGB", {}, 0)
    thumbnail = Image.open(io.BytesIO(picture.thumbnail()), formats=["JPEG"])
    assert not {"exif", "icc_profile", "xmp", "comment", "mp"} & set(thumbnail.info)
    assert difference(thumbnail.convert("RGB"), picture.image.resize(thumbnail.size)) < 12


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("name", BAD)
def test_bad_file_is_refused_with_its_reason(name, tmp_path):
    (path,) = makers.write_all(tmp_path, {name: BAD[name]})
    with pytest.raises(UnreadableImageError, match=REASONS[name]) as refusal:
        decode(path)
    assert name not in str(refusal.value)


def test_format_comes_from_content():
    names = ["really-png.jpg", "really-heic.jpg", "really-jpeg.dng", "mosaic.nef", "stereo.mpo"]
    assert [decode(GOOD[name]()).format for name in names] == ["png", "heic", "jpeg", "raw", "jpeg"]


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(UnreadableImageError, match="no such file"):
        decode(tmp_path / "gone.jpg")
    with pytest.raises(UnreadableImageError, match="folder"):
        decode(tmp_path)
    with pytest.raises(UnreadableImageError, match="invalid name"):
        decode(Path("nul\0.jpg"))
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.jpg")
        with pytest.raises(UnreadableImageError, match="pipe"):
            decode(tmp_path / "pipe.jpg")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_raw_file_whose_name_is_not_utf8(tmp_path):
    (path,) = makers.write_all(tmp_path, {os.fsdecode(b"caf\xe9.dng"): makers.dng})
    assert decode(path) == decode(makers.dng())


def test_raw_preview_is_used_only_if_large_enough():
    purple = Image.new("RGB", (600, 400), "purple")
    with_large = decode(makers.dng((1200, 800), preview=purple))
    with_small = decode(makers.dng((1200, 800), preview=purple.resize((160, 107))))
    assert difference(with_large.image, purple) < 2
    assert difference(with_small.image, scene((600, 400))) < 8
    assert (with_large.width, with_large.height, with_large.taken) == (1200, 800, makers.TAKEN)


def test_tiff_from_a_camera_is_not_taken_for_raw():
    make = [(271, "s", 0, "NIKON CORPORATION"), (272, "s", 0, "NIKON D70")]
    assert decode(makers.tiff(makers.grey(4095, np.uint16), extratags=make)).format == "tiff"


def test_tiff_that_starts_with_a_preview_page():
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(np.zeros((8, 12, 3), np.uint8), subfiletype=1)
        writer.write(np.asarray(scene()))
    assert difference(decode(file.getvalue()).image, scene()) == 0


def test_heic_preview_is_used_only_if_large_enough():
    options = {"thumbnails": [96], "enc_params": {"preset": "ultrafast"}}
    data = makers.oriented("HEIF", 6, (384, 256), **options)
    small, large = decode(data, side=60), decode(data, side=256)
    assert (small.image.size, large.image.size) == ((96, 64), (384, 256))
    assert (small.width, small.height) == (384, 256)
    assert difference(small.image, scene((96, 64))) < 6


def test_jpeg_xl_without_the_plug_in_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_jxl.JpegXLImagePlugin", None)
    with pytest.raises(UnreadableImageError, match="pip install pillow-jxl-plugin"):
        decode(b"\xff\x0a" + bytes(50))


@pytest.mark.skipif(not makers.HAS_JXL, reason="needs the jxl extra")
@pytest.mark.parametrize("size", [(64, 64), (160, 90), (601, 7), (9000, 2)])
def test_jpeg_xl_size_is_read_from_the_header(size):
    picture = decode(save(scene(size), "JXL", effort=1))
    assert (picture.width, picture.height) == size


@pytest.mark.parametrize("resolutions", [1, 2, 6])
def test_jpeg_2000_of_odd_size_is_reduced(resolutions):
    original = scene((401, 265))
    picture = decode(save(original, "JPEG2000", num_resolutions=resolutions), side=64)
    assert difference(picture.image, original.reduce(4)) < 5


def test_eps_never_starts_ghostscript(monkeypatch):
    started = []
    monkeypatch.setattr("PIL.EpsImagePlugin.Ghostscript", lambda *args: started.append(args))
    for source in BAD["drawing.jpg"](), Image.open(io.BytesIO(BAD["drawing.jpg"]())):
        with pytest.raises(UnreadableImageError, match="PostScript"):
            decode(source)
    assert not started


def test_codecs_are_imported_only_when_needed():
    program = """
import sys
import cbir.images.formats
assert not {"PIL", "numpy"} & set(sys.modules)
cbir.images.decode(sys.stdin.buffer.read())
assert not {"rawpy", "pillow_heif", "pillow_jxl"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], input=GOOD["photo.jpg"](), check=True)
