"""How far colour and texture can be trusted beside a model."""

import numpy as np

from cbir.learn.feedback import Layout
from cbir.learn.kernel import MixedKernel

# With a model, colour and texture count by how well they agree with it in this collection: fully
# at this mean cosine between pictures of one subject, and within these limits.
FULL_AGREEMENT = 0.23
TRUST_RANGE = (0.35, 1.4)
_PROBES = 150
_NEIGHBORS = 20


def trust_in_looks(layout: Layout, sample: np.ndarray) -> dict[str, float]:
    """The prior weights of colour and texture, from a sample (n, d) of the collection.

    Where pictures of one subject also look alike, these help. In cluttered scenes they mislead.
    """
    kinds = set(layout.kinds.values())
    if "subject" not in kinds or len(sample) < _PROBES:
        return {}
    probes = sample[:_PROBES]
    cosines = {x: MixedKernel.of(layout, {x: 1.0}).similarity(sample, probes).T for x in kinds}
    subject, count = cosines.pop("subject"), min(_NEIGHBORS, len(sample) // _NEIGHBORS)
    np.fill_diagonal(subject, -1)
    neighbors = np.argpartition(-subject, count)[:, :count]
    shares = {
        kind: max(np.take_along_axis(values, neighbors, 1).mean(), 0) / FULL_AGREEMENT
        for kind, values in cosines.items()
    }
    return {kind: float(np.clip(share**1.5, *TRUST_RANGE)) for kind, share in shares.items()}
