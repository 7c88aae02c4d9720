"""What responses carry. Every name is printable text, and every path is relative to the root."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel, Field

from cbir.collection import Collection
from cbir.errors import CbirError
from cbir.index.hits import Hit
from cbir.index.report import Skipped
from cbir.index.scan import IN_CLOUD
from cbir.server.inputs import Options, Sides
from cbir.server.updates import Update
from cbir.server.workspace import OpenSearch, Workspace
from cbir.text import printable


class Fix(BaseModel):
    label: str
    update: dict[str, Any] = Field(description="The body of a `POST /api/update`.")


class Refusal(BaseModel):
    detail: str = Field(description="The cause and the remedy, as plain text.")
    fix: Fix | None = Field(default=None, description="The update that would put it right.")


class PictureOut(BaseModel):
    id: str
    name: str
    path: str
    score: float
    chance: float | None = Field(description="That the picture is wanted, in a search.")
    width: int
    height: int
    thumbnail: str = Field(description="The address of a JPEG.")
    box: Sides | None = Field(
        description="Where the match is, in shares: left, top, right, bottom."
    )


class Pictures(BaseModel):
    pictures: list[PictureOut]


class ExampleOut(BaseModel):
    picture: PictureOut | None = Field(description="Null for an upload or a crop.")
    thumbnail: str


class SearchState(BaseModel):
    id: str
    collection: str
    name: str | None
    options: Options  # type: ignore[valid-type]
    dropped: list[str] = Field(description="The options that it gave up in order to run here.")
    problem: str | None = Field(
        default=None, description="Why it cannot run as it is; see `repair`."
    )
    examples: list[ExampleOut]
    relevant: list[PictureOut]
    irrelevant: list[PictureOut]
    doubts: list[PictureOut] = Field(
        default=[], description="The marks that disagree most with the rest."
    )
    mix: dict[str, float] = {}
    can_undo: bool


class SkippedFile(BaseModel):
    path: str
    reason: str


class Folder(BaseModel):
    id: str
    name: str
    folder: str | None = Field(description="Null on a shared page.")
    pictures: int


class FolderStatus(Folder):
    is_shared: bool
    is_present: bool = Field(description="False while its drive is unplugged.")
    is_indexed: bool
    models: list[str]
    skipped: int
    in_cloud: int = Field(description="How many of those are only in the cloud.")
    saved_searches: int
    update: Update


def refusal(workspace: Workspace, error: CbirError) -> Refusal:
    remedy, refused = error.remedy, Refusal(detail=workspace.public(error))
    if remedy and remedy.button and remedy.update is not None:
        refused.fix = Fix(label=remedy.button, update=dict(remedy.update))
    return refused


def address(photos: Collection, route: str) -> str:
    return f"/api/{route}?collection={photos.id}"


def pictures(photos: Collection, hits: Sequence[Hit]) -> list[Any]:
    """The fields of a `PictureOut` for each, to which a route may add."""
    start = len(photos.root.parts)
    return [
        {
            "id": (hit_id := hit.id),
            "name": printable(hit.path.name),
            "path": printable("/".join(hit.path.parts[start:])),
            "score": hit.score,
            "chance": hit.chance,
            "width": details.width,
            "height": details.height,
            "thumbnail": address(photos, f"pictures/{hit_id}/thumbnail"),
            "box": hit.box,
        }
        for hit, details in zip(
            hits, photos.index.details([hit.content for hit in hits]), strict=True
        )
    ]


def example(photos: Collection, hit: Hit | None, thumbnail: str) -> ExampleOut:
    return ExampleOut(picture=pictures(photos, [hit])[0] if hit else None, thumbnail=thumbnail)


def search_state(workspace: Workspace, opened: OpenSearch) -> SearchState:
    photos, search = opened.photos, opened.search
    learned: dict[str, Any]
    with search.lock:
        try:
            learned = {"doubts": pictures(photos, search.doubts()), "mix": search.mix}
        except CbirError as error:
            learned = {"problem": workspace.public(error)}
        marks, route = search.marks, f"searches/{opened.id}/examples"
        return SearchState(
            id=opened.id,
            collection=photos.id,
            name=search.name,
            options=search.query.to_json(),
            dropped=search.dropped,
            examples=[
                example(photos, each.hit, address(photos, f"{route}/{number}/thumbnail"))
                for number, each in enumerate(search.examples)
            ],
            relevant=pictures(photos, marks.given["relevant"]),
            irrelevant=pictures(photos, marks.given["irrelevant"]),
            can_undo=marks.can_undo,
            **learned,
        )


def skipped(
    workspace: Workspace, photos: Collection, files: Iterable[Skipped]
) -> list[SkippedFile]:
    def shown(each: Skipped) -> SkippedFile:
        is_inside = each.path.is_relative_to(photos.root)
        path = each.path.relative_to(photos.root).as_posix() if is_inside else each.path
        return SkippedFile(path=workspace.public(path), reason=workspace.public(each.reason))

    return list(map(shown, files))


def progress(workspace: Workspace, update: Update) -> Update:
    error = update.error and workspace.public(update.error)
    return update.model_copy(update={"stage": workspace.public(update.stage), "error": error})


def folder(workspace: Workspace, photos: Collection) -> Folder:
    return Folder(
        id=photos.id,
        name=printable(photos.root.name),
        folder=None if workspace.is_shared else printable(photos.root),
        pictures=photos.count(),
    )


def status(workspace: Workspace, photos: Collection) -> FolderStatus:
    # Read first: once it says "done", the counts below are final.
    update = workspace.updater(photos.id).current()
    return FolderStatus(
        **dict(folder(workspace, photos)),
        is_shared=workspace.is_shared,
        is_present=os.path.isdir(photos.root),
        is_indexed=photos.is_indexed,
        models=photos.models,
        skipped=len(skipped := photos.skipped()),
        in_cloud=sum(each.reason == IN_CLOUD for each in skipped),
        saved_searches=photos.searches.count(),
        update=progress(workspace, update),
    )
