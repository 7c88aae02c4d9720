"""Tag a collection from examples, tune the kernel to it, and draw its map."""

from cbir.tagging.maps import CollectionMap, collection_map
from cbir.tagging.settings import Settings, forget_tuning, settings_for
from cbir.tagging.tagger import Tag, Tagger
from cbir.tagging.tuning import Tuning, tune

__all__ = [
    "CollectionMap",
    "Settings",
    "Tag",
    "Tagger",
    "Tuning",
    "collection_map",
    "forget_tuning",
    "settings_for",
    "tune",
]
