import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import sqrtm

from cbir.features.pooling import Pooling, matrix_root


def test_pools_to_the_weighted_mean_and_the_root_of_the_covariance():
    rng = np.random.default_rng(0)
    maps = rng.random((1, 5, 200), np.float32)
    maps[:, 1] += maps[:, 0]
    weights = rng.random(200, np.float32)
    root = sqrtm(np.cov(maps[0], aweights=weights, bias=True))
    expected = np.r_[np.average(maps[0], 1, weights), root[np.triu_indices(5)]]
    np.testing.assert_allclose(Pooling.of(5)(maps, weights)[0], expected, atol=1e-3)


def test_the_root_of_a_tiny_eigenvalue_stays_tiny_and_of_zero_is_zero():
    roots = matrix_root(np.array([np.diag([1, 1e-6]), np.zeros((2, 2))], np.float32))
    np.testing.assert_allclose(roots, [np.diag([1, 0]), np.zeros((2, 2))], atol=1e-4)


@settings(max_examples=15)
@given(st.permutations(range(6)), st.permutations(range(6)))
def test_any_chain_of_symmetries_leaves_the_result_alone(first, second):
    maps = np.random.default_rng(0).random((2, 6, 50), np.float32)
    weights = np.ones(50, np.float32)
    pooling = Pooling.of(6, np.array(first), np.array(second))
    pooled = pooling(maps, weights)
    assert pooled.shape == (2, pooling.size)
    for moved in maps[:, first], maps[:, second], maps[:, first][:, second]:
        np.testing.assert_allclose(pooling(moved, weights), pooled, atol=1e-5)


def test_only_exchanged_statistics_are_merged():
    # Swapping two of three channels leaves two means, two variances and two covariances.
    assert Pooling.of(3, np.array([1, 0, 2])).size == 6
