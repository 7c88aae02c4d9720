"""A folder of pictures and its index."""

import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cbir import export
from cbir.engine import browse, pictures
from cbir.engine.hits import Hit, Hits, content_in, content_of, hit_at, hits_at
from cbir.engine.pictures import Box, Member, Source
from cbir.errors import CbirError, NotFoundError
from cbir.features import models
from cbir.index import cache, extract, locate, pipeline, scan, status, update
from cbir.index.catalog import read_field
from cbir.index.handle import Index
from cbir.index.report import Progress, Report, Skipped
from cbir.index.store import contents, files
from cbir.index.store.database import generation, next_generation, set_setting, setting
from cbir.limits import MAX_EXAMPLES
from cbir.places import absolute
from cbir.threads import one_blas_thread

if TYPE_CHECKING:
    # Imported on first use: indexing should not wait for the learners and scipy.
    from cbir.saved import SavedSearches
    from cbir.search import Search

AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Details:
    """Of the upright original. `taken` is the camera's local time."""

    width: int
    height: int
    format: str
    taken: datetime | None


class Collection:
    """Opens or creates the index of a folder. Nothing is ever written to the folder itself.

    Without `create`, a folder with no index is an error. Without `follow`, the index of a library
    that seems to have moved here is left alone.
    """

    def __init__(
        self,
        folder: AnyPath,
        index_dir: AnyPath | None = None,
        *,
        create: bool = True,
        follow: bool = True,
    ) -> None:
        self.root = absolute(folder)
        database = locate.open_index(
            self.root,
            None if index_dir is None else absolute(index_dir),
            create=create,
            follow=follow,
        )
        self.index_dir = database.directory
        self._database, self._index = database, Index(database, self.root)
        self._listed: tuple[str | None, list[Path], np.ndarray] = (None, [], np.empty(0))
        with database.read() as sql:
            self.id: str = setting(sql, "id")

    def __repr__(self) -> str:
        return f"Collection({str(self.root)!r})"

    def __enter__(self) -> "Collection":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the index's files. Any later call opens them again."""
        self._index.close()

    # Indexing

    def update(
        self,
        model: str | None = None,
        *,
        weights: AnyPath | None = None,
        exclude: Iterable[str] | None = None,
        prune: bool = False,
        retry: bool = False,
        workers: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> Report:
        """Index what is new or changed. Stopping at any moment keeps the finished work.

        `model` is downloaded if need be, or read from the folder `weights`. It is remembered,
        and so are the `exclude` patterns. `prune` confirms that suddenly empty folders are not
        an unplugged drive, and `retry` tries skipped files again although they are unchanged.
        """
        progress = progress or (lambda stage, done, total: None)
        if workers is not None and not (isinstance(workers, int) and workers > 0):
            raise CbirError("Give the workers as a whole number, from 1 up.")
        if model is not None:
            models.find_model(model)
            models.prepare(model, None if weights is None else absolute(weights), progress)
        elif weights is not None:
            raise CbirError("Name the model that these weights belong to.")
        with self._index.updating(progress):
            with self._database.write() as sql:
                wanted = sorted({*setting(sql, "models", []), *filter(None, [model])})
                set_setting(sql, "models", wanted)
                if exclude is not None:
                    set_setting(
                        sql,
                        "exclude",
                        sorted(
                            {scan.exclude_pattern(self.root, x) for x in pictures.as_list(exclude)}
                        ),
                    )
            with closing(_crew(workers, cluster)) as crew:
                report = update.update(
                    self._database, self.root, crew, progress, prune=prune, retry=retry
                )
            cache.snapshot(self._database, progress)
        return report

    def drop_model(self, name: str) -> None:
        """Remove a model's vectors. Marks and saved searches stay."""
        models.find_model(name)
        dropped = extract.EXTRACTORS[name].fingerprint
        with self._index.updating(lambda *_: None), self._database.write() as sql:
            left = [each for each in setting(sql, "models", []) if each != name]
            set_setting(sql, "models", left)
            set_setting(sql, "complete", [x for x in setting(sql, "complete", []) if x != dropped])
            kept = (extract.EXTRACTORS[each].fingerprint for each in (*extract.BUILT_IN, *left))
            contents.keep_only_features(sql, kept)
            next_generation(sql)

    @property
    def is_indexed(self) -> bool:
        """Whether an update has run to its end with this version's features."""
        with self._database.read() as sql:
            return not extract.missing(setting(sql, "complete", []), extract.BUILT_IN)

    @property
    def models(self) -> list[str]:
        """The models that take part in searches. One that is being added is not yet among them."""
        with self._database.read() as sql:
            return [name for name in cache.view_names(sql) if name in models.MODELS]

    def unfinished_models(self) -> dict[str, int]:
        """The models that are being added, each with the number of pictures that it has done."""
        with self._database.read() as sql:
            return {
                name: files.count_described(sql, extract.EXTRACTORS[name].fingerprint)
                for name in setting(sql, "models", [])
                if name not in cache.view_names(sql)
            }

    def skipped(self) -> list[Skipped]:
        """What the last update left out, and why."""
        with self._database.read() as sql:
            return update.skipped_files(sql, self.root)

    def status(self) -> status.Status:
        return status.status(self._database, self.root)

    def forget(self) -> None:
        """Delete the index, with its marks and saved searches. The pictures stay."""
        if self._index.is_updating():
            raise CbirError(f"{self.root} is being indexed. Stop that first.")
        self.close()
        status.remove(self.index_dir)

    # Contents

    @property
    def paths(self) -> list[Path]:
        return list(self._listing()[0])

    def count(self, below: AnyPath | None = None) -> int:
        """`len(paths)`, without building them; or how many are below a sub-folder."""
        if below is not None:
            listing = self._index.catalog().listing
            names = self._index.names_for(self.root / below)
            return max((listing.count_below(name) for name in names), default=0)
        with self._database.read() as sql:
            return files.count(sql)

    def features(self, name: str) -> np.ndarray:
        """Raw float32 rows, one for each of `paths`. A model's rows have unit length."""
        return self._features(name, self._listing()[1])

    def export_features(self, target: AnyPath, names: Sequence[str] = ()) -> None:
        """Write raw features with their paths to a new .npz or .parquet file."""
        wanted = pictures.as_list(names) or ["color", "texture", *self.models]
        paths, numbers = self._listing()
        export.write_features(
            absolute(target), paths, {x: self._features(x, numbers) for x in wanted}
        )

    @one_blas_thread()
    def vectors(
        self, sources: Iterable[Source] | None = None, features: Sequence[str] = ()
    ) -> tuple[np.ndarray, dict[str, slice]]:
        """What learners see: unit-length views side by side, and each view's columns.

        There is a row for each of `hits()`, or for each of `sources`, which may be anywhere.
        """
        catalog = self._index.catalog()
        layout = catalog.vectors.layout(pictures.as_list(features) or catalog.default_views)
        if sources is None:
            return catalog.vectors.take(catalog.listing.rows, layout), layout
        given = pictures.as_list(sources)
        positions = [
            pictures.position_of(self._index, catalog, each)
            if isinstance(each, str | os.PathLike)
            else None
            for each in given
        ]
        inside = [place for place, position in enumerate(positions) if position is not None]
        rows = catalog.listing.rows[[each for each in positions if each is not None]]
        found = catalog.vectors.take(rows, layout)
        vectors = np.empty((len(given), found.shape[1]), np.float32)
        vectors[inside] = found
        for place in (place for place, position in enumerate(positions) if position is None):
            [example] = pictures.examples_from(self._index, catalog, given[place], None)
            vectors[place] = catalog.encode([example.content], layout)
        return vectors, layout

    def hits(self, places: Sequence[int] | np.ndarray | None = None) -> Hits:
        """Every searchable picture in path order, or those at these places in that order."""
        catalog = self._index.catalog()
        positions = np.arange(len(catalog.listing)) if places is None else np.asarray(places, int)
        if ((positions < 0) | (positions >= len(catalog.listing))).any():
            raise CbirError(f"A place is a number from 0 to {len(catalog.listing) - 1}.")
        return hits_at(catalog, positions)

    @one_blas_thread()
    def gallery(self, n: int = 60, seed: int = 0) -> Hits:
        """A varied selection to start from."""
        catalog = self._index.catalog()
        return hits_at(catalog, browse.gallery(catalog, pictures.count_of(n), seed))

    def find(self, hit_id: str) -> Hit:
        """The picture with this `Hit.id`, wherever it has moved."""
        catalog = self._index.catalog()
        copies = [hit_at(catalog, each) for each in catalog.positions_now(content_in(hit_id))]
        if not copies:
            raise NotFoundError("That picture is no longer in the collection.")
        path_part = hit_id.partition("-")[2]
        return next((hit for hit in copies if hit.id.endswith(path_part)), copies[0])

    def thumbnail(self, picture: Member | None = None, *, id: str | None = None) -> bytes:
        """A JPEG from the index, so it is there when the file is not."""
        number = content_in(id or "") if picture is None else self._number(picture)
        with self._database.read() as sql:
            if jpeg := contents.thumbnail(sql, number):
                return jpeg
        raise NotFoundError("That picture is no longer in the collection.")

    def details(self, members: Iterable[Member]) -> list[Details]:
        numbers = [self._number(each) for each in pictures.as_list(members)]
        with self._database.read() as sql:
            return [
                Details(width, height, name, datetime.fromisoformat(taken) if taken else None)
                for width, height, name, taken in contents.facts(sql, numbers)
            ]

    def duplicates(self) -> list[list[Path]]:
        """Groups of paths that are the same picture, each with its largest copy first."""
        return [[hit.path for hit in group] for group in self.duplicate_hits()]

    @one_blas_thread()
    def duplicate_hits(self) -> list[Hits]:
        catalog = self._index.catalog()
        groups = catalog.derived("duplicates", lambda: browse.duplicate_groups(catalog))
        return [hits_at(catalog, group) for group in groups]

    @one_blas_thread()
    def fold(self, hits: Sequence[Hit]) -> list[list[Hit]]:
        """Gather the duplicates within a list of results, keeping its order."""
        numbers = np.array([self._number(hit) for hit in hits], int)
        sketches = read_field(self._database, numbers, "sketch", np.float16)
        return [[hits[place] for place in group] for group in browse.fold(sketches)]

    def setting(self, key: str) -> Any:
        """A JSON value that `set_setting` stored with the index, or None."""
        with self._database.read() as sql:
            return setting(sql, "user", {}).get(key)

    def set_setting(self, key: str, value: Any) -> None:
        with self._database.write() as sql:
            set_setting(sql, "user", setting(sql, "user", {}) | {key: value})

    # Searching

    def search(
        self,
        example: Source | Iterable[Source] | None = None,
        *,
        text: str | None = None,
        crop: Box | None = None,
        **options: Any,
    ) -> "Search":
        """Start from pictures (paths, bytes or PIL images), from words, or from both.

        `crop` is (left, top, right, bottom) on a single example, in shares or in pixels.
        The options are `method` ("default" or "classic"), `features`, `ranker`, `learner`,
        `selector`, `mix`, `where` (a `Filter`) and `strictness`.
        """
        from cbir.engine.journal import Journal
        from cbir.engine.query import Query
        from cbir.search import Search, searchable

        sources = pictures.as_list(example)
        if len(sources) > MAX_EXAMPLES:
            raise CbirError(f"A search takes at most {MAX_EXAMPLES} examples. Mark the others.")
        if crop is not None:
            if len(sources) != 1:
                raise CbirError("A crop needs exactly one example.")
            options = {"ranker": "parts"} | options
        query = Query(text).adjusted(**options)
        if not sources and not query.text:
            raise CbirError("A search needs an example picture, or words.")
        catalog = searchable(self._index)
        examples = (pictures.examples_from(self._index, catalog, each, crop) for each in sources)
        steps = [tuple(mark for marks in examples for mark in marks)]
        search = Search(self._index, Journal(self._database, Query(), steps))
        search.adjust(**vars(query))
        return search

    @cached_property
    def searches(self) -> "SavedSearches":
        from cbir.saved import SavedSearches

        return SavedSearches(self._index)

    def saved(self, name: str) -> "Search":
        """Open a saved search. Later marks are stored when it is saved again."""
        return self.searches.open(name)

    def resume(self, search_id: str) -> "Search":
        """Go on with a search that `Search.keep` stored."""
        return self.searches.resume(search_id)

    def _features(self, name: str, numbers: np.ndarray) -> np.ndarray:
        held = [
            f for each in (*extract.BUILT_IN, *self.models) for f in extract.EXTRACTORS[each].fields
        ]
        if name not in held:
            remedy = f" Add it with `update(model={name!r})`." if name in models.MODELS else ""
            raise CbirError(f"This index holds {', '.join(held)}, and no {name!r}.{remedy}")
        with self._database.read() as sql:
            described = files.count_described(sql, extract.EXTRACTOR_OF[name].fingerprint)
            if lacking := files.count(sql) - described:
                raise CbirError(
                    f"{lacking:,} pictures have no current {name} features. "
                    "Run `cbir index` or `update()`, with all their drives plugged in."
                )
        rows = read_field(self._database, numbers, name, np.float32)
        if name in models.MODELS:
            rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
        return rows

    def _number(self, member: Member) -> int:
        if content := content_of(member, self.id):
            return content
        catalog = self._index.catalog()
        if (position := pictures.position_of(self._index, catalog, member)) is None:
            raise pictures.not_indexed(self._index, member)
        return catalog.number_at(position)

    def _listing(self) -> tuple[list[Path], np.ndarray]:
        with self._database.read() as sql:
            listed = self._listed
            if listed[0] != generation(sql):
                rows = list(files.listing(sql))
                paths = [self.root / os.fsdecode(path) for path, _ in rows]
                numbers = np.array([number for _, number in rows], int)
                self._listed = listed = (generation(sql), paths, numbers)
        return listed[1], listed[2]


def _crew(workers: int | None, cluster: str | None) -> pipeline.Crew:
    if cluster is None:
        return pipeline.LocalCrew(workers)
    from cbir.index.cluster import ClusterCrew

    return ClusterCrew(cluster)
