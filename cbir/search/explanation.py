"""Why a picture matches: the regions that ranked it, paired with those of a picture that taught."""

import numpy as np

from cbir.errors import CbirError
from cbir.features.models.segment import REGIONS
from cbir.index.records import Picture
from cbir.index.regions import RegionVectors
from cbir.labels.label import Label
from cbir.learn import emd
from cbir.learn.feedback import CODE_SCALE
from cbir.search import boxes, teaching
from cbir.search.ranking import Ranking

# Lighter flows are left out.
_LEAST_MASS = 0.01


def explain(ranking: Ranking, row: int) -> tuple[Picture, emd.Explanation]:
    right = [label.picture for label in ranking.marks if label.answer == "relevant"]
    if not (ranking.examples or right):
        raise CbirError("There is no picture to compare with yet. Mark one as relevant.")
    if regions := boxes.ranking_regions(ranking):
        return _by_subject(ranking, regions, np.array([row]))
    catalog, names, sources = ranking.catalog, ("regions", "blocks"), ranking.examples or right
    own = [catalog.features(name, np.array([row]))[0] for name in names]
    theirs = [catalog.features_of(sources, name) for name in names]
    found = [emd.explain(*each, *own) for each in zip(*theirs, strict=True)]
    return min(zip(sources, found, strict=True), key=lambda pair: pair[1].distance)


def _by_subject(
    ranking: Ranking, regions: RegionVectors, rows: np.ndarray
) -> tuple[Picture, emd.Explanation]:
    """The teacher is the right picture with the largest term in this picture's score."""
    catalog, model = ranking.catalog, ranking.model
    teachers = [*ranking.marks, *teaching.examples_of(ranking)]
    support, alpha = model.process.support, model.process.solution.alpha
    terms = model.process.kernel(model.best(ranking.bags(rows)).vectors, support)[0] * alpha
    is_right = ranking.feedback.labelled()[1] > 0
    place = int(np.where(is_right, terms[: len(teachers)], -np.inf).argmax())
    picture = teachers[place].picture
    masses = _masses(ranking, regions, teachers[place], ranking.chosen[place])
    sources = catalog.region_codes(regions, [picture])[0, 1:] / CODE_SCALE
    costs = 1 - sources @ (regions.take(rows)[0, 1:] / CODE_SCALE).T
    # Partial matching is free to use any region; the learner saw only those in the box.
    is_open = boxes.located(ranking, regions, rows)[1][0] if ranking.regions else True
    sinks = np.where(is_open, costs, np.inf).argmin(1)
    flows = tuple(
        emd.Flow(int(i), int(sinks[i]), float(masses[i]), float(costs[i, sinks[i]].clip(0)))
        for i in np.argsort(-masses, kind="stable")[: np.sum(masses >= _LEAST_MASS)]
    )
    own = catalog.features(f"{regions.model}_map", rows, np.intp)[0]
    distance = sum(flow.mass * flow.cost for flow in flows)
    theirs = teaching.region_map(catalog, regions, picture)
    return picture, emd.Explanation(theirs, own, flows, distance, "subject")


def _masses(ranking: Ranking, regions: RegionVectors, label: Label, instance: int) -> np.ndarray:
    """The share of each region in the instance that a picture taught."""
    if (pointed := teaching.pointed_weights(ranking, regions, label)) is not None:
        return pointed
    if instance:
        return np.eye(REGIONS)[instance - 1]
    return ranking.catalog.features_of([label.picture], f"{regions.model}_salience")[0]
