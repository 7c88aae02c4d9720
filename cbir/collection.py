"""A folder of pictures and its index."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cbir import export
from cbir.arguments import as_list, count_of
from cbir.duplicates import finder, groups
from cbir.duplicates.groups import Group
from cbir.errors import CbirError
from cbir.features import models
from cbir.index import browse, locate, pictures, pipeline, status
from cbir.index.hits import Hit, Hits, Member
from cbir.index.index import Details, Index
from cbir.index.pictures import Source
from cbir.index.report import Progress, Report, Skipped
from cbir.labels import adoption, distinctions
from cbir.learn.feedback import Layout
from cbir.places import AnyPath, absolute
from cbir.text import encodable
from cbir.threads import one_blas_thread

if TYPE_CHECKING:
    # Imported on first use: indexing should not wait for the learners and scipy.
    from cbir.search.saved import SavedSearches
    from cbir.search.search import Search


class Collection:
    """Opens or creates the index of a folder. Nothing is ever written to the folder itself.

    Without `create`, a folder with no index is an error. Without `follow`, the index of a library
    that seems to have moved here is left alone, and no labels come from other indexes.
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
        directory = None if index_dir is None else absolute(index_dir)
        self.index = Index(self.root, directory, create=create, follow=follow)
        self._follows = follow
        self.index_dir, self.id = self.index.database.directory, self.index.id

    def __repr__(self) -> str:
        return f"Collection({str(self.root)!r})"

    def __enter__(self) -> "Collection":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the index's files. Any later call opens them again."""
        self.index.close()

    # Indexing

    def update(
        self,
        model: str | None = None,
        *,
        weights: AnyPath | None = None,
        exclude: Iterable[str] | None = None,
        prune: bool = False,
        retry: bool = False,
        download: bool = False,
        workers: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> Report:
        """Index what is new or changed. Stopping at any moment keeps the finished work.

        `model` is downloaded if need be, or read from the folder `weights`. It is remembered,
        and so are the `exclude` patterns. `prune` confirms that suddenly empty folders are not
        an unplugged drive, and `retry` tries skipped files again although they are unchanged.
        `download` also reads the files that are only in the cloud.
        """
        progress = progress or (lambda stage, done, total: None)
        if workers is not None and not (isinstance(workers, int) and workers > 0):
            raise CbirError("Give the workers as a whole number, from 1 up.")
        if model is not None:
            models.prepare(model, None if weights is None else absolute(weights), progress)
        elif weights is not None:
            raise CbirError("Name the model that these weights belong to.")
        patterns = None if exclude is None else as_list(exclude)
        backend = _backend(workers, cluster)
        choices = {"prune": prune, "retry": retry, "download": download}
        return self.index.update(
            as_list(model), patterns, backend, progress, self._adopt, **choices
        )

    def _adopt(self, report: Report) -> None:
        others = locate.relatives(self.index_dir) if self._follows else []
        report.adopted = adoption.adopt(self.index.database, others)

    def with_model(self, model: str, **options: Any) -> "Collection":
        """This collection with one more model, as a twin with no labels. This one stays as it is.

        The twin keeps its vectors inside this index's folder. `options` are those of `update`.
        """
        if models.find_model(model).name in self.models:
            return self
        twin = Collection(self.root, locate.trial_directory(self.index_dir, model))
        twin.index.set_setting("models", self.models)
        twin.update(model, exclude=self.index.setting("exclude", []), prune=True, **options)
        return twin

    def drop_model(self, name: str) -> None:
        """Remove a model's vectors. Marks and saved searches stay."""
        self.index.drop_model(name)

    @property
    def is_indexed(self) -> bool:
        return self.index.is_complete

    @property
    def models(self) -> list[str]:
        """The models that take part in searches. One that is being added is not yet among them."""
        return self.index.models

    def skipped(self) -> list[Skipped]:
        """What the last update left out, and why."""
        return self.index.skipped()

    def status(self) -> status.Status:
        return status.status(self.index.database, self.root)

    def forget(self) -> None:
        """Delete the index, with its marks and saved searches. The pictures stay."""
        self.index.forget()

    # Contents

    @property
    def paths(self) -> list[Path]:
        return list(self.index.listing()[0])

    def count(self, below: AnyPath | None = None) -> int:
        """`len(paths)`, without building them; or how many are below a sub-folder."""
        if below is None:
            return self.index.count()
        catalog = self.index.catalog()
        return catalog.listing.count_below(catalog.sub_folder(self.root / below) or b"")

    def features(self, name: str) -> np.ndarray:
        """Raw float32 rows, one for each of `paths`. A model's rows have unit length."""
        return self.index.features(name, self.index.listing()[1])

    def export_features(self, target: AnyPath, names: Sequence[str] = ()) -> None:
        """Write raw features with their paths to a new .npz or .parquet file."""
        wanted = as_list(names) or ["color", "texture", *self.models]
        paths, numbers = self.index.listing()
        features = {name: self.index.features(name, numbers) for name in wanted}
        export.write_features(absolute(target), paths, features)

    @one_blas_thread()
    def vectors(
        self, sources: Iterable[Source] | None = None, features: Sequence[str] = ()
    ) -> tuple[np.ndarray, Layout]:
        """What learners see: unit-length views side by side, and each view's columns.

        There is a row for each of `hits()`, or for each of `sources`, which may be anywhere.
        """
        catalog = self.index.catalog()
        layout = catalog.layout(as_list(features))
        if sources is None:
            return catalog.instances(catalog.paths().rows, layout)[:, 0], layout
        given = [pictures.example(catalog, each)[0] for each in as_list(sources)]
        return catalog.vectors_of(given, layout), layout

    def hits(self, places: Sequence[int] | np.ndarray | None = None) -> Hits:
        """Every searchable picture in path order, or those at these places in that order."""
        paths = self.index.catalog().paths()
        chosen = np.arange(len(paths)) if places is None else np.asarray(places, int)
        if ((chosen < 0) | (chosen >= len(paths))).any():
            raise CbirError(f"A place is a number from 0 to {len(paths) - 1}.")
        return paths[chosen].hits()

    @one_blas_thread()
    def gallery(self, n: int = 60, seed: int = 0) -> Hits:
        """A varied selection to start from."""
        return browse.gallery(self.index.catalog(), count_of(n), seed)

    def find(self, hit_id: str) -> Hit:
        """The picture with this `Hit.id`, wherever it has moved."""
        return self.index.catalog().find(hit_id)

    def thumbnail(self, picture: Member) -> bytes:
        """A JPEG from the index, so it is there when the file is not."""
        return self.index.thumbnail(self._content(picture))

    def details(self, members: Iterable[Member]) -> list[Details]:
        hits = [self._hit(each) for each in as_list(members)]
        return self.index.details([hit.content for hit in hits], [hit.path for hit in hits])

    # Duplicates

    def duplicates(self, *, similar: bool = False, progress: Progress | None = None) -> list[Group]:
        """Groups of paths that show the same picture, each with its best original first.

        With `similar`, also crops, borders, watermarks, small turns, grey versions and bursts.
        """
        catalog = self.index.catalog()
        return groups.described(catalog, finder.find(catalog, similar, progress))

    def mark_different(self, *sides: Member | Iterable[Member]) -> str:
        """Never group these again. Each side is a picture, or several that may stay together.

        `unmark_different` takes the returned id.
        """
        numbers = [[self._content(each) for each in as_list(side)] for side in sides]
        return finder.tell_apart(self.index.catalog(), numbers)

    def unmark_different(self, mark_id: str | None = None) -> None:
        """Take back one call of `mark_different`, or all of them."""
        with self.index.database.write() as sql:
            distinctions.delete(sql, mark_id and encodable(mark_id))

    def fold(self, hits: Sequence[Hit]) -> list[list[Hit]]:
        """Gather the files of one picture within a list of results, keeping its order."""
        return [picture for [picture] in self._folded(hits, False)]

    def stack(self, hits: Sequence[Hit]) -> list[list[list[Hit]]]:
        """As `fold`, with similar pictures gathered into stacks."""
        return self._folded(hits, True)

    @one_blas_thread()
    def _folded(self, hits: Sequence[Hit], similar: bool) -> list[list[list[Hit]]]:
        stacks = finder.fold(self.index.catalog(), [self._content(hit) for hit in hits], similar)
        return [[[hits[at] for at in picture] for picture in stack] for stack in stacks]

    # Searching

    def search(
        self,
        example: Source | Iterable[Source] | None = None,
        *,
        crop: Sequence[float] | None = None,
        **options: Any,
    ) -> "Search":
        """Start from pictures (paths, bytes or PIL images), from words (`text`), or from both.

        `crop` is (left, top, right, bottom) on a single example, in shares or in pixels.
        `cbir.search.options.Query` lists the options.
        """
        return self.searches.start(as_list(example), crop, options)

    @cached_property
    def searches(self) -> "SavedSearches":
        from cbir.search.saved import SavedSearches

        return SavedSearches(self.index)

    def saved(self, name: str) -> "Search":
        """Open a copy of a saved search. Later marks are stored when it is saved again."""
        return self.searches.open(name)

    def resume(self, search_id: str) -> "Search":
        """Go on with a search that `Search.keep` stored."""
        return self.searches.resume(search_id)

    def _content(self, member: Member) -> int:
        return self._hit(member).content

    def _hit(self, member: Member) -> Hit:
        is_ours = isinstance(member, Hit) and member.collection == self.id
        return member if is_ours else self.index.catalog().require(member)  # type: ignore[return-value]


def _backend(workers: int | None, cluster: str | None) -> pipeline.Backend:
    if cluster is None:
        return pipeline.LocalBackend(workers)
    from cbir.index.cluster import ClusterBackend

    return ClusterBackend(cluster)
