"""Where in each picture a search finds its match."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np

from cbir.index.records import Box, Picture
from cbir.index.regions import RegionVectors
from cbir.labels.label import Label
from cbir.learn.feedback import Rows, project
from cbir.learn.instances import instance_scores
from cbir.learn.regions import locate
from cbir.search import teaching

if TYPE_CHECKING:
    from cbir.search.ranking import Ranking

# Below this share of the mix, the search is for a colour or a texture, which has no place.
_LEAST_SUBJECT = 0.4
# Models spread what a picture shows into its empty corners. For the box, a region loses this many
# deviations of its picture's scores for each unit of squared distance from the centre.
_CENTRE_PRIOR = 4
_OBJECT_LEVEL = 0.45
_PIECE = 2048


def of_rows(ranking: "Ranking", labels: Iterable[Label], rows: Rows) -> Iterable[Box | None]:
    """The user's own box where there is one."""
    own = {
        row: label.box
        for label in labels
        if label.box and (ranking.space.regions or label.answer != "source")
        for row in ranking.catalog.copies([label.picture]).tolist()
    }
    found: Iterable[Box | None] = repeat(None)
    if (regions := ranking_regions(ranking)) and len(rows):
        pieces = np.split(rows, range(_PIECE, len(rows), _PIECE))
        boxes = np.concatenate([located(ranking, regions, piece)[0] for piece in pieces])
        found = (tuple(box) if any(box) else None for box in boxes.round(3).tolist())
    return map(own.get, rows.tolist(), found) if own else found


@dataclass(frozen=True)
class Objects:
    """A square grid of region numbers over a picture, and for each region the thing it is in."""

    regions: list[list[int]]
    boxes: list[list[float]]


def objects_in(ranking: "Ranking", picture: Picture) -> Objects | None:
    """A thing is a region with the adjoining ones that resemble it."""
    catalog, regions = ranking.catalog, ranking.space.regions
    if regions is None:
        return None
    codes = catalog.region_codes(regions, [picture])[0, 1:].astype(np.float32)
    own = catalog.features_of([picture], f"{regions.model}_boxes").astype(float)
    boxes, _ = locate(codes @ codes.T, own.repeat(len(codes), 0), _OBJECT_LEVEL)
    numbers = teaching.region_map(catalog, regions, picture)
    return Objects(numbers.tolist(), boxes.round(3).tolist())


def ranking_regions(ranking: "Ranking") -> RegionVectors | None:
    """The model's regions, if they are what ranks the pictures."""
    if not ranking.is_learned or ranking.wanted_region is None:
        return None
    is_subject = ranking.space.words or ranking.model.process.mix["subject"] >= _LEAST_SUBJECT
    return ranking.space.regions if is_subject else None


def located(ranking: "Ranking", regions: RegionVectors, rows: Rows) -> tuple[np.ndarray, ...]:
    """Each row's box, and which of its regions make it up. It is all zero if none stands out."""
    codes, wanted, words = regions.take(rows), ranking.wanted_region, ranking.space.words
    assert wanted is not None
    scores = instance_scores(project(codes, wanted), words.affinity[rows] if words else None)
    scores, places = scores[:, 1:], regions.boxes_of(rows)
    spread = scores.std(1, keepdims=True, dtype=float)
    off_centre = np.square((places[..., :2] + places[..., 2:]) / 2 - 0.5).sum(2)
    boxes, taken = locate(scores - _CENTRE_PRIOR * spread * off_centre, places)
    return boxes * (spread > 1e-6), taken
