"""Files of every kind that users bring, made on demand.

    from images.makers import BAD, GOOD, write_all

`GOOD` and `BAD` map a file name to a function that returns the file's bytes. Every good file shows
`scene()` once upright, except those in `GREY` (the same in grey) and `ODD` (something else).
`REASONS` holds words that the reason for skipping each bad file must contain.
"""

import io
import struct
import zlib
from functools import cache, partial
from importlib.util import find_spec

import numpy as np
import tifffile
from PIL import Image, ImageCms, ImageOps

SIZE = (192, 128)
TAKEN = "2019-07-14T09:30:05"
HAS_JXL = find_spec("pillow_jxl") is not None

# Linear RGB to XYZ under D50, as in each space's published ICC profile.
SRGB = [[0.43607, 0.38515, 0.14307], [0.22249, 0.71687, 0.06061], [0.01392, 0.09708, 0.71410]]
ADOBE_RGB = [[0.60974, 0.20528, 0.14919], [0.31111, 0.62567, 0.06322], [0.01947, 0.06087, 0.74457]]
DISPLAY_P3 = [
    [0.51512, 0.29198, 0.15710],
    [0.24120, 0.69225, 0.06657],
    [-0.00105, 0.04189, 0.78407],
]


def scene(size=SIZE):
    """Four unlike colours under gentle ripples: no turn or mirror image of it looks the same."""
    corners = np.uint8([[[215, 45, 40], [50, 185, 70]], [[45, 65, 200], [235, 220, 120]]])
    colours = np.asarray(Image.fromarray(corners).resize(size, Image.Resampling.BILINEAR))
    y, x = np.ogrid[0 : 1 : size[1] * 1j, 0 : 1 : size[0] * 1j]
    return Image.fromarray(np.uint8(colours + 14 * (np.sin(40 * x) * np.sin(25 * y))[..., None]))


def difference(first, second):
    """Mean absolute difference between two images of one size, in levels of 255."""
    assert first.size == second.size
    return np.abs(np.asarray(first, float) - np.asarray(second, float)).mean()


def save(image, format, **options):
    file = io.BytesIO()
    if format == "HEIF":
        import pillow_heif

        pillow_heif.from_pillow(image).save(file, **options)
    else:
        if format == "JXL":
            import pillow_jxl  # noqa: F401
        image.save(file, format, **options)
    return file.getvalue()


def exif(orientation=1, taken="2019:07:14 09:30:05"):
    tags = Image.Exif()
    tags[0x0112] = orientation
    tags[0x010F] = "Secret Camera Co"
    tags.get_ifd(0x8769)[0x9003] = taken
    return tags.tobytes()


def xmp(**properties):
    spaces = {
        "exif": "exif/1.0",
        "tiff": "tiff/1.0",
        "photoshop": "photoshop/1.0",
        "xmp": "xap/1.0",
    }
    declared = " ".join(f'xmlns:{name}="http://ns.adobe.com/{x}/"' for name, x in spaces.items())
    said = " ".join(f'{name}="{value}"' for name, value in properties.items())
    rdf = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
    body = f"<rdf:RDF {rdf}><rdf:Description {declared} {said}/></rdf:RDF>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{body}</x:xmpmeta>'.encode()


def stored_as(image, orientation):
    """The pixels that a camera would store for an upright `image`, by the EXIF standard."""
    pixels = np.asarray(image)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return Image.fromarray(pixels.swapaxes(0, 1) if orientation >= 5 else pixels)


def oriented(format, orientation, size=SIZE, **options):
    return save(stored_as(scene(size), orientation), format, exif=exif(orientation), **options)


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def grey(white, dtype, black=0):
    return (np.asarray(scene().convert("L")) / 255 * (white - black) + black).astype(dtype)


def linear(image):
    code = np.asarray(image) / 255
    return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)


def in_space(primaries):
    """The scene as linear light in other primaries."""
    return (linear(scene()) @ np.linalg.solve(primaries, SRGB).T).clip(0, 1)


def icc(kind, space, connection, tags):
    start = 132 + 12 * len(tags)
    table = body = b""
    for name, data in tags.items():
        table += name + struct.pack(">II", start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    header = struct.pack(">I4xI", start + len(body), 0x02100000) + kind + space + connection
    header = (header + bytes(12) + b"acsp").ljust(68, b"\0") + xyz([0.9642, 1, 0.8249])[8:]
    return header.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def xyz(values):
    return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(65536 * value) for value in values))


def wide_gamut(format, primaries, **options):
    red, green, blue = map(xyz, np.transpose(primaries))
    curve = b"curv" + struct.pack(">4xIH", 1, round(2.2 * 256))
    tags = {b"rXYZ": red, b"gXYZ": green, b"bXYZ": blue}
    tags |= dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), curve)
    image = Image.fromarray(np.uint8(255 * in_space(primaries) ** (1 / 2.2) + 0.5))
    return save(image, format, icc_profile=icc(b"mntr", b"RGB ", b"XYZ ", tags), **options)


