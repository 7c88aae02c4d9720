"""Fit the kernel's parameters and the mix of views to a labelled collection."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from cbir.arguments import check_choice
from cbir.collection import Collection
from cbir.errors import CbirError
from cbir.index.report import Progress, Skipped
from cbir.learn.mix import fixed_mix
from cbir.places import AnyPath
from cbir.svm.kernels import KERNELS, definite_gram
from cbir.svm.labels import stratified_order
from cbir.svm.objectives import leave_one_out_problem, search_box
from cbir.svm.tuners import TUNERS
from cbir.tagging.examples import gather, in_folders
from cbir.tagging.settings import Settings, settings_for, start_kernel, store
from cbir.tagging.solvers import Dense, TrainingSet
from cbir.tagging.vectors import layout_of

DEFAULT_TUNER = "random"
DEFAULT_BUDGET = 64
_MOST_TUNED_ON = 1000
_MOST_HELD_OUT = 5000
_FEWEST_HELD_OUT = 5


@dataclass(frozen=True)
class Tuning:
    """Accuracies on `held_out` pictures that the tuner never saw, with the settings that were
    in use and with the `settings` it found. Only the latter got `wins` of them right, and
    only the former `losses`. The settings were `stored` if that lead is beyond chance."""

    before: float
    after: float
    wins: int
    losses: int
    stored: bool
    settings: Settings
    tuned_on: int
    held_out: int
    skipped: list[Skipped]


def tune(
    photos: Collection,
    examples: AnyPath | None = None,
    *,
    tuner: str = DEFAULT_TUNER,
    kernel: str = "rbf",
    budget: int = DEFAULT_BUDGET,
    progress: Progress | None = None,
) -> Tuning:
    """Tune on the class folders in `examples`, or else on the collection's own.

    The tuner may try `budget` settings, each scored by leave-one-out on at most half of the
    pictures. The others decide whether to store the best. The split is the same for the same
    examples, so after many calls the stored settings flatter it; with other examples, the
    settings in use may have been tuned on pictures that are now held out.
    """
    check_choice("tuner", tuner, TUNERS)
    check_choice("kernel", kernel, KERNELS)
    if not isinstance(budget, int) or budget < 1:
        raise CbirError(f"The budget is a whole number of settings to try, not {budget!r}.")
    catalog, folder = photos.index.searchable(), photos.root if examples is None else examples
    remedy = f"Put each class's pictures in its own sub-folder of {folder}."
    labelled = gather(catalog, in_folders(photos.index, catalog, folder), (), remedy)
    classes, layout = len(labelled.classes), layout_of(catalog)
    order = stratified_order(labelled.codes, np.random.default_rng(0))
    train, test = np.split(order, [max(min(len(order) // 2, _MOST_TUNED_ON), 2 * classes)])
    test = test[:_MOST_HELD_OUT]
    if len(test) < _FEWEST_HELD_OUT:
        raise CbirError(
            f"{len(order)} distinct pictures in {classes} classes are too few. Tuning needs 2 for "
            f"each class, and {_FEWEST_HELD_OUT} more to check the result: "
            f"give at least {2 * classes + _FEWEST_HELD_OUT}."
        )
    vectors, codes = labelled.vectors[train], labelled.codes[train]
    default_mix, start = fixed_mix(layout, None), start_kernel(kernel)

    def settings_at(point: np.ndarray) -> Settings:
        """A point is log C, the kernel's theta, and the log boost of each view but the first."""
        log_c, theta, boosts = np.split(point, [1, 1 + len(start.theta)])
        weights = np.array(list(default_mix.values())) * 10 ** np.append(0, boosts)
        mix = fixed_mix(layout, dict(zip(default_mix, weights.tolist(), strict=True)))
        return Settings(mix, float(10 ** log_c[0]), kernel, tuple(theta.tolist()))

    tried = itertools.count(1)

    def gram_at(point: np.ndarray) -> np.ndarray:
        if progress:
            progress("Tuning", next(tried), budget)
        settings = settings_at(point)
        return definite_gram(settings.kernel, settings.embed(vectors, layout))

    def is_right(settings: Settings) -> np.ndarray:
        training = TrainingSet(settings.embed(vectors, layout), codes, np.ones(len(codes)), classes)
        solver = Dense(settings.kernel, settings.C, training)
        outputs = solver.outputs(settings.embed(labelled.vectors[test], layout))
        return outputs.argmax(1) == labelled.codes[test]

    bounds = np.vstack([search_box(start, decades=1), *[(-1, 1)] * (len(default_mix) - 1)])
    found = settings_at(
        TUNERS[tuner](leave_one_out_problem(gram_at, bounds, codes), budget, 0).point
    )
    before, after = is_right(settings_for(photos)), is_right(found)
    wins, losses = int(np.sum(after & ~before)), int(np.sum(before & ~after))
    # McNemar's test: by chance alone, the lead has a variance of wins + losses.
    stored = wins - losses > 2 * math.sqrt(wins + losses)
    if stored:
        store(photos, catalog.layout(), found)
    accuracies = float(before.mean()), float(after.mean())
    return Tuning(*accuracies, wins, losses, stored, found, len(train), len(test), labelled.skipped)
