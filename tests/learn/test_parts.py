import numpy as np
import pytest

from cbir.features import regions
from cbir.learn import parts


def crop(image, left, top, width, height):
    return image.crop(np.multiply([left, top, left + width, top + height], image.size * 2).tolist())


def find(part, among):
    return parts.find_part(
        part["regions"][0], part["blocks"][0], among["regions"], among["blocks"].__getitem__
    )


@pytest.mark.parametrize(
    "box", [(0, 0, 0.5, 0.5), (0.31, 0.13, 0.4, 0.63), (0.3, 0.6, 0.7, 0.36), (0, 0, 1, 1)]
)
def test_a_crop_finds_its_source(describe, photos, described, box):
    for row, photo in enumerate(photos):
        assert find(describe([crop(photo, *box)]), described).argmax() == row


def test_a_pasted_object_is_found_wherever_it_is(describe, photos):
    cat, scenes = photos[2], [photo.resize((400, 400)) for photo in photos[3:] * 2]
    for scene, corner in zip(scenes, [(0, 0), (200, 30), (90, 220)], strict=False):
        scene.paste(cat.resize((190, 170)), corner)
    assert set(np.argsort(-find(describe([cat]), describe(scenes)))[:3]) == {0, 1, 2}


def test_the_source_survives_the_shortlists(describe, photos, described):
    rows = np.random.default_rng(0).integers(1, len(photos), 2500)
    rows[2222] = 0
    among = {name: field[rows] for name, field in described.items()}
    part = describe([crop(photos[0], 0.2, 0.1, 0.5, 0.5)])
    scores = find(part, among)
    assert np.isfinite(scores).all()
    assert scores.argmax() == 2222
    assert find(part, {name: field[:0] for name, field in among.items()}).shape == (0,)


def test_window_costs_equal_a_plain_search(described):
    blocks = described["blocks"]
    half = blocks.shape[-1] // 2
    small = blocks[0, :, 2 : 2 + half, 3 : 3 + half]
    spans = np.array([(start / half / 2, 0.5) for start in range(half + 1)])
    found = parts._window_costs(small.repeat(2, 1).repeat(2, 2), blocks[1:8], spans)
    windows = np.lib.stride_tricks.sliding_window_view(blocks[1:], (half, half), (2, 3))
    gaps = (windows.astype(float) - small[:, None, None])[:, :-1]
    squares = ((gaps * parts._PLANE_WEIGHTS[..., None, None]) ** 2).sum(1).mean((3, 4))
    assert found == pytest.approx(np.sqrt(squares.min((1, 2)) * 0.25**-0.3), rel=1e-3)


def test_sub_images_start_with_the_whole_picture(described):
    planes = described["blocks"][:, :-1].astype(float)
    windows = regions.sub_images(described)
    for index, window in (0, planes), (1, planes[..., 2:10, 2:10]), (3, planes[..., :8, 4:]):
        expected = np.hstack([window.mean((2, 3)), window.std((2, 3))])
        assert windows[:, index] == pytest.approx(expected, abs=2e-3)
