import pytest
from hypothesis import settings

import cbir
from cbir.places import sample_dir
from folders import InlineBackend, fill

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """No test may see or touch the user's indexes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CBIR_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CBIR_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    photos = cbir.Collection(sample_dir(), tmp_path_factory.mktemp("sample"))
    photos.update()
    return photos


@pytest.fixture
def backend(monkeypatch):
    """Extract in this process, which is quicker and lets a test count the work."""
    inline = InlineBackend()
    monkeypatch.setattr("cbir.index.pipeline.LocalBackend", lambda size=None: inline)
    return inline


@pytest.fixture
def folder(tmp_path):
    return fill(tmp_path / "photos")


@pytest.fixture
def photos(folder, home, backend):
    collection = cbir.Collection(folder)
    collection.update()
    backend.extracted.clear()
    return collection
