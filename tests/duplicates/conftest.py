import pytest
from PIL import Image
from skimage import data

import cbir


@pytest.fixture(scope="session")
def scenes():
    """Distinct photos that ship inside scikit-image's wheel."""
    names = ["astronaut", "coffee", "chelsea", "rocket"]
    return [Image.fromarray(getattr(data, name)()).resize((480, 320)) for name in names]


@pytest.fixture
def library(tmp_path, backend):
    """Takes {name: bytes or image}, and returns the updated collection."""

    def build(files):
        for name, content in files.items():
            (path := tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                path.write_bytes(content)
            else:
                content.save(path, quality=90)
        photos = cbir.Collection(tmp_path / "photos", tmp_path / "index")
        photos.update()
        return photos

    return build
