"""What systems and photo managers keep among photos, and is not the user's pictures."""

import re
from collections.abc import Container

# Besides these, every name that starts with a dot.
_HIDDEN = re.compile(
    rb"\..*|@eaDir|@Recycle|@Recently-Snapshot|#recycle|#snapshot|\$RECYCLE\.BIN|RECYCLER"
    rb"|System Volume Information|lost\+found|__MACOSX|Network Trash Folder|Thumbs\.db"
    rb"|desktop\.ini",
    re.IGNORECASE | re.DOTALL,
)
# The libraries of Apple Photos, iPhoto, Aperture, Capture One and Lightroom.
_LIBRARY = re.compile(
    rb".*\.(photoslibrary|(migrated)?(photo|ap)library|cocatalog|lrlibrary)|iPhoto Library",
    re.IGNORECASE | re.DOTALL,
)
_ORIGINALS = (b"originals", b"masters")
# Lightroom, Mylio, iTunes, ON1 and Luminar, then folders that are caches inside a certain other.
_PREVIEWS = re.compile(
    rb"(.*/)?([^/]*\.(lrdata|lrcat-data)|Generated Images\.bundle|iPod Photo Cache"
    rb"|PerfectBrowseCache|PreviewCache|CacheDocuments"
    rb"|CaptureOne/Cache|appdata_\w+/preview|cache/thumbnails|_data/i)",
    re.IGNORECASE | re.DOTALL,
)
# Immich marks each of its folders with a file.
_IMMICH_PREVIEWS = (b"thumbs", b"encoded-video", b"profile")

is_hidden = _HIDDEN.fullmatch


def holds_previews(folder: bytes, names: Container[bytes]) -> bool:
    """Whether a folder with these entries is a cache. Its path is absolute, with "/"."""
    above, _, name = folder.rpartition(b"/")
    if _LIBRARY.fullmatch(above.rpartition(b"/")[2]):
        # Lightroom puts its originals below a folder that is named for the account.
        return name.lower() not in _ORIGINALS and not above.lower().endswith(b".lrlibrary")
    if above.rpartition(b"/")[0].lower().endswith(b".lrlibrary"):
        return name.lower() not in _ORIGINALS
    is_marked = b"CACHEDIR.TAG" in names or (b".immich" in names and name in _IMMICH_PREVIEWS)
    return is_marked or bool(_PREVIEWS.fullmatch(folder))
