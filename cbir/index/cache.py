"""Arrays derived from the store, kept on disk so that a collection opens at once.

Everything here is checksummed, and rebuilt from the store when it is stale or damaged.
"""

import json
import secrets
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, fields
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from filelock import FileLock

from cbir.features import views as view_module
from cbir.features.extractors import COLOR_TEXTURE, Extractor, with_models
from cbir.features.views import View, fit_region_view, fit_view
from cbir.index.listing import Listing
from cbir.index.regions import ARRAYS, RAW_ARRAYS, RegionVectors
from cbir.index.report import Progress
from cbir.index.store import contents, files
from cbir.index.store.database import Connection, Database, generation, setting
from cbir.index.vectors import Vectors, is_described
from cbir.threads import one_blas_thread
from cbir.workers import usable_cores

FOLDER = "cbir-cache"
# Up to this size every change refits the views, so the ranking depends on the folder alone.
# Beyond it new pictures are appended, until they and the removed ones reach `_DRIFT` of the rest.
REFIT_UP_TO = 20_000
_DRIFT = 0.2
_SAMPLE = 4096
_REGION_SAMPLE = 256
_PIECE = 256
_READ_BYTES = 1 << 18
_LAYOUT = 3


@dataclass(frozen=True)
class Snapshot:
    """One state of the collection, with a row of `vectors` for each of the contents `numbers`.

    Rows are in an order that looks random and depends on pixels alone. Those of removed
    pictures stay until the next refit, with no path in the listing.
    """

    manifest: dict[str, Any]
    numbers: np.ndarray
    vectors: Vectors
    regions: Mapping[str, RegionVectors]
    listing: Listing


def extractors_in_use(sql: Connection) -> tuple[Extractor, ...]:
    """A model's vectors take part once an update has given them to all, and so do its regions."""
    complete, built_in = setting(sql, "complete", []), with_models([])
    extractors = with_models(setting(sql, "models", []))
    return tuple(x for x in extractors if x in built_in or x.fingerprint in complete)


def snapshot(
    database: Database, progress: Progress | None = None
) -> tuple[Snapshot, tuple[Extractor, ...]]:
    folder = database.directory / FOLDER
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(database.directory / "cache.lock"))
        sql = stack.enter_context(database.read())
        extractors = extractors_in_use(sql)
        key = [setting(sql, "id"), setting(sql, "fit"), _code_version()]
        key += [each.fingerprint for each in extractors]
        old = _load(folder, key)
        if old and old.manifest["generation"] == generation(sql):
            return old, extractors
        earlier = set(folder.glob("*"))
        try:
            folder.mkdir(exist_ok=True)
            return _build(sql, folder, key, extractors, old, progress), extractors
        except OSError:
            # On a full disk, searches go on from memory.
            for file in set(folder.glob("*")) - earlier:
                with suppress(OSError):
                    file.unlink()
            return _build(sql, None, key, extractors, None, progress), extractors


def _code_version() -> str:
    """Changes with the code that fits the views, whose version nobody then has to remember."""
    return f"{_LAYOUT}-{xxhash.xxh3_64_hexdigest(Path(view_module.__file__).read_bytes())}"


