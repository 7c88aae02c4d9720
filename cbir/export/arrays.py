"""Features with their paths, for other programs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cbir.errors import CbirError
from cbir.export.target import new_file
from cbir.text import encodable


def _npz(file: BinaryIO, paths: Sequence[Path], features: Mapping[str, Any]) -> None:
    np.savez(file, paths=np.array([str(path) for path in paths], str), **features)


def _parquet(file: BinaryIO, paths: Sequence[Path], features: Mapping[str, Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns = {"path": pa.array([encodable(str(path)) for path in paths], pa.string())}
    for name, rows in features.items():
        columns[name] = pa.FixedSizeListArray.from_arrays(
            rows.ravel(), int(np.prod(rows.shape[1:]))
        )
    pq.write_table(pa.table(columns), file, use_dictionary=False)


_WRITERS = {".npz": _npz, ".parquet": _parquet}


def write_features(target: Path, paths: Sequence[Path], features: Mapping[str, np.ndarray]) -> None:
    if target.suffix.lower() not in _WRITERS:
        raise CbirError(f"Features go into a .npz or .parquet file, and {target} is neither.")
    with new_file(target) as file:
        _WRITERS[target.suffix.lower()](file, paths, features)
