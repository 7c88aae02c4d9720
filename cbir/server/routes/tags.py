"""Labels for every picture, and corrections to them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import BaseModel, Field

from cbir.limits import MAX_MARKS
from cbir.server import exports, inputs, outputs, taggers
from cbir.server.inputs import Limit, Offset, Photos, Space
from cbir.tagging import Tagger
from cbir.text import printable

router = APIRouter(prefix="/tags", tags=["tags"])

_MOST_SKIPPED = 200


class Threshold(inputs.Body):
    min_confidence: float = Field(ge=0, le=1)


class Correcting(inputs.Body):
    """For each picture's id its label, or null to take a correction back."""

    labels: dict[str, str | None] = Field(default={}, max_length=MAX_MARKS)
    rejected: inputs.PictureIds = Field(default=[], description="Pictures of none of the labels.")


class Corrections(BaseModel):
    labels: dict[str, str]
    rejected: list[str]
    can_undo: bool
    missing: list[str] = Field(default=[], description="Sent, but no longer in the collection.")


class ExportingTags(exports.Exporting):
    label: str | None = None


class Tagged(outputs.PictureOut):
    """Its `score` is the confidence."""

    label: str | None
    runner_up: str
    source: str


class TaggedPage(BaseModel):
    pictures: list[Tagged]
    total: int


class LabelCount(BaseModel):
    name: str
    pictures: int
    examples: int


class TagSummary(BaseModel):
    accuracy: float | None
    labels: list[LabelCount]
    unlabelled: int
    corrections: int
    min_confidence: float
    skipped: int
    first_skipped: list[outputs.SkippedFile]


def _current(workspace: Space, photos: Photos) -> Tagger:
    return taggers.current(workspace, photos)


Current = Annotated[Tagger, Depends(_current)]


@router.get("/source")
def get_source(workspace: Space, photos: Photos) -> taggers.TagSource | None:
    return taggers.source(workspace, photos)


@router.post("/source", status_code=204)
def choose_source(workspace: Space, photos: Photos, body: taggers.TagSource) -> None:
    taggers.choose(workspace, photos, body)


@router.post("/threshold", status_code=204)
def set_threshold(photos: Photos, body: Threshold) -> None:
    taggers.store(photos, **dict(body))


@router.get("/summary")
def get_summary(workspace: Space, photos: Photos, tagger: Current) -> TagSummary:
    least = taggers.min_confidence(photos)
    counts, examples, skipped = tagger.counts(least), tagger.example_counts, tagger.skipped
    return TagSummary(
        accuracy=tagger.accuracy,
        labels=[
            LabelCount(name=printable(x), pictures=counts[x], examples=examples.get(x, 0))
            for x in counts
        ],
        unlabelled=len(photos.index.catalog().listing) - sum(counts.values()),
        corrections=len(tagger.corrections),
        min_confidence=least,
        skipped=len(skipped),
        first_skipped=outputs.skipped(workspace, photos, skipped[:_MOST_SKIPPED]),
    )


@router.get("/pictures", response_model=TaggedPage)
def list_tagged(
    photos: Photos,
    tagger: Current,
    part: Literal["doubtful", "corrections", "unlabelled", "label"],
    label: str | None = None,
    order: Literal["surest", "doubtful"] = "surest",
    offset: Offset = 0,
    limit: Limit = 60,
) -> Any:
    least, end = taggers.min_confidence(photos), offset + limit
    if part == "doubtful":
        tags = tagger.least_certain(end)
    elif part == "corrections":
        tags = tagger.corrections[::-1]
    else:
        if part == "label":
            tags = tagger.tags(label=_class(tagger, label), min_confidence=least)
        else:
            tags = [tag for tag in tagger.tags() if tag.label is None or tag.confidence < least]
        tags.sort(key=lambda tag: tag.confidence, reverse=order == "surest")
    page = outputs.pictures(photos, [tag.hit for tag in tags[offset:end]])
    for shown, tag in zip(page, tags[offset:end], strict=True):
        shown["label"] = tag.label and printable(tag.label)
        shown |= {"runner_up": printable(tag.runner_up), "source": tag.source}
    return {"pictures": page, "total": len(tags)}


@router.get("/corrections")
def get_corrections(tagger: Current) -> Corrections:
    corrected = tagger.corrected
    labels = {hit.id: printable(label) for hit, label in corrected if label is not None}
    rejected = [hit.id for hit, label in corrected if label is None]
    return Corrections(labels=labels, rejected=rejected, can_undo=tagger.can_undo)


@router.post("/corrections")
def correct(photos: Photos, tagger: Current, body: Correcting) -> Corrections:
    """One step. Sending it again changes nothing."""
    classes = {label: _class(tagger, label) for label in set(body.labels.values())}
    hits, missing = inputs.find_all(photos, [*body.labels, *body.rejected])
    labels: Any = {
        hits[each]: classes[label] for each, label in body.labels.items() if each in hits
    }
    tagger.correct(labels, [hits[each] for each in body.rejected if each in hits])
    return get_corrections(tagger).model_copy(update={"missing": missing})


@router.post("/undo")
def undo_correction(tagger: Current) -> Corrections:
    tagger.undo()
    return get_corrections(tagger)


@router.get("/download", **exports.DESCRIBED)
def download_tags(
    workspace: Space,
    photos: Photos,
    tagger: Current,
    format: exports.Download = "csv",
    label: str | None = None,
    xmp: bool = False,
) -> Response:
    export = tagger.exportable(_class(tagger, label), taggers.min_confidence(photos))
    return exports.download(workspace, export, label or "tags", format, xmp)


@router.post("/export")
def export_tags(
    workspace: Space, photos: Photos, tagger: Current, body: ExportingTags
) -> list[outputs.SkippedFile]:
    """Each label gets a sub-folder. The answer lists the files that cannot be read."""
    export = tagger.exportable(_class(tagger, body.label), taggers.min_confidence(photos))
    return exports.write(workspace, photos, export, body)


def _class(tagger: Tagger, shown: str | None) -> str | None:
    """The page knows a label by its printable form."""
    return next((name for name in tagger.classes if printable(name) == shown), shown)
