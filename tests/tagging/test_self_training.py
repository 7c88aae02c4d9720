from types import SimpleNamespace

import numpy as np
from sklearn.kernel_ridge import KernelRidge

from cbir.learn.feedback import Layout
from cbir.tagging.examples import Examples
from cbir.tagging.model import TagModel
from cbir.tagging.settings import Settings


def test_unlabelled_pictures_improve_on_one_example_of_each_class():
    rng, codes = np.random.default_rng(0), np.arange(600) % 3
    vectors = rng.normal(size=(3, 64))[codes] + 1.6 * rng.normal(size=(600, 64))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    catalog = SimpleNamespace(
        rows=np.arange(600),
        layout=lambda: Layout({"color": 64}, {"color": "color"}),
        vectors=SimpleNamespace(take=lambda rows, layout: vectors[rows]),
    )
    examples = Examples(["a", "b", "c"], vectors[:3], codes[:3], {0: 0, 1: 1, 2: 2}, [])
    settings = Settings({"color": 1.0})
    labels = TagModel(catalog, examples, (), settings, None).labels(0)

    supervised = KernelRidge(alpha=1 / settings.C, kernel="rbf", gamma=settings.kernel.gamma)
    plain = supervised.fit(vectors[:3], np.eye(3)).predict(vectors).argmax(1)
    assert np.mean(labels == codes) > np.mean(plain == codes) + 0.05
