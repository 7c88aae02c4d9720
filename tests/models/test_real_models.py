"""Both published models, through the public interface. Run with `pytest -m models`."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

import cbir
from cbir.features.models import MODELS, embed_images, embed_text
from cbir.places import sample_dir

pytestmark = pytest.mark.models

# Leading components of the unit vectors that `transformers` 5.27 gives in float32.
ASTRONAUT = {
    "dinov2": [
        -0.055, 0.0077, 0.0669, -0.0377, 0.0521, -0.0071,
        -0.0091, -0.029, -0.0281, 0.0283, 0.0564, -0.0002,
    ],
    "siglip2": [
        -0.0222, -0.0465, -0.0258, 0.003, 0.048, -0.0095,
        -0.0062, 0.0137, -0.0074, -0.0058, -0.0067, 0.0022,
    ],
}  # fmt: skip
RED_BUS = [
    -0.0052, -0.0392, -0.0193, -0.0189, 0.2978, -0.0064,
    0.0118, 0.0045, 0.0091, 0.0111, 0.0143, -0.0082,
]  # fmt: skip


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CBIR_HOME", str(tmp_path_factory.mktemp("home")))
        collection = cbir.Collection(sample_dir())
        for name in MODELS:
            collection.update(model=name)
        yield collection


def share_in(folder, hits):
    return np.mean([hit.path.parent.name == folder for hit in hits])


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize("name", MODELS)
def test_a_picture_matches_transformers(name):
    row = embed_images(MODELS[name], [Image.fromarray(data.astronaut())])[0]
    np.testing.assert_allclose(row[:12], ASTRONAUT[name], atol=0.2 / np.sqrt(len(row)))


@pytest.mark.usefixtures("photos")
def test_a_phrase_matches_transformers():
    np.testing.assert_allclose(embed_text("siglip2", "Red Bus")[:12], RED_BUS, atol=0.003)


@pytest.mark.parametrize("name", MODELS)
def test_stored_rows_find_their_own_subject(photos, name):
    rows = photos.features(name)
    assert rows.shape == (len(photos.paths), MODELS[name].dimensions)
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-3)
    subjects = np.array([path.parent.name for path in photos.paths])
    nearest = np.argsort(-rows @ rows.T)[:, 1:6]
    assert (subjects[nearest] == subjects[:, None]).mean() > 0.95


def test_an_outside_example_finds_its_subject(photos):
    grey_cat = Image.fromarray(data.chelsea()).convert("L")
    assert share_in("cat", photos.search(grey_cat).results(10)) >= 0.9


@pytest.mark.parametrize(
    ("text", "folder"),
    [("a cat", "cat"), ("CUP OF COFFEE", "coffee"), ("eine Rakete", "rocket"), ("кошка", "cat")],
)
def test_words_find_pictures(photos, text, folder):
    assert share_in(folder, photos.search(text=text).results(10)) >= 0.9


def test_marks_refine_a_text_search(photos):
    search = photos.search(text="a person")
    people = {"astronaut": [], "photographer": []}
    for path in photos.paths:
        people.get(path.parent.name, []).append(path)
    search.mark(relevant=people["photographer"][:3], irrelevant=people["astronaut"][:3])
    assert share_in("photographer", search.results(10)) >= 0.9


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize("text", ["<eos><pad>", "caf\udce9\0", "🐘" * 100_000], ids=len)
def test_odd_text_gives_a_unit_vector(text):
    assert np.linalg.norm(embed_text("siglip2", text)) == pytest.approx(1, abs=1e-5)
