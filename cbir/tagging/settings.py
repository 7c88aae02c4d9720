"""The kernel that tagging and the map use: the default, or what `tune` stored."""

from dataclasses import asdict, dataclass

import numpy as np

from cbir.collection import Collection
from cbir.learn.feedback import Layout
from cbir.learn.kernel import MixedKernel
from cbir.learn.mix import DEFAULT_WEIGHTS, fixed_mix
from cbir.svm.kernels import KERNELS, Kernel

_KEY = "tuned"
DEFAULT_GAMMA = 0.75
DEFAULT_C = 30.0


@dataclass(frozen=True)
class Settings:
    """`mix` has the shares of colour, texture and subject, as `Collection.search` takes them.

    `theta` is that of the kernel called `kernel_name` in `cbir.svm.KERNELS`.
    """

    mix: dict[str, float]
    C: float = DEFAULT_C
    kernel_name: str = "rbf"
    theta: tuple[float, ...] = (float(np.log10(DEFAULT_GAMMA)),)

    @property
    def kernel(self) -> Kernel:
        return start_kernel(self.kernel_name).with_theta(np.array(self.theta))

    def embed(self, vectors: np.ndarray, layout: Layout) -> np.ndarray:
        """Unit rows in which each view counts by its share."""
        return MixedKernel.of(layout, self.mix).embed(vectors)


def start_kernel(name: str) -> Kernel:
    """The kernel with each gamma at 1, which suits unit vectors."""
    return KERNELS[name]().scaled_to(np.array([[1.0], [-1.0]]))


def settings_for(photos: Collection) -> Settings:
    """The tuned settings, unless a model has been added or dropped since; else the defaults."""
    catalog, stored = photos.index.searchable(), photos.index.preference(_KEY)
    layout = catalog.layout()
    if stored and stored["views"] == list(layout):
        return Settings(**stored["settings"] | {"theta": tuple(stored["settings"]["theta"])})
    return Settings(fixed_mix(layout, DEFAULT_WEIGHTS | catalog.trust(layout)))


def store(photos: Collection, layout: Layout, settings: Settings) -> None:
    photos.index.set_preference(_KEY, {"views": list(layout), "settings": asdict(settings)})


def forget_tuning(photos: Collection) -> None:
    """Go back to the default settings."""
    photos.index.set_preference(_KEY, None)
