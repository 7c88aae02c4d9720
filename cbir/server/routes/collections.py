"""Collections: what they hold, and their updates."""

import os
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from cbir.index import browse
from cbir.server import desktop, inputs, outputs
from cbir.server.inputs import Limit, Offset, Photos, Space
from cbir.server.updates import Update

router = APIRouter(tags=["collections"])


class Opening(inputs.Body):
    folder: str = Field(max_length=4096)


class Updating(inputs.Body):
    """`prune` confirms that suddenly empty folders are not an unplugged drive."""

    model: str | None = None
    prune: bool = False
    retry: bool = False


class SkippedFiles(BaseModel):
    files: list[outputs.SkippedFile]
    total: int


class Duplicates(BaseModel):
    groups: list[list[outputs.PictureOut]]
    total: int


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


@router.get("/update")
def get_update(workspace: Space, photos: Photos) -> Update:
    """Cheap enough to poll."""
    return outputs.progress(workspace, workspace.updater(photos.id).state)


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


@router.get("/duplicates", response_model=Duplicates)
def list_duplicates(photos: Photos, offset: Offset = 0, limit: Limit = 50) -> Any:
    """Groups that show the same picture, each with its largest copy first."""
    groups = browse.duplicate_groups(photos.index.catalog())
    page = [outputs.pictures(photos, group) for group in groups[offset : offset + limit]]
    return {"groups": page, "total": len(groups)}
