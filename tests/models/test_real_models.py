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
    picture = Image.fromarray(data.astronaut())
    if name == "dinov2":  # Its publisher's processor takes the middle.
        picture = picture.resize((256, 256), Image.Resampling.BICUBIC).crop((16, 16, 240, 240))
    row = embed_images(MODELS[name], [picture])[0]
    # An error of this size in every component would be a cosine of 0.99.
    assert np.sqrt(np.mean((row[:12] - ASTRONAUT[name]) ** 2)) < 0.14 / np.sqrt(len(row))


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


@pytest.mark.parametrize("start", ["dinov2", "siglip2", "words"])
def test_a_small_thing_is_found_in_a_scene_and_located(photos, tmp_path, start):
    """Each scene is a grid of three by three pictures, and every third has one cat."""
    rng, places = np.random.default_rng(0), {}
    cats = [path for path in photos.paths if path.parent.name == "cat"]
    others = [path for path in photos.paths if path not in cats]
    (tmp_path / "scenes").mkdir()
    for number in range(30):
        cells, scene = list(rng.choice(others, 9)), Image.new("RGB", (450, 450))
        if number % 3 == 0:
            cells[cell := number // 3 % 9] = cats[number // 3]
            places[f"{number}.jpg"] = np.tile([cell % 3, cell // 3], 2) / 3 + [0, 0, 1 / 3, 1 / 3]
        for at, path in enumerate(cells):
            scene.paste(Image.open(path).resize((150, 150)), (at % 3 * 150, at // 3 * 150))
        scene.save(tmp_path / f"scenes/{number}.jpg")
    scenes = cbir.Collection(tmp_path / "scenes")
    scenes.update(model="siglip2" if start == "words" else start)
    if start == "words":
        search = scenes.search(text="a cat")
    else:
        search = scenes.search(scenes.root / "0.jpg", crop=places["0.jpg"])
    right = [hit for hit in search.results(9) if hit.path.name in places]
    assert len(right) >= 8
    centres = [(np.add(hit.box[:2], hit.box[2:]) / 2, places[hit.path.name]) for hit in right]
    assert sum(((box[:2] < x) & (x < box[2:])).all() for x, box in centres) >= 7
