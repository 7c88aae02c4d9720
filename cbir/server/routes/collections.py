"""Collections: what they hold, and their updates."""

import os
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from cbir.server import desktop, inputs, outputs
from cbir.server.inputs import Limit, Offset, Photos, Space
from cbir.server.updates import Update
from cbir.text import printable

router = APIRouter(tags=["collections"])


class Opening(inputs.Body):
    folder: str = Field(max_length=4096)


class Updating(inputs.Body):
    """`prune` confirms that suddenly empty folders are not an unplugged drive.

    `download` also reads the files that are only in the cloud.
    """

    model: str | None = None
    prune: bool = False
    retry: bool = False
    download: bool = False


class SkippedFiles(BaseModel):
    files: list[outputs.SkippedFile]
    total: int


class OtherFiles(BaseModel):
    kind: str = Field(description="A suffix, or “folder of previews”.")
    count: int
    names: list[str] = Field(description="The first hundred. None on a shared page.")


class Oddities(BaseModel):
    cut_short: list[str] = Field(description="JPEGs that are indexed without their last rows.")
    passed_over: list[OtherFiles]


@router.get("/collections")
def list_collections(workspace: Space) -> list[outputs.Folder]:
    """The open collections. The first is the default."""
    return [outputs.folder(workspace, photos) for photos in workspace.collections()]


@router.post("/collections")
def open_collection(workspace: Space, photos: Photos, body: Opening) -> outputs.FolderStatus:
    """Open another folder, and start to index it. Refused on a shared page."""
    inside = desktop.meant(body.folder, photos.root)
    folder = inside if os.path.isdir(inside) else desktop.meant(body.folder, Path())
    return outputs.status(workspace, workspace.open(folder if body.folder.strip() else ""))


@router.get("/status")
def get_status(workspace: Space, photos: Photos) -> outputs.FolderStatus:
    return outputs.status(workspace, photos)


@router.get("/skipped")
def list_skipped(
    workspace: Space, photos: Photos, offset: Offset = 0, limit: Limit = 200
) -> SkippedFiles:
    """The files that are not in the index, and why."""
    skipped = photos.skipped()
    files = outputs.skipped(workspace, photos, skipped[offset : offset + limit])
    return SkippedFiles(files=files, total=len(skipped))


@router.get("/other-files")
def list_other_files(workspace: Space, photos: Photos) -> Oddities:
    """What is damaged but indexed, and what is no picture."""
    status, relative = photos.status(), photos.index.folders.relative
    kinds = [
        OtherFiles(
            kind=printable(each.kind),
            count=each.count,
            names=[] if workspace.is_shared else list(map(printable, each.names)),
        )
        for each in status.passed_over
    ]
    return Oddities(cut_short=[printable(relative(x)) for x in status.cut_short], passed_over=kinds)


@router.get("/update")
def get_update(workspace: Space, photos: Photos) -> Update:
    """Cheap enough to poll."""
    return outputs.progress(workspace, workspace.updater(photos.id).current())


@router.post("/update", status_code=202)
def start_update(workspace: Space, photos: Photos, body: Updating | None = None) -> Update:
    """Rescan in the background. Searches keep working."""
    return outputs.progress(workspace, workspace.update(photos.id, **dict(body or {})))


@router.delete("/update")
def stop_update(workspace: Space, photos: Photos) -> Update:
    """Finished work is kept."""
    return outputs.progress(workspace, workspace.updater(photos.id).stop())


@router.get("/gallery", response_model=outputs.Pictures)
def get_gallery(photos: Photos, limit: Limit = 60, seed: Annotated[int, Query(ge=0)] = 0) -> Any:
    """A varied selection to start from. Another seed gives another."""
    return {"pictures": outputs.pictures(photos, photos.gallery(limit, seed))}
