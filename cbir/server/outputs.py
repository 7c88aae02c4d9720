"""What responses carry. Every name is printable text, and every path is relative to the root."""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, Field

from cbir.collection import Collection
from cbir.engine.hits import Hit
from cbir.ranking.explain import Flow
from cbir.server.inputs import Where
from cbir.server.updates import Phase, Update
from cbir.server.workspace import Kept, Workspace
from cbir.text import printable


class Problem(BaseModel):
    detail: str = Field(description="The cause and the remedy, as plain text.")


class Picture(BaseModel):
    id: str
    name: str
    path: str
    score: float
    thumbnail: str = Field(description="The address of a JPEG.")


class Result(Picture):
    match: bool
    copies: list[Picture] = Field(description="The duplicates that were folded into it.")


class Pictures(BaseModel):
    pictures: list[Picture]


class Results(BaseModel):
    pictures: list[Result]
    more: bool
    matches: int = Field(description="How many matches there are, marked ones included.")
    estimated: bool = Field(description="That number is from a sample, as there are thousands.")


class Matches(Pictures):
    total: int


class Duplicates(BaseModel):
    groups: list[list[Picture]]
    total: int


class Details(Picture):
    width: int
    height: int
    format: str
    taken: str | None = Field(description="The camera's local time, in ISO 8601.")
    large: str = Field(description="The address of a JPEG that fills a screen.")
    absolute_path: str | None = Field(description="Null on a shared page.")


class Example(BaseModel):
    picture: Picture | None = Field(description="Null for an upload or a crop.")
    thumbnail: str


class Marks(BaseModel):
    """Ids, oldest first."""

    relevant: list[str]
    irrelevant: list[str]
    skipped: list[str]
    can_undo: bool
    missing: list[str] = Field(description="Sent, but no longer in the collection.")


class Options(BaseModel):
    text: str | None
    features: list[str]
    ranker: str
    learner: str
    selector: str
    mix: dict[str, float] | None
    where: Where
    strictness: float


class SearchState(BaseModel):
    id: str
    collection: str
    name: str | None
    options: Options
    examples: list[Example]
    relevant: list[Picture]
    irrelevant: list[Picture]
    doubts: list[Picture] = Field(description="The marks that disagree most with the rest.")
    mix: dict[str, float]
    can_undo: bool


class Explanation(BaseModel):
    """Two square grids of region numbers, each over its whole picture, and the paired regions."""

    example: Example
    example_regions: list[list[int]]
    picture_regions: list[list[int]]
    flows: list[Flow]
    distance: float


class Stored(BaseModel):
    id: str
    name: str | None
    origin: str | None = Field(description="The name of the saved search that a draft is from.")
    text: str | None
    examples: int
    relevant: int
    irrelevant: int
    used: datetime
    thumbnail: str | None = Field(description="A data: address.")
    new: int | None = Field(description="Matches indexed since it was last opened, if known.")


class Skipped(BaseModel):
    path: str
    reason: str


class SkippedFiles(BaseModel):
    files: list[Skipped]
    total: int


class Report(BaseModel):
    added: int
    changed: int
    moved: int
    removed: int
    unchanged: int
    held: int = Field(description="Kept although their folder is suddenly empty; see `prune`.")
    skipped: int


class Progress(BaseModel):
    """The running update, or the last one. `total` is 0 while it is unknown."""

    number: int
    phase: Phase
    model: str | None
    stage: str
    done: int
    total: int
    rate: float | None
    seconds_left: float | None
    report: Report | None
    error: str | None
    is_root_empty: bool = Field(description="It failed because the folder is suddenly empty.")


class Folder(BaseModel):
    id: str
    name: str
    folder: str | None = Field(description="Null on a shared page.")
    pictures: int


class Status(Folder):
    is_shared: bool
    is_present: bool = Field(description="False while its drive is unplugged.")
    is_indexed: bool
    models: list[str]
    skipped: int
    saved_searches: int
    update: Progress


def relative(photos: Collection, path: Path) -> str:
    return printable("/".join(path.parts[len(photos.root.parts) :]))


def address(photos: Collection, route: str) -> str:
    return f"/api/{route}?collection={photos.id}"


def picture(photos: Collection, hit: Hit) -> Picture:
    hit_id = hit.id
    return Picture(
        id=hit_id,
        name=printable(hit.path.name),
        path=relative(photos, hit.path),
        score=hit.score,
        thumbnail=address(photos, f"pictures/{hit_id}/thumbnail"),
    )


def pictures(photos: Collection, hits: Iterable[Hit]) -> list[Picture]:
    return [picture(photos, hit) for hit in hits]


def examples(kept: Kept) -> list[Example]:
    return [
        Example(
            picture=picture(kept.photos, each.hit) if each.hit else None,
            thumbnail=address(kept.photos, f"searches/{kept.id}/examples/{number}/thumbnail"),
        )
        for number, each in enumerate(kept.search.examples)
    ]


def search_state(kept: Kept) -> SearchState:
    photos, search = kept.photos, kept.search
    with kept.lock:
        query = search.query.to_json()
        return SearchState(
            id=kept.id,
            collection=photos.id,
            name=search.name,
            options=Options(**query.pop("method"), **query),
            examples=examples(kept),
            relevant=pictures(photos, search.relevant),
            irrelevant=pictures(photos, search.irrelevant),
            doubts=pictures(photos, search.doubts()),
            mix=search.mix,
            can_undo=search.can_undo,
        )


def progress(workspace: Workspace, update: Update) -> Progress:
    report = update.report
    shown = {
        "seconds_left": update.seconds_left,
        "stage": workspace.public(update.stage),
        "error": update.error and workspace.public(update.error),
        "report": report and vars(report) | {"skipped": len(report.skipped)},
    }
    return Progress.model_validate(vars(update) | shown)


def folder(workspace: Workspace, photos: Collection) -> Folder:
    return Folder(
        id=photos.id,
        name=printable(photos.root.name),
        folder=None if workspace.is_shared else printable(photos.root),
        pictures=photos.count(),
    )


def status(workspace: Workspace, photos: Collection) -> Status:
    # Read first: once it says "done", the counts below are final.
    update = workspace.updater(photos.id).state
    return Status(
        **dict(folder(workspace, photos)),
        is_shared=workspace.is_shared,
        is_present=os.path.isdir(photos.root),
        is_indexed=photos.is_indexed,
        models=photos.models,
        skipped=len(photos.skipped()),
        saved_searches=len(photos.searches.saved()),
        update=progress(workspace, update),
    )
