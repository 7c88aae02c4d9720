"""Routes that only the page uses. They are under /ui, and not part of the HTTP API."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from cbir.engine.hits import Hit, content_in
from cbir.errors import CbirError, NotFoundError
from cbir.features import models
from cbir.index import status
from cbir.server import files, inputs, outputs
from cbir.server.inputs import KeptSearch, Photos, Space
from cbir.server.routes.saved import SavedName
from cbir.server.updates import BusyError
from cbir.text import printable
from cbir.ui import desktop
from cbir.workers import usable_cores

router = APIRouter(prefix="/ui")

_SCRIPTS = {each.name: each for each in Path(__file__).with_name("static").glob("js/*.js")}


class Ids(inputs.Body):
    ids: inputs.PictureIds


class Exporting(inputs.Opening):
    format: Literal["copy", "link"]
    k: Annotated[int, Field(ge=0)] | None = None
    order: inputs.Order = "score"
    xmp: bool = False


@dataclass(frozen=True)
class Offer:
    """A model, and what adding it to a collection costs."""

    name: str
    title: str
    has_text: bool
    state: Literal["added", "begun", "absent"]
    download_bytes: int
    seconds: float


@dataclass(frozen=True)
class Listing:
    folder: str
    parent: str
    folders: list[str]


@router.get("/js/{name}")
async def get_script(request: Request, name: str) -> Response:
    if name not in _SCRIPTS:
        raise NotFoundError("The page has no such script. Reload it.")
    code = _SCRIPTS[name].read_bytes()
    headers = files.validators(code)
    return files.unchanged(request, headers) or Response(
        code, headers=headers, media_type="text/javascript"
    )


@router.post("/sizes")
def get_sizes(photos: Photos, body: Ids) -> list[tuple[int, int]]:
    """Widths and heights, so that a grid has its layout before its pictures arrive."""
    hits = [Hit(photos.root, 0, content_in(each)) for each in body.ids]
    return [(each.width, each.height) for each in photos.details(hits)]


@router.get("/models")
def list_models(photos: Photos) -> list[Offer]:
    added, begun, pictures = photos.models, photos.unfinished_models(), photos.count()
    done = begun | dict.fromkeys(added, pictures)
    return [
        Offer(
            name,
            model.title,
            model.has_text,
            "added" if name in added else "begun" if name in begun else "absent",
            0 if models.is_ready(name) else model.download_bytes,
            max(pictures - done.get(name, 0), 0) / (model.images_per_core_second * usable_cores()),
        )
        for name, model in models.MODELS.items()
    ]


@router.delete("/models/{name}", status_code=204)
def drop_model(workspace: Space, photos: Photos, name: str) -> None:
    workspace.require_local("drop a model")
    if workspace.updater(photos.id).state.is_running:
        raise BusyError("This folder is being indexed. Wait for that, or stop it first.")
    photos.drop_model(name)


@router.post("/saved/{saved_id}/open", status_code=201)
def open_saved(workspace: Space, photos: Photos, name: SavedName) -> str:
    """The id of a copy. It is not run yet, so one that needs a dropped model can be mended."""
    return workspace.keep(photos, photos.saved(name)).id


@router.get("/subfolders")
def list_subfolders(workspace: Space, photos: Photos) -> list[str]:
    """Suggestions. A visitor is not told of folders that the index leaves out."""
    names = [each.name for each in desktop.folders_in(photos.root)]
    if workspace.is_shared:
        seen = {hit.path.relative_to(photos.root).parts[0] for hit in photos.gallery(200)}
        names = [name for name in names if name in seen]
    return [printable(name) for name in names]


@router.get("/folders")
def browse(workspace: Space, folder: Annotated[str, Query(max_length=4096)] = "~") -> Listing:
    workspace.require_local("look into other folders")
    path = desktop.full_path(folder)
    inside = [printable(each) for each in desktop.folders_in(path)]
    return Listing(printable(path), printable(path.parent), inside)


@router.get("/known")
def list_known(workspace: Space) -> list[str]:
    """The folders that have an index."""
    workspace.require_local("look into other folders")
    return [printable(each.folder) for each in status.known() if isinstance(each, status.Status)]


@router.post("/pictures/{picture_id}/reveal", status_code=204)
def reveal(workspace: Space, photos: Photos, picture_id: str) -> None:
    workspace.require_local("open a file manager")
    path = photos.find(picture_id).path
    if not path.exists():
        raise CbirError(f"{path} is not there now. Plug its drive in, or rescan the folder.")
    desktop.reveal(path)


@router.post("/searches/{search_id}/export")
def export(workspace: Space, kept: KeptSearch, body: Exporting) -> list[outputs.Skipped]:
    """Copy or link into a folder, and list the files that could not be read."""
    workspace.require_local("write to a folder")
    target = desktop.full_path(body.folder)
    skipped = kept.search.export(target, body.format, k=body.k, order=body.order, xmp=body.xmp)
    return [
        outputs.Skipped(path=outputs.relative(kept.photos, each.path), reason=each.reason)
        for each in skipped
    ]
