"""The route of the Map view."""

from dataclasses import replace

from fastapi import APIRouter

from cbir.collection import Collection
from cbir.engine.hits import Hit
from cbir.search import Search
from cbir.server import outputs
from cbir.server.inputs import Photos, Space
from cbir.tagging import CollectionMap, collection_map
from cbir.text import printable
from cbir.ui import taggers

router = APIRouter(prefix="/ui/map")

# A large collection's map is a sample, which might otherwise miss every good result.
_BEST_RESULTS = 200


class Point(outputs.Picture):
    """`group` is its label, or its part in a search. `score` is the confidence, or the search's."""

    x: float
    y: float
    group: str | None


@router.get("")
def get_plain_map(photos: Photos) -> list[Point]:
    drawn = collection_map(photos)
    return _points(photos, drawn, [(hit, None) for hit in drawn.hits])


@router.get("/tags")
def get_map_by_tag(workspace: Space, photos: Photos) -> list[Point]:
    tagger, drawn = taggers.current(workspace, photos), collection_map(photos)
    tags = tagger.tags(drawn.hits, min_confidence=taggers.min_confidence(photos))
    return _points(photos, drawn, [(tag.hit, tag.label and printable(tag.label)) for tag in tags])


@router.get("/saved/{saved_id}")
def get_map_by_saved_search(photos: Photos, saved_id: str) -> list[Point]:
    name = taggers.saved_search(photos, saved_id).name or ""
    return _by_score(photos, photos.searches.open(name, peek=True))


@router.get("/searches/{search_id}")
def get_map_by_search(workspace: Space, photos: Photos, search_id: str) -> list[Point]:
    return _by_score(photos, workspace.kept(photos.id, search_id).search)


def _by_score(photos: Collection, search: Search) -> list[Point]:
    results = search.results(photos.count())
    right = [*search.relevant, *(each.hit for each in search.examples if each.hit)]
    parts = {"result": results, "wrong": search.irrelevant, "right": right}
    known = {hit.content: (hit.score, part) for part, hits in parts.items() for hit in hits}
    # Unlike the marks, the matches hold no picture that has left the collection.
    wanted = [*search.matches()[: len(right)], *results[:_BEST_RESULTS]]
    drawn = collection_map(photos, include=wanted)
    shown = []
    for hit in drawn.hits:
        score, part = known.get(hit.content, (0.0, None))
        shown.append((replace(hit, score=score), part))
    return _points(photos, drawn, shown)


def _points(
    photos: Collection, drawn: CollectionMap, shown: list[tuple[Hit, str | None]]
) -> list[Point]:
    return [
        Point(**dict(outputs.picture(photos, hit)), x=x, y=y, group=group)
        for (hit, group), (x, y) in zip(shown, drawn.coordinates.round(5).tolist(), strict=True)
    ]
