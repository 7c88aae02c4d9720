"""One unchanging state of a collection: its folders, pictures and features."""

import os
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cbir.errors import CbirError, NotFoundError, add_model
from cbir.features.extractors import REGIONS, Extractor, missing, owner_of
from cbir.features.models import MODELS
from cbir.features.views import fit_view
from cbir.index import extract
from cbir.index.cache import Snapshot
from cbir.index.folders import Folders
from cbir.index.hits import Hit, Hits, Member, content_in
from cbir.index.paths import Paths
from cbir.index.records import Box, Content, Picture, PictureKey
from cbir.index.regions import RAW_ARRAYS, RegionVectors
from cbir.index.store import contents, files
from cbir.index.store.database import Database
from cbir.index.vectors import Vectors
from cbir.learn.feedback import Layout, Rows
from cbir.learn.trust import trust_in_looks
from cbir.workers import usable_cores

T = TypeVar("T")

_READ_ROWS = 4096
_TRUST_SAMPLE = 8000
_MOST_PATHS_KEPT = 50_000
_FACTS = np.dtype([("width", "i4"), ("height", "i4"), ("format", "S8"), ("taken", "S19")])


class Catalog:
    """Each distinct file content has a *row* in the arrays, and one or more paths.

    Rows are in an order that looks random, so the first few are a fair sample.
    """

    def __init__(
        self,
        database: Database,
        folders: Folders,
        snapshot: Snapshot,
        extractors: Sequence[Extractor],
    ) -> None:
        self.database, self.folders, self.extractors = database, folders, extractors
        self.id: str = snapshot.manifest["key"][0]
        self.generation: str = snapshot.manifest["generation"]
        self.vectors, self.listing = snapshot.vectors, snapshot.listing
        # For each model whose regions are complete.
        self.regions = snapshot.regions
        # For each row, the number of its content in the store.
        self.contents = snapshot.numbers
        is_live = np.zeros(len(self.contents), bool)
        is_live[self.listing.rows] = True
        if not is_live.all():
            self.contents = self.contents[is_live]
            self.vectors = replace(self.vectors, live=(live := np.flatnonzero(is_live)))
            self.regions = {name: replace(each, live=live) for name, each in self.regions.items()}
            self.listing = replace(self.listing, rows=(is_live.cumsum() - 1)[self.listing.rows])
        self.rows: Rows = np.arange(len(self.contents))
        self._paths: dict[int, Path] = {}
        self._derived: dict[Hashable, Any] = {}
        self._computing: dict[Hashable, threading.Lock] = {}

    def derived(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once for this state of the collection."""
        known = self._derived
        if key not in known:
            with self._computing.setdefault(key, threading.Lock()):
                if key not in known:
                    known[key] = compute()
        return known[key]

    def release(self) -> None:
        """Free the memory of what was derived."""
        self._derived = {}

    # Looking pictures up

    def lookup(self, member: Member) -> Hit | None:
        """Where a picture is now. A relative path is tried from the working directory first."""
        if not isinstance(member, str | os.PathLike):
            raise CbirError(
                f"Name a picture by its Hit or its path, not by {type(member).__name__}."
            )
        if isinstance(member, Hit) and member.content and member.collection in ("", self.id):
            return self._follow(member.content, lambda hit: hit.path == member.path)
        positions = (self.listing.find(name) for name in self.names_for(member))
        return next((self._hit(each) for each in positions if each is not None), None)

    def require(self, member: Member) -> Hit:
        if hit := self.lookup(member):
            return hit
        raise NotFoundError(
            f"{os.fspath(member)} is not in the index of {self.folders.root}. "
            "Check the path; if the picture is new, update the index."
        )

    def find(self, hit_id: str) -> Hit:
        """The picture with this `Hit.id`, wherever it has moved."""
        path_part = hit_id.partition("-")[2]
        if hit := self._follow(content_in(hit_id), lambda hit: hit.id.endswith(path_part)):
            return hit
        raise NotFoundError("That picture is no longer in the collection.")

    def names_for(self, given: str | os.PathLike[str]) -> Iterable[bytes]:
        path = Path(given)
        if "\0" not in str(path):
            yield from self.folders.names_for(path)
            if not (path.is_absolute() or os.path.exists(path)):
                yield from self.folders.names_for(self.folders.root / path)

    def sub_folder(self, given: str | os.PathLike[str]) -> bytes | None:
        """The index's name for a folder that holds some of its pictures."""
        names = chain(self.names_for(self.folders.root / given), self.names_for(given))
        return next(filter(self.listing.count_below, names), None)

    def picture(self, hit: Hit) -> Picture | None:
        """None if an update has just removed it."""
        with self.database.read() as sql:
            key, content = contents.key_of(sql, hit.content), contents.get(sql, hit.content)
        name = os.fsencode(self.folders.relative(hit.path))
        return Picture(key, (name,), hit.content, content) if key and content else None

    def holds(self, content: int) -> bool:
        return content < len(self._row_of) and self._row_of[content] >= 0

    def knows(self, picture: Picture) -> bool:
        """Whether it is in the collection, or enough is left of it to learn from."""
        return bool(self._places(picture.key) or self.content(picture))

    def rows_of(self, hits: Iterable[Hit]) -> Rows:
        """For hits that this catalog made."""
        return self._row_of[[hit.content for hit in hits]]

    def rows_holding(self, numbers: Sequence[int] | np.ndarray) -> Rows:
        """For contents that it holds."""
        return self._row_of[numbers]

    def rows_showing(self, pictures: Iterable[Picture]) -> Rows:
        """One for each, or -1 for a picture that is not in the collection."""
        places = map(self.pointed_at, pictures)
        return np.array([self.listing.rows[own[0]] if own else -1 for own in places], np.intp)

    def copies(self, pictures: Iterable[Picture]) -> Rows:
        """The rows that show these pictures, ascending."""
        found = [each for picture in pictures for each in self._places(picture.key).values()]
        return np.unique(self.listing.rows[found])

    def pointed_at(self, picture: Picture) -> list[int]:
        """Where in the listing the paths that the user pointed at are, after any moves."""
        places = self._places(picture.key)
        unmoved = [places[name] for name in picture.paths if name in places]
        elsewhere = (place for name, place in places.items() if name not in picture.paths)
        return [*unmoved, *islice(elsewhere, len(picture.paths) - len(unmoved))]

    def hits_of(self, picture: Picture, score: float = 0.0) -> list[Hit]:
        """One for each path that the user pointed at. If it has left, they keep those paths."""
        if places := self.pointed_at(picture):
            return [self._hit(place, score) for place in places]
        return [
            Hit(self.folders.path(x), score, picture.content_id, self.id) for x in picture.paths
        ]

    def paths(self, rows: Rows | None = None, scores: np.ndarray | None = None) -> Paths:
        """The paths of these rows in their order, or every path in path order."""
        if rows is None:
            return Paths(self, np.arange(len(self.listing)), np.zeros(len(self.listing)))
        places, owners = self.listing.places_of(rows)
        return Paths(self, places, np.zeros(len(places)) if scores is None else scores[owners])

    def paths_at(self, members: Iterable[Member]) -> Paths:
        names = (self.folders.relative(self.require(each).path) for each in members)
        return self.paths()[np.array([self.listing.find(os.fsencode(x)) for x in names], np.intp)]

    def hits_at(
        self,
        places: np.ndarray,
        scores: np.ndarray,
        boxes: Iterable[Box | None],
        chances: Iterable[float | None],
    ) -> Hits:
        numbers = self.contents[self.listing.rows[places]].tolist()
        paths = map(self._path, places.tolist())
        return Hits(
            map(Hit, paths, scores.tolist(), numbers, repeat(self.id), boxes, chances),
            self.database,
        )

    # Features

    def layout(self, names: Sequence[str] = ()) -> Layout:
        """Of these views, or by default of colour, texture and every model."""
        kinds = {name: kind for each in self.extractors for name, kind in each.kinds.items()}
        if lacking := [name for name in names if name not in kinds]:
            raise CbirError(
                f"This index has {', '.join(kinds)}, and no {lacking[0]} vectors.",
                add_model(lacking[0]) if lacking[0] in MODELS else None,
            )
        names = names or [name for name in self.vectors.views if name != "classic"]
        views = self._table(names).views
        return Layout({name: views[name].width for name in names}, kinds)

    def regions_in(self, layout: Layout) -> RegionVectors | None:
        """Those of one model, since two cut a picture differently: the one with words if any."""
        names = [name for name in layout if name in self.regions]
        return self.regions[max(names, key=lambda name: MODELS[name].has_text)] if names else None

    def trust(self, layout: Layout) -> dict[str, float]:
        """This collection's prior weights of colour and texture, beside a model."""

        def measure() -> dict[str, float]:
            return trust_in_looks(layout, self.instances(self.rows[:_TRUST_SAMPLE], layout)[:, 0])

        has_model = "subject" in layout.kinds.values()
        return self.derived(("trust", *layout), measure) if has_model else {}

    def region_codes(self, regions: RegionVectors, pictures: Sequence[Picture]) -> np.ndarray:
        """As `vectors_of`, for `RegionVectors.take`."""
        rows = self.rows_showing(pictures)
        codes = regions.take(rows)
        if outside := [pictures[at] for at in np.flatnonzero(rows < 0).tolist()]:
            names = (f"{regions.model}_{name}" for name in RAW_ARRAYS)
            raw = {name: self.features_of(outside, name) for name in names}
            encoded = RegionVectors.encode(regions.model, regions.view, raw)
            codes[rows < 0] = encoded.take(np.arange(len(outside)))
        return codes

    def instances(self, rows: Rows, layout: Layout) -> np.ndarray:
        """Vectors (n, instances, d). A picture's first instance is the whole of it."""
        table = self._table(list(layout))
        count = 1 if table is self.vectors else len(table.codes) // len(self.rows)
        stored = (rows[:, None] * count + np.arange(count)).ravel()
        return table.take(stored, layout).reshape(len(rows), count, layout.width)

    def vectors_of(self, pictures: Sequence[Picture], layout: Layout) -> np.ndarray:
        """A picture of the collection has its row. Any other gets the vector that it would have."""
        rows = self.rows_showing(pictures)
        vectors = self.instances(rows, layout)[:, 0]
        if outside := np.flatnonzero(rows < 0).tolist():
            views = {name: self._table(list(layout)).views[name] for name in layout}
            raw = {name: self.features_of([pictures[at] for at in outside], name) for name in views}
            whole = {name: x if x.ndim == 2 else x[:, 0] for name, x in raw.items()}
            vectors[outside] = Vectors.encode(views, whole).take(np.arange(len(outside)), layout)
        return vectors

    def features(self, name: str, rows: Rows, dtype: type = np.float16) -> np.ndarray:
        """A raw array, which is zero where a picture has since left the store."""
        extractor, numbers = owner_of(self.extractors, name), self.contents[rows]
        return read_features(self.database, extractor, name, numbers, dtype)

    def sketches(self, numbers: np.ndarray) -> np.ndarray:
        """Of these contents, whether or not they are in the collection."""
        return read_features(self.database, REGIONS, "sketch", numbers)

    def all_features(self, name: str, dtype: type = np.float16) -> np.ndarray:
        return self.derived((name, dtype), lambda: self.features(name, self.rows, dtype))

    def features_of(self, pictures: Sequence[Picture], name: str) -> np.ndarray:
        extractor = owner_of(self.extractors, name)
        with self.database.read() as sql:
            rows = contents.features(sql, [x.content_id for x in pictures], extractor.fingerprint)
        for at, picture in enumerate(pictures):
            if rows[at] is None and (content := self.content(picture)):
                rows[at] = content.features[extractor.fingerprint]
        return extractor.unpack(rows, name)

    def content(self, picture: Picture) -> Content | None:
        """With all of this index's features. None if nothing is left of the picture."""
        content = picture.content
        if content is None:
            with self.database.read() as sql:
                numbers = (picture.content_id, *contents.showing(sql, picture.key))
                content = next(filter(None, (contents.get(sql, each) for each in numbers)), None)
        if content is None or not missing(self.extractors, content.features):
            return content
        complete = partial(extract.complete, content, self.extractors, usable_cores())
        return self.derived(content.digest, complete)

    @cached_property
    def facts(self) -> np.ndarray:
        """Each row's width, height, format and date taken."""
        facts = np.empty(len(self.contents), _FACTS)
        with self.database.read() as sql:
            for start in range(0, len(facts), _READ_ROWS):
                some = self.contents[start : start + _READ_ROWS].tolist()
                facts[start : start + _READ_ROWS] = contents.facts(sql, some)
        return facts

    @cached_property
    def dates(self) -> np.ndarray:
        """Each path's date taken, which a sidecar or its name may give it. It is b"" if unknown."""
        dates = self.facts["taken"][self.listing.rows]
        with self.database.read() as sql:
            own = files.dates(sql)
        for place in range(len(dates) if own else 0):
            if date := own.get(self.listing[place]):
                dates[place] = date
        return dates

    def _table(self, names: Sequence[str]) -> Vectors:
        """The cache has the views with one instance a picture. Any other is encoded on demand."""
        if set(names) <= self.vectors.views.keys():
            return self.vectors
        if len(names) > 1:
            raise CbirError("The feature 'subimages' works alone. Name no other with it.")
        [name] = names

        def encode() -> Vectors:
            raw = self.features(name, self.rows, np.float32)
            view = fit_view("classic", raw[:_READ_ROWS, 0])
            return Vectors.encode({name: view}, {name: raw.reshape(-1, raw.shape[2])})

        return self.derived(name, encode)

    def _follow(self, content: int, is_preferred: Callable[[Hit], bool]) -> Hit | None:
        hits = [self._hit(each) for each in self._places_of([content])]
        if not any(map(is_preferred, hits)):
            # The file has moved or changed since it was shown.
            with self.database.read() as sql:
                key = contents.key_of(sql, content)
            hits += map(self._hit, self._places(key).values())
        return next(filter(is_preferred, hits), hits[0] if hits else None)

    def _places(self, key: PictureKey | None) -> dict[bytes, int]:
        """Each path that shows a picture, with its place in the listing."""

        def read() -> dict[bytes, int]:
            with self.database.read() as sql:
                places = self._places_of(contents.showing(sql, key))
            return {self.listing[each]: each for each in places}

        return self.derived(("places", key), read)

    def _places_of(self, numbers: Sequence[int]) -> list[int]:
        rows = self._row_of[list(filter(self.holds, numbers))]
        return self.listing.places_of(rows)[0].tolist()

    def _hit(self, place: int, score: float = 0.0) -> Hit:
        return Hit(self._path(place), score, self.contents.item(self.listing.rows[place]), self.id)

    def _path(self, place: int) -> Path:
        path = self._paths.get(place)
        if path is None:
            path = self.folders.path(self.listing[place])
            if len(self._paths) < _MOST_PATHS_KEPT:
                self._paths[place] = path
        return path

    @cached_property
    def _row_of(self) -> np.ndarray:
        row_of = np.full(self.contents.max(initial=0) + 1, -1, np.int32)
        row_of[self.contents] = self.rows
        return row_of


def read_features(
    database: Database,
    extractor: Extractor,
    name: str,
    numbers: np.ndarray,
    dtype: type = np.float16,
) -> np.ndarray:
    """One raw array of these contents, with zeros for those that lack it."""
    array: np.ndarray = np.empty((len(numbers), *extractor.unpack([], name).shape[1:]), dtype)
    # In the order of the file, which is several times quicker for many.
    order = np.argsort(numbers)
    with database.read() as sql:
        for start in range(0, len(numbers), _READ_ROWS):
            some = order[start : start + _READ_ROWS]
            packed = contents.features(sql, numbers[some].tolist(), extractor.fingerprint)
            array[some] = extractor.unpack(packed, name)
    return array
