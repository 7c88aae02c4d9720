"""The extraction job: file contents in, features and thumbnails out. It runs anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cbir import images
from cbir.errors import CbirError
from cbir.features.extractors import Batch, Extractor, missing
from cbir.index import digests
from cbir.index.records import Content
from cbir.threads import one_blas_thread

# So many pictures and their intermediate arrays fit a core's cache.
_BATCH = 8


@dataclass(frozen=True)
class Job:
    """One content, and the extractors that it still needs. Only huge files travel as paths."""

    digest: bytes
    source: bytes | Path
    extractors: tuple[Extractor, ...]
    # A sidecar's.
    orientation: int | None = None


def extract(jobs: Sequence[Job], memory: int | None = None) -> list[Content | CbirError]:
    """A content for each job, or why there is none. All jobs name the same extractors."""
    decoded: list[images.DecodedImage | CbirError] = []
    for job in jobs:
        try:
            decoded.append(images.decode(job.source, memory=memory, orientation=job.orientation))
        except (images.UnreadableImageError, images.HeavyImageError) as error:
            decoded.append(error)
    pictures = [each for each in decoded if not isinstance(each, CbirError)]
    features = iter(describe(pictures, jobs[0].extractors))
    return [
        each if isinstance(each, CbirError) else content_of(each, job.digest, next(features))
        for job, each in zip(jobs, decoded, strict=True)
    ]


@one_blas_thread()
def describe(
    pictures: Sequence["images.DecodedImage"], extractors: Sequence[Extractor], threads: int = 1
) -> list[dict[str, bytes]]:
    """Each picture's packed rows, by fingerprint."""
    described: list[dict[str, bytes]] = [{} for _ in pictures]
    for start in range(0, len(pictures), _BATCH):
        batch = Batch([picture.image for picture in pictures[start : start + _BATCH]], threads)
        for extractor in extractors:
            for place, packed in enumerate(extractor.pack(batch), start):
                described[place][extractor.fingerprint] = packed
    return described


def content_of(
    picture: "images.DecodedImage", digest: bytes, features: dict[str, bytes]
) -> Content:
    return Content(
        digests.turned(digest, picture.corrected),
        picture.pixel_hash,
        picture.width,
        picture.height,
        picture.format,
        picture.taken,
        picture.frames,
        picture.orientation,
        picture.is_cut_short,
        picture.thumbnail(),
        features,
    )


def complete(content: Content, extractors: Sequence[Extractor], threads: int) -> Content:
    """Add missing features from the thumbnail, which is all there is of a picture with no file."""
    if wanted := missing(extractors, content.features):
        [rows] = describe([images.decode(content.thumbnail)], wanted, threads)
        return replace(content, features={**content.features, **rows})
    return content
