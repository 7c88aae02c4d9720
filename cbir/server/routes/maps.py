"""The map of a collection."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from cbir.collection import Collection
from cbir.index.hits import Hit
from cbir.search.search import Search
from cbir.server import outputs, taggers
from cbir.server.inputs import Photos, Space
from cbir.tagging import CollectionMap, collection_map
from cbir.text import printable

router = APIRouter(tags=["tags"])

# A large collection's map is a sample, which might otherwise miss every good result.
_BEST_RESULTS = 200


class Point(outputs.PictureOut):
    """`group` is its label, or its part in a search. `score` is the confidence, or the search's."""

    x: float
    y: float
    group: str | None


@router.get("/map", response_model=list[Point])
def get_map(
    workspace: Space,
    photos: Photos,
    tags: Annotated[bool, Query(description="Group the points by tag.")] = False,
    saved: Annotated[str | None, Query(description="Score them by this saved search.")] = None,
    search: Annotated[str | None, Query(description="Score them by this search.")] = None,
) -> Any:
    if saved:
        return _by_score(photos, photos.saved(photos.searches.name_of(saved)))
    if search:
        return _by_score(photos, workspace.opened(photos.id, search).search)
    drawn = collection_map(photos)
    if not tags:
        return _points(photos, drawn, {})
    least = taggers.min_confidence(photos)
    found = taggers.current(workspace, photos).tags(drawn.hits, min_confidence=least)
    return _points(
        photos, drawn, {x.hit.content: (x.hit, x.label and printable(x.label)) for x in found}
    )


def _by_score(photos: Collection, search: Search) -> list[dict[str, Any]]:
    results = search.results(photos.count())
    right = [*search.relevant, *(each.hit for each in search.examples if each.hit)]
    parts = {"result": results, "wrong": search.irrelevant, "right": right}
    # Unlike the marks, the matches hold no picture that has left the collection.
    drawn = collection_map(
        photos, include=[*search.matches()[: len(right)], *results[:_BEST_RESULTS]]
    )
    return _points(photos, drawn, {x.content: (x, part) for part in parts for x in parts[part]})


def _points(
    photos: Collection, drawn: CollectionMap, groups: dict[int, tuple[Hit, str | None]]
) -> list[dict[str, Any]]:
    points = outputs.pictures(photos, drawn.hits)
    places = drawn.coordinates.round(5).tolist()
    for point, hit, (x, y) in zip(points, drawn.hits, places, strict=True):
        scored, group = groups.get(hit.content, (hit, None))
        point |= {"x": x, "y": y, "group": group, "score": scored.score}
    return points
