"""The first ranking: the learner's best pictures, re-ordered with the earth mover's distance.

Distance to the example alone adds nothing to the learner. What helps is whether a picture's
regions are nearer to those of the example and the best results than to the shortlist's tail,
under a ground distance that is whitened on the shortlist itself.
"""

import numpy as np

from cbir.learn import emd

SHORTLIST = 100
# The regions' weight, with the learner's at 1.
_WEIGHT = 0.5
# These keep their places: resizing changes a copy's patterns, and it must still come first.
_SETTLED = 5
# Shares of the shortlist that stand for what is wanted, and for what is not.
_HEAD, _TAIL = 0.12, 0.6
_TAIL_WEIGHT = 0.7
# Colour and edges are already in the learner's score, and the patterns are not.
_LOOK_WEIGHT = 0.55
_WHITENING_FLOOR = 0.02


def fuse(
    scores: np.ndarray, queries: np.ndarray, signatures: np.ndarray, weight: float = 1.0
) -> np.ndarray:
    """New scores (n,) for a shortlist whose `scores` descend, given the examples' signatures.

    They are the same scores, permuted to the new order, so the rest of the ranking stays behind
    and a threshold keeps its meaning. `weight` scales the regions' weight: pass the share of the
    scores that comes from colour and texture, since a pretrained model needs less help.
    """
    count = len(scores)
    if count <= _SETTLED:
        return scores
    whitened = _whitened(np.concatenate([signatures, queries], dtype=np.float32))
    bags, examples = whitened[:count], whitened[count:]
    own = np.min([emd.distances(example, bags) for example in examples], 0)
    between, others = emd.relaxed_distances(bags), 1 - np.eye(count)
    head, tail = slice(round(_HEAD * count)), slice(-round(_TAIL * count), None)
    wanted = (own + between[head].sum(0)) / (1 + others[head].sum(0))
    unwanted = between[tail].sum(0) / others[tail].sum(0)
    nearness = _TAIL_WEIGHT * unwanted - wanted
    # The first picture is often the example itself, which would set both scales.
    combined = scores + weight * _WEIGHT * scores[1:].std() * nearness / (nearness[1:].std() + 1e-3)
    combined[:_SETTLED] = np.inf
    fused = np.empty_like(scores)
    fused[np.argsort(-combined, kind="stable")] = scores
    return fused


def _whitened(bags: np.ndarray) -> np.ndarray:
    """The same bags, with their regions' look and patterns each spread evenly in all directions."""
    shares = bags[..., 0].ravel() / bags[..., 0].sum()
    columns = [bags[..., :1]]
    for group, weight in (emd.LOOK, _LOOK_WEIGHT), (emd.PATTERNS, 1):
        centred = bags[..., group].reshape(len(shares), -1).astype(np.float64)
        centred -= shares @ centred
        variances, axes = np.linalg.eigh(centred.T * shares @ centred)
        gains = weight / np.sqrt(variances + _WHITENING_FLOOR * variances.mean() + 1e-6)
        columns.append((centred @ (axes * gains)).reshape(*bags.shape[:2], -1))
    return np.concatenate(columns, 2)
