"""What the page and the routes share: open collections, their searches and their updates."""

import importlib
import os
import threading
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cbir import places
from cbir.collection import Collection
from cbir.errors import CbirError, NotFoundError
from cbir.features import models
from cbir.features.models.speed import seconds_per_picture
from cbir.index import locate
from cbir.places import AnyPath
from cbir.search.matches import SpotCheck
from cbir.search.search import Search, Snapshot
from cbir.server.decoding import Decoder
from cbir.server.updates import Update, Updater
from cbir.text import printable
from cbir.workers import usable_cores

# Each holds its scores and its marks' features. One that is dropped is read from the index again.
MOST_SEARCHES = 32
# Of each search, for the tabs that show it.
_MOST_SNAPSHOTS = 4
_STOP_SECONDS = 5


class ForbiddenError(CbirError):
    """Something that only the machine's own user may do."""


class OutdatedError(CbirError):
    """A snapshot that is no longer held."""


@dataclass
class OpenSearch:
    """A search that is stored at every change."""

    id: str
    photos: Collection
    search: Search
    spot_check: SpotCheck | None = None
    _snapshots: dict[str, Snapshot] = field(default_factory=dict)

    def hold(self, like: str | None = None) -> str:
        """Take a snapshot, with the marks of `like` if that is held, and return its key."""
        with self.search.lock:
            snapshot = self.search.snapshot(self._snapshots.get(like or ""))
            others = [x for x in self._snapshots.items() if x[0] != snapshot.key]
            for _, other in others:
                other.release()
            self._snapshots = dict([*others, (snapshot.key, snapshot)][-_MOST_SNAPSHOTS:])
            return snapshot.key

    def held(self, key: str) -> Snapshot:
        """One from before a restart is taken again, if the search has not changed since."""
        with self.search.lock:
            if key not in self._snapshots and self.search.snapshot().key == key:
                self.hold()
            if key in self._snapshots:
                return self._snapshots[key]
        raise OutdatedError("The results were out of date. Check the new ones, and try again.")


class Workspace:
    """Thread-safe. Wherever a collection's id is None, the one given at the start is meant."""

    def __init__(
        self,
        folder: AnyPath | None = None,
        index_dir: AnyPath | None = None,
        *,
        is_shared: bool = False,
    ) -> None:
        self.is_shared = is_shared
        self.decoder = Decoder()
        self._lock = threading.Lock()
        self._warming = threading.Thread(target=self._search_once)
        self._open: dict[str, tuple[Collection, Updater]] = {}
        self._searches: OrderedDict[tuple[str, str], OpenSearch] = OrderedDict()
        # For each collection, the Tag view's source and its tagger.
        self.taggers: dict[Collection, tuple[Any, Any]] = {}
        self.first = self._add(
            Collection(places.sample_dir() if folder is None else folder, index_dir)
        )

    def collection(self, collection_id: str | None = None) -> Collection:
        """A folder that was opened before a restart is found again, unless the page is shared."""
        if opened := self._open.get(collection_id or self.first.id):
            return opened[0]
        if not self.is_shared and (known := locate.with_id(collection_id or "")):
            return self._add(Collection(*known, create=False))
        raise NotFoundError("That collection is not open. Open its folder again.")

    def collections(self) -> list[Collection]:
        with self._lock:
            return [photos for photos, _ in self._open.values()]

    def open(self, folder: AnyPath) -> Collection:
        """Open another folder, and start to index or rescan it."""
        self.require_local("open other folders")
        photos = self._opened_at(folder) or self._add(Collection(folder))
        self.update(photos.id)
        return photos

    def require_local(self, action: str) -> None:
        """Call this before anything that reads or writes beyond the collection and its index."""
        if self.is_shared:
            raise ForbiddenError(
                f"A shared page cannot {action}. Do that on the machine that runs it."
            )

    def updater(self, collection_id: str | None = None) -> Updater:
        return self._open[self.collection(collection_id).id][1]

    def update(
        self, collection_id: str | None = None, model: str | None = None, **choices: bool
    ) -> Update:
        """Start an update in the background. `updater` follows it and stops it."""
        if model is not None and not models.is_ready(model):
            self.require_local("download a model")
        if choices.get("prune"):
            self.require_local("remove pictures from the index")
        if choices.get("download"):
            self.require_local("download pictures from the cloud")
        return self.updater(collection_id).start(model, **choices)

    def keep(self, photos: Collection, search: Search) -> OpenSearch:
        key = (photos.id, search.keep())
        with self._lock:
            opened = self._searches.setdefault(key, OpenSearch(key[1], photos, search))
            while len(self._searches) > MOST_SEARCHES:
                self._searches.popitem(last=False)
        return opened

    def opened(self, collection_id: str | None, search_id: str) -> OpenSearch:
        photos = self.collection(collection_id)
        with self._lock:
            if opened := self._searches.get((photos.id, search_id)):
                self._searches.move_to_end((photos.id, search_id))
                return opened
        return self.keep(photos, photos.resume(search_id))

    def public(self, message: object) -> str:
        """A message as plain text which, on a shared page, does not say where the files are."""
        text = message.worded("page") if isinstance(message, CbirError) else str(message)
        if self.is_shared:
            root = self.first.root
            names = {
                Path.home(): "~",
                places.home(): "cbir's data folder",
                self.first.index_dir: "the index folder",
                root.resolve(): root.name,
                root: root.name,
            }
            for path in sorted(names, key=lambda path: -len(str(path))):
                text = text.replace(str(path), names[path]) if path.name else text
        return printable(text)

    def warm_up(self) -> None:
        """Load in the background what the first search would wait for."""
        self._warming.start()

    def close(self) -> None:
        updaters = [self.updater(photos.id) for photos in self.collections()]
        for updater in updaters:
            updater.stop()
        self.decoder.close()
        for updater in updaters:
            updater.wait(_STOP_SECONDS)
        # It would fail noisily in an interpreter that is shutting down.
        if self._warming.is_alive():
            self._warming.join()

    def _add(self, photos: Collection) -> Collection:
        with self._lock:
            opened = self._open.get(photos.id)
            # A library that has moved keeps its id.
            if opened is None or opened[0].root != photos.root:
                self._open[photos.id] = opened = (photos, Updater(photos))
                for key in [key for key in self._searches if key[0] == photos.id]:
                    del self._searches[key]
            return opened[0]

    def _opened_at(self, folder: AnyPath) -> Collection | None:
        wanted = os.path.expanduser(folder)
        return next((x for x in self.collections() if places.is_same_folder(x.root, wanted)), None)

    def _search_once(self) -> None:
        # The page's first request asks for this.
        if models.can_run():
            seconds_per_picture(models.MODELS["dinov2"], usable_cores())
        with suppress(CbirError):
            first = self.first.gallery(1)
            importlib.import_module("ot")
            self.first.search(first).suggest(1)
            # This loads the text tower, and is refused at once if the index has none.
            self.first.search(text="a photo")


_current: Workspace | None = None


def install(workspace: Workspace) -> None:
    global _current
    _current = workspace


def current() -> Workspace:
    """This process's workspace, for the page's script, which can be passed nothing."""
    if _current is None:
        raise CbirError("The server is not running. Start it with `cbir ui`.")
    return _current
