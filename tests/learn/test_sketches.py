import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageEnhance

from cbir.duplicates import sketches as duplicates


def jpeg(image, quality):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file)


def trim(image, left, top, right, bottom):
    return image.crop(np.multiply([left, top, 1 - right, 1 - bottom], image.size * 2).tolist())


def developed(image):
    toned = ImageEnhance.Color(image.point(lambda v: 255 * (v / 255) ** 0.8)).enhance(1.15)
    return trim(toned, 0.01, 0.015, 0.01, 0.015)


EDITS = {
    "copied": lambda image: image,
    "resized": lambda image: image.reduce(3),
    "recompressed": lambda image: jpeg(image, 30),
    "trimmed": lambda image: trim(image, 0.02, 0.01, 0.01, 0),
    "developed": developed,
    "several": lambda image: jpeg(developed(image).reduce(2).rotate(90, expand=True), 70),
    **{pose.name: lambda image, pose=pose: image.transpose(pose) for pose in Image.Transpose},
}


def same(first, second):
    return np.array(
        [[duplicates.first_copies(np.stack([b, a]))[1] == 0 for b in second] for a in first]
    )


def kept_apart(sketches):
    alone = duplicates.first_copies(sketches).tolist() == list(range(len(sketches)))
    return alone and duplicates.group(sketches).tolist() == list(range(len(sketches)))


@pytest.fixture(scope="module")
def edited(describe, photos):
    return {name: describe(map(edit, photos))["sketch"] for name, edit in EDITS.items()}


@pytest.mark.parametrize("edit", EDITS)
def test_a_copy_is_the_same_as_its_original_alone(described, edited, edit):
    assert np.array_equal(same(described["sketch"], edited[edit]), np.eye(8))
    assert np.array_equal(same(edited[edit], described["sketch"]), np.eye(8))


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.permutations(range(8 * len(EDITS))))
def test_groups_are_the_originals_in_any_order(edited, order):
    labels = duplicates.group(np.vstack(list(edited.values()))[order])
    origins = [row % 8 for row in order]
    assert labels.tolist() == [origins.index(origin) for origin in origins]


def test_copies_are_found_in_a_crowd(described, edited):
    crowd = np.random.default_rng(0).random((4000, described["sketch"].shape[1]))
    sketches = np.vstack([described["sketch"], crowd, edited["several"]], dtype=np.float16)
    assert duplicates.group(sketches).tolist() == [*range(4008), *range(8)]


def test_hundreds_of_copies_make_one_group(described):
    sketches = described["sketch"][:1].repeat(900, 0)
    sketches[450:] += np.random.default_rng(0).normal(0, 3e-4, sketches[450:].shape)
    assert not duplicates.group(sketches).any()


def test_flat_pictures_match_only_their_own_colour(describe):
    colours = ["black", "white", "#808080", "#828282", "#808084", "red", "#f00000", "blue"]
    large, small = (
        describe([Image.new("RGB", size, colour) for colour in colours])["sketch"]
        for size in [(300, 200), (40, 60)]
    )
    assert kept_apart(large)
    assert np.array_equal(same(large, small), np.eye(len(colours)))


def test_near_flat_pictures_stay_apart(describe):
    rng = np.random.default_rng(0)
    planes = [rng.normal(128, 8, (128, 128)) for _ in range(4)]
    ends = [(100, 140), (60, 200), (150, 190), (0, 30)]
    planes += [np.tile(np.linspace(*end, 128), (128, 1)) for end in ends]
    assert kept_apart(describe([Image.fromarray(p.astype(np.uint8)) for p in planes])["sketch"])


def test_pages_of_different_text_stay_apart(describe):
    rng, pages = np.random.default_rng(0), [Image.new("RGB", (400, 500), "white") for _ in range(8)]
    for page in pages:
        lines = ["".join(rng.choice(list("etaoinshrdlmw   "), 60)) for _ in range(30)]
        ImageDraw.Draw(page).text((30, 30), "\n".join(lines), "black")
    assert kept_apart(describe(pages)["sketch"])


def test_a_burst_stays_apart(describe, photos):
    for photo in photos[:5]:
        still = photo.resize((400, 400))
        moved = still.copy()
        moved.paste(still.crop((150, 150, 250, 260)), (170, 150))
        frames = [
            trim(still, 0.03, 0, 0, 0),
            trim(still, 0, 0, 0.03, 0),
            trim(moved, 0.03, 0, 0, 0),
        ]
        assert kept_apart(describe(frames)["sketch"])


def test_a_shared_vignette_makes_no_copy(describe, photos):
    glow = np.outer(np.hanning(128), np.hanning(128))[..., None]
    faint = [np.asarray(photo.resize((128, 128))) / 4 for photo in photos[:6]]
    lit = [(60 + 15 * number) * glow + 4 * number + each for number, each in enumerate(faint)]
    assert kept_apart(describe([Image.fromarray(each.astype(np.uint8)) for each in lit])["sketch"])


def test_black_and_white_is_another_picture(describe, photos):
    assert kept_apart(describe([photos[1], photos[1].convert("L")])["sketch"])


def test_nothing_to_compare(described):
    sketches = described["sketch"]
    assert duplicates.group(sketches[:0]).shape == (0,)
    assert duplicates.group(sketches[:1]).tolist() == [0]
    assert duplicates.first_copies(sketches[:0]).shape == (0,)
