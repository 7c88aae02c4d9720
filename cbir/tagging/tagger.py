"""Label every picture of a collection from a few examples."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cbir.arguments import as_list, count_of
from cbir.collection import Collection
from cbir.errors import CbirError
from cbir.export import Export
from cbir.export.lists import tag_record
from cbir.index.catalog import Catalog
from cbir.index.hits import Hit, Member
from cbir.index.paths import Paths
from cbir.index.report import Skipped
from cbir.labels.classes import ClassHistory
from cbir.places import AnyPath
from cbir.tagging import examples as sources
from cbir.tagging.model import TagModel
from cbir.tagging.settings import settings_for
from cbir.tagging.solvers import NO_CLASS, check_classifier

# A search by words alone has no marks to teach with, so its best results stand in.
_STAND_INS = 10


@dataclass(frozen=True, slots=True)
class Tag:
    """A picture's label. It is None below the minimum confidence, and for a picture of no class.

    `confidence` estimates the chance that the best label is right, given that one of the classes
    is. It is 1 where the user gave the label. `hit.score` repeats it. For a picture of no
    class, it and `runner_up` are the nearest class's.
    """

    hit: Hit
    label: str | None
    confidence: float
    runner_up: str
    source: Literal["example", "correction", "model"]

    @property
    def path(self) -> Path:
        return self.hit.path

    def record(self) -> dict[str, Any]:
        return tag_record(str(self.path), self.label, self.confidence)


class Tagger:
    """Learns from the class folders in `examples`, or from the saved `searches` of these names.

    The folder may be inside the collection or anywhere else. `classifier` is a name in
    `cbir.svm.CLASSIFIERS` or a scikit-learn classifier; by default an LS-SVM is chosen by size.
    A picture that fits no class gets no label, unless `label_all` is true.

    It is thread-safe, and follows the index: updates, tuning, marks, corrections and renames.
    To take in new example files, make a new one.
    """

    def __init__(
        self,
        photos: Collection,
        examples: AnyPath | None = None,
        *,
        searches: str | Iterable[str] = (),
        classifier: Any = None,
        label_all: bool = False,
    ) -> None:
        self._label_all = label_all
        self._photos, self._folder, self._classifier = photos, examples, classifier
        self._search_ids = [photos.searches.id_of(name) for name in as_list(searches)]
        if (examples is None) == (not self._search_ids):
            raise CbirError(
                "Give either a folder of class folders, or the names of saved searches."
            )
        check_classifier(classifier)
        self._lock = threading.RLock()
        self._source: object = None
        self._trained_on: object = None
        self._follow()

    def tags(
        self,
        pictures: Member | Iterable[Member] | None = None,
        *,
        label: str | None = None,
        min_confidence: float = 0.0,
    ) -> list[Tag]:
        """A tag for every path in path order, or for each of `pictures` (Hits or paths).

        With `label`, only those that have it.
        """
        if not isinstance(min_confidence, int | float) or not 0 <= min_confidence <= 1:
            raise CbirError(f"The minimum confidence is from 0 to 1, not {min_confidence}.")
        with self._current() as model:
            catalog = model.catalog
            paths = catalog.paths() if pictures is None else catalog.paths_at(as_list(pictures))
            if label is not None:
                paths = paths[model.labels(min_confidence)[paths.rows] == model.code_of(label)]
            return _tags(model, paths, min_confidence)

    def export(
        self,
        target: AnyPath,
        format: str | None = None,
        *,
        label: str | None = None,
        min_confidence: float = 0.0,
        xmp: bool = False,
    ) -> list[Skipped]:
        """Write `tags` in any format of `Search.export`, and return the unreadable files.

        Copies and links go into a sub-folder for each label, and a ZIP holds one `label`. With
        `xmp`, sidecars carry the label as a keyword. Only CSV and JSON list unlabelled pictures.
        """
        return self.exportable(label, min_confidence).write(target, format, xmp)

    def exportable(self, label: str | None = None, min_confidence: float = 0.0) -> Export:
        with self._current() as model:
            if label is not None:
                model.code_of(label)
            labelled = [(tag.hit, tag.label) for tag in self.tags(min_confidence=min_confidence)]
            return Export(self._photos.index, labelled, model.examples.classes, label)

    def least_certain(self, n: int = 24, label: str | None = None) -> list[Tag]:
        """The n doubtful tags to check first, of one label or of all. Copies are listed once."""
        with self._current() as model:
            rows, codes = np.setdiff1d(model.catalog.rows, list(model.known)), model.labels(0)
            rows = rows[codes[rows] >= 0 if label is None else codes[rows] == model.code_of(label)]
            rows = rows[np.argsort(model.predictions.confidence[rows], kind="stable")]
            return _tags(model, model.catalog.paths(rows[: count_of(n)]).one_each())

    def correct(
        self, labels: Mapping[Member, str | None], rejected: Member | Iterable[Member] = ()
    ) -> None:
        """Set or confirm the labels of pictures, as one step; None takes a correction back.

        A correction is stored at once, and holds for every tagger and saved search with that
        name. It says yes to the new label, and no to the one that it replaces. The `rejected`
        pictures are of none of the classes.
        """
        with self._current() as model:
            catalog, step, codes = model.catalog, [], {}
            for member, label in labels.items():
                [row] = catalog.rows_of([hit := catalog.require(member)]).tolist()
                codes[row] = None if label is None else model.code_of(label)
                if picture := catalog.picture(hit):
                    step += self._history.correction(picture, label, model.last_label(row))
            for hit in map(catalog.require, as_list(rejected)):
                codes[catalog.rows_of([hit]).item()] = NO_CLASS
                if picture := catalog.picture(hit):
                    step += self._history.rejection(picture)
            if model.classes_left(codes) < 2:
                raise CbirError("That would leave examples of only one label. Add more first.")
            self._history.add(step, only_changes=True)

    def reject(self, pictures: Member | Iterable[Member]) -> None:
        """Say "none of these". It is a correction, so it teaches and can be taken back."""
        self.correct({}, pictures)

    def undo(self) -> bool:
        """Take back the last call of `correct`, by anyone, and say whether there was one."""
        with self._current():
            return self._history.undo()

    @property
    def can_undo(self) -> bool:
        with self._current():
            return self._history.can_undo

    @property
    def corrected(self) -> list[tuple[Hit, str | None]]:
        """Every corrected path with its label, or None if rejected. It predicts nothing."""
        with self._current() as model:
            paths = model.catalog.paths(np.array(list(model.corrections), np.intp))
            labels = [model.name_of(model.corrections[row]) for row in paths.rows]
            return list(zip(paths.hits(), labels, strict=True))

    @property
    def corrections(self) -> list[Tag]:
        """The corrected pictures, oldest first."""
        with self._current() as model:
            rows = np.array(list(model.corrections), np.intp)
            return _tags(model, model.catalog.paths(rows).one_each())

    @property
    def accuracy(self) -> float | None:
        """The share of examples that all the other examples and corrections label rightly.

        None if no example has another of its class.
        """
        with self._current() as model:
            return model.accuracy

    @property
    def classes(self) -> list[str]:
        return list(self.example_counts)

    @property
    def example_counts(self) -> dict[str, int]:
        """How many distinct examples and corrections teach each class."""
        with self._current() as model:
            return dict(zip(model.examples.classes, model.counts.tolist(), strict=True))

    def counts(self, min_confidence: float = 0.0) -> dict[str, int]:
        """How many paths have each label with at least this confidence."""
        with self._current() as model:
            codes = model.labels(min_confidence)[model.catalog.paths().rows]
            classes = model.examples.classes
            counts = np.bincount(codes[codes >= 0], minlength=len(classes))
            return dict(zip(classes, counts.tolist(), strict=True))

    @property
    def solver(self) -> str:
        """The classifier that was chosen, or else "dense" or "fixed-size"."""
        return self._model.solver_name

    @property
    def skipped(self) -> list[Skipped]:
        """What could not be used, each with `.path` and `.reason`.

        First the classes that corrections name but the examples lack, then the example files.
        """
        with self._current() as model:
            here = (x for x in self._history.unused() if len(model.catalog.copies([x.picture])))
            unused = Counter(label.name or "" for label in here)
        gone = [
            Skipped(
                Path(label),
                f"this class has {count:,} correction{'s' * (count != 1)} but no examples here. "
                "If you renamed it, change the name back or correct again",
            )
            for label, count in unused.items()
        ]
        return gone + model.examples.skipped

    @contextmanager
    def _current(self) -> Iterator[TagModel]:
        with self._lock:
            self._follow()
            yield self._model

    def _follow(self) -> None:
        """Train again if the examples have changed. Corrections only update the model."""
        catalog = self._photos.index.searchable()
        names = [self._photos.searches.name_of(each) for each in dict.fromkeys(self._search_ids)]
        if (catalog, names) != self._source:
            self._files = []
            if self._folder is not None:
                self._files = sources.in_folders(self._photos.index, catalog, self._folder)
            classes = names or sorted({each.label for each in self._files} - {""})
            self._history = ClassHistory(catalog.database, classes, bool(names))
            self._source = catalog, names
        self._history.sync()
        labels = self._history.examples(), self._history.rejections()
        if (basis := (catalog, names, labels, settings_for(self._photos))) != self._trained_on:
            self._model, self._trained_on = self._train(catalog), basis
        codes = {name: code for code, name in enumerate(self._model.examples.classes)}
        given = [
            (x, codes[x.name]) for x in self._history.corrections().values() if x.name in codes
        ]
        given += [(label, NO_CLASS) for label in self._history.rejected().values()]
        order = {
            label.picture.key: place for place, label in enumerate(self._history.labels().values())
        }
        given.sort(key=lambda pair: order[pair[0].picture.key])
        self._model.correct(
            {row: code for x, code in given for row in catalog.copies([x.picture]).tolist()}
        )

    def _train(self, catalog: Catalog) -> TagModel:
        history = self._history
        found = self._files + sources.in_labels(catalog, history.examples())
        remedy = f"Put each class's pictures in its own sub-folder of {self._folder}."
        if self._folder is None:
            remedy = "Name a saved search for each class."
            for name in sorted(set(history.names) - {each.label for each in found}):
                best = self._photos.saved(name).results(_STAND_INS)
                found += [sources.Candidate(hit.path, name, hit) for hit in best]
        rejected = {
            (row, label.name or "")
            for label in history.rejections()
            for row in catalog.copies([label.picture]).tolist()
        }
        examples = sources.gather(catalog, found, rejected, remedy)
        settings = settings_for(self._photos)
        return TagModel(catalog, examples, rejected, settings, self._classifier, self._label_all)


def _tags(model: TagModel, paths: Paths, min_confidence: float = 0.0) -> list[Tag]:
    rows, predictions = paths.rows, model.predictions
    names, known = [*model.examples.classes, None], model.known
    hits = paths.scored(predictions.confidence[rows]).hits()
    columns = (rows, model.labels(min_confidence)[rows], predictions.second[rows])
    return [
        Tag(
            hit,
            names[best],
            hit.score,
            model.examples.classes[second],
            "correction" if row in model.corrections else "example" if row in known else "model",
        )
        for hit, row, best, second in zip(hits, *(each.tolist() for each in columns), strict=True)
    ]
