"""The k-means clustering with the best mean silhouette."""

from collections.abc import Sequence

import numpy as np

from ..._blocks import Array
from ..._parallel import parallel_map
from ..kmeans import kmeans
from ..neighbors import SquaredDistances, pair_blocks
from ..pca import sample_rows

MAX_CLUSTERS = 29
RESTARTS = 10

_SCREEN_CELLS = 1000
_SCREEN_RESTARTS = 2
_SCREEN_MARGIN = 0.25
_MAX_CONTENDERS = 6
_ALWAYS_REFITTED = (2, 3)


def silhouettes(points: Array, labelings: Sequence[Array]) -> Array:
    """The mean silhouette of each labeling, from one pass over the distances."""
    codes = [np.unique(labels, return_inverse=True)[1] for labels in labelings]
    sizes = [np.bincount(labels) for labels in codes]
    starts = np.cumsum([0, *map(len, sizes)])
    members = np.zeros((len(points), starts[-1]), np.float32)
    for start, labels in zip(starts, codes, strict=False):
        members[np.arange(len(points)), start + labels] = 1
    distances = SquaredDistances.between(points, points)

    def totals(rows: slice) -> Array:
        block = distances.roots(rows)
        np.fill_diagonal(block[:, rows], 0)
        return block @ members

    sums = np.vstack(parallel_map(totals, pair_blocks(len(points), len(points))))
    return np.array(
        [
            _mean_silhouette(sums[:, start : start + len(size)], labels, size)
            for start, labels, size in zip(starts, codes, sizes, strict=False)
        ]
    )


def _mean_silhouette(sums: Array, labels: Array, sizes: Array) -> float:
    if len(sizes) < 2:
        return -1.0
    own = (np.arange(len(labels)), labels)
    within = sums[own] / np.maximum(sizes[labels] - 1, 1)
    means = sums / sizes
    means[own] = np.inf
    between = means.min(axis=1)
    scores = (between - within) / np.maximum(np.maximum(within, between), 1e-30)
    return float(np.where(sizes[labels] > 1, scores, 0).mean())


def _contenders(points: Array, seed: int) -> list[int]:
    """The numbers of clusters that short runs on a sample leave in the race."""
    counts = np.arange(2, min(MAX_CLUSTERS, len(points) - 1) + 1)
    if len(points) <= _SCREEN_CELLS:
        return counts.tolist()
    sample = points[sample_rows(len(points), _SCREEN_CELLS, seed)]
    scores = silhouettes(
        sample, parallel_map(lambda k: kmeans(sample, k, seed, _SCREEN_RESTARTS), counts.tolist())
    )
    leaders = np.argsort(-scores)[:_MAX_CONTENDERS]
    close = leaders[scores[leaders] >= scores.max() - _SCREEN_MARGIN * abs(scores.max())]
    return sorted({*_ALWAYS_REFITTED, *counts[close].tolist()})


def best_clusters(points: Array, seed: int) -> Array:
    """Each point's cluster, numbered from 0 without gaps."""
    labelings = parallel_map(lambda k: kmeans(points, k, seed, RESTARTS), _contenders(points, seed))
    best = labelings[int(silhouettes(points, labelings).argmax())]
    return np.unique(best, return_inverse=True)[1]
