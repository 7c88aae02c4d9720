"""The collection's normalised vectors, in the compact form that searches scan."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cbir.errors import CbirError
from cbir.features.models import MODELS
from cbir.features.views import View

# How many leading dimensions of a view the scan of a large collection reads.
_COARSE = {"color": 32, "texture": 32} | dict.fromkeys(MODELS, 64)


def layout_of(widths: Mapping[str, int]) -> dict[str, slice]:
    """The columns of named parts that stand side by side."""
    ends = np.cumsum(list(widths.values())).tolist()
    return {name: slice(end - widths[name], end) for name, end in zip(widths, ends, strict=True)}


@dataclass(frozen=True)
class Vectors:
    """Every view side by side as bytes, each with the scale that gives it unit length again.

    `codes` is int8 (n, all dimensions), `scales` is (n, views), and `coarse` repeats each view's
    leading dimensions as float32, which BLAS scans at the speed of memory.
    """

    widths: Mapping[str, int]
    codes: np.ndarray
    scales: np.ndarray
    coarse: np.ndarray

    @classmethod
    def encode(cls, views: Mapping[str, View], raw: Mapping[str, np.ndarray]) -> "Vectors":
        codes, scales, coarse = [], [], []
        for name, view in views.items():
            rows = raw[name]
            # A model's row is all zero while its file cannot be read.
            unit = view.apply(rows) * (rows.any(1, keepdims=True) if name in MODELS else 1)
            code = np.rint(unit * (127 / np.abs(unit).max(1, keepdims=True, initial=1e-9)))
            codes.append(code.astype(np.int8))
            scales.append(1 / np.maximum(np.linalg.norm(code, axis=1, keepdims=True), 1))
            coarse.append(unit[:, : _COARSE.get(name, 0)])
        widths = {name: code.shape[1] for name, code in zip(views, codes, strict=True)}
        return cls(widths, *(np.hstack(parts) for parts in (codes, scales, coarse)))

    @cached_property
    def _columns(self) -> dict[str, slice]:
        return layout_of(self.widths)

    @cached_property
    def _coarse_columns(self) -> dict[str, slice]:
        return layout_of({name: min(n, _COARSE.get(name, 0)) for name, n in self.widths.items()})

    def layout(self, names: Sequence[str]) -> dict[str, slice]:
        if lacking := [name for name in names if name not in self.widths]:
            raise CbirError(
                f"This index has no {lacking[0]} vectors. Choose from {', '.join(self.widths)}, "
                "or add a model with `cbir index --model`."
            )
        return layout_of({name: self.widths[name] for name in names})

    def take(self, rows: np.ndarray | slice, layout: Mapping[str, slice]) -> np.ndarray:
        """Float32 rows with the views of `layout`, each of unit length."""
        codes, scales = self.codes[rows], self.scales[rows]
        taken = np.empty((len(codes), max(part.stop for part in layout.values())), np.float32)
        for number, name in enumerate(self.widths):
            if name in layout:
                part = taken[:, layout[name]]
                part[:] = codes[:, self._columns[name]]
                part *= scales[:, number, None]
        return taken

    def project(
        self, rows: np.ndarray, direction: np.ndarray, layout: Mapping[str, slice]
    ) -> np.ndarray:
        """`take(rows) @ direction`, in pieces that stay in the processor's cache."""
        per_view = np.zeros((self.codes.shape[1], len(self.widths)), np.float32)
        for number, name in enumerate(self.widths):
            if name in layout:
                per_view[self._columns[name], number] = direction[layout[name]]
        products = np.empty((len(rows), len(self.widths)), np.float32)
        for start in range(0, len(rows), 256):
            piece = self.codes.take(rows[start : start + 256], axis=0)
            np.matmul(piece.astype(np.float32), per_view, out=products[start : start + 256])
        return np.einsum("ij,ij->i", products, self.scales.take(rows, axis=0))

    def has_coarse(self, names: Iterable[str]) -> bool:
        return all(name in _COARSE for name in names)

    def scan(self, direction: np.ndarray, layout: Mapping[str, slice]) -> np.ndarray:
        """A rough `project` of every row, from the leading dimensions alone."""
        leading = np.zeros(self.coarse.shape[1], np.float32)
        for name, part in layout.items():
            columns = self._coarse_columns[name]
            leading[columns] = direction[part][: columns.stop - columns.start]
        return self.coarse @ leading