@one_blas_thread()
def _build(
    sql: Connection,
    folder: Path | None,
    key: list[str],
    extractors: Sequence[Extractor],
    old: Snapshot | None,
    progress: Progress | None,
) -> Snapshot:
    live = np.fromiter(contents.described(sql, COLOR_TEXTURE.fingerprint), np.int64)
    if old and len(live) > REFIT_UP_TO:
        fresh = live[~np.isin(live, old.numbers)]
        rows = len(old.numbers) + len(fresh)
        if 2 * rows - len(live) > (1 + _DRIFT) * old.manifest["fitted"]:
            old = None
    else:
        old = None
    if old:
        manifest, views, kept = dict(old.manifest), _views_of(old), len(old.numbers)
        numbers, scales = np.concatenate([old.numbers, fresh]), [old.vectors.scales]
    else:
        views = _fit(partial(_read, sql), extractors, live)
        manifest = {"key": key, "token": secrets.token_hex(8), "fitted": len(live)}
        manifest |= {"views": list(views), "regions": _models_with_regions(extractors)}
        numbers, scales, kept = live, [], 0

    mapped: dict[str, np.ndarray] = {}
    pieces = _encode(
        partial(_read, sql, extractors), partial(_arrays, manifest, views), numbers[kept:]
    )
    for start, piece in zip(count(kept, _PIECE), pieces):
        if progress:
            progress("Preparing the search", start - kept, len(numbers) - kept)
        scales.append(piece.pop("scales"))
        manifest["mapped"] = {name: [x.dtype.str, x.shape[1]] for name, x in piece.items()}
        for name, array in piece.items():
            if folder:
                _write_rows(_file(folder, manifest, name), start, array)
            else:
                whole = mapped.setdefault(
                    name, np.empty((len(numbers), array.shape[1]), array.dtype)
                )
                whole[start : start + _PIECE] = array

    row_of = np.full(contents.newest(sql) + 1, -1)
    in_store = numbers < len(row_of)
    row_of[numbers[in_store]] = np.flatnonzero(in_store)
    listed = ((path, row_of.item(number)) for path, number in files.listing(sql))
    listing = Listing.of(each for each in listed if each[1] >= 0)
    manifest["generation"] = generation(sql)
    if folder:
        mapped = _map(folder, manifest, len(numbers))
        manifest["checksum"] = _checksum(folder, manifest, mapped)
    built = _assemble(manifest, numbers, views, mapped | {"scales": np.vstack(scales)}, listing)
    if folder:
        _save(folder, built)
    return built


def _models_with_regions(extractors: Sequence[Extractor]) -> list[str]:
    return [each.companion for each in extractors if each.companion]


def _views_of(built: Snapshot) -> dict[str, View]:
    return {**built.vectors.views, **{f"{x}_regions": y.view for x, y in built.regions.items()}}


def _whole(manifest: dict[str, Any], views: Mapping[str, View]) -> dict[str, View]:
    of_regions = {f"{model}_regions" for model in manifest["regions"]}
    return {name: view for name, view in views.items() if name not in of_regions}


