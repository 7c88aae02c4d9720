"""The file that carries a saved search elsewhere: JSON with thumbnails, and no paths."""

import base64
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from PIL import Image

from cbir.errors import CbirError
from cbir.index import pictures
from cbir.index.catalog import Catalog
from cbir.index.digests import digest_of
from cbir.index.records import Box, Content, Picture
from cbir.index.store import contents
from cbir.labels.label import MARKS, Answer, Label
from cbir.labels.searches import too_many_marks
from cbir.labels.store import stand_in_path
from cbir.limits import MAX_EXAMPLES, MAX_MARKS, MAX_SEARCH_FILE_BYTES
from cbir.search.options import METHOD_PARTS, Query

_KIND = "cbir-search"
_VERSION = 1
_ROLES = ("example", *MARKS)
# Base64 takes a third more, and the rest is room for the JSON around it.
_THUMBNAILS_SHARE = 0.7


@dataclass(frozen=True)
class FileEntry:
    answer: Answer
    pixel_hash: bytes
    jpeg: bytes
    box: Box | None


def write(catalog: Catalog, name: str, query: Query, labels: Sequence[Label]) -> bytes:
    found = [(x, _content(catalog, x.picture)) for x in labels if x.answer in _ROLES]
    if sum(label.answer in MARKS for label, _ in found) > MAX_MARKS:
        raise too_many_marks()
    budget = int(_THUMBNAILS_SHARE * MAX_SEARCH_FILE_BYTES / max(len(found), 1))
    entries = [
        {
            "role": label.answer,
            "pixels": content.pixel_hash.hex(),
            "jpeg": base64.b64encode(_shrunk(content.thumbnail, budget)).decode(),
            "box": label.box,
        }
        for label, content in found
        if content
    ]
    options = _portable(query).to_json()
    options["method"] = {part: options.pop(part) for part in METHOD_PARTS}
    file = {"kind": _KIND, "version": _VERSION, "name": name, "query": options, "pictures": entries}
    # No thumbnail: whoever crops a picture may not want to pass on the rest of it.
    sources = [(x, _content(catalog, x.picture)) for x in labels if x.answer == "source" and x.box]
    file["sources"] = [{"pixels": y.pixel_hash.hex(), "box": x.box} for x, y in sources if y]
    return json.dumps(file).encode()


def read(data: bytes) -> tuple[str, Query, list[FileEntry]]:
    if not isinstance(data, bytes | str):
        raise CbirError("Give a search file's contents, as bytes.")
    if len(data) > MAX_SEARCH_FILE_BYTES:
        raise CbirError(f"A search file is at most {MAX_SEARCH_FILE_BYTES // 10**6} MB.")
    try:
        file = json.loads(data)
        if file["kind"] != _KIND:
            raise ValueError
        if file["version"] > _VERSION:
            raise CbirError(
                "This search file was written by a newer version of cbir. Upgrade cbir."
            )
        entries = [
            FileEntry(
                each["role"],
                bytes.fromhex(each["pixels"]),
                base64.b64decode(each["jpeg"]),
                each.get("box") and pictures.as_box(each["box"], 1, 1),
            )
            for each in file["pictures"]
        ]
        examples = sum(each.answer == "example" for each in entries)
        is_oversized = examples > MAX_EXAMPLES or len(entries) - examples > MAX_MARKS
        if is_oversized or any(each.answer not in _ROLES for each in entries):
            raise ValueError
        method = file["query"].pop("method")
        query = Query.from_json(file["query"] | method)
        if not entries and not query.text:
            raise ValueError
        entries += [
            FileEntry("source", bytes.fromhex(x["pixels"]), b"", pictures.as_box(x["box"], 1, 1))
            for x in file.get("sources", [])[:1]
        ]
        return file["name"], _portable(query), entries
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise CbirError("This is not a search file, or it is damaged. Export it again.") from None


def label_of(catalog: Catalog, entry: FileEntry) -> Label | None:
    """The label on this collection's copy of the picture, or else on any thumbnail."""
    with catalog.database.read() as sql:
        key = contents.key_by_first_frame(sql, entry.pixel_hash)
    hits = catalog.paths(catalog.copies([Picture(key, ())])).hits()
    if not (picture := hits and catalog.picture(hits[0])):
        if entry.answer == "source":
            return None
        content = pictures.outside(catalog, entry.jpeg).content
        assert content is not None
        # The thumbnail stands in, under a digest that no file has.
        digest = digest_of(entry.pixel_hash + content.digest)
        content = replace(content, digest=digest, pixel_hash=entry.pixel_hash)
        paths = () if entry.answer == "example" else (stand_in_path(key),)
        picture = Picture(key, paths, content=content)
    return Label(picture, entry.answer, entry.box)


def _content(catalog: Catalog, picture: Picture) -> Content | None:
    """As it is now, since another index of these files knows nothing of earlier versions."""
    present = catalog.pointed_at(picture) and catalog.picture(catalog.hits_of(picture)[0])
    return catalog.content(present or picture)


def _portable(query: Query) -> Query:
    return replace(query, where=replace(query.where, folder=None))


def _shrunk(jpeg: bytes, budget: int) -> bytes:
    """Thousands of full thumbnails would make a file too large to import."""
    while len(jpeg) > budget:
        image, smaller = Image.open(io.BytesIO(jpeg)), io.BytesIO()
        image.thumbnail((image.width * 0.8, image.height * 0.8))
        image.save(smaller, "JPEG", quality=78)
        jpeg = smaller.getvalue()
    return jpeg
