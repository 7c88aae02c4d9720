"""Dates taken, as ISO 8601 local time. Impossible ones and those of an unset clock are None."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime

from PIL.ExifTags import Base

_IN_TAG = re.compile(r"\s*(\d{4})[-:/.](\d\d)[-:/.](\d\d)[ T](\d\d)[:.](\d\d)(?:[:.](\d\d))?")
# XMP and IPTC allow a date without its time, or even its month. Scans of prints have those.
_PARTIAL = re.compile(r"\s*(\d{4})(?:[-:](\d\d)(?:[-:](\d\d))?)?\s*")
_IN_NAME = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<gap>[-_.]?)(?P<month>\d\d)(?P=gap)(?P<day>\d\d)"
    r"(?:(?:[-_ T]| at )?(?P<hour>\d\d?)(?P<colon>[-_.:h]?)(?P<minute>\d\d)[-_.:m]?(?P<second>\d\d)"
    r"(?:\d{3})?(?:\s?(?P<half>[AP]M))?)?(?![\da-z])"
)
_HASH = re.compile(r"[\da-f]{20}|[\da-f]{8}(-[\da-f]{4}){3}", re.IGNORECASE)
# What clocks that were never set count from: QuickTime's, Unix's and DOS's.
_EPOCHS = {datetime(year, 1, 1) for year in (1904, 1970, 1980)}
_YEARS = range(1826, 2100)


def in_text(text: object) -> str | None:
    if isinstance(text, bytes):
        text = text.decode("latin-1")
    with suppress(ValueError):
        if isinstance(text, str) and (match := _IN_TAG.match(text)):
            return plausible(datetime(*map(int, match.groups("0"))))  # type: ignore[arg-type]
        if isinstance(text, str) and (match := _PARTIAL.fullmatch(text)):
            year, month, day = (int(each) or 1 for each in match.groups("0"))
            return datetime(year, month, day).isoformat() if year in _YEARS else None
    return None


def in_exif(tags: Mapping[int, object]) -> str | None:
    names = (Base.DateTimeOriginal, Base.DateTimeDigitized, Base.DateTime)
    return next(filter(None, (in_text(tags.get(name)) for name in names)), None)


def in_name(name: str) -> str | None:
    """As phones, messengers and screenshot tools write it: year first, and perhaps a time."""
    match = _IN_NAME.search(name)
    if match is None or _HASH.search(name):
        return None
    try:
        date = datetime(*map(int, match.group("year", "month", "day")))  # type: ignore[arg-type]
    except ValueError:
        return None
    if match["hour"] and (match["colon"] or len(match["hour"]) == 2):
        hour, minute, second = map(int, match.group("hour", "minute", "second"))
        hour = hour % 12 + 12 * (match["half"] == "PM") if match["half"] else hour
        with suppress(ValueError):
            date = date.replace(hour=hour, minute=minute, second=second)
    # A serial number can look like a date, but no picture is from the future.
    return plausible(date) if date.year <= datetime.now().year + 1 else None


def plausible(date: datetime) -> str | None:
    return date.isoformat() if date.year in _YEARS and date not in _EPOCHS else None
