"""The pretrained models. `POST /api/update` adds one."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter

from cbir.features import models
from cbir.features.models.speed import seconds_per_picture
from cbir.server.inputs import Photos, Space
from cbir.server.updates import BusyError
from cbir.workers import usable_cores

router = APIRouter(prefix="/models", tags=["collections"])


@dataclass(frozen=True)
class Offer:
    """A model, and what adding it to a collection costs."""

    name: str
    title: str
    has_text: bool
    state: Literal["added", "begun", "absent"]
    download_bytes: int
    seconds: float


@router.get("")
def list_models(photos: Photos) -> list[Offer]:
    added, begun, offers = photos.models, photos.index.setting("models", []), []
    # Adding a model reads every file again, as the first indexing did.
    reading = photos.index.setting("seconds per file", 0.0)
    for name, model in models.MODELS.items() if models.can_run() else ():
        state = "added" if name in added else "begun" if name in begun else "absent"
        left = 0 if state == "added" else photos.count() - photos.index.count(described_by=name)
        download = 0 if models.is_ready(name) else model.download_bytes
        seconds = left and left * (seconds_per_picture(model, usable_cores()) + reading)
        offers.append(Offer(name, model.title, model.has_text, state, download, seconds))  # type: ignore[arg-type]
    return offers


@router.delete("/{name}", status_code=204)
def drop_model(workspace: Space, photos: Photos, name: str) -> None:
    workspace.require_local("drop a model")
    if workspace.updater(photos.id).state.is_running:
        raise BusyError("This folder is being indexed. Wait for that, or stop it first.")
    photos.drop_model(name)
