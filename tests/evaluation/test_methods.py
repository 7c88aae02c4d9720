import numpy as np
import pytest
from PIL import Image
from scipy import stats

from cbir import CbirError
from cbir.evaluation.baselines import Baseline, rocchio, textbook_features
from cbir.evaluation.methods import parse_methods, starts_of


def test_descriptions_become_search_options():
    methods = parse_methods(["classic:selector=top,features=color+texture", "mix=color=2+texture"])
    assert [method.options for method in methods.values()] == [
        {"method": "classic", "selector": "top"},
        {"features": ["color", "texture"]},
        {"mix": {"color": 2, "texture": 1}},
    ]


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        ("", "at least one"),
        ("best", "no method called 'best'"),
        ("speed=1", "no option of a method"),
        ("learner=magic", "no learner called"),
        ("mix=color=lots", "Write a mix"),
        ("textbook:selector=top", "is fixed"),
    ],
)
def test_a_bad_description_names_its_cause(description, cause):
    with pytest.raises(CbirError, match=cause):
        parse_methods([description])


def test_plain_baselines_take_the_models_raw_vectors(sample, monkeypatch):
    methods = parse_methods(["plain-svm"])
    with pytest.raises(CbirError, match="model="):
        starts_of(sample, methods, None, None)
    vectors = np.eye(len(sample.paths))
    monkeypatch.setattr(sample, "features", {"dinov2": vectors}.get)
    assert starts_of(sample, methods, "dinov2", None)["plain-svm"].vectors is vectors


def test_rocchio_moves_away_from_what_is_irrelevant():
    vectors = np.array([[1, 0], [0.9, 0.4], [0.8, -0.5], [0.7, 0.7]])
    search = Baseline(["query", "near", "far", "wrong"], vectors, rocchio)("query")
    assert [hit.path for hit in search.results(2)] == ["near", "far"]
    search.mark([], ["wrong"])
    assert [hit.path for hit in search.results(9)] == ["far", "near"]


def test_textbook_features_have_their_reference_values(sample, tmp_path):
    hsv = np.asarray(Image.open(sample.paths[0]).convert("HSV")).reshape(-1, 3) / 255
    moments = [hsv.mean(0), hsv.std(0), np.cbrt(stats.moment(hsv, 3))]
    assert textbook_features(sample.paths[0])[:9] == pytest.approx(np.ravel(moments))
    # An orthonormal wavelet doubles a constant at each level, and leaves no detail.
    Image.new("L", (64, 64), 255).save(tmp_path / "white.png")
    assert textbook_features(tmp_path / "white.png")[9:] == pytest.approx([8] + [0] * 19, abs=1e-9)
    with pytest.raises(CbirError, match="Leave out that method"):
        textbook_features(tmp_path / "absent.heic")
