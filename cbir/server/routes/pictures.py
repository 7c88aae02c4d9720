"""Pictures, by id and never by path."""

from fastapi import APIRouter, Request, Response
from pydantic import Field

from cbir.images import UnreadableImageError
from cbir.index.hits import content_in
from cbir.index.stamps import stamp_of
from cbir.server import files, outputs
from cbir.server.inputs import DECODES, Photos, Space
from cbir.text import printable

router = APIRouter(prefix="/pictures/{picture_id}", tags=["pictures"])


class PictureDetails(outputs.PictureOut):
    format: str
    taken: str | None = Field(description="The camera's local time, in ISO 8601.")
    large: str = Field(description="The address of a JPEG that fills a screen.")
    absolute_path: str | None = Field(description="Null on a shared page.")


@router.get("")
def get_picture(workspace: Space, photos: Photos, picture_id: str) -> PictureDetails:
    hit = photos.find(picture_id)
    [details] = photos.details([hit])
    return PictureDetails(
        **outputs.pictures(photos, [hit])[0],
        format=details.format,
        taken=details.taken.isoformat() if details.taken else None,
        large=outputs.address(photos, f"pictures/{hit.id}/large"),
        absolute_path=None if workspace.is_shared else printable(hit.path),
    )


@router.get("/thumbnail", **files.JPEG)
def get_thumbnail(request: Request, photos: Photos, picture_id: str) -> Response:
    """From the index, so it is there when the file is not."""
    # An index never gives an id to a second picture, but the next default collection may.
    is_lasting = bool(request.query_params.get("collection"))
    return files.jpeg(
        request, photos.index.thumbnail(content_in(picture_id)), is_lasting=is_lasting
    )


@router.get("/large", dependencies=DECODES, **files.JPEG)
def get_large(request: Request, workspace: Space, photos: Photos, picture_id: str) -> Response:
    """About 1,600 pixels on the short side, or the thumbnail if the file cannot be read."""
    hit = photos.find(picture_id)
    try:
        headers = files.validators(f"{photos.id} {hit.id} {stamp_of(hit.path.stat())}".encode())
        return files.unchanged(request, headers) or Response(
            workspace.decoder.large(hit.path), headers=headers, media_type="image/jpeg"
        )
    except (OSError, UnreadableImageError):
        return files.jpeg(request, photos.thumbnail(hit))
