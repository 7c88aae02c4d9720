"""Which pictures are similar: crops, borders, watermarks, small turns, grey versions and bursts."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from cbir.duplicates import versions, windows
from cbir.duplicates.jobs import Runner
from cbir.duplicates.overlay import LEAST_DEGREES, Overlay, overlays
from cbir.features.sketch import SIDE
from cbir.index.catalog import Catalog
from cbir.index.store import contents
from cbir.labels.distinctions import Distinctions

# Checking stops once hardly any of so many proposals in a row holds. Few collections have so many.
_PATIENCE, _HARDLY_ANY = 3000, 0.01
_WHOLE = 0.93
# Where two disagree, one has this much more detail if something was written over it.
_ADDED = 0.25
_GREY = 0.004
# Shots within so many seconds whose vectors are so alike are a burst, however much has moved.
_BURST_SECONDS, _BURST_COSINE = 3, 0.8
_MODEL_DIMENSIONS = 64
_PIECE = 4096


def group(catalog: Catalog, numbers: np.ndarray, runner: Runner) -> tuple[np.ndarray, np.ndarray]:
    """For each content a label that similar ones share, and how strongly it looks edited."""
    count, sketches = len(numbers), catalog.sketches(numbers)
    edits = np.zeros(count, np.uint8)
    if count < 2:
        return np.arange(count), edits
    rows = catalog.rows_holding(numbers)
    vectors = _vectors(catalog, rows)
    proposals = windows.propose(sketches, vectors)
    joined = _Groups(catalog, numbers)
    for first, second in _bursts(catalog.facts["taken"][rows], vectors):
        joined.join(first, second)
    del vectors
    lately = deque[bool](maxlen=_PATIENCE)
    # In fixed batches, so that the result does not depend on the number of cores.
    for start in range(0, len(proposals), 1000):
        some = proposals[start : start + 1000].tolist()
        open_ = [each for each in some if not joined.sets.connected(each[0], each[1])]
        checks = (_check(catalog, numbers, each) for each in open_)
        for (outer, inner, *_), found in zip(open_, runner.map(overlays, checks, 50), strict=True):
            lately.append(found is not None)
            if found and joined.join(outer, inner):
                edits[[outer, inner]] |= _signs(found)
        if len(lately) == _PATIENCE and sum(lately) < _HARDLY_ANY * _PATIENCE:
            break
    labels = np.array([joined.sets[each] for each in range(count)])
    return labels, edits + _is_grey(sketches)


def differences(catalog: Catalog, best: int, other: int) -> list[str]:
    """In words, how one content differs from the best of its group."""
    numbers = np.array([best, other])
    sketches = catalog.sketches(numbers)
    with catalog.database.read() as sql:
        seconds = versions.seconds_between(*versions.read(sql, [best, other]))
    words = []
    if seconds and abs(seconds) < 3600:
        words.append(f"taken {abs(seconds):.0f} s {'later' if seconds > 0 else 'earlier'}")
    greys = _is_grey(sketches).tolist()
    if greys[0] != greys[1]:
        words.append("black and white" if greys[1] else "in colour")
    for proposal in windows.between(sketches).tolist():
        if found := overlays([_check(catalog, numbers, proposal)])[0]:
            return words + _in_words(found, is_inner=proposal[0] == 0) or [
                "other colours or detail"
            ]
    return words or ["another view"]


def _in_words(found: Overlay, is_inner: bool) -> list[str]:
    own, best = (found.inner_covered, found.outer_covered)[:: 1 if is_inner else -1]
    is_turned = abs(found.degrees) > LEAST_DEGREES
    phrases = {
        "mirrored": found.pose == 3,
        "upside down": found.pose == 1,
        "on its side": found.pose > 3,
        f"turned by {abs(found.degrees):.0f}°": is_turned,
        "framed differently": max(own, best) < _WHOLE and not found.is_rest_plain,
        f"cropped to {best:.0%}": best < _WHOLE <= own and not found.is_rest_plain,
        "without the border": is_inner and best < _WHOLE and found.is_rest_plain,
        "with a border": not is_inner and own < _WHOLE and found.is_rest_plain and not is_turned,
        "shows more around it": own < _WHOLE <= best and not found.is_rest_plain and not is_turned,
    }
    if found.disagreeing:
        added = found.added_detail if is_inner else -found.added_detail
        phrases["with a watermark or text" if added > _ADDED else "some details differ"] = True
    return [phrase for phrase, holds in phrases.items() if holds]


def _signs(found: Overlay) -> np.ndarray:
    """Bits for the outer picture and the inner one: 2 for a changed frame, 1 for an addition."""
    is_smaller = found.outer_covered < _WHOLE <= found.inner_covered
    has_corners = found.inner_covered < _WHOLE <= found.outer_covered
    outer = 2 * (is_smaller and found.is_rest_plain) + (found.added_detail < -_ADDED)
    inner = 2 * (has_corners or (is_smaller and not found.is_rest_plain)) + (
        found.added_detail > _ADDED
    )
    return np.array([outer, inner], np.uint8)


def _check(catalog: Catalog, numbers: np.ndarray, proposal: tuple) -> tuple:
    outer, inner, window, pose, _ = proposal
    with catalog.database.connection() as sql:
        jpegs = [contents.thumbnail(sql, numbers.item(each)) for each in (outer, inner)]
    return *jpegs, windows.WINDOWS[window], pose


def _is_grey(sketches: np.ndarray) -> np.ndarray:
    return np.abs(sketches[:, SIDE**2 :]).max(1) < _GREY


def _vectors(catalog: Catalog, rows: np.ndarray) -> np.ndarray:
    """Colour and texture and, with half the weight, the leading dimensions of any model's."""
    layout = catalog.layout()
    models = [name for name in layout if layout.kinds[name] == "subject"][:1]

    def taken(rows: np.ndarray) -> np.ndarray:
        whole = catalog.vectors.take(rows, layout)
        parts = [whole[:, layout[name]] for name in ("color", "texture")]
        parts += [1.5 * whole[:, layout[name]][:, :_MODEL_DIMENSIONS] for name in models]
        joined = np.hstack(parts)
        return joined / (np.linalg.norm(joined, axis=1, keepdims=True) + 1e-9)

    return np.vstack([taken(rows[at : at + _PIECE]) for at in range(0, len(rows), _PIECE)])