def lab(image):
    profiles = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    converted = ImageCms.profileToProfile(image, *profiles, outputMode="LAB")
    converted.info.clear()
    return converted


def press_cmyk():
    """CMYK for a press with cyan and yellow swapped, so it is right only through its profile."""
    steps = 9
    inks = np.stack(np.meshgrid(*[np.linspace(0, 1, steps)] * 4, indexing="ij"), -1).reshape(-1, 4)
    colours = np.uint8(255 * (1 - inks[None, :, 2::-1]) * (1 - inks[None, :, 3:]) + 0.5)
    table = np.asarray(lab(Image.fromarray(colours))) ^ np.uint8([0, 128, 128])
    identity = struct.pack(">9i", *(65536 * np.eye(3, dtype=int)).ravel())
    ramp = bytes(range(256))
    lut = b"mft1" + struct.pack(">4x3Bx", 4, 3, steps) + identity
    profile = icc(b"prtr", b"CMYK", b"Lab ", {b"A2B0": lut + 4 * ramp + table.tobytes() + 3 * ramp})
    swapped = Image.merge("RGB", scene().split()[::-1])
    inked = Image.merge("CMYK", [*ImageOps.invert(swapped).split(), Image.new("L", SIZE)])
    return save(inked, "JPEG", icc_profile=profile)


def numbered_p3_heic():
    light = in_space(DISPLAY_P3)
    code = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    space = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6}
    return save(Image.fromarray(np.uint8(255 * code + 0.5)), "HEIF", quality=80, **space)


def deep_heic(light=None, **options):
    import pillow_heif

    code = np.asarray(scene()) / 255 if light is None else light
    file = io.BytesIO()
    pixels = (65535 * code).astype("<u2").tobytes()
    pillow_heif.from_bytes("RGB;16", code.shape[1::-1], pixels).save(file, quality=80, **options)
    return file.getvalue()


def psd(depth=8):
    header = b"8BPS" + struct.pack(">H6xHIIHH", 1, 3, SIZE[1], SIZE[0], depth, 3)
    planes = np.asarray(scene()).transpose(2, 0, 1).repeat(depth // 8)
    return header + bytes(14) + planes.tobytes()


def dng(size=SIZE, preview=None, orientation=1):
    """A Bayer mosaic of the scene behind a black thumbnail, or behind a JPEG of `preview`."""
    light = linear(stored_as(scene(size), orientation))
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    # LibRaw brightens until a hundredth of the picture is white.
    mosaic[: len(mosaic) // 10, : mosaic.shape[1] // 6] = 1
    xyz_to_srgb = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]
    tags = [
        (271, "s", 0, "Test"),
        (272, "s", 0, "Camera"),
        (274, "H", 1, orientation),
        (306, "s", 0, "2019:07:14 09:30:05"),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50721, "2i", 9, [part for value in xyz_to_srgb for part in (value, 10000)]),
        (50728, "2I", 3, (1, 1) * 3),
    ]
    first = {"data": np.zeros((30, 40, 3), np.uint8), "photometric": "rgb"}
    if preview is not None:
        preview = stored_as(preview, orientation)
        first = {
            "data": iter([save(preview, "JPEG", quality=90)]),
            "shape": (preview.height, preview.width, 3),
            "dtype": np.uint8,
            "compression": "zlib",
            "photometric": "rgb",
            "rowsperstrip": preview.height,
        }
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(**first, subfiletype=1, subifds=1, extratags=tags, metadata=None)
        pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "H", 1, 4095)]
        writer.write(np.uint16(4095 * mosaic), photometric="cfa", extratags=pattern, metadata=None)
    if preview is not None:
        # tifffile writes ready-made JPEG data only under the name of a codec that it has.
        file.seek(0)
        with tifffile.TiffFile(file) as written:
            written.pages[0].tags["Compression"].overwrite(7)
            written.pages[0].tags["PhotometricInterpretation"].overwrite(6)
    return file.getvalue()


def nef():
    """A RAW file that, like most makers', does not say that it is one."""
    return dng().replace(struct.pack("<HH", 50706, 1), struct.pack("<HH", 50705, 1), 1)


