"""Build the sample collection from the CC0 and public-domain photos in scikit-image's wheel.

    python scripts/make_sample.py [FOLDER]

Only the numbered files of the sample are written, so a user's own pictures there are safe.
The credits are in image_db/README.md.
"""

import argparse
import math
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

SIZE = (384, 288)
PER_CLASS = 24
CANDIDATES = 600
# Mid-tones of toned prints: neutral, sepia and cyanotype. Every third picture gets one, so that
# look and subject disagree and a search has something to learn.
TONES = ("#808080", "#a07850", "#4878a0")


@dataclass(frozen=True)
class Source:
    file: str
    # The narrowest crop in source pixels: any closer and it looks blurred or shows nothing.
    narrowest: int
    # The part worth showing (left, top, right, bottom), if not the whole.
    region: tuple[int, int, int, int] | None = None
    # A point that every crop holds well inside it, so that nobody loses their head.
    face: tuple[int, int] | None = None
    # Mid-tone for a grey original. Close to other classes' colours, so colour alone won't do.
    tint: str | None = None
    # The largest tilt in degrees.
    tilt: float = 10
    quality: int = 78


SOURCES = {
    "astronaut": Source("astronaut.png", 210, face=(225, 115)),
    "brick": Source("brick.png", 230, tint="#b4643c", tilt=90),
    "cat": Source("chelsea.png", 200),
    "coffee": Source("coffee.png", 220),
    "galaxies": Source("hubble_deep_field.jpg", 240, tilt=90),
    "grass": Source("grass.png", 200, tint="#84884a", tilt=90, quality=55),
    "gravel": Source("gravel.png", 200, tint="#98795c", tilt=90, quality=62),
    "photographer": Source("camera.png", 210, face=(225, 140), tint="#8c7864"),
    "retina": Source("retina.jpg", 380, region=(130, 220, 1250, 1190), tilt=45),
    "rocket": Source("rocket.jpg", 250, tilt=6),
}


def load(source: Source) -> Image.Image:
    with Image.open(str(files("skimage") / "data" / source.file)) as original:
        photo = original.crop(source.region)
    return tone(photo, source.tint) if source.tint else photo.convert("RGB")


def tone(photo: Image.Image, middle: str) -> Image.Image:
    return ImageOps.colorize(photo.convert("L"), "black", "white", mid=middle)


def choose_views(photo: Image.Image, source: Source, rng: np.random.Generator) -> np.ndarray:
    """Corners (PER_CLASS, 4, 2) of crops inside the photo, each far from those before it."""
    shape = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1]]) * [0.5, 0.5 * SIZE[1] / SIZE[0]]
    candidates: list[np.ndarray] = []
    while len(candidates) < CANDIDATES:
        width = math.exp(rng.uniform(math.log(source.narrowest), math.log(photo.width)))
        angle = math.radians(rng.uniform(-source.tilt, source.tilt))
        turn = [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
        centre = rng.uniform(0, photo.size)
        corners = width * shape @ turn + centre
        framed = source.face is None or (abs(centre - source.face) < 0.68 * width * shape[2]).all()
        if framed and (corners >= 0).all() and (corners <= photo.size).all():
            candidates.append(corners)
    views = np.array(candidates)
    widths = np.linalg.norm(views[:, 3] - views[:, 0], axis=1)
    chosen = [int(widths.argmax())]
    while len(chosen) < PER_CLASS:
        gaps = np.linalg.norm(views[:, None] - views[chosen], axis=3).mean(axis=2)
        chosen.append(int((gaps.min(axis=1) / np.sqrt(widths)).argmax()))
    return views[chosen]


def render(photo: Image.Image, corners: np.ndarray, rng: np.random.Generator) -> Image.Image:
    doubled = (2 * SIZE[0], 2 * SIZE[1])
    view = photo.transform(
        doubled, Image.Transform.QUAD, corners.ravel().tolist(), Image.Resampling.BICUBIC
    ).resize(SIZE, Image.Resampling.LANCZOS)
    if rng.random() < 0.5:
        view = ImageOps.mirror(view)
    exposure, warmth = rng.uniform(-0.3, 0.25), rng.uniform(-0.13, 0.13)
    gammas = np.exp([exposure - warmth, exposure, exposure + warmth])
    curves = 255 * np.linspace(0, 1, 256) ** gammas[:, None]
    return view.point(curves.round().astype(int).ravel().tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description="Build the sample collection.")
    default = Path(__file__).resolve().parent.parent / "image_db"
    parser.add_argument("folder", type=Path, nargs="?", default=default)
    folder = parser.parse_args().folder
    rng = np.random.default_rng(0)
    for name, source in SOURCES.items():
        photo = load(source)
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number, corners in enumerate(choose_views(photo, source, rng), start=1):
            path = folder / name / f"{name}_{number:02}.jpg"
            view = render(photo, corners, rng)
            if number % 3 == 0:
                view = tone(view, TONES[number // 3 % len(TONES)])
            view.save(path, quality=source.quality, optimize=True)
    print(f"Wrote {len(SOURCES) * PER_CLASS} pictures to {folder}")


if __name__ == "__main__":
    main()
