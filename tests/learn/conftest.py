import numpy as np
import pytest
from PIL import Image
from skimage import data

from cbir.features import look, regions
from cbir.features.oklab import oklab


@pytest.fixture(scope="session")
def describe():
    def rows(images):
        return regions.describe(oklab(np.stack([look.square(i.convert("RGB")) for i in images])))

    return rows


@pytest.fixture(scope="session")
def photos():
    """Distinct pictures that ship inside scikit-image's wheel."""
    names = ["astronaut", "coffee", "chelsea", "rocket", "camera", "coins", "brick", "grass"]
    return [Image.fromarray(getattr(data, name)()).convert("RGB") for name in names]


@pytest.fixture(scope="session")
def described(describe, photos):
    return describe(photos)
