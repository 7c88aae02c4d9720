"""What the Tag view learns from. The choice is stored in the index, and its tagger is kept."""

import os
import threading
import uuid
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from cbir.collection import Collection
from cbir.errors import CbirError, NotFoundError
from cbir.saved import StoredSearch
from cbir.server import inputs
from cbir.server.workspace import Workspace
from cbir.tagging import Tagger

_KEY = "tag-view"
_training = threading.Lock()


class Source(inputs.Body):
    """The ids of saved searches, or else a folder. A relative one is inside the collection."""

    folder: Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")] = ""
    searches: Annotated[list[str], Field(max_length=1000)] | None = None
    classifier: inputs.Name | None = None


def source(workspace: Workspace, photos: Collection) -> Source | None:
    """A shared page neither uses nor reveals an outside folder that was chosen before."""
    if not (stored := _stored(photos).get("source")):
        return None
    chosen = Source(**stored)
    if not workspace.is_shared:
        return chosen
    folder = _folder(photos, chosen)
    if not _is_inside(photos, folder):
        return None
    return chosen.model_copy(update={"folder": os.path.relpath(folder, photos.root)})


def choose(workspace: Workspace, photos: Collection, chosen: Source) -> None:
    """Learn afresh. A choice that cannot be learned from leaves the last one in place."""
    if not _is_inside(photos, _folder(photos, chosen)):
        workspace.require_local("learn from a folder outside the collection")
    lesson = uuid.uuid4().hex
    _tagger(photos, chosen, lesson).counts()
    photos.set_setting(_KEY, _stored(photos) | {"source": chosen.model_dump(), "lesson": lesson})


def current(workspace: Workspace, photos: Collection) -> Tagger:
    if (chosen := source(workspace, photos)) is None:
        raise NotFoundError("Nothing is tagged yet. In the Tag view, choose what to learn from.")
    return _tagger(photos, chosen, _stored(photos)["lesson"])


def min_confidence(photos: Collection) -> float:
    return _stored(photos).get("min_confidence", 0.0)


def set_min_confidence(photos: Collection, value: float) -> None:
    photos.set_setting(_KEY, _stored(photos) | {"min_confidence": value})


def saved_search(photos: Collection, saved_id: str) -> StoredSearch:
    for stored in photos.searches.saved():
        if stored.id == saved_id:
            return stored
    raise NotFoundError("A saved search that was chosen has been deleted. Choose again.")


def _stored(photos: Collection) -> dict[str, Any]:
    return photos.setting(_KEY) or {}


def _folder(photos: Collection, chosen: Source) -> Path:
    return Path(os.path.normpath(photos.root / os.path.expanduser(chosen.folder)))


def _is_inside(photos: Collection, folder: Path) -> bool:
    """Hidden and excluded folders are no part of the collection."""
    is_below = Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(photos.root))
    return is_below and photos.count(below=folder) > 0


def _tagger(photos: Collection, chosen: Source, lesson: str) -> Tagger:
    if chosen.searches == []:
        raise CbirError("Choose a saved search for each label, and at least two.")
    searches = tuple(saved_search(photos, each) for each in chosen.searches or ())
    with _training:
        return _trained(photos, _folder(photos, chosen), searches, chosen.classifier, lesson)


@lru_cache(maxsize=2)
def _trained(
    photos: Collection,
    folder: Path,
    searches: tuple[StoredSearch, ...],
    classifier: str | None,
    _lesson: str,
) -> Tagger:
    """A search that is saved again or renamed is a new key, and so is each press of Learn."""
    names = [each.name for each in searches if each.name]
    return Tagger(photos, None if names else folder, searches=names, classifier=classifier)
