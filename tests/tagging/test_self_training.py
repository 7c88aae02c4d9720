from types import SimpleNamespace

import numpy as np
from sklearn.kernel_ridge import KernelRidge

from cbir.learn.feedback import Layout
from cbir.tagging.examples import Examples
from cbir.tagging.model import TagModel
from cbir.tagging.settings import Settings

CODES = np.arange(600) % 3
SETTINGS = Settings({"color": 1.0})


def trained(noise, known, seed=0):
    """Three noisy clusters, of which the first `known` points are the examples."""
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(3, 64))[CODES] + noise * rng.normal(size=(600, 64))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    catalog = SimpleNamespace(
        rows=np.arange(600),
        layout=lambda: Layout({"color": 64}, {"color": "color"}),
        regions_in=lambda layout: None,
        vectors=SimpleNamespace(take=lambda rows, layout: vectors[rows]),
    )
    places = {row: row for row in range(known)}
    examples = Examples(["a", "b", "c"], vectors[:known], CODES[:known], places, [])
    return vectors, TagModel(catalog, examples, (), SETTINGS, None, label_all=True)


def test_unlabelled_pictures_improve_on_one_example_of_each_class():
    vectors, model = trained(1.6, 3)
    supervised = KernelRidge(alpha=1 / SETTINGS.C, kernel="rbf", gamma=SETTINGS.kernel.gamma)
    plain = supervised.fit(vectors[:3], np.eye(3)).predict(vectors).argmax(1)
    assert np.mean(model.labels(0) == CODES) > np.mean(plain == CODES) + 0.05


def test_self_training_does_not_make_it_overconfident():
    found = [trained(4, 15, seed)[1].predictions for seed in range(8)]
    excess = [np.mean(each.confidence - (each.best == CODES)) for each in found]
    assert -0.1 < np.mean(excess) < 0.01
