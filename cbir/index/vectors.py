"""The collection's normalised vectors, in the compact form that searches scan."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbir.features.look import FIELDS
from cbir.features.views import View
from cbir.learn.feedback import Layout, Rows, side_by_side

# How many leading dimensions of a view the scan of a large collection reads.
_COARSE = {"color": 32, "texture": 32, "classic": 0}
_COARSE_OTHERWISE = 64


def is_described(name: str, raw: np.ndarray) -> np.ndarray:
    """A model's row is all zero while its file cannot be read. A black picture's may be too."""
    return np.logical_or(raw.any(1), name in FIELDS)


@dataclass(frozen=True)
class Vectors:
    """Every view side by side as bytes, each with the scale that gives it unit length again.

    `codes` is int8 (n, all dimensions), `scales` is (n, views), and `coarse` repeats each view's
    leading dimensions as float32, which BLAS scans at the speed of memory. With `live`, row i is
    stored at `live[i]`, and the others are those of removed pictures.
    """

    views: Mapping[str, View]
    codes: np.ndarray
    scales: np.ndarray
    coarse: np.ndarray
    live: np.ndarray | None = None

    @classmethod
    def encode(cls, views: Mapping[str, View], raw: Mapping[str, np.ndarray]) -> "Vectors":
        codes, scales, coarse = [], [], []
        for name, view in views.items():
            unit = view.apply(raw[name]) * is_described(name, raw[name])[:, None]
            code = np.rint(unit * (127 / np.abs(unit).max(1, keepdims=True, initial=1e-9)))
            codes.append(code.astype(np.int8))
            scales.append(1 / np.maximum(np.linalg.norm(code, axis=1, keepdims=True), 1))
            coarse.append(unit[:, : _COARSE.get(name, _COARSE_OTHERWISE)])
        return cls(views, *(np.hstack(parts) for parts in (codes, scales, coarse)))

    def take(self, rows: Rows, layout: Layout) -> np.ndarray:
        """Float32 rows with the views of `layout`, each of unit length."""
        rows = self._stored_at(rows)
        codes, scales = self.codes[rows], self.scales[rows]
        taken = np.empty((len(codes), layout.width), np.float32)
        for number, name in enumerate(self.views):
            if name in layout:
                part = taken[:, layout[name]]
                part[:] = codes[:, self._columns[name]]
                part *= scales[:, number, None]
        return taken

    def project(self, rows: Rows, direction: np.ndarray, layout: Layout) -> np.ndarray:
        """`take(rows) @ direction`, in pieces that stay in the processor's cache."""
        rows = self._stored_at(rows)
        per_view = np.zeros((self.codes.shape[1], len(self.views)), np.float32)
        for number, name in enumerate(self.views):
            if name in layout:
                per_view[self._columns[name], number] = direction[layout[name]]
        products = np.empty((len(rows), len(self.views)), np.float32)
        for start in range(0, len(rows), 256):
            piece = self.codes.take(rows[start : start + 256], axis=0)
            np.matmul(piece.astype(np.float32), per_view, out=products[start : start + 256])
        return np.einsum("ij,ij->i", products, self.scales.take(rows, axis=0))

    def can_scan(self, layout: Layout) -> bool:
        return all(_COARSE.get(name, _COARSE_OTHERWISE) for name in layout)

    def scan(self, direction: np.ndarray, layout: Layout) -> np.ndarray:
        """A rough `project` of every row, from the leading dimensions alone."""
        widths = {
            x: min(view.width, _COARSE.get(x, _COARSE_OTHERWISE)) for x, view in self.views.items()
        }
        leading = np.zeros(self.coarse.shape[1], np.float32)
        for name, columns in side_by_side(widths).items():
            if name in layout:
                leading[columns] = direction[layout[name]][: widths[name]]
        products = self.coarse @ leading
        return products if self.live is None else products[self.live]

    @cached_property
    def _columns(self) -> dict[str, slice]:
        return side_by_side({name: view.width for name, view in self.views.items()})

    def _stored_at(self, rows: Rows) -> np.ndarray:
        return rows if self.live is None else self.live[rows]
