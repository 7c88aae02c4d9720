"""The folders and the file manager of the machine. A shared page is refused most of this."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query

from cbir.errors import CbirError
from cbir.index import status
from cbir.server import desktop
from cbir.server.inputs import Photos, Space
from cbir.text import printable

router = APIRouter(tags=["desktop"])


@dataclass(frozen=True)
class FolderListing:
    folder: str
    parent: str
    folders: list[str]


@router.get("/subfolders")
def list_subfolders(workspace: Space, photos: Photos) -> list[str]:
    """Suggestions. A visitor is not told of folders that the index leaves out."""
    folders = desktop.folders_in(photos.root)
    return [printable(x.name) for x in folders if not workspace.is_shared or photos.count(below=x)]


@router.get("/folders")
def browse(workspace: Space, folder: Annotated[str, Query(max_length=4096)] = "~") -> FolderListing:
    workspace.require_local("look into other folders")
    path = desktop.full_path(folder)
    inside = [printable(each) for each in desktop.folders_in(path)]
    return FolderListing(printable(path), printable(path.parent), inside)


@router.get("/folders/indexed")
def list_indexed(workspace: Space) -> list[str]:
    workspace.require_local("look into other folders")
    return [printable(each.folder) for each in status.known() if isinstance(each, status.Status)]


@router.post("/pictures/{picture_id}/reveal", status_code=204)
def reveal(workspace: Space, photos: Photos, picture_id: str) -> None:
    workspace.require_local("open a file manager")
    path = photos.find(picture_id).path
    if not path.exists():
        raise CbirError(f"{path} is not there now. Plug its drive in, or rescan the folder.")
    desktop.reveal(path)
