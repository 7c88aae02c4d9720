import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, normalize

from cbir.features.look import FIELDS
from cbir.features.views import View, fit_view

WIDTHS = {name: width for name, (width,) in FIELDS.items()} | {"dinov2": 384}


def noise(count, name, seed=0):
    return np.random.default_rng(seed).normal(size=(count, WIDTHS[name])).astype(np.float16)


def clustered(seed):
    """300 colour rows of 10 kinds, which 40 directions of nuisance blur."""
    rng = np.random.default_rng(seed)
    kinds = np.arange(300) % 10
    causes = np.hstack([1.5 * rng.normal(size=(10, 6))[kinds], rng.normal(size=(300, 40))])
    return causes @ rng.normal(size=(46, WIDTHS["color"])), kinds


def precision(vectors, kinds):
    nearest = np.argsort(9 * np.eye(len(kinds)) - vectors @ vectors.T)[:, :20]
    return np.mean(kinds[nearest] == kinds[:, None])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", WIDTHS)
@settings(max_examples=5)
@given(st.integers(1, 20), st.integers(1, 8))
def test_any_sample_gives_unit_rows(name, distinct, repeats):
    raw = np.repeat(noise(distinct, name), repeats, axis=0)
    vectors = fit_view(name, raw).apply(np.vstack([raw, noise(3, name, seed=1)]))
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("count", [2, 3, 4, 9, 140])
def test_different_rows_stay_different(count):
    raw = noise(count, "color")
    vectors = fit_view("color", raw).apply(raw)
    assert (vectors @ vectors.T - np.eye(count)).max() < 0.9999


def test_a_view_is_repeatable_and_survives_saving(tmp_path):
    raw = noise(50, "texture")
    untouched = raw.copy()
    np.savez(tmp_path / "view.npz", **dataclasses.asdict(fit_view("texture", raw)))
    with np.load(tmp_path / "view.npz") as arrays:
        loaded = View(**arrays)
    np.testing.assert_array_equal(loaded.apply(raw), fit_view("texture", raw).apply(raw))
    np.testing.assert_array_equal(raw, untouched)


def test_dimensions_come_by_falling_variance():
    raw, _ = clustered(0)
    variances = fit_view("color", raw).apply(raw).var(0)
    assert np.all(np.diff(variances) < 1e-5)


def test_the_classic_view_is_standardisation():
    raw = noise(100, "classic") * np.linspace(0.5, 5, WIDTHS["classic"])
    ours, theirs = (
        fit_view("classic", raw).apply(raw),
        normalize(StandardScaler().fit_transform(raw)),
    )
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-3)


def test_kinds_stand_out_more_than_after_pca():
    raw, kinds = clustered(0)
    plain = precision(normalize(PCA(46).fit_transform(raw)), kinds)
    assert precision(fit_view("color", raw).apply(raw), kinds) > plain + 0.05


def test_bursts_of_one_shot_do_not_spoil_the_view():
    raw, kinds = clustered(0)
    bursts = np.repeat(raw, 10, axis=0)
    bursts += np.random.default_rng(1).normal(0, 0.3, bursts.shape)
    alone = precision(fit_view("color", raw).apply(raw), kinds)
    assert precision(fit_view("color", bursts).apply(raw), kinds) > alone - 0.03
