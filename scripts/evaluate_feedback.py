"""Feedback precision: `python scripts/evaluate_feedback.py FOLDER` is `cbir eval FOLDER`."""

import sys

from cbir.cli import main

if __name__ == "__main__":
    sys.exit(main(["eval", *sys.argv[1:]]))
