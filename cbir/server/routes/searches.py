"""Start a search, and teach it."""

from contextlib import nullcontext
from typing import Annotated

from fastapi import APIRouter, File, Form, Path, Request, Response, UploadFile

from cbir.collection import Collection
from cbir.errors import NotFoundError
from cbir.limits import MAX_EXAMPLES
from cbir.server import decoding, files, inputs, marking, outputs
from cbir.server.inputs import KeptSearch, Photos, Space
from cbir.server.workspace import Workspace

router = APIRouter(prefix="/searches", tags=["searches"])


@router.post("", status_code=201)
def create_search(workspace: Space, photos: Photos, body: inputs.NewSearch) -> outputs.SearchState:
    """Start from pictures of the collection, from words, or from both."""
    return _create(workspace, photos, body, [])


@router.post("/upload", status_code=201, dependencies=inputs.DECODES)
def upload_search(
    workspace: Space,
    photos: Photos,
    images: Annotated[list[UploadFile], File(max_length=MAX_EXAMPLES)],
    options: Annotated[str, Form(description="The JSON body of `POST /api/searches`.")] = "{}",
) -> outputs.SearchState:
    """Start from uploaded pictures."""
    body = inputs.parsed(inputs.NewSearch, options)
    return _create(workspace, photos, body, [image.file.read() for image in images])


def _create(
    workspace: Workspace, photos: Collection, body: inputs.NewSearch, uploads: list[bytes]
) -> outputs.SearchState:
    hits, options = [photos.find(each) for each in body.pictures], body.given()
    trial = workspace.decoder.tried(decoding.try_examples, uploads, body.crop is not None)
    with trial if uploads else nullcontext():
        search = photos.search([*hits, *uploads], crop=body.crop, **options)
    return outputs.search_state(workspace.keep(photos, search))


@router.get("/{search_id}")
def get_search(kept: KeptSearch) -> outputs.SearchState:
    return outputs.search_state(kept)


@router.patch("/{search_id}")
def adjust_search(kept: KeptSearch, body: inputs.Options) -> outputs.SearchState:
    """Change options, and keep the marks."""
    with kept.lock:
        kept.search.adjust(**body.given())
        return outputs.search_state(kept)


@router.delete("/{search_id}", status_code=204)
def discard_search(photos: Photos, search_id: str) -> None:
    """Delete a search with its marks. What was saved from it stays."""
    photos.searches.discard(search_id)


@router.get("/{search_id}/examples/{number}/thumbnail", **files.JPEG)
def get_example(request: Request, kept: KeptSearch, number: Annotated[int, Path(ge=0)]) -> Response:
    for example in kept.search.examples[number : number + 1]:
        return files.jpeg(request, example.thumbnail)
    raise NotFoundError("This search has no such example. They are counted from 0.")


@router.get("/{search_id}/marks")
def get_marks(kept: KeptSearch) -> outputs.Marks:
    return marking.standing(kept)


@router.post("/{search_id}/marks")
def change_marks(kept: KeptSearch, body: inputs.MarkChanges) -> outputs.Marks:
    """Change these marks and no others, as one step. Sending them again changes nothing."""
    return marking.change(kept, dict(body))


@router.post("/{search_id}/undo")
def undo_marks(kept: KeptSearch) -> outputs.Marks:
    """Take back the last change of marks, if there is one."""
    with kept.lock:
        kept.search.undo()
        return marking.standing(kept)
