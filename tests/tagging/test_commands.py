import json
import re
import subprocess
import sys

import numpy as np
import pytest

from cbir import CbirError, svm
from cbir.cli import main
from cbir.tagging import Settings, Tagger, settings, settings_for, tune, tuning


@pytest.fixture
def cbir(photos, capfd):
    def run(command, *arguments):
        place = [photos.root, "--index-dir", photos.index_dir, "--examples", photos.root / "sorted"]
        return main([command, *map(str, [*place, *arguments])]), *capfd.readouterr()

    return run


@pytest.fixture
def badly_tuned(photos):
    """Every picture sorted, and settings under which nothing is like anything else."""
    for path in photos.paths[12:]:
        path.rename(photos.root / "sorted" / path.name.partition("-")[0] / path.name)
    photos.update(workers=1)
    bad = Settings({"color": 0.0, "texture": 1.0}, theta=(3.0,))
    settings.store(photos, photos.vectors()[1], bad)
    return bad


def test_tag_prints_what_the_library_gives(cbir, photos):
    status, out, err = cbir("tag", "--json", "--min-confidence", 1)
    tagger = Tagger(photos, photos.root / "sorted")
    tags = tagger.tags(min_confidence=1)
    assert status == 0
    assert json.loads(out) == [
        {"path": str(tag.path), "label": tag.label, "confidence": tag.confidence} for tag in tags
    ]
    assert sum(tag.label is None for tag in tags) == 24
    assert f"Cross-validated accuracy: {tagger.accuracy:.1%}" in err


def test_tag_follows_moves_and_keeps_corrections(cbir, photos):
    moved = photos.paths[-1].rename(photos.root / "moved.png")
    assert cbir("tag", "--correct", moved, "blue")[0] == 0
    assert f"blue\t1.0000\t{moved}" in cbir("tag", "--label", "blue")[1].splitlines()
    assert len(cbir("tag", "--least-certain", 3)[1].splitlines()) == 3


@pytest.mark.parametrize("arguments", [["--saved", "red"], ["--xmp"], ["--min-confidence", "nan"]])
def test_tag_refuses_what_makes_no_sense(cbir, arguments):
    status, out, err = cbir("tag", *arguments)
    assert (status, out) == (1, "")
    assert err.splitlines()[-1].startswith("cbir: ")


def test_tagging_by_default_needs_no_scikit_learn(photos):
    code = (
        "import sys, cbir, cbir.tagging; photos = cbir.Collection(*sys.argv[1:]);"
        "cbir.tagging.Tagger(photos, photos.root / 'sorted').tags();"
        "sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, photos.root, photos.index_dir], check=True)


@pytest.mark.parametrize(("tuner", "kernel"), list(zip(svm.TUNERS, svm.KERNELS, strict=True)))
def test_better_settings_are_stored_and_used(photos, badly_tuned, tuner, kernel):
    tagger = Tagger(photos, photos.root / "sorted")
    before = tagger.accuracy
    result = tune(photos, photos.root / "sorted", tuner=tuner, kernel=kernel, budget=16)
    assert result.stored
    assert result.after > result.before
    assert result.tuned_on + result.held_out == 36
    assert settings_for(photos) == result.settings
    assert tagger.accuracy > before


def test_settings_that_are_no_better_are_not_stored(cbir, photos, badly_tuned):
    best = tune(photos, photos.root / "sorted", tuner="grid")
    for arguments in (["--tuner", "grid"], ["--kernel", "tanh", "--budget", 1]):
        result = json.loads(cbir("tune", "--json", *arguments)[1])
        assert (result["before"], result["stored"]) == (best.after, False)
    assert settings_for(photos) == best.settings


@pytest.mark.parametrize(
    ("wins", "losses", "stored"), [(1, 0, False), (4, 0, False), (5, 0, True), (8, 2, False)]
)
def test_a_lead_that_could_be_chance_is_not_stored(
    cbir, photos, badly_tuned, monkeypatch, wins, losses, stored
):
    real = tuning.Dense.outputs
    mistakes = iter([slice(wins), slice(wins, wins + losses)])

    def outputs(solver, vectors):
        spoilt, wrong = real(solver, vectors), next(mistakes)
        spoilt[wrong] = np.roll(spoilt[wrong], 1, axis=1)
        return spoilt

    # The real outputs are flawless under any sane settings.
    start = Settings({"color": 0.5, "texture": 0.5}, C=5)
    settings.store(photos, photos.vectors()[1], start)
    monkeypatch.setattr(tuning.Dense, "outputs", outputs)
    out = cbir("tune")[1]
    assert (settings_for(photos) != start) == stored
    assert (f"Not stored: they put {wins} right and {losses} wrong" in out) != stored


def test_reset_brings_the_defaults_back(cbir, photos, badly_tuned):
    out = cbir("tune", "--kernel", "mixed")[1]
    assert "Stored" in out
    assert not re.search(r"\d{6}", out)
    cbir("tune", "--reset")
    assert settings_for(photos) == Settings({"color": 0.5, "texture": 0.5})


def test_too_few_pictures_to_tune_on(photos):
    for path in photos.paths[:12:2]:
        path.unlink()
    with pytest.raises(CbirError, match=r"too few.* 2 for each class, and 5 more.* at least 11"):
        tune(photos, photos.root / "sorted")
