"""Metrics and confidence intervals, all derived from raw traces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cbir.evaluation.user import Answer, Trace

CUTOFFS = (20, 100)
CONFIDENCE = 0.95
# A search is made worse if its average precision falls by more than this.
WORSE_BY = 0.01
# With fewer small things than this, a search has no figure for them.
_FEWEST_SMALL = 5


@dataclass(frozen=True)
class MeanInterval:
    """A mean with its confidence interval. A single value gives no interval."""

    mean: float
    low: float | None
    high: float | None

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval is on that side of zero, else 0."""
        if self.low is None or self.high is None:
            return 0
        return int(self.low > 0) - int(self.high < 0)


def average_precision(ranks: np.ndarray) -> float:
    """`ranks` are those of all relevant pictures, from 1. With none left to find, it is 1."""
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks)) if len(ranks) else 1.0


def best_f1(ranks: np.ndarray) -> float:
    """Of the cut that someone who knew the truth would choose."""
    return float(np.max(2 * np.arange(1, len(ranks) + 1) / (ranks + len(ranks)), initial=0))


def scores(ranks: np.ndarray, listed: int, cutoffs: Sequence[int]) -> dict[str, float]:
    """Of one ranking. A list shorter than the cut-off is judged as far as it goes."""
    found = {"map": average_precision(ranks)}
    for k in cutoffs:
        hits = int(np.sum(ranks <= k))
        found[f"p@{k}"] = hits / min(k, listed) if listed else 1.0
        found[f"recall@{k}"] = hits / len(ranks) if len(ranks) else 1.0
    return found


def scores_by_round(trace: Trace, cutoffs: Sequence[int]) -> Iterator[dict[str, float]]:
    """Of the whole ranking and, with the prefix "unmarked_", of the unmarked pictures alone.

    The whole ranking is what the user holds: the pictures marked relevant, then the results,
    then those marked irrelevant. So a wrong mark costs its place.
    """
    first: list[Answer] = []
    last: list[Answer] = []
    for each in trace.rounds:
        first += [answer for answer in each.answers if answer.mark == "relevant"]
        last += [answer for answer in each.answers if answer.mark == "irrelevant"]
        before_last = len(first) + each.listed
        ranks = np.concatenate(
            [
                np.flatnonzero([x.in_class for x in first]) + 1,
                each.ranks + len(first),
                np.flatnonzero([x.in_class for x in last]) + 1 + before_last,
            ]
        )
        unmarked = scores(each.ranks, each.listed, cutoffs)
        found = scores(ranks, before_last + len(last), cutoffs)
        found |= {f"unmarked_{name}": value for name, value in unmarked.items()}
        found["best_f1"] = best_f1(ranks)
        if verdict := each.verdict:
            slips = sum(not x.in_class for x in first) + sum(x.in_class for x in last)
            found |= {
                "f1": 2 * verdict.right_matches / max(verdict.matches + len(ranks), 1),
                "settled": float(verdict.is_settled),
                "slips": slips,
                "slips_caught": verdict.right_doubts,
                "false_alarms": verdict.doubts - verdict.right_doubts,
            }
        if each.is_large is not None:
            before, after = ([x.is_large for x in side if x.in_class] for side in (first, last))
            is_large = np.array([*before, *each.is_large, *after], bool)
            small = (ranks - is_large.cumsum())[~is_large]
            found["small_map"] = average_precision(small) if len(small) >= _FEWEST_SMALL else np.nan
            found["on_target"] = float(np.mean(each.on_target)) if each.on_target else np.nan
        yield found


def curves(traces: Sequence[Trace], cutoffs: Sequence[int] = CUTOFFS) -> dict[str, np.ndarray]:
    """A (queries, rounds + 1) array for "map", "p@20", "recall@20", "unmarked_map" and so on.

    Labels with boxes add "small_map" and "on_target", which are NaN for a search that has none.
    A search with matches adds "f1", "settled", and the counts "slips", "slips_caught" and
    "false_alarms".
    """
    table = [list(scores_by_round(trace, cutoffs)) for trace in traces]
    names = dict.fromkeys(name for row in table for name in row[0])
    found = {
        name: np.array([[x.get(name, np.nan) for x in row] for row in table]) for name in names
    }
    return {name: x for name, x in found.items() if not np.isnan(x).all(0).any()}


def made_worse(average_precisions: np.ndarray) -> np.ndarray:
    """Which rows of a (queries, rounds + 1) array end lower than they began."""
    return average_precisions[:, -1] < average_precisions[:, 0] - WORSE_BY


def headline(traces: Sequence[Trace]) -> dict[str, Any]:
    """P@20 before any mark, mAP by round, final unmarked mAP, and the share made worse."""
    found = curves(traces, [20])
    return {
        "first_page": float(found["p@20"][:, 0].mean()),
        "map": found["map"].mean(0).tolist(),
        "unmarked_map": float(found["unmarked_map"][:, -1].mean()),
        "made_worse": float(made_worse(found["map"]).mean()),
    }


def mean_interval(values: np.ndarray, comparisons: int = 1) -> MeanInterval:
    """Student's interval for a mean over queries. Pass differences to compare two methods.

    With several `comparisons` it is widened so that all hold at once (Bonferroni).
    """
    from scipy.special import stdtrit

    values = np.asarray(values)[~np.isnan(values)]
    mean, count = float(np.mean(values)), len(values)
    if count < 2:
        return MeanInterval(mean, None, None)
    quantile = stdtrit(count - 1, 1 - (1 - CONFIDENCE) / (2 * comparisons))
    margin = float(quantile * np.std(values, ddof=1) / np.sqrt(count))
    return MeanInterval(mean, mean - margin, mean + margin)


def share_interval(happened: np.ndarray) -> MeanInterval:
    """Wilson's interval, which stays honest when the share is 0."""
    from scipy.special import ndtri

    share, count = float(np.mean(happened)), len(happened)
    pull = float(ndtri((1 + CONFIDENCE) / 2)) ** 2 / count
    centre = (share + pull / 2) / (1 + pull)
    margin = (pull * share * (1 - share) + pull**2 / 4) ** 0.5 / (1 + pull)
    return MeanInterval(share, max(centre - margin, 0.0), min(centre + margin, 1.0))
