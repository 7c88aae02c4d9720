"""What requests carry. The library has the last word on every value."""

from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Query, Request, params
from fastapi.dependencies.utils import get_flat_params
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, create_model

from cbir.collection import Collection
from cbir.errors import NotFoundError
from cbir.index.hits import Hit
from cbir.limits import MAX_MARKS, MAX_NAME_LENGTH
from cbir.search import options
from cbir.search.filters import Filter
from cbir.search.option import options_of
from cbir.search.outcome import Outcome
from cbir.search.space import choices
from cbir.server.workspace import OpenSearch, Workspace

MAX_PAGE = 2_000

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]
PictureIds = Annotated[list[str], Field(max_length=MAX_MARKS)]
Sides = Annotated[list[FiniteFloat], Field(min_length=4, max_length=4)]
Offset = Annotated[int, Query(ge=0, le=10**9)]
Limit = Annotated[int, Query(ge=0, le=MAX_PAGE)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


def _fields(cls: type) -> dict[str, Any]:
    """As the library declares them. It checks a choice itself, so examples only name some."""
    return {
        name: (
            option.json,
            Field(
                getattr(cls, name),
                description=option.help,
                examples=[[x] if option.json == list[str] else x for x in choices().get(name, [])],
                **option.limits,
            ),
        )
        for name, option in options_of(cls).items()
    }


Where = create_model("Where", __base__=Body, **_fields(Filter))
_where: dict[str, Any] = {"where": (Where | None, None)}
Options = create_model("Options", __base__=Body, **_fields(options.Query), **_where)


class Adjusting(Options):  # type: ignore[misc, valid-type]
    """What is left out stays as it is. Null clears `text`, `mix` and `where`."""

    method: str = Field("default", description=options.OPTIONS["method"].help)

    def given(self) -> dict[str, Any]:
        given = self.model_dump(exclude_unset=True, include=set(Adjusting.model_fields))
        return given | ({"where": Filter(**given["where"])} if self.where else {})


class Answers(Body):
    relevant: PictureIds = []
    irrelevant: PictureIds = []


def find_all(photos: Collection, ids: Iterable[str]) -> tuple[dict[str, Hit], list[str]]:
    """The pictures by id, and the ids of those that have left the collection."""
    catalog, found = photos.index.catalog(), {}
    for each in ids:
        with suppress(NotFoundError):
            found[each] = catalog.find(each)
    return found, [each for each in ids if each not in found]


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


def _opened(workspace: Space, search_id: str, collection: CollectionId = None) -> OpenSearch:
    return workspace.opened(collection, search_id)


Photos = Annotated[Collection, Depends(_photos)]
Opened = Annotated[OpenSearch, Depends(_opened)]
SnapshotKey = Annotated[
    str | None,
    Query(description="Rank as then. A later mark only adds or removes its own picture."),
]


def _shown(opened: Opened, snapshot: SnapshotKey = None) -> Outcome:
    return opened.search if snapshot is None else opened.held(snapshot)


Shown = Annotated[Outcome, Depends(_shown)]
