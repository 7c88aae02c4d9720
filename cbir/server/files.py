"""Responses that are files."""

import base64
import re
from urllib.parse import quote

import xxhash
from fastapi import Request, Response

from cbir.text import file_name

_LONGEST_NAME = 60


def described(*media_types: str) -> dict:
    """For a route's decorator: it answers with a file."""
    content: dict[str, dict] = {each: {} for each in media_types}
    return {"response_class": Response, "responses": {200: {"content": content}}}


JPEG = described("image/jpeg")
JPEG["responses"][304] = {"description": "Not modified"}


def attachment(stem: str, suffix: str) -> dict[str, str]:
    """The header that names a download (RFC 6266), whatever the name holds."""
    stem = file_name(stem)[:_LONGEST_NAME].strip(". ") or "search"
    name = f"{stem}.{suffix}"
    plain = re.sub(r"[^\w. -]", "_", name, flags=re.ASCII)
    value = f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(name)}"
    return {"content-disposition": value}


def data_address(data: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


def validators(version: bytes) -> dict[str, str]:
    """Headers that let a browser keep a picture, but make it ask before each use."""
    return {"etag": f'"{xxhash.xxh3_64_hexdigest(version)}"', "cache-control": "private, no-cache"}


def unchanged(request: Request, headers: dict[str, str]) -> Response | None:
    is_held = headers["etag"] in request.headers.get("if-none-match", "")
    return Response(status_code=304, headers=headers) if is_held else None


def jpeg(request: Request, data: bytes, *, is_lasting: bool = False) -> Response:
    """`is_lasting` says that this address will never name another picture."""
    headers = validators(data)
    if is_lasting:
        headers["cache-control"] = "private, max-age=604800, immutable"
    return unchanged(request, headers) or Response(data, headers=headers, media_type="image/jpeg")
