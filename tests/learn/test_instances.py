"""Bags of regions: partial matching, multiple-instance learning, and boxes."""

from dataclasses import replace

import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score, average_precision_score

from cbir.features.models import packing, segment
from cbir.features.models.segment import unit
from cbir.features.views import fit_region_view
from cbir.learn import instances, lssvm
from cbir.learn.feedback import Bags, Feedback, Layout, join, project
from cbir.learn.kernel import MixedKernel
from cbir.learn.learners import as_learner
from cbir.learn.mix import default_mix
from cbir.learn.regions import locate, partial_matches, weights_in_box
from cbir.learn.trust import trust_in_looks

LAYOUT = Layout({"model": 16}, {"model": "subject"}).with_regions("regions", 32)


def codes_of(vectors):
    return np.rint(127 * unit(vectors)).astype(np.int8)


def scenes(count=300):
    """Every sixth picture holds the thing, in one of its nine regions. Nothing else tells."""
    rng = np.random.default_rng(0)
    regions, where = rng.normal(size=(count, 9, 32)), rng.integers(1, 9, count)
    wanted = np.arange(count) % 6 == 0
    regions[wanted, where[wanted]] += 1.5 * rng.normal(size=32)
    regions[:, 0] = regions[:, 1:].mean(1)
    shared = unit(rng.normal(size=(count, 16))).astype(np.float32)
    return Bags(codes_of(regions), None, shared), wanted, where


def marked(bags, wanted, count=48):
    labels = np.where(wanted[1:count], 1.0, -1.0)
    return Feedback(LAYOUT, bags[:1], bags[1:count], labels, bags[200:])


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 3))
def test_partial_matching_is_pots_partial_transport(seed, count):
    rng = np.random.default_rng(seed)
    examples, codes = unit(rng.normal(size=(count, 5, 8))), codes_of(rng.normal(size=(4, 6, 8)))
    masses = rng.dirichlet(np.ones(5), count)
    expected = [
        np.mean(
            [
                ot.partial.partial_wasserstein2(a, np.ones(6), 2 - x @ bag.T / 127, a.sum() - 1e-9)
                for x, a in zip(examples, masses, strict=True)
            ]
        )
        for bag in codes
    ]
    np.testing.assert_allclose(2 - partial_matches(examples, masses, codes), expected, atol=1e-4)


@pytest.mark.parametrize("learner", ["lssvm", "csvm", "rocchio"])
def test_marks_on_whole_pictures_teach_which_region_was_meant(learner):
    bags, wanted, where = scenes()
    feedback, chosen = instances.choose_instances(marked(bags, wanted))
    assert np.mean(chosen[:-1][wanted[1:48]] == where[1:48][wanted[1:48]]) > 0.8
    model, rest = as_learner(learner)(feedback), slice(48, 200)
    assert average_precision_score(wanted[rest], model.score(bags[rest])) > 0.98
    whole = as_learner(learner)(replace(feedback, marked=bags[1:48].at(0), examples=bags[:1].at(0)))
    assert average_precision_score(wanted[rest], whole.score(bags[rest].at(0))) < 0.88


def test_held_out_directions_equal_a_fit_without_the_picture():
    feedback, _ = instances.choose_instances(marked(*scenes()[:2], count=8))
    labelled, labels = feedback.labelled()
    kernel = MixedKernel.of(LAYOUT, default_mix(feedback))
    vectors = join(labelled, feedback.background).vectors.astype(float)
    targets = np.r_[labels + 1, np.zeros(100)]
    ridge = np.r_[np.full(8, lssvm.RIDGE), np.full(100, lssvm.BACKGROUND_RIDGE)]
    for left_out, found in enumerate(instances._held_out_directions(feedback)):
        x, y, noise = (np.delete(each, left_out, 0) for each in (vectors, targets, ridge))
        alpha = np.linalg.solve(kernel(x, x) + np.diag(noise), y)
        np.testing.assert_allclose(found, (alpha @ x * kernel.weights)[16:], atol=1e-4)


