"""The routes of the Tag view."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from cbir import export
from cbir.collection import Collection
from cbir.engine.pictures import Member
from cbir.errors import CbirError, NotFoundError
from cbir.index.report import Skipped
from cbir.limits import MAX_MARKS
from cbir.server import files, inputs, outputs
from cbir.server.inputs import Limit, Offset, Photos, Space
from cbir.server.workspace import Workspace
from cbir.tagging import Tag, Tagger
from cbir.text import printable
from cbir.ui import desktop, taggers

router = APIRouter(prefix="/ui/tags")

_MOST_SKIPPED = 200


class Threshold(inputs.Body):
    min_confidence: float = Field(ge=0, le=1)


class Corrections(inputs.Body):
    """For each picture's id its label, or null to take a correction back."""

    labels: dict[str, str | None] = Field(max_length=MAX_MARKS)


class Exporting(inputs.Opening):
    format: Literal["copy", "link"]
    label: str | None = None
    xmp: bool = False


class Tagged(outputs.Picture):
    """Its `score` is the confidence."""

    label: str | None
    runner_up: str
    source: str


@dataclass(frozen=True)
class TaggedPage:
    pictures: list[Tagged]
    total: int


@dataclass(frozen=True)
class Label:
    name: str
    pictures: int
    examples: int


@dataclass(frozen=True)
class Summary:
    accuracy: float | None
    labels: list[Label]
    unlabelled: int
    corrections: int
    min_confidence: float
    skipped: int
    first_skipped: list[outputs.Skipped]


def _current(workspace: Space, photos: Photos) -> Tagger:
    return taggers.current(workspace, photos)


Current = Annotated[Tagger, Depends(_current)]


@router.get("/source")
def get_source(workspace: Space, photos: Photos) -> taggers.Source | None:
    return taggers.source(workspace, photos)


@router.post("/source", status_code=204)
def choose_source(workspace: Space, photos: Photos, body: taggers.Source) -> None:
    taggers.choose(workspace, photos, body)


@router.post("/threshold", status_code=204)
def set_threshold(photos: Photos, body: Threshold) -> None:
    taggers.set_min_confidence(photos, body.min_confidence)


@router.get("/summary")
def get_summary(workspace: Space, photos: Photos, tagger: Current) -> Summary:
    least = taggers.min_confidence(photos)
    counts, examples, skipped = tagger.counts(least), tagger.example_counts, tagger.skipped
    return Summary(
        tagger.accuracy,
        [Label(printable(name), counts[name], examples.get(name, 0)) for name in counts],
        sum(tagger.counts().values()) - sum(counts.values()),
        len(tagger.corrections),
        least,
        len(skipped),
        _reasons(workspace, skipped[:_MOST_SKIPPED]),
    )


@router.get("/pictures")
def list_tagged(
    photos: Photos,
    tagger: Current,
    part: Literal["doubtful", "corrections", "unlabelled", "label"],
    label: str | None = None,
    order: Literal["surest", "doubtful"] = "surest",
    offset: Offset = 0,
    limit: Limit = 60,
) -> TaggedPage:
    least, end = taggers.min_confidence(photos), offset + limit
    if part == "doubtful":
        tags = tagger.least_certain(end)
    elif part == "corrections":
        tags = tagger.corrections[::-1]
    else:
        if part == "label":
            tags = tagger.tags(label=_class(tagger, label), min_confidence=least)
        else:
            tags = [tag for tag in tagger.tags() if tag.confidence < least]
        tags.sort(key=lambda tag: tag.confidence, reverse=order == "surest")
    return TaggedPage([_tagged(photos, tag) for tag in tags[offset:end]], len(tags))


@router.post("/corrections", status_code=204)
def correct(photos: Photos, tagger: Current, body: Corrections) -> None:
    """A picture that has left the collection is reported, and costs the others nothing."""
    classes = {label: _class(tagger, label) for label in set(body.labels.values())}
    labels: dict[Member, str | None] = {}
    missing = None
    for picture_id, label in body.labels.items():
        try:
            labels[photos.find(picture_id)] = classes[label]
        except NotFoundError as error:
            missing = error
    tagger.correct(labels)
    if missing:
        raise missing


@router.get("/download")
def download(
    workspace: Space,
    photos: Photos,
    tagger: Current,
    format: Literal["csv", "json", "nul", "zip"] = "csv",
    label: str | None = None,
    xmp: bool = False,
) -> Response:
    """On a shared page, the paths are relative to the collection."""
    label = _class(tagger, label)
    tags = tagger.tags(label=label, min_confidence=taggers.min_confidence(photos))
    headers = files.attachment(label or "tags", "txt" if format == "nul" else format)
    if format == "zip":
        if label is None:
            raise CbirError("A ZIP holds one label. Choose one.")
        chunks = export.zip_chunks([tag.hit for tag in tags], label if xmp else None)
        return StreamingResponse(chunks, headers=headers, media_type="application/zip")
    records = [tag.record() for tag in tags if tag.label is not None or format != "nul"]
    if workspace.is_shared:
        records = [each | {"path": os.path.relpath(each["path"], photos.root)} for each in records]
    listed = export.LISTS[format](records)
    return Response(listed, headers=headers, media_type="application/octet-stream")


@router.post("/export")
def export_to_folder(
    workspace: Space, photos: Photos, tagger: Current, body: Exporting
) -> list[outputs.Skipped]:
    """Copy or link into a sub-folder for each label, and list the files that could not be read."""
    workspace.require_local("write to a folder")
    skipped = tagger.export(
        desktop.full_path(body.folder),
        body.format,
        label=_class(tagger, body.label),
        min_confidence=taggers.min_confidence(photos),
        xmp=body.xmp,
    )
    return _reasons(workspace, skipped)


def _class(tagger: Tagger, shown: str | None) -> str | None:
    """The page knows a label by its printable form."""
    return next((name for name in tagger.classes if printable(name) == shown), shown)


def _tagged(photos: Collection, tag: Tag) -> Tagged:
    return Tagged(
        **dict(outputs.picture(photos, tag.hit)),
        label=tag.label and printable(tag.label),
        runner_up=printable(tag.runner_up),
        source=tag.source,
    )


def _reasons(workspace: Workspace, skipped: Iterable[Skipped]) -> list[outputs.Skipped]:
    return [
        outputs.Skipped(path=workspace.public(each.path), reason=workspace.public(each.reason))
        for each in skipped
    ]
