"""Edits that make a copy of a photo, a similar picture, or another frame of a burst."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

Edit = Callable[[Image.Image, np.random.Generator], Image.Image]
# Each kind is an edit and a JPEG quality.
Kinds = Mapping[str, tuple[Edit, int]]
ORIGINAL = "original"


def trimmed(image: Image.Image, left: float, top: float, right: float, low: float) -> Image.Image:
    width, height = image.size
    return image.crop((left * width, top * height, (1 - right) * width, (1 - low) * height))


def resized(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    scale = rng.uniform(0.3, 0.8)
    return image.resize((round(image.width * scale), round(image.height * scale)))


def turned(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return image.rotate(90 * int(rng.integers(1, 4)), expand=True)


def developed(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """What tells a RAW file from its JPEG: white balance, tone curve, saturation and a rim."""
    levels = (np.outer(rng.uniform(0.96, 1.04, 3), np.arange(256)) / 255).clip(0, 1)
    curves = 255 * levels ** rng.uniform(0.75, 1.35)
    toned = ImageEnhance.Color(image.point(curves.round().astype(int).ravel().tolist()))
    return trimmed(toned.enhance(rng.uniform(0.8, 1.25)), *np.tile(rng.uniform(0, 0.015, 2), 2))


def subject_moved(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    left, top = rng.uniform(0.25, 0.5, 2)
    patch = trimmed(image, left, top, 0.8 - left, 0.75 - top)
    frame = image.copy()
    frame.paste(patch, (round((left + 0.05) * image.width), round(top * image.height)))
    return frame


def camera_moved(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Pan by 3% of the width. A reflection stands in for what comes into view."""
    step = round(0.03 * image.width)
    wider = np.pad(np.asarray(image), ((0, 0), (step, step), (0, 0)), "reflect")
    return Image.fromarray(wider[:, 2 * step * rng.integers(2) :][:, : image.width])


def cropped(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Keep 60% of the area, of any shape and anywhere; a third lie against an edge."""
    width = 0.6 ** rng.uniform(0, 1)
    height = 0.6 / width
    left, top = rng.uniform(-0.1, 1.1, 2).clip(0, 1) * [1 - width, 1 - height]
    return trimmed(image, left, top, 1 - left - width, 1 - top - height)


def bordered(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """An even frame, an instant print's, or bars that make it square."""
    colour = [(255, 255, 255), (0, 0, 0), tuple(rng.integers(256, size=3).tolist())][
        rng.integers(3)
    ]
    edge, style = round(rng.uniform(0.03, 0.15) * min(image.size)), rng.integers(4)
    if style == 0 and image.width != image.height:
        return ImageOps.pad(image, (max(image.size), max(image.size)), color=colour)
    return ImageOps.expand(image, (edge, edge, edge, edge * (2 if style == 1 else 1)), colour)


def watermarked(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Words in a corner, on a bar, across the middle, or all over."""
    (width, height), style, marked = image.size, rng.integers(4), image.convert("RGBA")
    layer = Image.new("RGBA", image.size)
    draw, ink = ImageDraw.Draw(layer), (255, 255, 255, int(rng.integers(110, 256)))
    font = ImageFont.load_default(width / (6 if style == 2 else 16))
    if style == 1:
        draw.rectangle((0, 0.86 * height, width, height), (0, 0, 0, 200))
    places = [(0.75, 0.93)] if style < 2 else [(0.5, 0.5)]
    if style == 3:
        places = [(x, y) for x in (0.25, 0.75) for y in (0.15, 0.5, 0.85)]
    for x, y in places:
        draw.text((x * width, y * height), "PREVIEW", ink, font, "mm", stroke_width=width // 300)
    return Image.alpha_composite(marked, layer).convert("RGB")


def tilted(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """By 1 to 5 degrees, half of them by 5: with dark corners, a larger canvas, or cut to fit."""
    degrees, style = min(rng.uniform(1, 9), 5) * rng.choice([-1, 1]), rng.integers(3)
    turned = image.rotate(degrees, Image.Resampling.BICUBIC, expand=bool(style == 1))
    return trimmed(turned, *[0.013 * abs(degrees)] * 4) if style == 2 else turned


def handheld(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    """The next frame of a burst: the camera drifts by up to 6%, and the subject moves."""
    moved = subject_moved(image, rng).rotate(rng.uniform(-1.5, 1.5), Image.Resampling.BICUBIC)
    left, top = rng.uniform(0, 0.12, 2)
    return trimmed(moved, left, top, 0.12 - left, 0.12 - top).resize(image.size)


COPIES: Kinds = {
    "recompressed": (lambda image, _: image, 25),
    "resized": (resized, 80),
    "mirrored": (lambda image, _: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), 85),
    "turned": (turned, 85),
    "trimmed": (lambda image, _: trimmed(image, 0.015, 0.015, 0.015, 0.015), 85),
    "developed": (developed, 90),
    "several": (lambda image, rng: resized(turned(developed(image, rng), rng), rng), 60),
}
FRAMES: Kinds = {
    "subject moved": (subject_moved, 90),
    "camera moved": (camera_moved, 90),
}
SIMILAR: Kinds = {
    "cropped": (cropped, 85),
    "bordered": (bordered, 85),
    "watermarked": (watermarked, 85),
    "tilted": (tilted, 85),
    "grey": (lambda image, _: image.convert("L"), 85),
    "handheld": (handheld, 85),
}


def write(folder: Path, sources: Sequence[Path], kinds: Kinds, rng: np.random.Generator) -> None:
    """Write KIND/NUMBER.jpg for every photo."""
    for number, source in enumerate(sources):
        image = Image.open(source).convert("RGB")
        for kind, (edit, quality) in {ORIGINAL: (lambda image, _: image, 95), **kinds}.items():
            (folder / kind).mkdir(parents=True, exist_ok=True)
            edit(image, rng).save(folder / kind / f"{number}.jpg", quality=quality)
