"""Each picture's chance of being wanted, and what follows from the chances.

A score alone does not give the chance: the same score is a sure match in a hard search and a sure
miss in an easy one. So this is Platt scaling with more inputs. A small network maps the `signals`
of each band of the ranking to log-odds, and isotonic regression makes them fall with the rank.
`scripts/calibration/` fits the network on simulated searches.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from cbir.learn.signals import Evidence, features

WEIGHTS = Path(__file__).with_name("calibration.npz")
# The F1 of a cut counts the pictures that it misses down to this many times its own rank. Further
# down, the small errors of a million tiny chances would outweigh the rest.
_HORIZON = 6
# Below this chance a picture is no match, even where nothing better is to be had.
_LEAST_CHANCE = 0.14
# Words may name what is not there at all. Until a picture confirms them, the best result must have
# this chance for any to match.
_LEAST_FOR_WORDS = 0.65
# Log-odds that a strictness of 1 adds to the threshold.
_STRICTEST = 3.5
# A mark is doubted if the others give its answer less than the first chance. Slips are rare, so of
# those only the worst two are, or a fifteenth of the marks; but all below the second chance.
_DOUBTED, _ALWAYS_DOUBTED = 0.2, 0.02
_MOST_DOUBTS, _MOST_DOUBTED_SHARE = 2, 1 / 15
# Log-odds for each unit of score above all the unmarked pictures, where no band says more.
_SLOPE = 8.0
# The set is settled at this expected F1.
_SETTLED_F1 = 0.95


@dataclass(frozen=True)
class Calibration:
    """`log_odds` has one value for each band of the evidence, descending."""

    evidence: Evidence
    log_odds: np.ndarray

    @classmethod
    def of(cls, evidence: Evidence) -> "Calibration":
        if not len(evidence.scores):
            return cls(evidence, np.zeros(0))
        (names, layers), found = _network(), features(evidence)
        inputs = np.column_stack([found[name] for name in names])
        return cls(evidence, falling(predict(layers, inputs)))

    def chances(self, scores: np.ndarray) -> np.ndarray:
        if not len(self.log_odds):
            return np.full(len(scores), 0.5)
        knots = self.evidence.at(self.evidence.scores, self.evidence.centres)
        return expit(np.interp(-scores, -knots, self.log_odds))

    def threshold(self, strictness: float) -> float:
        """The chance that a match must exceed.

        The expected F1 is highest at half of its own value (Lipton et al., 2014).
        """
        usual = max(self._expected_f1 / 2, _LEAST_CHANCE)
        evidence = self.evidence
        is_confirmed = evidence.examples or np.any(evidence.labels > 0)
        if not is_confirmed and self._own.max(initial=0) < _LEAST_FOR_WORDS:
            usual = _LEAST_FOR_WORDS
        return float(expit(logit(usual) + _STRICTEST * strictness))

    def count(self, strictness: float) -> int:
        """About how many unmarked pictures match. It is exact where the ranks skip none."""
        ranks = self.evidence.ranks[self._own > self.threshold(strictness)]
        return self.evidence.near_copies + (round(ranks[-1]) + 1 if len(ranks) else 0)

    @property
    def is_settled(self) -> bool:
        """Whether more answers are unlikely to change the matches much."""
        return self._expected_f1 >= _SETTLED_F1

    def doubts(self) -> np.ndarray:
        """Indices of the marks that the other marks contradict, worst first."""
        evidence = self.evidence
        if not len(self.log_odds):
            return np.zeros(0, np.intp)
        log_odds = np.interp(evidence.rank_of(evidence.held_out), evidence.centres, self.log_odds)
        log_odds += _SLOPE * (evidence.held_out - evidence.sorted_unsmoothed[0]).clip(0)
        agreement = expit(evidence.labels * log_odds)
        most = max(_MOST_DOUBTS, int(_MOST_DOUBTED_SHARE * len(agreement)))
        count = max(min(np.sum(agreement < _DOUBTED), most), np.sum(agreement < _ALWAYS_DOUBTED))
        return np.argsort(agreement, kind="stable")[:count]

    @cached_property
    def _own(self) -> np.ndarray:
        return self.chances(self.evidence.scores)

    @cached_property
    def _expected_f1(self) -> float:
        """Of the best cut, with the pictures known to be right counted in."""
        evidence = self.evidence
        known = np.sum(evidence.labels > 0) + evidence.near_copies
        sizes = np.append(0, evidence.ranks + 1)
        found = np.append(0, np.cumsum(self._own * np.diff(sizes)))
        wanted = np.interp(_HORIZON * (sizes + 5), sizes, found)
        return float(np.max(2 * (known + found) / (2 * known + sizes + wanted + 1e-9)))


def predict(layers: list[np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """The mean log-odds of some ReLU networks. A layer is (networks, inputs + 1 bias, outputs)."""
    for layer in layers:
        outputs = inputs @ layer[:, :-1] + layer[:, -1:]
        inputs = outputs.clip(0)
    return outputs.mean(0)[:, 0].astype(float)


def falling(values: np.ndarray) -> np.ndarray:
    """Isotonic regression by its min-max formula, since importing SciPy's would slow a search.

    A slight slope is left, so that strictness can cut anywhere.
    """
    sums, places = np.append(0, values.cumsum()), np.arange(len(values))
    lengths = places - places[:, None] + 1
    means = np.where(lengths > 0, (sums[1:] - sums[:-1, None]) / lengths.clip(1), -np.inf)
    highest = np.maximum.accumulate(means[:, ::-1], 1)[:, ::-1]
    return np.where(lengths > 0, highest, np.inf).min(0) - 0.002 * places


@cache
def _network() -> tuple[list[str], list[np.ndarray]]:
    """The names of its inputs, and its layers."""
    with np.load(WEIGHTS) as stored:
        return stored["features"].tolist(), [stored[x] for x in stored.files if x != "features"]
