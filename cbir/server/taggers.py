"""What the Tag view learns from. The choice is stored in the index, and its tagger is kept."""

import os
import threading
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from cbir.collection import Collection
from cbir.errors import CbirError, NotFoundError
from cbir.server import desktop, inputs
from cbir.server.workspace import Workspace
from cbir.tagging import Tagger

_KEY = "tag-view"
_training = threading.Lock()


class TagSource(inputs.Body):
    """The ids of saved searches, or else a folder. A relative one is inside the collection."""

    folder: Annotated[str, Field(max_length=4096, pattern=r"^[^\x00]*$")] = ""
    searches: Annotated[list[str], Field(max_length=1000)] | None = None
    classifier: inputs.Name | None = None
    label_all: bool = Field(default=False, description="Also label pictures that fit no class.")


def source(workspace: Workspace, photos: Collection) -> TagSource | None:
    """A shared page neither uses nor reveals an outside folder that was chosen before."""
    if not (stored := _stored(photos).get("source")):
        return None
    chosen = TagSource(**stored)
    if not workspace.is_shared:
        return chosen
    folder = _folder(photos, chosen)
    if not _is_inside(photos, folder):
        return None
    return chosen.model_copy(update={"folder": os.path.relpath(folder, photos.root)})


def choose(workspace: Workspace, photos: Collection, chosen: TagSource) -> None:
    """Learn afresh. A choice that cannot be learned from leaves the last one in place."""
    if not _is_inside(photos, _folder(photos, chosen)):
        workspace.require_local("learn from a folder outside the collection")
    with _training:
        tagger = _train(photos, chosen)
        tagger.counts()
        store(photos, source=chosen.model_dump())
        workspace.taggers[photos] = source(workspace, photos), tagger


def current(workspace: Workspace, photos: Collection) -> Tagger:
    with _training:
        if (chosen := source(workspace, photos)) is None:
            raise NotFoundError(
                "Nothing is tagged yet. In the Tag view, choose what to learn from."
            )
        if photos not in workspace.taggers or workspace.taggers[photos][0] != chosen:
            workspace.taggers[photos] = chosen, _train(photos, chosen)
        return workspace.taggers[photos][1]


def min_confidence(photos: Collection) -> float:
    return _stored(photos).get("min_confidence", 0.0)


def store(photos: Collection, **changes: Any) -> None:
    photos.index.set_preference(_KEY, _stored(photos) | changes)


def _stored(photos: Collection) -> dict[str, Any]:
    return photos.index.preference(_KEY) or {}


def _folder(photos: Collection, chosen: TagSource) -> Path:
    return Path(os.path.normpath(desktop.meant(chosen.folder, photos.root)))


def _is_inside(photos: Collection, folder: Path) -> bool:
    """Hidden and excluded folders are no part of the collection."""
    is_below = Path(os.path.realpath(folder)).is_relative_to(os.path.realpath(photos.root))
    return is_below and photos.count(below=folder) > 0


def _train(photos: Collection, chosen: TagSource) -> Tagger:
    if chosen.searches == []:
        raise CbirError("Choose a saved search for each label, and at least two.")
    names = [photos.searches.name_of(each) for each in chosen.searches or ()]
    folder = None if names else _folder(photos, chosen)
    return Tagger(
        photos, folder, searches=names, classifier=chosen.classifier, label_all=chosen.label_all
    )