def ink(colour, format="PNG", hidden=(0, 0, 0), size=SIZE):
    """An opaque square in the middle of a clear ground."""
    image = Image.new("RGBA", size, (*hidden, 0))
    image.paste((*colour, 255), (size[0] // 4, size[1] // 4, 3 * size[0] // 4, 3 * size[1] // 4))
    return save(image, format)


def png_claiming(width, height):
    """A small PNG whose header promises this many pixels."""
    data = plain("PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def jpeg_claiming(width, height, progressive=False):
    data = plain("JPEG", progressive=progressive)
    return data.replace(struct.pack(">BHH", 8, *SIZE[::-1]), struct.pack(">BHH", 8, height, width))


def heif_claiming(name, width, height):
    size = b"ispe" + struct.pack(">4xII", *SIZE)
    return GOOD[name]().replace(size, b"ispe" + struct.pack(">4xII", width, height))


def plain(format, mode="RGB", **options):
    return save(scene().convert(mode), format, **options)


def frames(format, **options):
    return plain(format, save_all=True, append_images=[Image.new("RGB", SIZE)], **options)


def cut(name, share):
    data = GOOD[name]()
    return data[: int(len(data) * share)]


def heic_with_open_end():
    """Cut short, with a data box that claims only to run to the end of the file."""
    data = cut("photo.heic", 0.9)
    box = data.index(b"mdat")
    return data[: box - 4] + bytes(4) + data[box:]


_COLOUR = {
    "photo.jpg": partial(plain, "JPEG", quality=90),
    "photo.jpe": partial(plain, "JPEG", quality=91),
    "photo.jfif": partial(plain, "JPEG", quality=92),
    "progressive.jpeg": partial(plain, "JPEG", progressive=True, quality=90),
    "photo.png": partial(plain, "PNG"),
    "palette.png": lambda: save(scene().quantize(), "PNG"),
    "photo.webp": partial(plain, "WEBP"),
    "photo.avif": partial(plain, "AVIF", speed=10),
    "photo.gif": partial(plain, "GIF"),
    "photo.bmp": partial(plain, "BMP"),
    "photo.tif": partial(plain, "TIFF"),
    "lzw.tiff": partial(plain, "TIFF", compression="tiff_lzw"),
    "jpeg.tiff": partial(plain, "TIFF", compression="jpeg"),
    "tiled.tif": lambda: tiff(np.asarray(scene()), tile=(64, 64), compression="zlib", bigtiff=True),
    "colour16.tif": lambda: tiff(np.asarray(scene()).astype(np.uint16) * 257),
    "photo.heic": partial(plain, "HEIF", quality=70),
    "deep.hif": deep_heic,
    "photo.jp2": partial(plain, "JPEG2000"),
    "photo.j2k": partial(plain, "JPEG2000", no_jp2=True),
    "photo.ppm": partial(plain, "PPM"),
    "colour16.ppm": lambda: b"P6 192 128 65535\n" + np.asarray(scene()).repeat(2).tobytes(),
    "photo.psd": psd,
    "stereo.mpo": partial(frames, "MPO"),
    "frames.gif": partial(frames, "GIF"),
    "frames.png": partial(frames, "PNG"),
    "frames.webp": partial(frames, "WEBP"),
    "pages.tif": partial(frames, "TIFF"),
    "mosaic.dng": dng,
    "mosaic.nef": nef,
    "preview.dng": lambda: dng(preview=scene(), orientation=6),
    "turned.jpg": partial(oriented, "JPEG", 6),
    "turned.tif": partial(oriented, "TIFF", 8),
    "turned.heic": partial(oriented, "HEIF", 6),
    "cmyk.jpg": partial(plain, "JPEG", "CMYK"),
    "press.jpg": press_cmyk,
    "lab.tif": lambda: save(lab(scene()), "TIFF"),
    "adobe-rgb.jpg": partial(wide_gamut, "JPEG", ADOBE_RGB),
    "display-p3.png": partial(wide_gamut, "PNG", DISPLAY_P3),
    "display-p3.heic": partial(wide_gamut, "HEIF", DISPLAY_P3, quality=80),
    "numbered-p3.heic": numbered_p3_heic,
    "bad-profile.jpg": partial(plain, "JPEG", icc_profile=b"not a profile" * 20),
    "bad-exif.jpg": partial(plain, "JPEG", exif=b"Exif\0\0" + b"\xab" * 40),
    "UPPER.JPG": partial(plain, "JPEG", quality=93),
    "really-png.jpg": partial(plain, "PNG", compress_level=1),
    "really-heic.jpg": partial(plain, "HEIF", quality=60),
    "really-jpeg.dng": partial(plain, "JPEG", quality=94),
    "no-last-bytes.jpg": lambda: GOOD["photo.jpg"]()[:-12],
    "no-last-bytes-progressive.jpg": lambda: GOOD["progressive.jpeg"]()[:-40],
}
if HAS_JXL:
    _COLOUR["photo.jxl"] = partial(plain, "JXL", effort=1)
    _COLOUR["boxed.jxl"] = partial(plain, "JXL", effort=1, use_container=True)

GREY = {
    "grey.jpg": partial(plain, "JPEG", "L"),
    "grey16.png": lambda: save(Image.fromarray(grey(65535, np.uint16)), "PNG"),
    "grey16.pgm": lambda: b"P5 192 128 65535\n" + grey(65535, ">u2").tobytes(),
    "grey14.tif": lambda: tiff(grey(16383, np.uint16), byteorder=">"),
    "grey12.tif": lambda: tiff(grey(4095, np.uint16)),
    "grey10.png": lambda: save(Image.fromarray(grey(1023, np.uint16)), "PNG"),
    "negative16.tif": lambda: tiff(grey(0, np.uint16, black=65535), photometric="miniswhite"),
    "float.tif": lambda: tiff(grey(1, np.float32)),
}

ODD = {
    "black-ink.png": partial(ink, (0, 0, 0)),
    "white-ink.webp": partial(ink, (255, 255, 255), "WEBP"),
    "black-ink.gif": partial(ink, (0, 0, 0), "GIF"),
    "fax.tif": partial(plain, "TIFF", "1", compression="group4"),
    "heights.tif": lambda: tiff(grey(8848, np.float32, black=-400)),
    "not-a-number.tif": lambda: tiff(np.full((9, 9), np.nan, np.float32)),
    "one-pixel.png": lambda: save(Image.new("RGB", (1, 1), "teal"), "PNG"),
    "flat.jpg": lambda: save(Image.new("RGB", SIZE, "navy"), "JPEG"),
    "panorama.jpg": lambda: save(scene((12_000, 40)), "JPEG"),
    "thread.png": lambda: save(Image.new("L", (1, 70_000), 99), "PNG"),
}

GOOD = {name: cache(make) for name, make in (_COLOUR | GREY | ODD).items()}

_BAD = {
    "empty.jpg": (lambda: b"", "empty"),
    "text.png": (lambda: b"Dear diary, today I took no photos.\n", "not a picture"),
    "zeros.jpg": (lambda: bytes(5000), "blank"),
    "page.jpg": (lambda: b"<!DOCTYPE html><title>Not found</title>", "web page"),
    "drawing.jpg": (partial(plain, "EPS"), "PostScript"),
    "movie.heic": (lambda: b"\0\0\0\x14ftypqt  \0\0\0\0qt  " + bytes(99), "video"),
    "icon.png": (partial(plain, "ICO"), "supported format"),
    "header-only.jpg": (lambda: GOOD["photo.jpg"]()[:200], "cut short"),
    "mostly-missing.jpg": (partial(cut, "photo.jpg", 0.4), "cut short"),
    "mostly-missing-cmyk.jpg": (partial(cut, "cmyk.jpg", 0.4), "cut short"),
    "mostly-missing-progressive.jpg": (partial(cut, "progressive.jpeg", 0.25), "cut short"),
    "cut.png": (partial(cut, "photo.png", 0.4), "cut short"),
    "cut.webp": (partial(cut, "photo.webp", 0.4), "cut short"),
    "cut.avif": (partial(cut, "photo.avif", 0.7), "cut short"),
    "cut.tif": (partial(cut, "photo.tif", 0.4), "cut short"),
    "cut-lzw.tif": (partial(cut, "lzw.tiff", 0.4), "cut short"),
    "cut.jp2": (partial(cut, "photo.jp2", 0.4), "cut short"),
    "cut.heic": (partial(cut, "photo.heic", 0.9), "cut short"),
    "cut-open-ended.heic": (heic_with_open_end, "cut short"),
    "cut.dng": (partial(cut, "mosaic.dng", 0.4), "cut short"),
    "deep.psd": (partial(psd, 16), "16 or 32 bits"),
    "float-colour.tif": (lambda: tiff(np.float32(linear(scene())), photometric="rgb"), "floating"),
    "too-many-pixels.gif": (lambda: b"GIF89a\xff\xff\xff\xff" + plain("GIF")[10:], "limit of 260"),
    "too-many-pixels.heic": (partial(heif_claiming, "photo.heic", 50_000, 50_000), "limit of 260"),
    "too-many-pixels.avif": (partial(heif_claiming, "photo.avif", 50_000, 50_000), "limit of 260"),
    "too-many-pixels.png": (partial(png_claiming, 50_000, 50_000), "limit of 260 megapixels"),
    "too-many-pixels.jpg": (partial(jpeg_claiming, 60_000, 60_000), "limit of 260 megapixels"),
}
BAD = {name: cache(make) for name, (make, _) in _BAD.items()}
REASONS = {name: reason for name, (_, reason) in _BAD.items()}


def write_all(folder, makers):
    """Write the files of `makers` (such as `GOOD | BAD`) into `folder`; return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in makers.items():
        (folder / name).write_bytes(make())
    return [folder / name for name in makers]