def _bursts(dates: np.ndarray, vectors: np.ndarray) -> Iterator[tuple[int, int]]:
    """A date with no time of day does not count."""
    timed = np.flatnonzero((dates != b"") & ~np.strings.endswith(dates, b"T00:00:00"))
    times = dates[timed].astype("datetime64[s]").astype(np.int64)
    order = np.argsort(times, kind="stable")
    timed, is_close = timed[order], np.diff(times[order]) <= _BURST_SECONDS
    for first, second in zip(
        timed[:-1][is_close].tolist(), timed[1:][is_close].tolist(), strict=True
    ):
        if vectors[first] @ vectors[second] > _BURST_COSINE:
            yield first, second


class _Groups:
    """Sets that never join two pictures that the user has called different."""

    def __init__(self, catalog: Catalog, numbers: np.ndarray) -> None:
        self.sets = DisjointSet(range(len(numbers)))
        with catalog.database.read() as sql:
            told = Distinctions(sql)
            known = versions.read(sql, numbers.tolist()) if told.ids else []
        self._sides = {at: dict(told.sides_of(each.pixel_hash)) for at, each in enumerate(known)}

    def join(self, first: int, second: int) -> bool:
        ours, theirs = (self._sides.get(self.sets[each], {}) for each in (first, second))
        if any(ours.get(key, side) != side for key, side in theirs.items()):
            return False
        self.sets.merge(first, second)
        if ours or theirs:
            self._sides[self.sets[first]] = ours | theirs
        return True
