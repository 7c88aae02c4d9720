"""Take pictures and features elsewhere. No file is overwritten, and each is whole or absent."""

from cbir.export.arrays import write_features
from cbir.export.export import Export
from cbir.export.lists import to_csv, to_json
from cbir.export.target import new_file

__all__ = ["Export", "new_file", "to_csv", "to_json", "write_features"]
