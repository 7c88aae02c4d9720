import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

from cbir.learn import spotcheck
from cbir.learn.spotcheck import Interval, draw, estimate


@settings(max_examples=40, derandomize=True, deadline=None)
@given(count=st.integers(0, 200), n=st.integers(0, 60), data=st.data())
def test_any_draw_is_distinct_and_gives_possible_intervals(count, n, data):
    cut = data.draw(st.integers(0, count))
    rng = np.random.default_rng(count)
    chances = np.sort(rng.random(count).round(1))[::-1]
    ranks = draw(count, cut, rng, n).tolist()
    assert len(ranks) == len(set(ranks) & set(range(count))) == min(n, count)
    answers = {rank: bool(rng.integers(2)) for rank in ranks}
    found = estimate(chances, cut, answers)
    seen = sum(answer for rank, answer in answers.items() if rank >= cut)
    assert 0 <= found.precision.low <= found.precision.value <= found.precision.high <= 1
    assert seen <= found.missed.low <= found.missed.value <= found.missed.high <= count - cut


def test_every_rank_can_be_drawn():
    rng = np.random.default_rng(0)
    drawn = np.concatenate([draw(150, 25, rng) for _ in range(300)])
    assert set(drawn) == set(range(150))


def test_answering_everything_gives_the_exact_counts():
    answers = dict(enumerate([True, False, True, True, False, True, False, True]))
    found = estimate(np.linspace(1, 0, 8), 4, answers, confirmed=6)
    assert found.precision == Interval(0.9, 0.9, 0.9)
    assert found.missed == Interval(2, 2, 2)


@pytest.mark.parametrize("separation", [1.5, 2.5, 4.0])
def test_intervals_cover_the_truth_and_say_something(separation, monkeypatch):
    monkeypatch.setattr(spotcheck, "CURVES", 3000)
    rng = np.random.default_rng(0)
    covered, widths = [], []
    for _ in range(80):
        wanted = np.arange(1500) < rng.integers(30, 150)
        scores = rng.normal(size=1500) + separation * wanted
        order = np.argsort(-scores)
        scores, wanted, cut = scores[order], wanted[order], int(wanted.sum() * rng.uniform(0.5, 1))
        # The exact log-odds, with an error in their level such as a calibration makes.
        log_odds = separation * (scores - separation / 2) + logit(wanted.mean()) + rng.normal()
        answers = {rank: wanted[rank] for rank in draw(1500, cut, rng)}
        found = estimate(expit(log_odds), cut, answers)
        pairs = (found.precision, wanted[:cut].mean()), (found.missed, wanted[cut:].sum())
        covered.append([interval.low <= truth <= interval.high for interval, truth in pairs])
        widths.append([interval.high - interval.low for interval, _ in pairs])
    assert np.mean(covered, 0).min() >= 0.85
    assert (np.mean(widths, 0) < [0.4, 200]).all()
