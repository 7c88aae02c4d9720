"""Near neighbours by inner product, through an inverted file (Sivic and Zisserman, 2003)."""

import numpy as np

_ROUNDS = 5
_SAMPLE_PER_CELL = 40
_PIECE = 512


class InvertedFile:
    """The rows of `base` (n, d), in about as many cells as a cell has rows."""

    def __init__(self, base: np.ndarray) -> None:
        cells = int(len(base) ** 0.5)
        sample = base[np.random.default_rng(0).permutation(len(base))[: _SAMPLE_PER_CELL * cells]]
        self._centres = sample[:cells]
        for _ in range(_ROUNDS):
            sums = np.array([sample[rows].sum(0) for rows in self._by_cell(sample, 1)])
            self._centres = sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)
        self._cells = [(rows, base[rows].T.copy()) for rows in self._by_cell(base, 1)]

    def search(
        self, queries: np.ndarray, own: np.ndarray, probes: int, each: int, kept: int
    ) -> np.ndarray:
        """The best `kept` rows for each set of queries (sets, m, d).

        A query takes the best `each` from its `probes` nearest cells, but not its set's `own` row.
        Where too few are found, that one fills the rest.
        """
        flat, probes = queries.reshape(-1, queries.shape[2]), min(probes, len(self._cells))
        owners = own.repeat(queries.shape[1] * probes)
        found = owners[:, None].repeat(each, 1)
        scores = np.full(found.shape, -np.inf, np.float32)
        for (rows, columns), at in zip(self._cells, self._by_cell(flat, probes), strict=True):
            if len(rows) and len(at):
                products = flat[at // probes] @ columns
                places = rows.searchsorted(owners[at]).clip(max=len(rows) - 1)
                is_own = rows[places] == owners[at]
                products[is_own, places[is_own]] = -np.inf
                best, scores[at] = _take_best(products, each)
                found[at] = rows[best]
        best = _take_best(scores.reshape(len(own), -1), kept)[0]
        return np.take_along_axis(found.reshape(len(own), -1), best, 1)

    def _by_cell(self, rows: np.ndarray, probes: int) -> list[np.ndarray]:
        """For each cell, where it stands in the flattened list of every row's nearest cells."""
        pieces = np.split(rows, range(_PIECE, len(rows), _PIECE))
        cells = np.vstack([_take_best(x @ self._centres.T, probes)[0] for x in pieces]).ravel()
        order = np.argsort(cells.astype(np.int16), kind="stable")
        return np.split(order, np.bincount(cells, minlength=len(self._centres)).cumsum()[:-1])


def _take_best(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Places and values of each row's highest, which it overwrites. It beats sorting for a few."""
    rows, places, values = np.arange(len(scores)), [], []
    for _ in range(count):
        places.append(best := scores.argmax(1))
        values.append(scores[rows, best])
        scores[rows, best] = -np.inf
    return np.array(places, np.int32).T, np.array(values).T
