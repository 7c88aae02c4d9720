"""The publisher's files, from the Hugging Face Hub or the user's folder, checked by SHA-256."""

import hashlib
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from tqdm import tqdm

from cbir.errors import CbirError, add_model
from cbir.features.models.cache import Progress
from cbir.features.models.catalogue import Model, PublishedFile


def from_folder(model: Model, file: PublishedFile, folder: Path) -> Path:
    path = folder / file.name
    if not _is_published(path, file):
        problem = "differs from the published file" if path.exists() else "is missing"
        raise CbirError(f"{path} {problem}. Get it from {_address(model)}.")
    return path


def from_hub(model: Model, file: PublishedFile, may_download: bool, progress: Progress) -> Path:
    """The copy in the Hub's cache, which other programs share, or else a new download."""
    cached = try_to_load_from_cache(model.repository, file.name, revision=model.revision)
    if isinstance(cached, str) and _is_published(Path(cached), file):
        return Path(cached)
    if not may_download:
        raise CbirError(
            f"The model {model.name} is not on this computer, or is damaged. "
            f"It is a download of {_megabytes(model)} MB.",
            add_model(model.name),
        )
    path = _download(model, file, progress, replace=isinstance(cached, str))
    if not _is_published(path, file):
        raise CbirError(
            f"The download of {model.name}'s {file.name} differs from the published file. "
            "Try again, and check any proxy or mirror (HF_ENDPOINT) if it happens again."
        )
    return path


def _download(model: Model, file: PublishedFile, progress: Progress, replace: bool) -> Path:
    stage = f"Downloading {model.name} ({_megabytes(model)} MB)"
    before = sum(earlier.size for earlier in model.files[: model.files.index(file)])

    class Reporter(tqdm):
        def __init__(self, *, initial: int = 0, **_: Any) -> None:
            super().__init__(initial=initial, disable=True)

        def update(self, n: int = 1) -> None:
            self.n += n
            progress(stage, before + self.n, model.download_bytes)

    progress(stage, before, model.download_bytes)
    try:
        path = hf_hub_download(
            model.repository,
            file.name,
            revision=model.revision,
            force_download=replace,
            token=False,
            tqdm_class=Reporter,
        )
    # The client raises OSError, ValueError and its HTTP library's own errors.
    except Exception as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".")
        names = " and ".join(needed.name for needed in model.files)
        raise CbirError(
            f"Could not download {model.name}: {cause}. Check the connection and the free disk "
            f"space, and try again. Or copy {names} from {_address(model)} into a folder, and "
            "name that folder as the weights."
        ) from error
    return Path(str(path))


def _is_published(path: Path, file: PublishedFile) -> bool:
    if not path.is_file() or path.stat().st_size != file.size:
        return False
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256


def _megabytes(model: Model) -> str:
    return f"{model.download_bytes / 1e6:,.0f}"


def _address(model: Model) -> str:
    return f"https://huggingface.co/{model.repository}/tree/{model.revision}"
