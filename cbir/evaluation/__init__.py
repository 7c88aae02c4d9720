"""Measure a search by letting a simulated user answer its questions.

labels = labels_from_folders(photos.root, photos.paths)     # or any {path: class}
traces = measure(partial(photos.search, learner="csvm"), labels, Protocol(queries=50))
headline(traces)    # {"first_page": ..., "map": [...], "unmarked_map": ..., "made_worse": ...}
"""

from cbir.evaluation.labels import labels_from_folders
from cbir.evaluation.metrics import curves, headline, mean_interval
from cbir.evaluation.trials import measure
from cbir.evaluation.user import Protocol

__all__ = ["Protocol", "curves", "headline", "labels_from_folders", "mean_interval", "measure"]
