"""Soft clusters of a batch: the basis functions of its field."""

from dataclasses import dataclass

import numpy as np

from ..._blocks import Array
from ..kmeans import kmeans
from ..neighbors import unit_rows

SEARCH_DIMS = 20
MAX_REGIONS = 40

_CELLS_PER_REGION = 10
_SOFTNESS = 0.1  # in cosine similarity


def directions(points: Array, origin: Array) -> Array:
    """Unit vectors in the leading components. Depth of sequencing mostly changes their length."""
    return unit_rows(points[:, :SEARCH_DIMS] - origin[:SEARCH_DIMS])


@dataclass(frozen=True)
class Regions:
    origin: Array
    centres: Array

    @staticmethod
    def of(points: Array, origin: Array) -> "Regions":
        units = directions(points, origin)
        count = int(np.clip(len(points) // _CELLS_PER_REGION, 2, MAX_REGIONS))
        labels = kmeans(units, count, seed=0, restarts=1)
        centres = np.array([units[labels == which].mean(axis=0) for which in np.unique(labels)])
        return Regions(origin, unit_rows(centres))

    def memberships(self, points: Array) -> Array:
        """A row for each point that sums to 1."""
        shares = directions(points, self.origin) @ (self.centres.T / _SOFTNESS)
        np.exp(shares, out=shares)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares


def regress(memberships: Array, points: Array, weights: Array) -> Array:
    """The region values whose blend by membership fits the weighted points best."""
    weighted, mean = memberships.T * weights, points.mean(axis=0)
    ridge = 1e-4 * weights.sum() / len(weighted) * np.eye(len(weighted))
    return mean + np.linalg.solve(weighted @ memberships + ridge, weighted @ (points - mean))
