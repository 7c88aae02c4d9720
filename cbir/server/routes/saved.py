"""Saved searches and drafts. They go by id, since a name can hold anything."""

from typing import Annotated

from fastapi import APIRouter, Depends, Form, Query, Response, UploadFile

from cbir.errors import NotFoundError
from cbir.saved import StoredSearch
from cbir.server import decoding, files, inputs, outputs
from cbir.server.inputs import KeptSearch, Limit, Photos, Space

router = APIRouter(tags=["saved searches"])


def _name(photos: Photos, saved_id: str) -> str:
    for stored in photos.searches.saved():
        if stored.id == saved_id and stored.name:
            return stored.name
    raise NotFoundError("There is no such saved search. It may have been deleted.")


SavedName = Annotated[str, Depends(_name)]


def _shown(stored: StoredSearch, new: int | None) -> outputs.Stored:
    thumbnail = files.data_address(stored.thumbnail) if stored.thumbnail else None
    return outputs.Stored.model_validate(vars(stored) | {"thumbnail": thumbnail, "new": new})


@router.get("/searches")
def list_drafts(photos: Photos, limit: Limit = 20) -> list[outputs.Stored]:
    """The searches that have marks, latest first."""
    return [_shown(each, None) for each in photos.searches.drafts(limit)]


@router.post("/searches/{search_id}/save")
def save_search(kept: KeptSearch, body: inputs.Saving) -> outputs.SearchState:
    """Store it as it is now. Another search's name is refused unless `replace` is true."""
    kept.search.save(body.name, replace=body.replace)
    return outputs.search_state(kept)


@router.get("/saved")
def list_saved(
    photos: Photos,
    count_new: Annotated[bool, Query(description="Counting may run each search.")] = True,
) -> list[outputs.Stored]:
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
    return outputs.search_state(workspace.keep(photos, search))


@router.post("/saved/{saved_id}/open", status_code=201)
def open_saved(workspace: Space, photos: Photos, name: SavedName) -> outputs.SearchState:
    """Start a search as a copy of a saved one. What was new to that counts as seen."""
    state = outputs.search_state(workspace.keep(photos, photos.searches.open(name, peek=True)))
    # Only once it is known to run.
    photos.searches.open(name)
    return state


@router.patch("/saved/{saved_id}", status_code=204)
def rename_saved(photos: Photos, name: SavedName, body: inputs.Naming) -> None:
    photos.searches.rename(name, body.name)


@router.delete("/saved/{saved_id}", status_code=204)
def delete_saved(photos: Photos, name: SavedName) -> None:
    photos.searches.delete(name)


@router.get("/saved/{saved_id}/file", **files.described("application/json"))
def export_saved(photos: Photos, name: SavedName) -> Response:
    """Thumbnails of its examples and marked pictures, and no paths."""
    headers = files.attachment(name, "cbir.json")
    return Response(photos.searches.to_file(name), headers=headers, media_type="application/json")
