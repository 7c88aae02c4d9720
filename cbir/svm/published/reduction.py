"""C-SVMs that train on a small, chosen part of the training set."""

from collections.abc import Iterator

import numpy as np

from cbir.svm.kernels import Kernel, KernelLike, blocks, diagonal
from cbir.svm.labels import margins, stratified_sample, winners
from cbir.svm.libsvm import DAGSVC

# A fifth of a small set teaches too little, and saves no time.
SMALLEST_START = 50
SIMILARITY = 0.8


class ActiveSVC(DAGSVC):
    """AL-SVM: train on a random fifth, then on the support vectors and the closest unused points.

    The article adds one point at a time, until accuracy stops rising. We add the share `step` of
    the set (at least one point), stop after `patience` rounds without a better accuracy on the
    whole training set, and keep the best round. `trained_on_` lists that round's rows.
    """

    def __init__(
        self,
        kernel: KernelLike = "rbf",
        C: float = 10.0,
        step: float = 0.02,
        patience: int = 2,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(kernel, C)
        self.step = step
        self.patience = patience
        self.random_state = random_state

    def _train(self, X: np.ndarray, targets: np.ndarray) -> None:
        codes = winners(targets)
        rng = np.random.default_rng(self.random_state)
        rows = stratified_sample(codes, max(len(X) // 5, SMALLEST_START), rng)
        unused = np.setdiff1d(np.arange(len(X)), rows)
        best, stalled = -1.0, 0
        while True:
            self._train_on(X, codes, rows)
            outputs = self._outputs(X)
            accuracy = np.mean(winners(outputs) == codes)
            stalled += 1
            if accuracy > best:
                best, stalled, self.trained_on_ = accuracy, 0, rows
            if stalled >= self.patience or not len(unused):
                break
            nearest = np.argsort(margins(outputs, winners(outputs))[unused])
            added, unused = np.split(unused[nearest], [max(round(self.step * len(X)), 1)])
            rows = np.union1d(self.support_, added)
        if stalled:
            self._train_on(X, codes, self.trained_on_)


class ReducedSVC(DAGSVC):
    """RS-C-SVC: train on each point's nearest neighbour of each other class, in kernel space.

    A point is noise if another class outnumbers its own among the points at least 0.8 times
    as similar to it as its nearest opponent (similarity is 1 / distance).

    The article finds the neighbours, trains on those that are not noise, and adds the noise to
    the decision function with multiplier C; `published=True` does that. Nothing then balances
    the noise, and accuracy collapses. So by default we remove the noise first, leave it out, and
    take back any other point that the machine gets wrong. `trained_on_` lists the rows used.
    """

    def __init__(
        self, kernel: KernelLike = "rbf", C: float = 10.0, published: bool = False
    ) -> None:
        super().__init__(kernel, C)
        self.published = published

    def _train(self, X: np.ndarray, targets: np.ndarray) -> None:
        X, codes = X.astype(np.float64), winners(targets)
        noise = _noise(self.kernel_, X, codes)
        pool = np.arange(len(X)) if self.published else _without(noise, codes, np.arange(len(X)))
        border = pool[_border(self.kernel_, X[pool], codes[pool])]
        self.trained_on_ = _without(noise, codes, border)
        self._train_on(X, codes, self.trained_on_)
        if self.published:
            extra = np.setdiff1d(border, self.trained_on_)
            multipliers = self.C * (codes[extra, None] != np.arange(len(self.classes_)))
            self.support_ = np.append(self.support_, extra)
            self.support_vectors_, self._support_codes = X[self.support_], codes[self.support_]
            self.dual_coef_ = np.concatenate([self.dual_coef_, multipliers])
            return
        while len(unused := np.setdiff1d(pool, self.trained_on_)):
            lead = margins(self._outputs(X[unused]), codes[unused])
            if lead.min() >= 0:
                break
            # A few at a time: the worst misses usually put the others right.
            worst = np.argsort(lead)[: min(np.sum(lead < 0), len(self.trained_on_) // 10 + 1)]
            self.trained_on_ = np.union1d(self.trained_on_, unused[worst])
            self._train_on(X, codes, self.trained_on_)


def _without(noise: np.ndarray, codes: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows that are not noise, and those of any class that would have none left."""
    return rows[~noise[rows] | ~np.isin(codes[rows], codes[rows[~noise[rows]]])]


def _squared_distances(kernel: Kernel, X: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    own = diagonal(kernel, X)
    for part in blocks(len(X), len(X)):
        yield part, np.maximum(own[part, None] + own - 2 * kernel(X[part], X), 1e-12)


def _noise(kernel: Kernel, X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    noise = np.empty(len(X), bool)
    for part, distances in _squared_distances(kernel, X):
        opposed = codes[part, None] != codes
        nearest = distances.min(1, where=opposed, initial=np.inf, keepdims=True)
        close = distances <= nearest / SIMILARITY**2
        # A class that is merely outnumbered by all the others together is not noise.
        votes = np.stack([close[:, codes == code].sum(1) for code in np.unique(codes)], axis=1)
        noise[part] = margins(votes, codes[part]) < 0
    return noise


def _border(kernel: Kernel, X: np.ndarray, codes: np.ndarray) -> np.ndarray:
    chosen = np.zeros(len(X), bool)
    for part, distances in _squared_distances(kernel, X):
        for code in np.unique(codes):
            members = np.flatnonzero(codes == code)
            chosen[members[distances[:, members].argmin(1)[codes[part] != code]]] = True
    return chosen
