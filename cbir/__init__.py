"""Image search that learns what you mean."""

import importlib
from typing import TYPE_CHECKING, Any

from cbir.errors import CbirError

if TYPE_CHECKING:
    from cbir.collection import Collection
    from cbir.index.hits import Hit
    from cbir.search.filters import Filter
    from cbir.search.search import Search

__all__ = ["CbirError", "Collection", "Filter", "Hit", "Search"]

_HOMES = {
    "Collection": "cbir.collection",
    "Filter": "cbir.search.filters",
    "Hit": "cbir.index.hits",
    "Search": "cbir.search.search",
}


def __getattr__(name: str) -> Any:
    # On first use, so that `cbir --help` and the workers load only what they need.
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    if name == "svm":
        return importlib.import_module("cbir.svm")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("cbir")
    raise AttributeError(f"module 'cbir' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "svm"]
