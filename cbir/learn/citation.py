"""Citation-kNN (Wang and Zucker, 2000) with the earth mover's distance.

A picture is a reference if it is among the query's nearest, and a citer if the query is among
its own nearest. The paper counts both within fixed ranks to classify. To rank, we add the two
ranks instead, which demotes the bland pictures that are near everything.
"""

import numpy as np

from cbir.learn import emd

CANDIDATES = 60
# A candidate's neighbours are sought among this many of the query's, so that the index needs
# no neighbour graph. The rest of the collection is mostly too far away to count.
WITNESSES = 200


def rank(queries: np.ndarray, signatures: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The best k rows and their scores, best first. `rank(k)` is the start of `rank(k + 1)`.

    The query's nearest `CANDIDATES` score 1 / (1 + the sum of both ranks, counted from zero).
    The others follow, and score minus their distance.
    """
    rows, found = emd.nearest(queries, signatures, max(k, WITNESSES))
    witnesses = np.asarray(signatures[rows[:WITNESSES]], np.float32)
    scores = -found
    for place, candidate in enumerate(witnesses[:CANDIDATES]):
        # The margin keeps the query's own row, if it has one, from counting by a rounding error.
        reach = found[place] - 1e-9
        possible = emd.lower_bounds(candidate, witnesses) < reach
        possible[place] = False
        nearer = np.sum(emd.distances(candidate, witnesses[possible]) < reach)
        scores[place] = 1 / (1 + place + nearer)
    order = np.argsort(-scores, kind="stable")[: max(k, 0)]
    return rows[order], scores[order]
