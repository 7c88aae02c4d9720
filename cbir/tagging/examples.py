"""Labelled examples, from class folders or from saved searches."""

import os
from collections.abc import Callable, Iterable
from collections.abc import Collection as Container
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cbir.duplicates.sketches import leaders
from cbir.errors import CbirError
from cbir.index import pictures
from cbir.index.catalog import Catalog
from cbir.index.hits import Hit
from cbir.index.index import Index
from cbir.index.records import Picture
from cbir.index.report import Skipped
from cbir.index.scan import Scan
from cbir.labels.label import Label
from cbir.places import AnyPath, absolute
from cbir.tagging.vectors import of_pictures, of_rows


@dataclass(frozen=True)
class Examples:
    """Distinct pictures. `codes` index `classes`.

    `places` leads from a row of the collection to its example. Copies share one.
    """

    classes: list[str]
    vectors: np.ndarray
    codes: np.ndarray
    places: dict[int, int]
    skipped: list[Skipped]


class Candidate(NamedTuple):
    path: Path
    label: str
    # A picture of the collection, another picture, or the reason why there is neither.
    picture: Hit | Picture | str


def in_folders(index: Index, catalog: Catalog, folder: AnyPath) -> list[Candidate]:
    """Each folder directly inside `folder` is a class, with all the pictures below it."""
    root = absolute(folder)
    if not os.path.isdir(root):
        raise CbirError(
            f"There is no folder {root}. Check its name; if it is on a drive, plug that in."
        )
    # Inside the collection, what its index excludes is left out here too.
    inside = catalog.sub_folder(root)
    scan = Scan(root, index.setting("exclude", []), within=inside) if inside else Scan(root)
    names = sorted(os.fsdecode(entry.path) for entry in scan if b"/" in entry.path)
    labels = {root / name: name.partition("/")[0] for name in names}
    indexed = {path: hit for path in labels if inside and (hit := catalog.lookup(path))}
    described = indexed | pictures.from_files(catalog, [x for x in labels if x not in indexed])
    found = [Candidate(path, label, described[path]) for path, label in labels.items()]
    for name, reason in (scan.unreadable | scan.not_pictures).items():
        found.append(Candidate(root / os.fsdecode(name), "", reason))
    return found


def in_labels(catalog: Catalog, labels: Iterable[Label]) -> list[Candidate]:
    found = []
    for label in labels:
        assert label.name is not None
        path = next((hit.path for hit in catalog.hits_of(label.picture)), Path(label.name))
        found.append(Candidate(path, label.name, label.picture))
    return found


def gather(
    catalog: Catalog, found: Iterable[Candidate], rejected: Container[tuple[int, str]], remedy: str
) -> Examples:
    """Copies count once, or they would leak between the folds of cross-validation.

    `rejected` has the rows with the classes that the user has said they are not.
    """
    copies: dict[int | bytes, list[Candidate]] = {}
    skipped = []
    for each in found:
        if isinstance(each.picture, str):
            skipped.append(Skipped(each.path, each.picture))
            continue
        key = _identity(catalog, each.picture)
        if (key, each.label) not in rejected:
            copies.setdefault(key, []).append(each)
    kept = {key: group[0] for key, group in copies.items() if len({x.label for x in group}) == 1}
    for key in (key for key in copies if key not in kept):
        reason = (
            f"it is in more than one class: {', '.join(sorted({x.label for x in copies[key]}))}"
        )
        skipped += [Skipped(path, reason) for path in dict.fromkeys(x.path for x in copies[key])]
    classes, codes = np.unique_inverse(np.array([each.label for each in kept.values()], object))
    if len(classes) < 2:
        unusable = f" {skipped[0].path} was skipped: {skipped[0].reason}." if skipped else ""
        raise CbirError(
            f"Examples of at least two classes are needed, and there are {len(classes)}. "
            f"{remedy}{unusable}"
        )
    vectors, sketches = _describe(catalog, kept)
    chosen = [each.picture for each in kept.values()]

    def thumbnail(place: int) -> bytes:
        picture = chosen[place]
        own = catalog.picture(picture) if isinstance(picture, Hit) else picture
        return (
            content.thumbnail
            if isinstance(own, Picture) and (content := catalog.content(own))
            else b""
        )

    firsts, merged = np.unique_inverse(_first_copies(sketches, codes, thumbnail))
    places = {
        key: at for key, at in zip(kept, merged.tolist(), strict=True) if isinstance(key, int)
    }
    return Examples(classes.tolist(), vectors[firsts], codes[firsts], places, skipped)


def _identity(catalog: Catalog, picture: Hit | Picture) -> int | bytes:
    """Its row or, if it is not in the collection, its key."""
    if isinstance(picture, Hit):
        return int(catalog.rows_of([picture])[0])
    return next(iter(catalog.copies([picture]).tolist()), picture.key)


def _describe(
    catalog: Catalog, kept: dict[int | bytes, Candidate]
) -> tuple[np.ndarray, np.ndarray]:
    rows = np.array([key if isinstance(key, int) else -1 for key in kept])
    others: list = [each.picture for key, each in kept.items() if not isinstance(key, int)]
    vectors = of_rows(catalog, rows)
    sketches = catalog.features("sketch", rows)
    vectors[rows < 0] = of_pictures(catalog, others)
    sketches[rows < 0] = catalog.features_of(others, "sketch")
    return vectors, sketches


def _first_copies(
    sketches: np.ndarray, codes: np.ndarray, thumbnail: Callable[[int], bytes]
) -> np.ndarray:
    """Each picture's first version in its own class: an edit may be what tells classes apart."""
    firsts = np.arange(len(codes))
    for code in np.unique(codes):
        members = np.flatnonzero(codes == code)
        firsts[members] = members[leaders(sketches[members])]
    for place in np.flatnonzero(firsts != np.arange(len(codes))).tolist():
        from cbir.features import pixels

        jpegs = thumbnail(firsts.item(place)), thumbnail(place)
        if not (all(jpegs) and pixels.are_same(*map(pixels.of_jpeg, jpegs))):
            firsts[place] = place
    return firsts
