"""What requests carry. The library has the last word on every value."""

from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Depends, Query, Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cbir.collection import Collection
from cbir.engine import filters, query
from cbir.features.models import MODELS
from cbir.feedback.learners import LEARNERS
from cbir.feedback.selectors import SELECTORS
from cbir.limits import MAX_EXAMPLES, MAX_MARKS, MAX_NAME_LENGTH, MAX_TEXT_LENGTH
from cbir.server.workspace import Kept, Workspace

MAX_PAGE = 2_000


def _one_of(*choices: str) -> Any:
    """The library checks a choice, and names the others. This only describes it."""
    return Field(json_schema_extra={"enum": list(choices)})


Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
PictureIds = Annotated[list[str], Field(max_length=MAX_MARKS)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=0, le=MAX_PAGE)]
Order = Literal["score", "date"]
Shape = TypeVar("Shape", bound=BaseModel)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Where(Body):
    """`after` and `before` are like 2019, 2019-07 or 2019-07-31, and include that period."""

    folder: Annotated[str, Field(max_length=4096)] | None = None
    after: str | None = None
    before: str | None = None
    min_megapixels: Amount | None = None
    max_megapixels: Amount | None = None
    orientation: Annotated[str, _one_of(*filters.ORIENTATIONS)] | None = None
    types: list[Annotated[str, _one_of(*filters.TYPES)]] = []


class Options(Body):
    """What is left out stays as it is. Null clears `text`, `mix` and `where`."""

    text: Annotated[str, Field(max_length=MAX_TEXT_LENGTH)] | None = None
    method: Annotated[str, _one_of(*query.METHODS)] = "default"
    features: list[Annotated[str, _one_of(*query.FEATURES)]] = []
    ranker: Annotated[str, _one_of(*query.RANKERS)] = query.Method.ranker
    learner: Annotated[str, _one_of(*LEARNERS, query.NO_LEARNER)] = query.Method.learner
    selector: Annotated[str, _one_of(*SELECTORS)] = query.Method.selector
    mix: dict[str, Amount] | None = Field(None, examples=[dict.fromkeys(query.KINDS, 1)])
    where: Where | None = None
    strictness: float = Field(0, ge=-1, le=1)

    def given(self) -> dict[str, Any]:
        options = self.model_dump(exclude_unset=True, include=set(Options.model_fields))
        if self.where:
            options["where"] = filters.Filter(**options["where"])
        return options


class NewSearch(Options):
    """`crop` is left, top, right, bottom on a single example: shares from 0 to 1, or pixels."""

    pictures: list[str] = Field([], max_length=MAX_EXAMPLES)
    crop: Annotated[list[Amount], Field(min_length=4, max_length=4)] | None = None


class Answers(Body):
    relevant: PictureIds = []
    irrelevant: PictureIds = []


class MarkChanges(Answers):
    """A skipped picture is not asked about again, and a cleared one is unmarked."""

    skipped: PictureIds = []
    cleared: PictureIds = []


class Naming(Body):
    name: Name


class Saving(Naming):
    replace: bool = False


class Opening(Body):
    folder: str = Field(max_length=4096)


class Updating(Body):
    """`prune` confirms that suddenly empty folders are not an unplugged drive."""

    model: Annotated[str, _one_of(*MODELS)] | None = None
    prune: bool = False
    retry: bool = False


def parsed(shape: type[Shape], field: str) -> Shape:
    """JSON that came as a field of a form."""
    try:
        return shape.model_validate_json(field)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error


async def refuse_unknown_parameters(request: Request) -> None:
    """A misspelt one would be ignored. The page sends `collection` with every request."""
    fields = get_flat_params(request.scope["route"].dependant)
    known = {"collection"} | {x.alias for x in fields if isinstance(x.field_info, params.Query)}
    if unknown := sorted(request.query_params.keys() - known):
        message = f"There is no such parameter. Choose from: {', '.join(sorted(known))}."
        raise RequestValidationError([{"loc": ("query", unknown[0][:60]), "msg": message}])


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


async def _take_turn(request: Request) -> AsyncIterator[None]:
    async with request.app.state.decoding_turns:
        yield


# A route that decodes waits for its turn without a thread, so that it cannot hold up the others.
DECODES = [Depends(_take_turn, scope="function")]
Space = Annotated[Workspace, Depends(_workspace)]
CollectionId = Annotated[
    str | None, Query(description="A collection's id. By default, the one given at the start.")
]


def _photos(workspace: Space, collection: CollectionId = None) -> Collection:
    return workspace.collection(collection)


def _kept(workspace: Space, search_id: str, collection: CollectionId = None) -> Kept:
    return workspace.kept(collection, search_id)


Photos = Annotated[Collection, Depends(_photos)]
KeptSearch = Annotated[Kept, Depends(_kept)]
