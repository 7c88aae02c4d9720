"""Label every picture of a collection from a few examples."""

import re
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from cbir import export
from cbir.collection import AnyPath, Collection
from cbir.engine.hits import Hit
from cbir.engine.pictures import Member, as_list
from cbir.errors import CbirError
from cbir.index.report import Skipped
from cbir.tagging.examples import from_folders, from_searches
from cbir.tagging.model import Model
from cbir.tagging.pictures import Pictures
from cbir.tagging.settings import Settings, settings_for
from cbir.tagging.solvers import check_classifier


@dataclass(frozen=True, slots=True)
class Tag:
    """A picture's label. It is None if the confidence is below the minimum that was asked for.

    `confidence` estimates the chance that the best label is right, given that one of the classes
    is. It is 1 where the user gave the label. `hit.score` repeats it.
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
        """As JSON and CSV list it."""
        return {"path": str(self.path), "label": self.label, "confidence": self.confidence}


class Tagger:
    """Learns from the class folders in `examples`, or from the saved `searches` of these names.

    The folder may be inside the collection or anywhere else. `classifier` is a name in
    `cbir.svm.CLASSIFIERS` or a scikit-learn classifier; by default an LS-SVM is chosen by size.

    It is thread-safe, and follows the index: updates, tuning, and corrections made elsewhere.
    To take in new example files or marks, make a new one.
    """

    def __init__(
        self,
        photos: Collection,
        examples: AnyPath | None = None,
        *,
        searches: str | Iterable[str] = (),
        classifier: Any = None,
    ) -> None:
        self._photos, self._folder, self._searches = photos, examples, as_list(searches)
        if (examples is None) == (not self._searches):
            raise CbirError(
                "Give either a folder of class folders, or the names of saved searches."
            )
        check_classifier(classifier)
        self._classifier = classifier
        self._lock = threading.RLock()
        self._settings = settings_for(photos)
        self._model = self._train(self._settings)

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
        with self._lock:
            model = self._current()
            everything = np.arange(len(model.pictures.row_at))
            positions = everything if pictures is None else model.pictures.positions(pictures)
            if label is not None:
                rows, verdicts = model.pictures.row_at[positions], model.verdicts
                has_it = verdicts.best[rows] == _code(model, label)
                positions = positions[has_it & (verdicts.confidence[rows] >= min_confidence)]
            return _tags(model, positions, min_confidence)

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
        target = Path(target).expanduser()
        format = export.format_of(target, format)
        tags = self.tags(label=label, min_confidence=min_confidence)
        if format in export.LISTS and not xmp:
            records = [tag.record() for tag in tags if tag.label is not None or format != "nul"]
            with export.new_file(target) as file:
                file.write(export.LISTS[format](records))
            return []
        if format == "zip" and label is None:
            raise CbirError("A ZIP holds one label. Choose one, or export all to a folder.")
        skipped = []
        for name in self.classes if label is None else [label]:
            hits = [tag.hit for tag in tags if tag.label == name]
            place = target / _folder_name(name) if format in ("copy", "link") else target
            keyword = name if xmp else None
            skipped += export.write(hits, place, format, root=self._photos.root, keyword=keyword)
        return skipped

    def least_certain(self, n: int = 24, label: str | None = None) -> list[Tag]:
        """The n doubtful tags to check first, of one label or of all. Copies are listed once."""
        if not isinstance(n, int) or n < 0:
            raise CbirError(f"Ask for a whole number of pictures, from 0 up, not {n!r}.")
        with self._lock:
            model = self._current()
            rows = np.setdiff1d(model.pictures.rows, list(model.known))
            if label is not None:
                rows = rows[model.verdicts.best[rows] == _code(model, label)]
            rows = rows[np.argsort(model.verdicts.confidence[rows], kind="stable")[:n]]
            return _tags(model, model.pictures.first_positions(rows))

    def correct(self, labels: Mapping[Member, str | None]) -> None:
        """Set or confirm the labels of pictures; None takes a correction back.

        Corrections are stored at once, and follow a picture's pixels through moves. They hold
        for any later tagger that has their class. The model is updated, not trained again.
        """
        with self._lock:
            model = self._current()
            for label in labels.values():
                if label is not None:
                    _code(model, label)
            rows = model.pictures.row_at[model.pictures.positions(labels)].tolist()
            by_row = dict(zip(rows, labels.values(), strict=True))
            if (
                model.classes_left(
                    {row: x if x is None else _code(model, x) for row, x in by_row.items()}
                )
                < 2
            ):
                raise CbirError("That would leave examples of only one label. Add more first.")
            model.pictures.store_corrections(by_row, model.examples.classes)

    @property
    def corrections(self) -> list[Tag]:
        """The corrected pictures, oldest first."""
        with self._lock:
            model = self._current()
            rows = np.array(list(model.corrections), np.intp)
            return _tags(model, model.pictures.first_positions(rows))

    @property
    def accuracy(self) -> float | None:
        """The share of examples that all the other examples and corrections label rightly.

        None if no example has another of its class.
        """
        with self._lock:
            return self._current().accuracy

    @property
    def classes(self) -> list[str]:
        return list(self.example_counts)

    @property
    def example_counts(self) -> dict[str, int]:
        """How many distinct examples and corrections teach each class."""
        with self._lock:
            model = self._current()
            return dict(zip(model.examples.classes, model.counts.tolist(), strict=True))

    def counts(self, min_confidence: float = 0.0) -> dict[str, int]:
        """How many paths have each label with at least this confidence."""
        with self._lock:
            model = self._current()
            rows, classes = model.pictures.row_at, model.examples.classes
            sure = model.verdicts.best[rows[model.verdicts.confidence[rows] >= min_confidence]]
            return dict(
                zip(classes, np.bincount(sure, minlength=len(classes)).tolist(), strict=True)
            )

    @property
    def solver(self) -> str:
        """ "dense", "fixed-size", or the classifier that was chosen."""
        return self._model.solver_name

    @property
    def skipped(self) -> list[Skipped]:
        """What could not be used, each with `.path` and `.reason`.

        First the classes that corrections name but the examples lack, then the example files.
        """
        with self._lock:
            model = self._current()
            unused = model.pictures.unused_corrections(model.examples.classes)
        gone = [
            Skipped(
                Path(label),
                f"this class has {count:,} correction{'s' * (count != 1)} but no examples here. "
                "If you renamed it, change the name back or correct again",
            )
            for label, count in unused.items()
        ]
        return gone + model.examples.skipped

    def _train(self, settings: Settings) -> Model:
        pictures = Pictures(self._photos)
        if self._folder is None:
            examples = from_searches(self._photos, pictures, self._searches)
        else:
            examples = from_folders(pictures, self._folder)
        return Model(pictures, examples, settings, self._classifier)

    def _current(self) -> Model:
        settings = settings_for(self._photos)
        if settings != self._settings or not self._model.pictures.is_current:
            self._model, self._settings = self._train(settings), settings
        model = self._model
        stored = model.pictures.corrections(model.examples.classes)
        model.correct({row: _code(model, label) for row, label in stored.items()})
        return model


def _folder_name(label: str) -> str:
    """A saved search's name can be any text, and must not lead out of the target."""
    return re.sub(r'^\.|[/\\:*?"<>|\x00]', "_", label)


def _code(model: Model, label: str) -> int:
    classes = model.examples.classes
    if label not in classes:
        raise CbirError(
            f"There is no class {label!r}. Choose from {', '.join(classes)}, or add examples of it."
        )
    return classes.index(label)


def _tags(model: Model, positions: np.ndarray, min_confidence: float = 0.0) -> list[Tag]:
    rows, verdicts = model.pictures.row_at[positions], model.verdicts
    hits = model.pictures.hits(positions, verdicts.confidence[rows])
    classes, known = model.examples.classes, model.known
    columns = (rows.tolist(), verdicts.best[rows].tolist(), verdicts.second[rows].tolist())
    return [
        Tag(
            hit,
            classes[best] if hit.score >= min_confidence else None,
            hit.score,
            classes[second],
            "correction" if row in model.corrections else "example" if row in known else "model",
        )
        for hit, row, best, second in zip(hits, *columns, strict=True)
    ]
