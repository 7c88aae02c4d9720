"""Whether two contents show the same picture. These jobs run in this process or in a worker."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from cbir import images
from cbir.duplicates.versions import Version, are_raw_and_jpeg, seconds_between
from cbir.features import pixels
from cbir.index.stamps import is_placeholder, is_unchanged

# Shots so close in time are different exposures. A larger gap may be a corrected clock.
_SHOOT_SECONDS = 600
# Files are read at about this many pixels on the short side. Without a camera's date one may be a
# page or a screen, whose digits need more.
_PHOTO_SIDE, _PAGE_SIDE = 800, 1600
# A page's copy has lost its small print if it is under so many pixels, and this share of the size.
_LEGIBLE_SIDE, _LEGIBLE_SHARE = 600, 0.45
# Files this little larger than their thumbnails show nothing more.
_WORTH_READING = 1.2
# The camera sharpens, denoises and corrects its JPEG.
_RAW_LEEWAY = 2.0
_MEMORY_BYTES = 400_000_000

Files = tuple[list[tuple[Path, str]], list[tuple[Path, str]], int]


def by_facts(first: Version, second: Version) -> bool | None:
    """None if only the pixels can tell."""
    if first.pixel_hash == second.pixel_hash and all(
        x.frames or x.is_still for x in (first, second)
    ):
        return True
    if first.frames and second.frames and first.frames != second.frames:
        return False
    is_another_shot = 0 < abs(seconds_between(first, second) or 0) <= _SHOOT_SECONDS
    return False if is_another_shot and not are_raw_and_jpeg(first, second) else None


def by_thumbnails(pairs: Sequence[tuple[Version, Version, bytes, bytes]]) -> list[bool | None]:
    """None where they agree, but the files hold more."""
    planes_of = lru_cache(8)(pixels.of_jpeg)

    def verdict(first: Version, second: Version, *thumbnails: bytes) -> bool | None:
        if not all(thumbnails):
            return False
        a, b = map(planes_of, thumbnails)
        if are_raw_and_jpeg(first, second):
            return pixels.difference(a, b).excess <= _RAW_LEEWAY
        if pixels.difference(a, b).excess > 1:
            return False
        sides = sorted(min(each.width, each.height) for each in (first, second))
        is_reduced = (
            sides[0] < min(_LEGIBLE_SIDE, _LEGIBLE_SHARE * sides[1]) and sides[1] > _LEGIBLE_SIDE
        )
        if is_reduced and not (first.taken or second.taken) and _is_page(a.light):
            return False
        seen = min(*a.light.shape, *b.light.shape)
        has_more = sides[0] > _WORTH_READING * seen
        return None if has_more or not (first.is_still and second.is_still) else True

    return [verdict(*each) for each in pairs]


def _is_page(light: np.ndarray) -> bool:
    """Whether most of it is one plain ground."""
    counts = np.bincount(light[::4, ::4].ravel(), minlength=256)
    return bool(np.convolve(counts, np.ones(9)).max() > 0.5 * counts.sum())


def side_for(first: Version, second: Version) -> int:
    most = _PHOTO_SIDE if first.taken or second.taken else _PAGE_SIDE
    return min(first.width, first.height, second.width, second.height, most)


def by_files(pairs: Sequence[Files]) -> list[bool | None]:
    """Each content comes as its paths with their stamps. None where one has no file at hand."""

    def frames(path: Path, side: int) -> Iterator[pixels.Planes]:
        with closing(images.decode_frames(path, side, _MEMORY_BYTES)) as decoded:  # type: ignore[type-var]
            yield from map(pixels.of_image, decoded)

    @lru_cache(4)
    def still(path: Path, side: int) -> pixels.Planes | None:
        with closing(frames(path, side)) as each:  # type: ignore[type-var]
            first = next(each)
            return None if next(each, None) else first

    def verdict(*sources: Any) -> bool | None:
        paths, side = [*filter(None, map(_at_hand, sources[:2]))], sources[2]
        if len(paths) < 2:
            return None
        try:
            sequences = [[x] if (x := still(path, side)) else frames(path, side) for path in paths]
            return all(a and b and pixels.are_same(a, b) for a, b in zip_longest(*sequences))
        except images.HeavyImageError:
            return False
        except images.UnreadableImageError as error:
            # A failing drive says nothing of the pictures.
            return None if getattr(error.__cause__, "errno", None) else False

    return [verdict(*each) for each in pairs]


def _at_hand(files: Sequence[tuple[Path, str]]) -> Path | None:
    for path, stamp in files:
        with suppress(OSError):
            if is_unchanged(status := path.stat(), stamp) and not is_placeholder(status):
                return path
    return None


def miniatures(items: Sequence[tuple[bytes, bytes, int]]) -> list[np.ndarray]:
    """Of each second thumbnail, in the pose of the first, and with the given side."""
    planes_of = lru_cache(2)(pixels.of_jpeg)

    def made(first: bytes, second: bytes, side: int) -> np.ndarray:
        if not (first and second):
            return np.zeros(side**2, np.float16)
        posed = pixels.posed_like(planes_of(first), planes_of(second))
        return pixels.miniature(posed.light, side).ravel().astype(np.float16)

    return [made(*each) for each in items]
