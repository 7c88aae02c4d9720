"""What a labelled picture teaches: its bag of regions or, with a box, the part inside that."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cbir.features.models.segment import REGIONS, unit
from cbir.index.catalog import Catalog
from cbir.index.records import Picture
from cbir.index.regions import RegionVectors, encode
from cbir.labels.label import Label
from cbir.learn.feedback import Bags
from cbir.learn.regions import central_weights, weights_in_box

if TYPE_CHECKING:
    from cbir.search.ranking import Ranking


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
