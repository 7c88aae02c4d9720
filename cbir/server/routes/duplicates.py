"""Duplicates, and the user's word that some are different."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from cbir.collection import Collection
from cbir.duplicates import finder, groups
from cbir.duplicates.groups import Group, Role
from cbir.export.lists import LISTS, extra_records
from cbir.labels.distinctions import Distinctions
from cbir.server import files, inputs, outputs
from cbir.server.inputs import Limit, Offset, Photos, Space
from cbir.text import printable

router = APIRouter(prefix="/duplicates", tags=["duplicates"])

Similar = Annotated[bool, Query(description="Also crops, borders, watermarks, turns and bursts.")]
_MEDIA_TYPES = {"csv": "text/csv", "json": "application/json", "nul": "application/octet-stream"}


class CopyOut(outputs.PictureOut):
    role: Role = Field(description="Only an `extra` can go without loss.")
    picture: int = Field(description="Equal, within a group, for files that show the same picture.")
    pixels: int = Field(description="Equal, within a group, for files with the very same pixels.")
    bytes: int
    format: str
    taken: str | None
    differences: list[str]


class Duplicates(BaseModel):
    groups: list[list[CopyOut]]
    total: int
    marked_different: int = Field(description="How often pictures have been marked as different.")


class Extras(BaseModel):
    files: int
    bytes: int


class Sides(inputs.Body):
    sides: list[inputs.PictureIds] = Field(min_length=2, max_length=inputs.MAX_MARKS)


class Marked(BaseModel):
    id: str


@router.get("", response_model=Duplicates)
def list_duplicates(
    photos: Photos, offset: Offset = 0, limit: Limit = 50, similar: Similar = False
) -> Any:
    """Groups that show the same picture, each with its best original first."""
    catalog = photos.index.catalog()
    found = finder.find(catalog, similar)
    page = groups.described(catalog, found[offset : offset + limit])
    with catalog.database.read() as sql:
        marked = len(Distinctions(sql).ids)
    return {
        "groups": [_out(photos, x) for x in page],
        "total": len(found),
        "marked_different": marked,
    }


def _out(photos: Collection, group: Group) -> list[dict[str, Any]]:
    return [
        picture
        | {name: getattr(copy, name) for name in ("role", "picture", "pixels", "bytes", "format")}
        | {
            "taken": copy.taken and copy.taken.isoformat(),
            "differences": list(map(printable, copy.differences)),
        }
        for copy, picture in zip(
            group.copies, outputs.pictures(photos, [x.hit for x in group.copies]), strict=True
        )
    ]


@router.get("/extras")
def count_extras(photos: Photos) -> Extras:
    """The files that only repeat a better one."""
    records = extra_records(photos.duplicates(), str)
    return Extras(files=len(records), bytes=sum(each["bytes"] for each in records))


@router.get("/download", **files.described(*_MEDIA_TYPES.values()))
def download_extras(
    workspace: Space, photos: Photos, format: Literal["csv", "json", "nul"] = "csv"
) -> Response:
    """A list of those files, each with the one to keep. Nothing is deleted."""
    name = photos.index.folders.relative if workspace.is_shared else str
    data = LISTS[format](extra_records(photos.duplicates(), name))
    headers = files.attachment("extra copies", "txt" if format == "nul" else format)
    return Response(data, headers=headers, media_type=_MEDIA_TYPES[format])


@router.post("/different", status_code=201)
def mark_different(photos: Photos, body: Sides) -> Marked:
    """Pictures on different sides are never grouped again."""
    return Marked(id=photos.mark_different(*([*map(photos.find, side)] for side in body.sides)))


@router.delete("/different", status_code=204)
def unmark_different(workspace: Space, photos: Photos, id: str | None = None) -> None:
    """Take back the one with this id or, without one, all."""
    if id is None:
        workspace.require_local("forget which pictures are different")
    photos.unmark_different(id)
