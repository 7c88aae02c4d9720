"""Turn what users pass for a picture into what the index knows of it."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from cbir import images
from cbir.engine.hits import Hit, content_of
from cbir.errors import CbirError, NotFoundError
from cbir.images.formats import MAX_FILE_BYTES
from cbir.index import digests, extract
from cbir.index.catalog import Catalog
from cbir.index.handle import Index
from cbir.index.records import Content, Mark, Role
from cbir.index.scan import stamp_of
from cbir.index.store import contents, files
from cbir.workers import usable_cores

Member: TypeAlias = Hit | str | os.PathLike[str]
Source: TypeAlias = Member | bytes | Image.Image
Box: TypeAlias = Sequence[float]

# A crop is cut from a decode of about this size, so that a small part keeps its detail.
CROP_SIDE = 1400


def as_list(given: Any) -> list[Any]:
    """One picture or several."""
    if given is None:
        return []
    if isinstance(given, np.ndarray) and given.ndim == 1 and given.dtype.kind in "OU":
        return given.tolist()
    is_one = isinstance(given, str | bytes | bytearray | memoryview) or any(
        # Arrays and open files can be iterated, but are meant as one picture.
        hasattr(given, name)
        for name in ("__array_interface__", "read")
    )
    return [given] if is_one or not isinstance(given, Iterable) else list(given)


def count_of(number: int) -> int:
    if isinstance(number, Integral) and number >= 0:
        return int(number)
    raise CbirError(f"Ask for a whole number of pictures, from 0 up, not {number!r}.")


def position_of(index: Index, catalog: Catalog, member: Member) -> int | None:
    """A relative path is tried from the working directory, then from the collection's root."""
    if not isinstance(member, str | os.PathLike):
        raise CbirError(f"Name a picture by its Hit or its path, not by {type(member).__name__}.")
    path = Path(member)
    if "\0" in str(path):
        return None
    places = [path] if path.is_absolute() or os.path.exists(path) else [path, index.root / path]
    found = (catalog.listing.find(name) for place in places for name in index.names_for(place))
    position = next((each for each in found if each is not None), None)
    content = content_of(member, catalog.id)
    if not content or (position is not None and catalog.number_at(position) == content):
        return position
    # The file has moved or changed since it was shown.
    return next(iter(catalog.positions_of([content])), position)


def not_indexed(index: Index, member: Member) -> NotFoundError:
    return NotFoundError(
        f"{os.fspath(member)} is not in the index of {index.root}. "
        "Check the path; if the picture is new, update the index."
    )


def mark_at(catalog: Catalog, position: int, role: Role) -> Mark | None:
    """None if an update has just removed the picture."""
    with catalog.database.read() as sql:
        content = contents.get(sql, catalog.number_at(position))
    return Mark(content, catalog.listing[position], role) if content else None


def examples_from(index: Index, catalog: Catalog, source: Source, crop: Box | None) -> list[Mark]:
    """The example and, if it only derives from a file of the collection, that file."""
    position = None
    if isinstance(source, Image.Image | bytes | bytearray | memoryview):
        given: Path | bytes | Image.Image = (
            source if isinstance(source, Image.Image) else bytes(source)
        )
    elif isinstance(source, str | os.PathLike):
        position = position_of(index, catalog, source)
        given = Path(source) if position is None else catalog.path(position)
    else:
        raise CbirError(f"An example is a path, bytes or a PIL image, not {type(source).__name__}.")
    own = None if position is None else mark_at(catalog, position, "example")
    if position is None or own is None:
        return [Mark(outside(catalog, given, crop), None, "example")]
    content, stamp = own.content, _stamp(catalog.path(position))
    with index.database.read() as sql:
        is_edited = stamp not in (None, files.stamp(sql, catalog.listing[position]))
    if crop is None and not is_edited:
        return [own]
    derived = outside(catalog, given if stamp else content.thumbnail, _shares(crop, content))
    if derived.digest == content.digest:
        return [own]
    return [Mark(derived, None, "example"), replace(own, role="source")]


def _stamp(path: Path) -> str | None:
    try:
        return stamp_of(path.stat())
    except OSError:
        return None


def outside(
    catalog: Catalog, source: Path | bytes | Image.Image, crop: Box | None = None
) -> Content:
    """Describe a picture just as indexing would."""
    label = source if isinstance(source, Path) else "the example"
    try:
        digest, data = _read(source)
        picture = images.decode(data) if crop is None else _cropped(data, crop)
    except images.UnreadableImageError as error:
        raise images.UnreadableImageError(f"Cannot use {label}: {error}.") from error
    except OSError as error:
        raise CbirError(f"Cannot read {label} ({error.strerror}). Check the path.") from error
    if digest is None or crop is not None:
        digest = digests.digest_of(repr(picture.image.size).encode() + picture.image.tobytes())
    [rows] = extract.describe([picture], catalog.extractors, usable_cores())
    return extract.content_of(picture, digest, rows)


def _read(source: Path | bytes | Image.Image) -> tuple[bytes | None, Path | bytes | Image.Image]:
    if isinstance(source, Image.Image):
        return None, source
    if isinstance(source, bytes):
        return digests.digest_of(source), source
    if not os.path.exists(source):
        raise CbirError(
            f"There is no file {source}. Check the path, or give words as text (--text)."
        )
    if not source.is_file():
        raise images.UnreadableImageError("it is a folder or a device, not a picture file")
    # The decoder refuses an oversized file at once, where hashing it would take long.
    return (None, source) if source.stat().st_size > MAX_FILE_BYTES else digests.read(source)


def _cropped(data: Path | bytes | Image.Image, crop: Box) -> "images.Picture":
    whole = images.decode(data, CROP_SIDE)
    shares = _shares(crop, whole)
    assert shares is not None
    left, top, right, bottom = (x * n for x, n in zip(shares, whole.image.size * 2, strict=True))
    box = (int(left), int(top), max(round(right), int(left) + 1), max(round(bottom), int(top) + 1))
    return images.decode(whole.image.crop(box))


def _shares(crop: Box | None, picture: "Content | images.Picture") -> Box | None:
    """A box is in shares of the upright picture if no number exceeds 1, and else in pixels."""
    if crop is None:
        return None
    try:
        left, top, right, bottom = box = [float(number) for number in crop]
    except (TypeError, ValueError):
        raise CbirError("A crop is four numbers: left, top, right, bottom.") from None
    width, height = (1, 1) if max(box) <= 1 else (picture.width, picture.height)
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        raise CbirError(
            "A crop is left, top, right, bottom inside the picture: shares from 0 to 1, "
            f"or pixels up to {picture.width} by {picture.height}."
        )
    return left / width, top / height, right / width, bottom / height
