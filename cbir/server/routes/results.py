"""What a search answers."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from cbir.collection import Collection
from cbir.errors import CbirError
from cbir.index.hits import Hit
from cbir.learn.emd import Flow
from cbir.learn.spotcheck import Estimate
from cbir.search.outcome import Outcome
from cbir.server import exports, files, inputs, outputs
from cbir.server.inputs import Limit, Offset, Opened, Shown, Space

router = APIRouter(prefix="/searches/{search_id}", tags=["results"])

Questions = Annotated[int, Query(ge=1, le=100)]
Sorting = Literal["score", "date"]


class Result(outputs.PictureOut):
    match: bool
    copies: list[outputs.PictureOut] = Field(description="The duplicates folded into it.")


class Stack(Result):
    similar: list[Result] = Field(description="With `stack`. Each of them has its own mark.")


class ResultPage(BaseModel):
    pictures: list[Stack]
    more: bool
    matches: int = Field(description="How many matches there are, marked ones included.")
    estimated: bool = Field(description="That number is from a sample, as there are thousands.")
    unmarked_matches: int = Field(description="If 0, the results are only the nearest pictures.")
    settled: bool = Field(description="More answers are unlikely to change the matches much.")


class Matches(outputs.Pictures):
    total: int


class PairedRegions(BaseModel):
    """Two square grids of region numbers, each over its whole picture, and the paired regions."""

    example: outputs.ExampleOut
    example_regions: list[list[int]]
    picture_regions: list[list[int]]
    flows: list[Flow]
    distance: float
    kind: str = Field(description="What paired them: subject, or color (and texture).")


class ExportingResults(exports.Exporting):
    k: Annotated[int, Field(ge=0)] | None = None
    order: Sorting = "score"


@router.get("/results", response_model=ResultPage)
def get_results(
    opened: Opened,
    shown: Shown,
    offset: Offset = 0,
    limit: Limit = 60,
    fold: bool = False,
    stack: bool = False,
) -> Any:
    """The unmarked pictures, best first.

    With `fold`, the files of one picture count as one. With `stack`, so do similar pictures.
    """
    end = offset + limit
    with opened.search.lock:
        groups = _groups(opened.photos, shown, end + 1, fold, stack)
        tally = shown.tally(sum(len(picture) for group in groups for picture in group))

    def result(first: Hit, *copies: Hit) -> dict[str, Any]:
        own = next(listed) | {"match": first.content in tally.contents}
        return own | {"copies": [next(listed) for _ in copies]}

    hits = [hit for group in groups[offset:end] for picture in group for hit in picture]
    listed = iter(outputs.pictures(opened.photos, hits))
    page = [
        result(*top) | {"similar": [result(*each) for each in rest]}
        for top, *rest in groups[offset:end]
    ]
    counts = {"matches": tally.total, "estimated": tally.is_estimate}
    verdict = {"unmarked_matches": tally.unmarked, "settled": tally.is_settled}
    return {"pictures": page, "more": len(groups) > end, **counts, **verdict}


def _groups(
    photos: Collection, shown: Outcome, count: int, fold: bool, stack: bool
) -> list[list[list[Hit]]]:
    """Stacks of pictures, each with its files."""
    if not (fold or stack):
        return [[[hit]] for hit in shown.results(count)]
    # Some more than needed, so that the last groups have their copies too.
    asked = count + count // 4
    while True:
        hits = shown.results(asked)
        groups = photos.stack(hits) if stack else [[each] for each in photos.fold(hits)]
        if len(groups) >= count or len(hits) < asked:
            return groups
        asked *= 2


@router.get("/suggest", response_model=outputs.Pictures)
def get_suggestions(opened: Opened, shown: Shown, limit: Questions = 10) -> Any:
    """The unmarked pictures whose answers would teach it most."""
    return {"pictures": outputs.pictures(opened.photos, shown.suggest(limit))}


@router.get("/matches", response_model=Matches)
def get_matches(
    opened: Opened,
    shown: Shown,
    offset: Offset = 0,
    limit: Limit = 60,
    order: Sorting = "score",
    new: Annotated[bool, Query(description="Only those that a saved search never showed.")] = False,
) -> Any:
    """Every picture believed relevant, the examples and the marked ones included."""
    hits: list[Hit] = shown.matches(order)
    if new:
        fresh = {hit.path for hit in opened.search.new_matches(peek=True)}
        hits = [hit for hit in hits if hit.path in fresh]
        opened.search.note_shown(hits[offset : offset + limit])
    page = outputs.pictures(opened.photos, hits[offset : offset + limit])
    return {"pictures": page, "total": len(hits)}


@router.post("/spot-check", response_model=outputs.Pictures)
def draw_spot_check(opened: Opened, limit: Questions = 30) -> Any:
    """Draw random questions about the matches as they are now."""
    opened.spot_check = check = opened.search.spot_check(limit)
    return {"pictures": outputs.pictures(opened.photos, check.questions)}


@router.post("/spot-check/estimate")
def estimate_spot_check(opened: Opened, body: inputs.Answers) -> Estimate:
    """From answers to the last spot check: precision and number missed, with 90% intervals."""
    # The same marks draw the same questions, so those of the usual number outlive a restart.
    check = opened.spot_check or opened.search.spot_check()
    asked = {hit.id: hit for hit in check.questions}
    if not asked.keys() >= {*body.relevant, *body.irrelevant}:
        raise CbirError("These are not the last spot check's questions. Answer those.")
    return check.estimate(**{role: [asked[each] for each in ids] for role, ids in body})


@router.get("/explain/{picture_id}")
def explain_match(opened: Opened, shown: Shown, picture_id: str) -> PairedRegions:
    """The example or right picture that speaks most for a picture, and their paired regions."""
    example, found = shown.explain(opened.photos.find(picture_id))
    return PairedRegions(
        example=outputs.example(opened.photos, example.hit, files.data_address(example.thumbnail)),
        example_regions=found.query_labels.tolist(),
        picture_regions=found.hit_labels.tolist(),
        flows=list(found.flows),
        distance=found.distance,
        kind=found.kind,
    )


@router.get("/download", **exports.DESCRIBED)
def download(
    workspace: Space,
    shown: Shown,
    format: exports.Download = "csv",
    k: Annotated[int | None, Query(ge=0, description="The best k results instead.")] = None,
    order: Sorting = "score",
    xmp: Annotated[bool, Query(description="In a ZIP: sidecars with the search's name.")] = False,
) -> Response:
    """The matches as a file."""
    name = shown.name or ("matches" if k is None else "results")
    return exports.download(workspace, shown.exportable(k, order), name, format, xmp)


@router.post("/export")
def export(
    workspace: Space, opened: Opened, shown: Shown, body: ExportingResults
) -> list[outputs.SkippedFile]:
    """The answer lists the files that cannot be read."""
    return exports.write(workspace, opened.photos, shown.exportable(body.k, body.order), body)
