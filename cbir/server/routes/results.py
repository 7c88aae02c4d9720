"""What a search answers."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from cbir import export
from cbir.engine.hits import Hit
from cbir.errors import CbirError, NotFoundError
from cbir.feedback.spotcheck import Estimate
from cbir.server import files, inputs, outputs
from cbir.server.inputs import KeptSearch, Limit, Offset, Order, Space
from cbir.server.workspace import Kept

router = APIRouter(prefix="/searches/{search_id}", tags=["results"])

Questions = Annotated[int, Query(ge=1, le=100)]
# For each format, its file's suffix and media type.
_DOWNLOADS = {
    "csv": ("csv", "text/csv"),
    "json": ("json", "application/json"),
    "nul": ("txt", "application/octet-stream"),
    "zip": ("zip", "application/zip"),
}


@router.get("/results")
def get_results(
    kept: KeptSearch, offset: Offset = 0, limit: Limit = 60, fold: bool = False
) -> outputs.Results:
    """The unmarked pictures, best first. With `fold`, a group of duplicates counts as one."""
    end = offset + limit
    with kept.lock:
        groups = _groups(kept, end + 1, fold)
        tally = kept.search.tally(sum(map(len, groups)))
    page = [
        outputs.Result(
            **dict(outputs.picture(kept.photos, first)),
            match=first.content in tally.contents,
            copies=outputs.pictures(kept.photos, copies),
        )
        for first, *copies in groups[offset:end]
    ]
    return outputs.Results(
        pictures=page, more=len(groups) > end, matches=tally.total, estimated=tally.is_estimate
    )


def _groups(kept: Kept, count: int, fold: bool) -> list[list[Hit]]:
    if not fold:
        return [[hit] for hit in kept.search.results(count)]
    # Some more than needed, so that the last groups have their copies too.
    asked = count + count // 4
    while True:
        hits = kept.search.results(asked)
        groups = kept.photos.fold(hits)
        if len(groups) >= count or len(hits) < asked:
            return groups
        asked *= 2


@router.get("/suggest")
def get_suggestions(kept: KeptSearch, limit: Questions = 10) -> outputs.Pictures:
    """The unmarked pictures whose answers would teach it most."""
    return outputs.Pictures(pictures=outputs.pictures(kept.photos, kept.search.suggest(limit)))


@router.get("/matches")
def get_matches(
    kept: KeptSearch,
    offset: Offset = 0,
    limit: Limit = 60,
    order: Order = "score",
    new: Annotated[bool, Query(description="Only those that are new to a saved search.")] = False,
) -> outputs.Matches:
    """Every picture believed relevant, the examples and the marked ones included."""
    hits: list[Hit] = kept.search.matches(order)
    if new:
        fresh = {hit.content for hit in kept.search.new_matches()}
        hits = [hit for hit in hits if hit.content in fresh]
    page = outputs.pictures(kept.photos, hits[offset : offset + limit])
    return outputs.Matches(pictures=page, total=len(hits))


@router.post("/spot-check")
def draw_spot_check(kept: KeptSearch, limit: Questions = 30) -> outputs.Pictures:
    """Draw random questions about the matches as they are now."""
    kept.spot_check = check = kept.search.spot_check(limit)
    return outputs.Pictures(pictures=outputs.pictures(kept.photos, check.questions))


@router.post("/spot-check/estimate")
def estimate_spot_check(kept: KeptSearch, body: inputs.Answers) -> Estimate:
    """From answers to the last spot check: precision and number missed, with 90% intervals."""
    if (check := kept.spot_check) is None:
        raise NotFoundError("This search has no spot check at hand. Draw one first.")
    asked = {hit.id: hit for hit in check.questions}
    if not asked.keys() >= {*body.relevant, *body.irrelevant}:
        raise CbirError("These are not the last spot check's questions. Answer those.")
    return check.estimate(**{role: [asked[each] for each in ids] for role, ids in body})


@router.get("/explain/{picture_id}")
def explain_match(kept: KeptSearch, picture_id: str) -> outputs.Explanation:
    """The example nearest to a picture, and the regions that the EMD paired."""
    example, found = kept.search.explain(kept.photos.find(picture_id))
    return outputs.Explanation(
        example=outputs.Example(
            picture=outputs.picture(kept.photos, example.hit) if example.hit else None,
            thumbnail=files.data_address(example.thumbnail),
        ),
        example_regions=found.query_labels.tolist(),
        picture_regions=found.hit_labels.tolist(),
        flows=list(found.flows),
        distance=found.distance,
    )


@router.get("/download", **files.described(*(media for _, media in _DOWNLOADS.values())))
def download(
    workspace: Space,
    kept: KeptSearch,
    format: Literal["csv", "json", "nul", "zip"] = "csv",
    k: Annotated[int | None, Query(ge=0, description="The best k results instead.")] = None,
    order: Order = "score",
    xmp: Annotated[bool, Query(description="In a ZIP: sidecars with the search's name.")] = False,
) -> Response:
    """The matches as a file. On a shared page, its paths are relative to the collection."""
    search, name = kept.search, kept.search.name
    if xmp and (format != "zip" or not name):
        raise CbirError("XMP sidecars carry the search's name. Save it, and download a ZIP.")
    if k is not None and order != "score":
        raise CbirError("Only the matches can be sorted by date. Leave out k, or the order.")
    hits: list[Hit] = search.matches(order) if k is None else search.results(k)
    suffix, media_type = _DOWNLOADS[format]
    headers = files.attachment(name or ("matches" if k is None else "results"), suffix)
    if format == "zip":
        chunks = export.zip_chunks(hits, name if xmp else None)
        return StreamingResponse(chunks, headers=headers, media_type=media_type)
    if workspace.is_shared:
        hits = [replace(hit, path=hit.path.relative_to(kept.photos.root)) for hit in hits]
    listed = export.LISTS[format](export.records_of(hits))
    return Response(listed, headers=headers, media_type=media_type)