def _arrays(
    manifest: dict[str, Any], views: Mapping[str, View], raw: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    whole = Vectors.encode(_whole(manifest, views), raw)
    arrays = {"codes": whole.codes, "scales": whole.scales, "coarse": whole.coarse}
    for model in manifest["regions"]:
        regions = RegionVectors.encode(model, views[f"{model}_regions"], raw)
        arrays |= {f"{model}_{name}": getattr(regions, name) for name in ARRAYS}
    return arrays


def _assemble(
    manifest: dict[str, Any],
    numbers: np.ndarray,
    views: Mapping[str, View],
    arrays: Mapping[str, np.ndarray],
    listing: Listing,
) -> Snapshot:
    vectors = Vectors(_whole(manifest, views), arrays["codes"], arrays["scales"], arrays["coarse"])
    regions = {
        model: RegionVectors(
            model, views[f"{model}_regions"], *(arrays[f"{model}_{name}"] for name in ARRAYS)
        )
        for model in manifest["regions"]
    }
    return Snapshot(manifest, numbers, vectors, regions, listing)


def _fit(read: Callable, extractors: Sequence[Extractor], live: np.ndarray) -> dict[str, View]:
    def fit(name: str) -> View:
        if raw[name].ndim == 3:
            return fit_region_view(raw[name])
        rows = raw[name][is_described(name, raw[name])]
        return fit_view(name, rows if len(rows) else np.zeros((1, rows.shape[1]), rows.dtype))

    raw = read([each for each in extractors if not each.companion], live[:_SAMPLE])
    names = [*raw, *(each.name for each in extractors if each.companion)]
    raw |= read([each for each in extractors if each.companion], live[:_REGION_SAMPLE])
    with ThreadPoolExecutor(usable_cores()) as threads:
        return dict(zip(names, threads.map(fit, names), strict=True))


def _encode(read: Callable, encode: Callable, numbers: np.ndarray) -> Iterator[dict[str, Any]]:
    """In order and in pieces, of which there is one even for no rows."""
    cores = usable_cores()
    with ThreadPoolExecutor(cores) as threads:
        pieces: deque[Future] = deque()
        for start in range(0, len(numbers) or 1, _PIECE):
            raw = read(numbers[start : start + _PIECE])
            pieces.append(threads.submit(encode, raw))
            if len(pieces) > cores:
                yield pieces.popleft().result()
        yield from (piece.result() for piece in pieces)


def _read(
    sql: Connection, extractors: Sequence[Extractor], numbers: np.ndarray
) -> dict[str, np.ndarray]:
    """The raw arrays of every stored view, reading each extractor's rows once."""
    raw: dict[str, np.ndarray] = {}
    for extractor in extractors:
        names = [name for name in extractor.kinds if name in extractor.shapes]
        if extractor.companion:
            names = [f"{extractor.companion}_{name}" for name in RAW_ARRAYS]
        if names:
            packed = contents.features(sql, numbers.tolist(), extractor.fingerprint)
            records = extractor.records(packed)
            raw |= {name: extractor.array(records, name) for name in names}
    return raw


def _write_rows(file: Path, start: int, rows: np.ndarray) -> None:
    # Never truncated: other processes may have the earlier rows mapped.
    with file.open("r+b" if start else "wb") as output:
        output.seek(start * rows.shape[1] * rows.itemsize)
        output.write(rows.tobytes())


def _map(folder: Path, manifest: dict[str, Any], rows: int) -> dict[str, np.ndarray]:
    return {
        name: np.asarray(np.memmap(_file(folder, manifest, name), dtype, "r", 0, (rows, width)))
        if rows
        else np.empty((0, width), dtype)
        for name, (dtype, width) in manifest["mapped"].items()
    }


def _checksum(folder: Path, manifest: dict[str, Any], mapped: Mapping[str, np.ndarray]) -> str:
    """Read, not mapped, so that checking a file does not make it resident."""
    checksum = xxhash.xxh3_64()
    for name, array in mapped.items():
        with _file(folder, manifest, name).open("rb") as file:
            for start in range(0, array.nbytes, _READ_BYTES):
                checksum.update(file.read(min(_READ_BYTES, array.nbytes - start)))
    return checksum.hexdigest()


def _file(folder: Path, manifest: dict[str, Any], name: str) -> Path:
    return folder / f"{manifest['token']}.{name}"


def _save(folder: Path, built: Snapshot) -> None:
    arrays: dict[str, Any] = {
        "manifest": np.frombuffer(json.dumps(built.manifest).encode(), np.uint8),
        "numbers": built.numbers,
        "scales": built.vectors.scales,
    }
    owners: dict[str, Any] = {"listing": built.listing, **_views_of(built)}
    for owner, parts in owners.items():
        arrays |= {f"{owner}.{part.name}": getattr(parts, part.name) for part in fields(parts)}
    np.savez(folder / "next.npz", **arrays)
    (folder / "next.npz").replace(folder / "snapshot.npz")
    for file in folder.iterdir():
        if file.stem not in ("snapshot", built.manifest["token"]):
            # Windows refuses while a file is mapped; a later build removes it.
            with suppress(PermissionError):
                file.unlink()


def _load(folder: Path, key: list[str]) -> Snapshot | None:
    try:
        with (folder / "snapshot.npz").open("rb") as file:
            stored = np.load(file)
            manifest = json.loads(stored["manifest"].tobytes())
            if manifest["key"] != key:
                return None

            def parts(owner: str, kind: Any) -> Any:
                return kind(**{x.name: stored[f"{owner}.{x.name}"] for x in fields(kind)})

            numbers = stored["numbers"]
            mapped = _map(folder, manifest, len(numbers))
            if _checksum(folder, manifest, mapped) != manifest["checksum"]:
                return None
            views = {name: parts(name, View) for name in manifest["views"]}
            arrays = mapped | {"scales": stored["scales"]}
            return _assemble(manifest, numbers, views, arrays, parts("listing", Listing))
    except Exception:  # Damage shows as errors of zipfile, numpy, json and more.
        return None