def test_projection_in_pieces_is_the_plain_product():
    rng = np.random.default_rng(0)
    codes, direction = codes_of(rng.normal(size=(900, 17, 24))), rng.normal(size=24)
    np.testing.assert_allclose(project(codes, direction), codes @ direction / 127, atol=1e-5)


def test_segments_are_scikit_learns_ward_clusters():
    tokens = np.random.default_rng(0).normal(size=(8, 8, 12)).astype(np.float32)
    points = np.c_[unit(tokens).reshape(64, -1), np.argwhere(np.ones((8, 8))) * 0.3 / 8]
    expected = AgglomerativeClustering(16, linkage="ward").fit_predict(points)
    assert adjusted_rand_score(expected, segment.segment(tokens).ravel()) == 1


def test_a_regions_box_is_that_of_its_largest_piece():
    numbers = np.zeros((4, 8), int)
    numbers[1:3, 4:7] = numbers[0, 0] = 1
    assert segment.bounding_boxes(numbers)[1].tolist() == [0.5, 0.25, 0.875, 0.75]


def test_a_box_grows_over_good_regions_that_adjoin_the_best():
    boxes = np.array([[(x / 8, 0.2, (x + 1) / 8, 0.6) for x in range(8)]])
    box, taken = locate(np.array([[0, 1, 0.9, 0, 0, 0, 0.95, 0]]), boxes)
    assert (box.tolist(), np.flatnonzero(taken).tolist()) == ([[0.125, 0.2, 0.375, 0.6]], [1, 2])


def test_a_box_stands_for_the_region_inside_it_and_not_for_the_background():
    numbers = np.zeros((16, 16), int)
    numbers[2:5, 10:13] = 1
    assert weights_in_box(numbers, (0.5, 0, 1, 0.5), 3)[1] > 0.75
    assert weights_in_box(numbers, (0.01, 0.9, 0.011, 0.901), 3).tolist() == [1, 0, 0]


@pytest.mark.parametrize("copies", [1, 8])
def test_the_region_view_keeps_what_recurs_even_among_copies(copies):
    rng = np.random.default_rng(0)
    kinds = rng.integers(40, size=(256 // copies, 16))
    raw = np.concatenate([rng.normal(size=(40, 12))[kinds], rng.normal(size=(*kinds.shape, 36))], 2)
    raw[..., 12:] *= 0.6
    view = fit_region_view(raw.repeat(copies, 0) + rng.normal(0, 0.02, (256, 16, 48)))
    same = kinds.ravel()[:300, None] == kinds.ravel()[:300]
    before, after = (
        x @ x.T
        for x in (unit(raw).reshape(-1, 48)[:300], view.apply(unit(raw).reshape(-1, 48)[:300]))
    )
    assert after[same].mean() > before[same].mean() + 0.1


def test_colour_is_trusted_where_it_goes_with_the_subject():
    rng, classes = np.random.default_rng(0), np.arange(800) % 10
    related = [unit(rng.normal(size=(10, 16))[classes] + rng.normal(size=(800, 16))) for _ in "ab"]
    sample = np.hstack([*related, unit(rng.normal(size=(800, 16)))]).astype(np.float32)
    kinds = {"model": "subject", "color": "color", "texture": "texture"}
    trust = trust_in_looks(Layout(dict.fromkeys(kinds, 16), kinds), sample)
    assert trust["color"] > 1 > 0.5 > trust["texture"]


@settings(max_examples=20)
@given(st.integers(0, 999), st.sampled_from([0, 0.3, 3]))
def test_packed_regions_come_back_within_an_eighth_of_their_spread(seed, spread):
    rng = np.random.default_rng(seed)
    regions = unit(rng.normal(size=128) + spread * rng.normal(size=(16, 128)))
    [found] = packing.unpack(**{name: x[None] for name, x in packing.pack(regions).items()})
    assert np.linalg.norm(found - regions) < np.linalg.norm(regions - regions.mean(0)) / 8 + 2e-3
