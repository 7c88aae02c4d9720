"""What tagging sees of a picture: its views and, with a model, the mean of its salient regions."""

from collections.abc import Sequence

import numpy as np

from cbir.index.catalog import Catalog
from cbir.index.records import Picture
from cbir.learn.feedback import Bags, Layout, Rows


def layout_of(catalog: Catalog) -> Layout:
    regions = catalog.regions_in(layout := catalog.layout())
    return layout.with_regions("regions", regions.view.width) if regions else layout


def of_rows(catalog: Catalog, rows: Rows) -> np.ndarray:
    regions = catalog.regions_in(layout := catalog.layout())
    whole = catalog.vectors.take(rows, layout)
    return Bags(regions.take(rows), None, whole).vectors if regions else whole


def of_pictures(catalog: Catalog, pictures: Sequence[Picture]) -> np.ndarray:
    regions = catalog.regions_in(layout := catalog.layout())
    whole = catalog.vectors_of(pictures, layout)
    return Bags(catalog.region_codes(regions, pictures), None, whole).vectors if regions else whole
