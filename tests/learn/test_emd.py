import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from cbir.learn import citation, emd, fusion
from cbir.learn.emd import explain

few = settings(derandomize=True, deadline=None, max_examples=25)
seeds = st.integers(0, 2**32 - 1)


def signatures(seed, count, offset=0.0, spread=1.0, size=5):
    """Random bags, with empty regions and repeated rows."""
    rng = np.random.default_rng(seed)
    bags = offset + spread * (rng.normal(size=(count, 6, size)) + rng.normal(size=(count, 1, size)))
    bags[..., 0] = rng.random((count, 6)) * (rng.random((count, 6)) < 0.8)
    bags[:, 0, 0] += 0.1
    return bags[rng.integers(0, max(count, 1), count)].astype(np.float16)


def problem(a, b):
    a, b = a.astype(float), b.astype(float)
    costs = np.linalg.norm(a[:, None, 1:] - b[:, 1:], axis=2)
    return a[:, 0] / a[:, 0].sum(), b[:, 0] / b[:, 0].sum(), costs


def test_distances_solve_the_linear_programme():
    query, bags = signatures(0, 1)[0], signatures(1, 12)
    margins = np.vstack([np.kron(np.eye(6), np.ones(6)), np.kron(np.ones(6), np.eye(6))])
    for bag, distance in zip(bags, emd.distances(query, bags), strict=True):
        supply, demand, costs = problem(query, bag)
        best = linprog(costs.ravel(), A_eq=margins, b_eq=np.r_[supply, demand])
        assert distance == pytest.approx(best.fun, abs=1e-7)
        assert distance == pytest.approx(ot.emd2(supply, demand, costs), abs=1e-12)


def test_an_unfinished_solve_is_an_error(monkeypatch):
    monkeypatch.setattr(emd, "_MAX_PIVOTS", 1)
    with pytest.raises(ArithmeticError, match="no optimal"):
        emd.distances(signatures(0, 1)[0], signatures(1, 5))


@few
@given(seeds, st.sampled_from([0, 5, 300]), st.sampled_from([1e-3, 1, 30]))
def test_bounds_never_exceed_distances(seed, offset, spread):
    bags = signatures(seed, 40, offset, spread)
    assert (emd.lower_bounds(bags[0], bags) <= emd.distances(bags[0], bags)).all()


@few
@given(seeds, st.integers(0, 300), st.integers(1, 3), st.integers(0, 70))
def test_nearest_equals_brute_force(seed, count, examples, k):
    bags = signatures(seed, count)
    queries = np.concatenate([bags[:1], signatures(seed + 1, examples)])[:examples]
    brute = np.min([emd.distances(query, bags) for query in queries], 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(emd, "_CHUNK", 97)
        rows, found = emd.nearest(queries, bags, k)
    assert rows.tolist() == np.argsort(brute, kind="stable")[:k].tolist()
    assert found.tolist() == brute[rows].tolist()


def test_nearest_solves_few_pairs(monkeypatch):
    bags, solved, distances = signatures(0, 3000), [], emd.distances
    monkeypatch.setattr(emd, "distances", lambda q, s: solved.append(len(s)) or distances(q, s))
    emd.nearest(bags[:1], bags, 20)
    assert 20 <= sum(solved) < 300


def test_citation_scores_follow_the_full_table_of_distances():
    query, bags = signatures(0, 1), np.unique(signatures(1, 70), axis=0)
    table = np.array([[ot.emd2(*problem(a, b)) for b in bags] for a in [*bags, query[0]]])
    np.fill_diagonal(table, np.inf)
    references = table[-1].argsort().argsort()
    citers = (table[:-1] < table[-1][:, None]).sum(1)
    rows, scores = citation.rank(query, bags, len(bags))
    assert scores == pytest.approx(1 / (1 + references + citers)[rows])
    assert rows.tolist() != table[-1].argsort().tolist()


def test_a_shorter_citation_ranking_starts_a_longer_one():
    bags = signatures(2, 320)
    rows, scores = citation.rank(bags[:2], bags, 1000)
    assert sorted(rows) == list(range(320))
    assert (np.diff(scores) <= 0).all()
    for k in (0, 7, 61, 250):
        assert citation.rank(bags[:2], bags, k)[0].tolist() == rows[:k].tolist()
    assert len(citation.rank(bags[:1], bags[:0], 5)[0]) == 0


def test_relaxed_distances_send_each_region_to_its_nearest():
    bags = signatures(0, 9)
    found = emd.relaxed_distances(bags)
    for i, j in np.ndindex(found.shape):
        supply, demand, costs = problem(bags[i], bags[j])
        both = supply @ costs[:, demand > 0].min(1) + demand @ costs[supply > 0].min(0)
        assert found[i, j] == pytest.approx(both / 2, abs=5e-3)


@few
@given(seeds, st.integers(0, 40), st.sampled_from([0, 1e-3, 1]), st.sampled_from([0, 1]))
def test_fusion_only_deals_out_the_scores_again(seed, count, gap, spread):
    scores = (-gap * np.sort(np.random.default_rng(seed).random(count))).astype(np.float32)
    bags = signatures(seed, count + 2, spread=spread, size=20)
    assert np.array_equal(np.sort(fusion.fuse(scores, bags[:2], bags[2:])), np.sort(scores))
    assert np.array_equal(fusion.fuse(scores, bags[:2], bags[2:], weight=0), scores)


def test_fusion_leaves_the_learners_first_results_first():
    scores, bags = np.linspace(1, 0, 60), signatures(0, 60, size=20)
    fused = fusion.fuse(scores, bags[-1:], bags, weight=100)
    assert np.array_equal(fused[:3], scores[:3])
    assert fused[-1] > scores[-1]


def test_fusion_lifts_pictures_with_the_regions_of_the_example(describe, photos):
    rng = np.random.default_rng(0)
    origins = rng.permutation(np.arange(48) % 4)
    corners = rng.integers(0, 40, (48, 2))
    views = [
        photos[n].crop((x, y, x + 250, y + 250)) for n, (x, y) in zip(origins, corners, strict=True)
    ]
    bags, wanted = describe(views)["regions"], origins[1:] == origins[0]
    noisy = wanted + rng.normal(0, 0.7, 47)
    order = np.argsort(-noisy)
    fused = fusion.fuse(noisy[order], bags[:1], bags[1:][order])
    assert wanted[order][np.argsort(-fused)[:11]].sum() >= wanted[order[:11]].sum() + 2


def test_an_explanation_accounts_for_the_whole_distance(described):
    regions, blocks = described["regions"], described["blocks"]
    why = explain(regions[0], blocks[0], regions[1], blocks[1])
    supply, demand, costs = problem(regions[0], regions[1])
    plan = np.zeros_like(costs)
    for flow in why.flows:
        plan[flow.query_region, flow.hit_region] = flow.mass
        assert flow.cost == pytest.approx(costs[flow.query_region, flow.hit_region])
    assert plan.sum(1) == pytest.approx(supply)
    assert plan.sum(0) == pytest.approx(demand)
    assert why.distance == pytest.approx((plan * costs).sum())
    assert why.distance == emd.distances(regions[0], regions[1:2])[0]
    assert {flow.query_region for flow in why.flows} == set(why.query_labels.ravel())
    assert {flow.hit_region for flow in why.flows} == set(why.hit_labels.ravel())
