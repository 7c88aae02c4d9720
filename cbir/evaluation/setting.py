"""The labelled collection that an experiment runs on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cbir
from cbir.collection import Collection
from cbir.errors import CbirError
from cbir.evaluation.label_csv import labels_from_csv
from cbir.evaluation.labels import Labels, check_labels, class_sizes, labels_from_folders


@dataclass(frozen=True)
class LabelFile:
    path: Path
    data: bytes

    @classmethod
    def read(cls, path: Path) -> "LabelFile":
        try:
            return cls(path, path.read_bytes())
        except OSError as error:
            raise CbirError(f"Cannot read {path} ({error.strerror}). Check the path.") from error


@dataclass(frozen=True)
class Setting:
    root: Path
    labels: Labels
    models: Sequence[str]
    notes: Sequence[str]
    # The name of the file that the labels came from, or None for the folders.
    labels_file: str | None = None

    @classmethod
    def of(cls, photos: Collection, file: LabelFile | None = None) -> "Setting":
        """Classes come from `file`, or else from the folders."""
        if not (paths := photos.paths):
            raise CbirError(f"{photos.root} has no pictures. Put them in a sub-folder per class.")
        labels: Labels
        notes: list[str] = []
        if file:
            labels, notes = labels_from_csv(file.data, file.path, photos.root, paths)
        else:
            labels = labels_from_folders(photos.root, paths)
        notes += check_labels(labels, len(paths))
        return cls(photos.root, labels, photos.models, notes, file.path.name if file else None)

    @property
    def class_sizes(self) -> dict[str, int]:
        return dict(sorted(class_sizes(self.labels).items()))

    def facts(self) -> list[str]:
        features = ", ".join(["colour", "texture", *self.models])
        sizes = f"{len(self.labels):,} labelled pictures in {len(self.class_sizes):,} classes"
        source = self.labels_file or "the folders"
        return [f"{sizes}, from {source}. The index holds {features}.", *self.notes]

    def to_json(self) -> dict[str, Any]:
        return {
            "version": cbir.__version__,
            "folder": str(self.root),
            "labels_file": self.labels_file,
            "classes": self.class_sizes,
            "models": self.models,
            "notes": self.notes,
        }
