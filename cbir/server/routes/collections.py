"""Collections: what they hold, and their updates."""

from typing import Annotated

from fastapi import APIRouter, Query

from cbir.server import inputs, outputs
from cbir.server.inputs import Limit, Offset, Photos, Space

router = APIRouter(tags=["collections"])


@router.get("/collections")
def list_collections(workspace: Space) -> list[outputs.Folder]:
    """The open collections. The first is the default."""
    return [outputs.folder(workspace, photos) for photos in workspace.collections()]


@router.post("/collections")
def open_collection(workspace: Space, body: inputs.Opening) -> outputs.Status:
    """Open another folder, and start to index it. Refused on a shared page."""
    return outputs.status(workspace, workspace.open(body.folder))


@router.get("/status")
def get_status(workspace: Space, photos: Photos) -> outputs.Status:
    return outputs.status(workspace, photos)


@router.get("/skipped")
def list_skipped(
    workspace: Space, photos: Photos, offset: Offset = 0, limit: Limit = 200
) -> outputs.SkippedFiles:
    """The files that are not in the index, and why."""
    skipped = photos.skipped()
    files = [
        outputs.Skipped(
            path=outputs.relative(photos, each.path), reason=workspace.public(each.reason)
        )
        for each in skipped[offset : offset + limit]
    ]
    return outputs.SkippedFiles(files=files, total=len(skipped))


@router.get("/update")
def get_update(workspace: Space, photos: Photos) -> outputs.Progress:
    """Cheap enough to poll."""
    return outputs.progress(workspace, workspace.updater(photos.id).state)


@router.post("/update", status_code=202)
def start_update(
    workspace: Space, photos: Photos, body: inputs.Updating | None = None
) -> outputs.Progress:
    """Rescan in the background. Searches keep working."""
    return outputs.progress(workspace, workspace.update(photos.id, **dict(body or {})))


@router.delete("/update")
def stop_update(workspace: Space, photos: Photos) -> outputs.Progress:
    """Finished work is kept."""
    return outputs.progress(workspace, workspace.updater(photos.id).stop())


@router.get("/gallery")
def get_gallery(
    photos: Photos, limit: Limit = 60, seed: Annotated[int, Query(ge=0)] = 0
) -> outputs.Pictures:
    """A varied selection to start from. Another seed gives another."""
    return outputs.Pictures(pictures=outputs.pictures(photos, photos.gallery(limit, seed)))


@router.get("/duplicates")
def list_duplicates(photos: Photos, offset: Offset = 0, limit: Limit = 50) -> outputs.Duplicates:
    """Groups that show the same picture, each with its largest copy first."""
    groups = photos.duplicate_hits()
    page = [outputs.pictures(photos, group) for group in groups[offset : offset + limit]]
    return outputs.Duplicates(groups=page, total=len(groups))
