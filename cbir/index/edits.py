"""Whether a file that has replaced another under its name still shows that one's picture."""

from cbir.features import copies
from cbir.features.extractors import REGIONS
from cbir.index.records import Content

# A file that replaces another under its name is more likely a copy of it than any two files are.
_LEEWAY = 2


def looks_alike(before: Content, after: Content) -> bool:
    packed = [each.features.get(REGIONS.fingerprint) for each in (before, after)]
    first, second = REGIONS.unpack(packed, "sketch").copy()
    return all(packed) and bool(copies.confirm(first[None], second[None], _LEEWAY))


def keeps_picture(before: Content, after: Content, may_be_retouched: bool) -> bool:
    """By thumbnails, which are all that is left of the former. They show no later frames."""
    if max(before.frames or 1, after.frames or 1) > 1 or not looks_alike(before, after):
        return False
    from cbir.features import pixels

    difference = pixels.difference(*(pixels.of_jpeg(each.thumbnail) for each in (before, after)))
    return (difference.spread if may_be_retouched else difference.excess) <= 1
