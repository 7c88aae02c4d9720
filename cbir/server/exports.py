"""An export as a response, for searches and tags alike."""

from typing import Literal

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from cbir.collection import Collection
from cbir.export import Export
from cbir.server import desktop, files, inputs, outputs
from cbir.server.workspace import Workspace

Download = Literal["csv", "json", "nul", "coco", "zip"]
_MEDIA_TYPES = {
    "csv": "text/csv",
    "json": "application/json",
    "nul": "application/octet-stream",
    "coco": "application/json",
    "zip": "application/zip",
}
DESCRIBED = files.described(*_MEDIA_TYPES.values())


class Exporting(inputs.Body):
    """Copies, links and crops go into `folder`. A download is only checked: it cannot report."""

    format: Download | Literal["copy", "link", "crops"]
    folder: str = Field("", max_length=4096)
    xmp: bool = False


def download(workspace: Workspace, export: Export, name: str, format: str, xmp: bool) -> Response:
    """On a shared page, the paths are relative to the collection."""
    missing = export.check(format, xmp)
    headers = files.attachment(name, {"nul": "txt", "coco": "coco.json"}.get(format, format))
    headers["cbir-not-exported"] = str(len(missing))
    chunks = export.stream(format, xmp, relative=workspace.is_shared)
    return StreamingResponse(chunks, headers=headers, media_type=_MEDIA_TYPES[format])


def write(
    workspace: Workspace, photos: Collection, export: Export, body: Exporting
) -> list[outputs.SkippedFile]:
    if body.format in _MEDIA_TYPES:
        return outputs.skipped(workspace, photos, export.check(body.format, body.xmp))
    workspace.require_local("write to a folder")
    missing = export.write(desktop.full_path(body.folder), body.format, body.xmp)
    return outputs.skipped(workspace, photos, missing)
