"""Series of pictures that are alike and never the same: each differs in a line or a small patch."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

Series = Callable[[Image.Image, np.random.Generator], Iterator[Image.Image]]
_LETTERS = list("eeettaaooiinnsshrdlcumwfgypb")
_font = cache(ImageFont.load_default)


def _words(rng: np.random.Generator, count: int) -> str:
    return " ".join("".join(rng.choice(_LETTERS, rng.integers(2, 9))) for _ in range(count))


def _written(base: Image.Image, place: tuple, text: str, size: int, ink: str) -> Image.Image:
    image = base.copy()
    ImageDraw.Draw(image).text(place, text, ink, _font(size))
    return image


def pages(_: Image.Image, rng: np.random.Generator) -> Iterator[Image.Image]:
    """One line of forty differs."""
    page, size, own = Image.new("L", (1240, 1754), 245), int(rng.integers(16, 26)), rng.integers(40)
    for line in set(range(40)) - {own}:
        ImageDraw.Draw(page).text((120, 140 + 36 * line), _words(rng, 14), 20, _font(size))
    while True:
        yield _written(page, (120, 140 + 36 * own), _words(rng, 14), size, "#141414")


def forms(_: Image.Image, rng: np.random.Generator) -> Iterator[Image.Image]:
    """The amount differs, often in one digit. Half of the series have a scanner's noise."""
    form, noise = Image.new("L", (1240, 1754), 250), rng.choice([0, 3])
    draw = ImageDraw.Draw(form)
    draw.text((100, 90), _words(rng, 3).upper(), 0, _font(54))
    for top in range(300, 1500, 80):
        draw.rectangle((100, top, 1140, top + 80), outline=40, width=2)
        draw.text((120, top + 26), _words(rng, 5), 20, _font(22))
    for cents in range(int(rng.integers(10_000, 90_000)), 10**6):
        filled = np.asarray(_written(form, (980, 1446), f"{cents / 100:.2f}", 22, "#141414"))
        grain = noise and noise * rng.standard_normal(filled.shape, np.float32)
        yield Image.fromarray((filled + grain).clip(0, 255).astype(np.uint8))


def screenshots(photo: Image.Image, rng: np.random.Generator) -> Iterator[Image.Image]:
    """Only the clock differs."""
    ground, ink = ("#202124", "#e8eaed") if rng.random() < 0.5 else ("#ffffff", "#303030")
    screen = Image.new("RGB", (1920, 1080), ground)
    screen.paste(photo.resize((760, 500)), (1080, 140))
    draw = ImageDraw.Draw(screen)
    draw.rectangle((0, 40, 260, 1080), tuple(rng.integers(40, 200, 3).tolist()))
    for top in range(120, 1000, 30):
        draw.text((300, top), _words(rng, 12), ink, _font(16))
    for minute in range(600, 1440):
        yield _written(screen, (1850, 8), f"{minute // 60}:{minute % 60:02}", 15, ink)


def slides(_: Image.Image, rng: np.random.Generator) -> Iterator[Image.Image]:
    """One of four bullets differs."""
    slide = Image.new("RGB", (1280, 720), tuple(rng.integers(190, 256, 3).tolist()))
    ImageDraw.Draw(slide).rectangle((0, 0, 1280, 130), tuple(rng.integers(0, 120, 3).tolist()))
    slide = _written(slide, (60, 35), _words(rng, 4), 52, "white")
    for top in (200, 300, 400):
        slide = _written(slide, (100, top), f"- {_words(rng, 6)}", 32, "#222222")
    while True:
        yield _written(slide, (100, 500), f"- {_words(rng, 2)}", 32, "#222222")


def tripod_frames(photo: Image.Image, rng: np.random.Generator) -> Iterator[Image.Image]:
    """A thing that covers a thousandth of the frame moves, under a sensor's noise."""
    scene = photo.resize((1200, 800), Image.Resampling.BICUBIC)
    thing = photo.resize((32, 32)).transpose(Image.Transpose.ROTATE_180)
    while True:
        frame = scene.copy()
        frame.paste(thing, (int(rng.integers(1160)), int(rng.integers(760))))
        grain = 2 * rng.standard_normal((800, 1200, 1), np.float32)
        yield Image.fromarray((np.asarray(frame) + grain).clip(0, 255).astype(np.uint8))


KINDS: list[Series] = [pages, forms, screenshots, slides, tripod_frames]
SERIES_LENGTH = 40


def write(folder: Path, count: int, photos: Sequence[Path], rng: np.random.Generator) -> None:
    """Write KIND/SERIES-NUMBER.jpg, or .png for every other series of screenshots and slides."""
    for series in range(-(-count // SERIES_LENGTH)):
        turn, place = divmod(series, len(KINDS))
        kind, photo = (
            KINDS[place],
            Image.open(photos[int(rng.integers(len(photos)))]).convert("RGB"),
        )
        suffix = "png" if kind in (screenshots, slides) and turn % 2 == 0 else "jpg"
        (folder / kind.__name__).mkdir(parents=True, exist_ok=True)
        for number, image in zip(range(SERIES_LENGTH), kind(photo, rng), strict=False):
            name = f"{kind.__name__}/{series}-{number}.{suffix}"
            image.save(folder / name, quality=int(rng.choice([75, 85, 92])), compress_level=1)
