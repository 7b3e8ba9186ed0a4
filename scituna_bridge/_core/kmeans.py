"""k-means, with all restarts in one matrix product.

It follows scikit-learn 1.0, which the SCITUNA paper ran, draw for draw. Later versions pick the
first centre another way, so the same seed can end in other clusters.
"""

import numpy as np

from .._blocks import Array

_TOLERANCE = 1e-4
_MAX_ITERATIONS = 300


def _seed_centres(points: Array, k: int, restarts: int, seed: int) -> Array:
    """Greedy k-means++: each new centre is the best of a few drawn by squared distance."""
    random, trials = np.random.RandomState(seed), 2 + int(np.log(k))
    chosen, draws = np.empty((restarts, k), np.intp), np.empty((restarts, k - 1, trials))
    for run in range(restarts):
        chosen[run, 0], draws[run] = random.randint(len(points)), random.random((k - 1, trials))
    lengths = np.einsum("ij,ij->i", points, points)

    def squared_distances(cells: Array) -> Array:
        table = (-2 * points[cells.ravel()] @ points.T).reshape(*cells.shape, -1)
        table += lengths
        table += lengths[cells][..., None]
        return np.maximum(table, 0, out=table)

    runs, closest = np.arange(restarts), squared_distances(chosen[:, 0])
    for step in range(1, k):
        totals = np.cumsum(closest, axis=1, dtype=np.float64)
        targets = draws[:, step - 1] * totals[:, -1:]
        candidates = np.array([totals[run, :-1].searchsorted(targets[run]) for run in runs])
        outcomes = np.minimum(squared_distances(candidates), closest[:, None])
        best = outcomes.sum(axis=2).argmin(axis=1)
        chosen[:, step], closest = candidates[runs, best], outcomes[runs, best]
    return points[chosen]


def _closeness(centres: Array, points: Array) -> Array:
    """Runs by centres by points; largest at each point's nearest centre."""
    table = (centres.reshape(-1, points.shape[1]) @ points.T).reshape(*centres.shape[:2], -1)
    table -= np.einsum("rkd,rkd->rk", centres, centres)[..., None] / 2
    return table


def kmeans(points: Array, k: int, seed: int, restarts: int) -> Array:
    """Each point's cluster in the tightest of the runs. Clusters can be empty."""
    points = points - points.mean(axis=0)
    tolerance = _TOLERANCE * points.var(axis=0).mean()
    counted = np.column_stack([points, np.ones(len(points), points.dtype)])
    centres = _seed_centres(points, k, restarts, seed)
    active = np.arange(restarts)
    for _ in range(_MAX_ITERATIONS):
        before = centres[active]
        members = _closeness(before, points)
        np.equal(members, members.max(axis=1, keepdims=True), out=members)
        sums = (members.reshape(-1, len(points)) @ counted).reshape(len(active), k, -1)
        sizes = sums[..., -1:]
        centres[active] = np.where(sizes > 0, sums[..., :-1] / np.maximum(sizes, 1), before)
        active = active[((centres[active] - before) ** 2).sum(axis=(1, 2)) > tolerance]
        if not len(active):
            break
    closeness = _closeness(centres, points)
    return closeness[closeness.max(axis=1).sum(axis=1, dtype=np.float64).argmax()].argmax(axis=0)
