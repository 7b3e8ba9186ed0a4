"""Silhouette widths: is a cell nearer to its own group than to the next?"""

import numpy as np

from .._blocks import Array
from .._core.neighbors import SquaredDistances, pair_blocks
from .._parallel import parallel_map


def silhouettes(points: Array, groups: Array) -> Array:
    """Each cell's width, from -1 to 1. A cell alone in its group has 0."""
    order = np.argsort(groups, kind="stable")
    _, starts, own, sizes = np.unique(groups[order], True, True, True)
    table = SquaredDistances.between(points[order], points[order])

    def widths(rows: slice) -> Array:
        distances = table.roots(rows)
        np.fill_diagonal(distances[:, rows], 0)
        sums = np.add.reduceat(distances, starts, axis=1)
        at, others = (np.arange(len(sums)), own[rows]), sizes[own[rows]] - 1
        inside = sums[at] / np.maximum(others, 1)
        sums[at] = np.inf
        outside = (sums / sizes).min(axis=1)
        larger = np.maximum(inside, outside)
        return (others > 0) * (outside - inside) / np.where(larger > 0, larger, 1)

    result = np.empty(len(points))
    result[order] = np.concatenate(parallel_map(widths, pair_blocks(len(points), len(points))))
    return result


def batch_mixing(points: Array, batches: Array, labels: Array) -> list[float]:
    """The mean of 1 - |width by batch| within each label that several batches have."""
    members = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return [
        float(1 - np.abs(silhouettes(points[cells], batches[cells])).mean())
        for cells in members
        if 1 < len(np.unique(batches[cells])) < len(cells)
    ]
