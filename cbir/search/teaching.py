"""What teaches: a labelled picture's regions or its box, and the results that were passed over."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cbir.features.models.segment import REGIONS, unit
from cbir.index.catalog import Catalog
from cbir.index.records import Picture
from cbir.index.regions import RegionVectors, encode
from cbir.labels.label import Label
from cbir.learn import passed, selectors
from cbir.learn.feedback import Bags, Rows
from cbir.learn.regions import central_weights, weights_in_box

if TYPE_CHECKING:
    from cbir.search.ranking import Ranking

_FIRST_QUESTIONS = 10


def passed_over(ranking: "Ranking") -> tuple[Rows, np.ndarray]:
    space, first = ranking.space, ranking.before_marks()
    has_first = space.ranker.is_learned and (first.examples or space.words)
    if not (has_first and passed.one_sidedness(ranking.signs)):
        return np.empty(0, np.intp), np.empty(0)

    def first_view() -> tuple[Rows, np.ndarray, np.ndarray]:
        best = first.ranked(0).without(first.settled)[: selectors.CANDIDATES]
        count = min(_FIRST_QUESTIONS, len(best))
        asked = selectors.variance(first.pool(best, len(best)), count)
        return best.rows, asked, first.chances(best.rows, best.scores)

    shown, asked, chances = space.kept(("first view", *first.labels), first_view)
    rank_of = {row: rank for rank, row in enumerate(shown.tolist())}
    marked = (ranking.catalog.copies([label.picture]).tolist() for label in ranking.marks)
    ranks = [
        min((rank_of[x] for x in rows if x in rank_of), default=passed.UNSEEN) for rows in marked
    ]
    chosen, weights = passed.passed_over(np.array(ranks), ranking.signs, asked, chances)
    is_open = ~np.isin(shown[chosen], ranking.settled)
    return shown[chosen][is_open], weights[is_open]


def examples_of(ranking: "Ranking") -> list[Label]:
    """Without a model's regions, a crop's source teaches too.

    The collection's colour and texture vectors describe whole scenes, which a crop is not.
    """
    space, examples = ranking.space, [Label(each, "example") for each in ranking.examples]
    if ranking.regions or space.query.mix or not space.ranker.seeks_part:
        return examples
    return examples + [x for x in ranking.labels.values() if x.answer == "source" and x.box]


def bags_of(ranking: "Ranking", labels: Sequence[Label]) -> Bags:
    catalog, space, regions = ranking.catalog, ranking.space, ranking.regions
    pictures = [label.picture for label in labels]
    whole = catalog.vectors_of(pictures, space.layout)
    affinity = space.words.of(pictures) if space.words else None
    if regions is None:
        return Bags(whole[:, None], affinity)
    codes = catalog.region_codes(regions, pictures)
    for at, label in enumerate(labels):
        if (weights := pointed_weights(ranking, regions, label)) is None:
            continue
        vector = _mean_region(catalog, regions, label.picture, weights)
        if label.answer == "example":
            # Seen within its picture, the same thing has its context and its true scale.
            for source in (x for x in ranking.labels.values() if x.answer == "source"):
                if (inside := pointed_weights(ranking, regions, source)) is not None:
                    vector += _mean_region(catalog, regions, source.picture, inside)
        codes[at] = encode(regions.view, vector)
    return Bags(codes, affinity, whole)


def pointed_weights(ranking: "Ranking", regions: RegionVectors, label: Label) -> np.ndarray | None:
    """How much each region belongs to the thing that the user pointed at, if they did."""
    is_crop = label.answer == "example" and ranking.space.ranker.seeks_part
    if not (label.box or is_crop):
        return None
    numbers = region_map(ranking.catalog, regions, label.picture)
    if label.box:
        return weights_in_box(numbers, label.box, REGIONS)
    return central_weights(numbers, REGIONS)


def region_map(catalog: Catalog, regions: RegionVectors, picture: Picture) -> np.ndarray:
    return catalog.features_of([picture], f"{regions.model}_map")[0].astype(np.intp)


def _mean_region(
    catalog: Catalog, regions: RegionVectors, picture: Picture, weights: np.ndarray
) -> np.ndarray:
    [raw] = catalog.features_of([picture], f"{regions.model}_regions")
    return unit(weights @ unit(raw.astype(np.float32)))
