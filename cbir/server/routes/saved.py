"""Saved searches and drafts. They go by id, since a name can hold anything."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field

from cbir.search.saved import StoredSearch
from cbir.server import decoding, files, inputs, outputs
from cbir.server.inputs import Limit, Opened, Photos, Space
from cbir.text import printable

router = APIRouter(tags=["saved searches"])


class Naming(inputs.Body):
    name: inputs.Name


class Saving(Naming):
    replace: bool = False


class Card(BaseModel):
    id: str
    name: str | None
    origin: str | None = Field(description="The name of the saved search that a draft is from.")
    text: str | None
    example: str | None = Field(description="The first example's path, or its source's.")
    is_part: bool
    examples: int
    relevant: int
    irrelevant: int
    used: datetime
    thumbnail: str | None = Field(description="A data: address.")
    new: int | None = Field(description="The matches that it has never shown, if known.")


def _name(photos: Photos, saved_id: str) -> str:
    return photos.searches.name_of(saved_id)


SavedName = Annotated[str, Depends(_name)]


def _shown(stored: StoredSearch, new: int | None) -> Card:
    thumbnail = files.data_address(stored.thumbnail) if stored.thumbnail else None
    shown = {"thumbnail": thumbnail, "example": stored.example and printable(stored.example)}
    return Card.model_validate(vars(stored) | shown | {"new": new})


@router.get("/searches")
def list_drafts(photos: Photos, limit: Limit = 20) -> list[Card]:
    """The searches that have marks, latest first."""
    return [_shown(each, None) for each in photos.searches.drafts(limit)]


@router.post("/searches/{search_id}/save")
def save_search(workspace: Space, opened: Opened, body: Saving) -> outputs.SearchState:
    """Store it as it is now. Another search's name is refused unless `replace` is true."""
    opened.search.save(body.name, replace=body.replace)
    return outputs.search_state(workspace, opened)


@router.get("/saved")
def list_saved(
    photos: Photos,
    count_new: Annotated[bool, Query(description="Counting may run each search.")] = True,
) -> list[Card]:
    searches = photos.searches
    return [
        _shown(each, searches.count_new(each) if count_new else None) for each in searches.saved()
    ]


@router.post("/saved", status_code=201, dependencies=inputs.DECODES)
def import_saved(
    workspace: Space,
    photos: Photos,
    file: UploadFile,
    name: Annotated[inputs.Name | None, Form()] = None,
) -> outputs.SearchState:
    """Save and open a search file, which may come from another collection."""
    data = file.file.read()
    with workspace.decoder.tried(decoding.try_search_file, data):
        search = photos.searches.from_file(data, name)
    return outputs.search_state(workspace, workspace.keep(photos, search))


@router.post("/saved/{saved_id}/open", status_code=201)
def open_saved(workspace: Space, photos: Photos, name: SavedName) -> outputs.SearchState:
    """Start a search as a copy of a saved one."""
    return outputs.search_state(workspace, workspace.keep(photos, photos.saved(name)))


@router.patch("/saved/{saved_id}", status_code=204)
def rename_saved(photos: Photos, name: SavedName, body: Naming) -> None:
    photos.searches.rename(name, body.name)


@router.delete("/saved/{saved_id}", status_code=204)
def delete_saved(photos: Photos, name: SavedName) -> None:
    photos.searches.delete(name)


@router.get("/saved/{saved_id}/file", **files.described("application/json"))
def export_saved(photos: Photos, name: SavedName) -> Response:
    """Thumbnails of its examples and marked pictures, and no paths."""
    headers = files.attachment(name, "cbir.json")
    return Response(photos.searches.to_file(name), headers=headers, media_type="application/json")
