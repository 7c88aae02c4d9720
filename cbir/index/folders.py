"""The folders of a collection, and the names that their files have in the index."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from cbir.index.scan import Scan


@dataclass(frozen=True)
class Folders:
    """`others` are the folders elsewhere, each by the name below `root` that links to it."""

    root: Path
    others: Mapping[str, str]

    def path(self, name: bytes) -> Path:
        return self.root / os.fsdecode(name)

    def relative(self, path: Path) -> str:
        return "/".join(path.parts[len(self.root.parts) :])

    def names_for(self, path: Path) -> Iterator[bytes]:
        """What the index may call this path, which can reach a folder through links."""
        path = Path(os.path.abspath(path))
        if path.is_relative_to(self.root):
            yield os.fsencode(path.relative_to(self.root).as_posix())
        folders = {".": os.path.realpath(self.root), **self.others}
        for parent in (*path.parents, path):
            place = Path(os.path.realpath(parent), path.relative_to(parent))
            for name, folder in folders.items():
                if place.is_relative_to(folder):
                    yield os.fsencode(Path(name, place.relative_to(folder)).as_posix())

    def rescanned(self) -> "Folders":
        """With the links that were made since the last update."""
        scan = Scan(self.root)
        for _ in scan:
            pass
        return Folders(self.root, {**self.others, **scan.links})
