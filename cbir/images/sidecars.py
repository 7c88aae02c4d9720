"""Files beside a picture that correct its date or rotation: XMP, and Google Takeout's JSON."""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from cbir.images.formats import RAW_SUFFIXES

SUFFIXES = (b".xmp", b".XMP", b".json")
_MOST_BYTES = 20_000_000
_RAW_ENDINGS = [each.encode() for suffix in RAW_SUFFIXES for each in (suffix, suffix.upper())]
# Takeout cuts a name to this many characters, before it adds a copy's number and ".json".
_TAKEOUT_LENGTH = 46
_TAKEOUT_NAME = re.compile(r"(.*?)(?:-edited)?(\(\d+\))?(\.[^.]*)", re.DOTALL)

Exists = Callable[[bytes], bool]


@dataclass(frozen=True)
class Corrections:
    taken: str | None = None
    digitised: str | None = None
    # Takeout's, which is in universal time, on this computer's clock.
    uploaded_as: str | None = None
    orientation: int | None = None

    def date_of(self, own: str | None, name: str) -> str | None:
        """When a picture was taken, given the date inside its file and the file's name."""
        from cbir.images.dates import in_name

        if self.taken:
            # A sidecar may repeat the day without the time.
            return own if own and self.taken == f"{own[:10]}T00:00:00" else self.taken
        if own and self.uploaded_as:
            gap = datetime.fromisoformat(own) - datetime.fromisoformat(self.uploaded_as)
            # Within a day, they differ by a time zone, and the camera's is the local one.
            return self.uploaded_as if abs(gap) > timedelta(hours=26) else own
        return own or self.uploaded_as or self.digitised or in_name(name)


def xmp_of(name: bytes, exists: Exists) -> bytes | None:
    """darktable and digiKam add to the name. Lightroom replaces the suffix, and means the RAW."""
    for ending in SUFFIXES[:2]:
        if exists(name + ending):
            return name + ending
    stem, _, suffix = name.rpartition(b".")
    for ending in SUFFIXES[:2]:
        if exists(stem + ending):
            is_raw = os.fsdecode(b"." + suffix.lower()) in RAW_SUFFIXES
            has_raw = not is_raw and any(exists(stem + raw) for raw in _RAW_ENDINGS)
            return None if has_raw else stem + ending
    return None


def takeout_of(name: bytes, exists: Exists) -> bytes | None:
    text = os.fsdecode(name)
    parts = _TAKEOUT_NAME.fullmatch(text)
    stem, number, suffix = parts.groups("") if parts else (text, "", "")
    for base, copy in ((text, ""), (stem + suffix, number)):
        for whole in (f"{base}.supplemental-metadata", base, base.removesuffix(suffix)):
            for cut in (whole, whole[:_TAKEOUT_LENGTH]):
                if exists(found := os.fsencode(f"{cut}{copy}.json")):
                    return found
    return None


def read(paths: Iterable[bytes]) -> Corrections:
    """A sidecar that cannot be read, or makes no sense, corrects nothing."""
    # Imported here, so that a scan with nothing new loads no parser.
    from cbir.images import dates, xmp

    said, uploaded_as = xmp.Xmp(), None
    for path in paths:
        data = b""
        with suppress(OSError), open(path, "rb") as file:
            data = file.read(_MOST_BYTES)
        if not path.endswith(b".json"):
            said = xmp.parse(data)
        elif b"photoTakenTime" in data:
            with suppress(ValueError, LookupError, TypeError, OverflowError, OSError):
                seconds = int(json.loads(data)["photoTakenTime"]["timestamp"])
                # Windows knows no local time before 1970.
                early = datetime(1970, 1, 1) + timedelta(seconds=min(seconds, 0))
                uploaded_as = dates.plausible(
                    datetime.fromtimestamp(seconds) if seconds > 0 else early
                )
    return Corrections(said.taken, said.digitised, uploaded_as, said.orientation)


def orientation_of(picture: Path) -> int | None:
    """By its sidecar, if it has one."""
    folder, name = os.path.split(os.fsencode(picture))
    found = xmp_of(name, lambda each: os.path.isfile(os.path.join(folder, each)))
    return read([os.path.join(folder, found)]).orientation if found else None
