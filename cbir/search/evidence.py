"""Gather from a ranking what its chances are calibrated on. The filter plays no part."""

from typing import TYPE_CHECKING

import numpy as np

from cbir.learn.signals import Evidence, Graph

if TYPE_CHECKING:
    from cbir.search.ranking import Ranking

# In a large collection, so many random pictures stand for all that are behind the shortlist.
_SAMPLE = 256


def evidence_of(ranking: "Ranking") -> Evidence:
    catalog, feedback, process = ranking.catalog, ranking.feedback, ranking.model.process
    pool, scored = ranking.scored
    # A burst around the example says nothing of where its subject ends.
    is_known = np.isin(pool, ranking.settled) | scored.is_near_copy
    order = np.flatnonzero(~is_known)
    order = order[np.argsort(-scored.scores[order], kind="stable")]
    is_wrong = np.isin(pool, ranking.wrong)
    places = np.where(is_wrong, len(pool), -1)
    places[order] = np.arange(len(order))

    rows, scores, unsmoothed = pool[order], scored.scores[order], scored.unsmoothed[order]
    ranks = np.arange(len(order), dtype=float)
    if len(pool) < len(catalog.rows):
        trusted = np.isin(rows, ranking.head.rows).sum()
        # The first rows are the learner's background, whose scores it has pulled down.
        sample = np.setdiff1d(
            catalog.rows[-_SAMPLE:], np.union1d(ranking.head.rows, ranking.settled)
        )
        behind = ranking.behind(sample)
        step = (len(catalog.rows) - is_known.sum() - trusted) / max(len(sample), 1)
        ranks = np.append(ranks[:trusted], trusted - 1 + step * (np.arange(len(sample)) + 1))
        rows = np.append(rows[:trusted], behind.rows)
        scores, unsmoothed = (np.append(x[:trusted], behind.scores) for x in (scores, unsmoothed))

    own = places[scored.best]
    nodes = np.argsort(own, kind="stable")
    right, wrong = int(np.sum(own < 0)), int(np.sum(own == len(pool)))
    passed = np.searchsorted(pool, ranking.passed[0]).clip(max=len(pool) - 1)
    words = ranking.space.words
    return Evidence(
        ranks,
        scores,
        unsmoothed,
        words.best[rows] if words else None,
        Graph(scored.similarity[nodes].take(nodes, 1), right, len(own) - right - wrong),
        len(feedback.examples),
        int(is_known.sum() - np.isin(pool, ranking.settled).sum()),
        feedback.labels,
        process.held_out[: len(feedback.labels)],
        np.where(pool[passed] == ranking.passed[0], places[passed].clip(0), len(pool)),
        feedback.presumed,
        process.mix.get("subject", 0.0),
        feedback.layout.has_regions,
    )
