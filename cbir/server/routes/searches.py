"""Start a search, and teach it."""

from contextlib import nullcontext
from itertools import chain
from typing import Annotated, Any

from fastapi import APIRouter, File, Form, Path, Query, Request, Response, UploadFile
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError

from cbir.collection import Collection
from cbir.errors import NotFoundError
from cbir.limits import MAX_EXAMPLES, MAX_MARKS
from cbir.search.boxes import Objects
from cbir.server import decoding, files, inputs, outputs
from cbir.server.inputs import Opened, Photos, Space
from cbir.server.workspace import Workspace

router = APIRouter(prefix="/searches", tags=["searches"])


class NewSearch(inputs.Adjusting):
    """`crop` is left, top, right, bottom on a single example: shares from 0 to 1, or pixels."""

    pictures: list[str] = Field(default=[], max_length=MAX_EXAMPLES)
    crop: inputs.Sides | None = None


class MarkChanges(inputs.Answers):
    """A skipped picture is not asked about again, and a cleared one is unmarked."""

    skipped: inputs.PictureIds = Field(default=[])
    cleared: inputs.PictureIds = Field(default=[])
    boxes: dict[str, inputs.Sides] = Field(
        default={}, max_length=MAX_MARKS, description="For pictures marked here: where, as a crop."
    )


class MarkIds(BaseModel):
    """Oldest first."""

    relevant: list[str]
    irrelevant: list[str]
    skipped: list[str]
    copies: dict[str, str] = Field(description="The other paths that share a mark, with it.")
    boxes: dict[str, inputs.Sides] = Field(description="The user's own, by the picture's id.")
    can_undo: bool
    missing: list[str] = Field(default=[], description="Sent, but no longer in the collection.")


class SnapshotState(outputs.SearchState):
    snapshot: str
    is_behind: bool = Field(description="There are marks that it has not learned from.")


@router.post("", status_code=201)
def create_search(workspace: Space, photos: Photos, body: NewSearch) -> outputs.SearchState:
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
    try:
        body = NewSearch.model_validate_json(options)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error
    uploads = [((image.filename or "the example")[:200], image.file.read()) for image in images]
    return _create(workspace, photos, body, uploads)


def _create(
    workspace: Workspace, photos: Collection, body: NewSearch, uploads: list[tuple[str, bytes]]
) -> outputs.SearchState:
    hits, options = [photos.find(each) for each in body.pictures], body.given()
    trial = workspace.decoder.tried(decoding.try_examples, uploads, body.crop is not None)
    with trial if uploads else nullcontext():
        search = photos.search([*hits, *(data for _, data in uploads)], crop=body.crop, **options)
    return outputs.search_state(workspace, workspace.keep(photos, search))


@router.get("/{search_id}")
def get_search(workspace: Space, opened: Opened) -> outputs.SearchState:
    return outputs.search_state(workspace, opened)


@router.post("/{search_id}/snapshots")
def take_snapshot(
    workspace: Space,
    opened: Opened,
    like: Annotated[str | None, Query(description="Learn only from this snapshot's marks.")] = None,
) -> SnapshotState:
    """Hold the ranking as it is now, for the routes that take a `snapshot`."""
    with opened.search.lock:
        key, state = opened.hold(like), outputs.search_state(workspace, opened)
        return SnapshotState(
            **dict(state), snapshot=key, is_behind=key != opened.search.snapshot().key
        )


@router.patch("/{search_id}")
def adjust_search(workspace: Space, opened: Opened, body: inputs.Adjusting) -> outputs.SearchState:
    """Change options, and keep the marks."""
    with opened.search.lock:
        opened.search.adjust(**body.given())
        return outputs.search_state(workspace, opened)


@router.post("/{search_id}/repair")
def repair_search(workspace: Space, opened: Opened) -> outputs.SearchState:
    """Give up the options that need a missing model, and keep the marks."""
    opened.search.drop_unusable_options()
    return outputs.search_state(workspace, opened)


@router.delete("/{search_id}", status_code=204)
def discard_search(photos: Photos, search_id: str) -> None:
    """Delete a search with its marks. What was saved from it stays."""
    photos.searches.discard(search_id)


@router.get("/{search_id}/examples/{number}/thumbnail", **files.JPEG)
def get_example(request: Request, opened: Opened, number: Annotated[int, Path(ge=0)]) -> Response:
    for example in opened.search.examples[number : number + 1]:
        return files.jpeg(request, example.thumbnail)
    raise NotFoundError("This search has no such example. They are counted from 0.")


@router.get("/{search_id}/examples/{number}/objects")
def get_objects(opened: Opened, number: Annotated[int, Path(ge=0)]) -> Objects | None:
    """The things that a model tells apart in an example. Any of their boxes serves as a crop."""
    return opened.search.objects(number)


@router.get("/{search_id}/marks")
def get_marks(opened: Opened) -> MarkIds:
    marks = opened.search.marks
    given = {answer: [hit.id for hit in hits] for answer, hits in marks.given.items()}
    copies = {hit.id: answer for answer, hits in marks.copies.items() for hit in hits}
    boxes = {hit.id: [*hit.box] for hits in marks.given.values() for hit in hits if hit.box}
    return MarkIds(**given, copies=copies, boxes=boxes, can_undo=marks.can_undo)


@router.post("/{search_id}/marks")
def change_marks(opened: Opened, body: MarkChanges) -> MarkIds:
    """Change these marks and no others, as one step. Sending them again changes nothing."""
    given = body.model_dump(exclude={"boxes"})
    with opened.search.lock:
        found, missing = inputs.find_all(opened.photos, [*chain(*given.values(), body.boxes)])
        if missing:
            # A mark can still be changed after its picture has left the collection.
            found |= {hit.id: hit for hits in opened.search.marks.given.values() for hit in hits}
        hits: dict[str, Any] = {
            answer: [found[each] for each in ids if each in found] for answer, ids in given.items()
        }
        boxes: Any = {found[each]: box for each, box in body.boxes.items() if each in found}
        opened.search.mark(**hits, boxes=boxes, only_changes=True)
        lost = [each for each in missing if each not in found]
        return get_marks(opened).model_copy(update={"missing": lost})


@router.post("/{search_id}/undo")
def undo_marks(opened: Opened) -> MarkIds:
    """Take back the last change of marks, if there is one."""
    with opened.search.lock:
        opened.search.undo()
        return get_marks(opened)
