"""Batch indexing: `python scripts/index_folder.py FOLDER` is `cbir index FOLDER`."""

import sys

from cbir.cli import main

if __name__ == "__main__":
    sys.exit(main(["index", *sys.argv[1:]]))
