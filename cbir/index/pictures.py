"""Describe pictures from outside the index just as indexing would."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from PIL import Image

from cbir import images
from cbir.errors import CbirError, Remedy
from cbir.images import sidecars
from cbir.images.formats import MAX_FILE_BYTES
from cbir.index import digests, extract, pipeline
from cbir.index.catalog import Catalog
from cbir.index.hits import Hit, Member
from cbir.index.records import Box, Content, Picture
from cbir.index.stamps import stamp_of
from cbir.index.store import contents, files
from cbir.workers import usable_cores

Source = Member | bytes | Image.Image

# A crop is cut from a decode of about this size, so that a small part keeps its detail.
CROP_SIDE = 1400
_NO_FILE = Remedy(
    "Check the path, or give words as `text=`.",
    "Check the path, or give words with --text.",
    "Check the path.",
)


def example(
    catalog: Catalog, source: Source, crop: Sequence[float] | None = None
) -> tuple[Picture, Picture | None]:
    """The picture to search from and, if it only derives from one of the collection, that one."""
    if isinstance(source, Image.Image):
        return outside(catalog, source, crop), None
    if isinstance(source, bytes | bytearray | memoryview):
        return outside(catalog, bytes(source), crop), None
    if not isinstance(source, str | os.PathLike):
        raise CbirError(f"An example is a path, bytes or a PIL image, not {type(source).__name__}.")
    hit = catalog.lookup(source)
    own = hit and catalog.picture(hit)
    if not (hit and own and own.content):
        return outside(catalog, Path(source), crop), None
    is_there = os.path.exists(hit.path)
    with catalog.database.read() as sql:
        is_edited = is_there and stamp_of(hit.path.stat()) != files.stamp(sql, own.paths[0])
    if crop is None and not is_edited:
        return own, None
    shares = None if crop is None else as_box(crop, own.content.width, own.content.height)
    derived = outside(catalog, hit.path if is_there else own.content.thumbnail, shares)
    is_same = derived.content and derived.content.digest == own.content.digest
    return (own, None) if is_same else (derived, own)


def outside(
    catalog: Catalog, source: Path | bytes | Image.Image, crop: Sequence[float] | None = None
) -> Picture:
    name = source if isinstance(source, Path) else "the example"
    try:
        digest, data = _read(source)
        turn = sidecars.orientation_of(source) if isinstance(source, Path) else None
        decoded = (
            images.decode(data, orientation=turn) if crop is None else _cropped(data, crop, turn)
        )
    except images.UnreadableImageError as error:
        raise images.UnreadableImageError(f"Cannot use {name}: {error}.") from error
    except OSError as error:
        raise CbirError(f"Cannot read {name} ({error.strerror}). Check the path.") from error
    if digest is None or crop is not None:
        digest = digests.digest_of(repr(decoded.image.size).encode() + decoded.image.tobytes())
    [rows] = extract.describe([decoded], catalog.extractors, usable_cores())
    return unlisted(catalog, extract.content_of(decoded, digest, rows))


def unlisted(catalog: Catalog, content: Content) -> Picture:
    with catalog.database.read() as sql:
        return Picture(contents.key_for(sql, content.pixel_hash), (), content=content)


def from_files(catalog: Catalog, paths: Sequence[Path]) -> dict[Path, Hit | Picture | str]:
    """For many files anywhere: the same picture in the collection, else a new one, else why not."""
    found: dict[Path, Hit | Picture | str] = {}
    waiting: dict[bytes, list[Path]] = {}

    def jobs() -> Iterator[extract.Job]:
        for path in paths:
            try:
                digest, source = digests.read(path)
            except OSError as error:
                found[path] = f"it cannot be read ({error.strerror})"
                continue
            orientation = sidecars.orientation_of(path)
            with catalog.database.read() as sql:
                digest = digests.as_shown(digest, orientation, contents.orientation(sql, digest))
                number = contents.find(sql, digest)
            if hit := number and catalog.lookup(Hit(path, 0.0, number)):
                found[path] = hit
                continue
            if digest not in waiting:
                yield extract.Job(digest, source, tuple(catalog.extractors), orientation)
            waiting.setdefault(digest, []).append(path)

    # Workers start only if there is something to decode, and a bad file costs itself alone.
    with closing(pipeline.LocalBackend()) as backend:
        outcomes = [each for finished in pipeline.run(jobs(), backend) for each in finished]
    for digest, outcome in outcomes:
        described = str(outcome) if isinstance(outcome, CbirError) else unlisted(catalog, outcome)
        found |= dict.fromkeys(waiting[digest], described)
    return found


def as_box(given: Sequence[float], width: int, height: int) -> Box:
    """A box is in shares of the upright picture if no number exceeds 1, and else in pixels."""
    try:
        left, top, right, bottom = numbers = [float(number) for number in given]
    except (TypeError, ValueError):
        raise CbirError("A box is four numbers: left, top, right, bottom.") from None
    across, down = (1, 1) if max(numbers) <= 1 else (width, height)
    # Shares that overshoot a little would otherwise be read as one pixel in the corner.
    is_overshoot = 1 < max(numbers) < 2
    if is_overshoot or not (0 <= left < right <= across and 0 <= top < bottom <= down):
        raise CbirError(
            "A box is left, top, right, bottom inside the picture: shares from 0 to 1, "
            f"or pixels up to {width} by {height}. Left is less than right, and top than bottom."
        )
    return left / across, top / down, right / across, bottom / down


def in_pixels(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """At least one pixel each way."""
    left, top = int(box[0] * width), int(box[1] * height)
    return left, top, max(round(box[2] * width), left + 1), max(round(box[3] * height), top + 1)


def _read(source: Path | bytes | Image.Image) -> tuple[bytes | None, Path | bytes | Image.Image]:
    if isinstance(source, Image.Image):
        return None, source
    if isinstance(source, bytes):
        return digests.digest_of(source), source
    if not os.path.exists(source):
        raise CbirError(f"There is no file {source}.", _NO_FILE)
    if not source.is_file():
        raise images.UnreadableImageError("it is a folder or a device, not a picture file")
    # The decoder refuses an oversized file at once, where hashing it would take long.
    return (None, source) if source.stat().st_size > MAX_FILE_BYTES else digests.read(source)


def _cropped(
    data: Path | bytes | Image.Image, crop: Sequence[float], orientation: int | None
) -> "images.DecodedImage":
    whole = images.decode(data, CROP_SIDE, orientation=orientation)
    shares = as_box(crop, whole.width, whole.height)
    return images.decode(whole.image.crop(in_pixels(shares, *whole.image.size)))
