"""What one would build from stock parts, driven like a search. None of it uses cbir's learners."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pywt
from PIL import Image

from cbir.errors import CbirError

# From vectors and their signs (1, -1, or 0 if unmarked) to a score and an urgency to ask, for each.
Learn = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def textbook_features(path: Path) -> np.ndarray:
    """29 numbers from the picture at full size.

    Three moments of hue, saturation and value (Stricker and Orengo, 1995), then the mean and the
    deviation of the magnitudes in each of the ten bands of a three-level db2 transform.
    """
    try:
        with Image.open(path) as stored:
            picture = stored.convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise CbirError(
            f"The textbook recipe opens each file with Pillow alone, which cannot read {path}. "
            "Leave out that method."
        ) from error
    pixels = np.asarray(picture.convert("HSV")).reshape(-1, 3) / 255
    means = pixels.mean(0)
    offsets = pixels - means
    squares = offsets * offsets
    moments = [means, np.sqrt(squares.mean(0)), np.cbrt((squares * offsets).mean(0))]
    coarse, *details = pywt.wavedec2(np.asarray(picture.convert("L")) / 255, "db2", level=3)
    bands = [np.abs(coarse), *(np.abs(band) for level in details for band in level)]
    return np.hstack([*moments, *(band.mean() for band in bands), *(band.std() for band in bands)])


def standardised(features: np.ndarray) -> np.ndarray:
    return (features - features.mean(0)) / (features.std(0) + 1e-6)


def rocchio(vectors: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Twice the relevant pictures' mean less the others'. It asks about its best results."""
    direction = 2 * vectors[signs > 0].mean(0)
    if np.any(signs < 0):
        direction -= vectors[signs < 0].mean(0)
    scores = vectors @ direction
    return scores, scores


def svm(vectors: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An RBF C-SVM by libsvm, which asks about the pictures nearest its boundary.

    Until something is marked irrelevant, it ranks by distance from the relevant pictures' mean.
    """
    from sklearn.svm import SVC

    if np.all(signs >= 0):
        scores = -np.square(vectors - vectors[signs > 0].mean(0)).sum(1)
        return scores, scores
    marked = np.flatnonzero(signs)
    machine = SVC(C=10, class_weight="balanced").fit(vectors[marked], signs[marked])
    scores = machine.decision_function(vectors)
    return scores, -np.abs(scores)


class Listed(NamedTuple):
    path: Path
    box: None = None


class Baseline:
    """Starts searches over fixed vectors, one row for each of `paths`."""

    def __init__(self, paths: Sequence[Path], vectors: np.ndarray, learn: Learn) -> None:
        self.listed = [Listed(path) for path in paths]
        self.rows = {path: row for row, path in enumerate(paths)}
        self.vectors, self.learn = vectors, learn

    def __call__(self, query: Path) -> "BaselineSearch":
        search = BaselineSearch(self)
        search.mark([query], [])
        return search


class BaselineSearch:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._signs = np.zeros(len(baseline.listed), int)
        self._is_skipped = np.zeros(len(baseline.listed), bool)

    def mark(
        self, relevant: Iterable[Path], irrelevant: Iterable[Path], *, skipped: Iterable[Path] = ()
    ) -> None:
        rows = self._baseline.rows
        self._signs[[rows[path] for path in relevant]] = 1
        self._signs[[rows[path] for path in irrelevant]] = -1
        self._is_skipped[[rows[path] for path in skipped]] = True
        self._scores, self._urgency = self._baseline.learn(self._baseline.vectors, self._signs)

    def results(self, k: int) -> list[Listed]:
        return self._best(self._scores, self._signs == 0, k)

    def suggest(self, n: int) -> list[Listed]:
        return self._best(self._urgency, (self._signs == 0) & ~self._is_skipped, n)

    def _best(self, values: np.ndarray, is_open: np.ndarray, count: int) -> list[Listed]:
        rows = np.flatnonzero(is_open)
        best = rows[np.argsort(-values[rows], kind="stable")[:count]]
        return [self._baseline.listed[row] for row in best.tolist()]
