"""From anchors to the field: a shift for each region and a change of spread within regions.

Both keep only what stands out from sampling noise, so batches that do not differ are left alone.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._blocks import Array
from .anchoring import Anchoring
from .regions import Regions, regress

_NOISE_MARGIN = 1.1
_SPREAD_SHARE = 0.5  # of the log difference in spread that is removed
_SPREAD_LIMITS = (1 / 3, 1.5)
_SPREAD_NOISE_MARGIN = 0.6


@dataclass(frozen=True)
class Displacement:
    """Any cell moves by `weights(its components) @ contrast @ landmarks' values`."""

    regions: Regions
    region_points: Array
    contrast: Array  # over the query's landmarks, then the reference's

    def weights(self, points: Array) -> Array:
        memberships = self.regions.memberships(points)
        return np.hstack([memberships, points - memberships @ self.region_points])


def _power(matrix: Array, exponent: float) -> Array:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-9 * values[-1]) ** exponent) @ vectors.T


def _beyond(values: Array, margin: float) -> Array:
    return np.sign(values) * np.maximum(np.abs(values) - margin, 0)


def spread_change(own: Array, wanted: Array, error: float) -> Array:
    """What to add to the identity to take one covariance part of the way to another.

    The whole way is the optimal transport map between two Gaussians. `error` is the standard
    error of one log standard deviation's difference.
    """
    root, inverse_root = _power(own, 0.5), _power(own, -0.5)
    stretches, axes = np.linalg.eigh(
        inverse_root @ _power(root @ wanted @ root, 0.5) @ inverse_root
    )
    logs = np.log(np.maximum(stretches, 1e-9))
    middle = np.median(logs)
    # By chance alone, the extremes of d stretches lie √d standard errors out.
    chance = _SPREAD_NOISE_MARGIN * error * np.sqrt(len(logs))
    logs = _beyond(middle, error / 2) + _beyond(logs - middle, chance)
    return (axes * (np.clip(np.exp(_SPREAD_SHARE * logs), *_SPREAD_LIMITS) - 1)) @ axes.T


def _gene_regression(residuals: Array, memberships: Array) -> Array:
    """The contrast that gives each gene's slope on each component, within regions."""
    centred = residuals - residuals.mean(axis=0)
    gram = centred.T @ centred
    ridge = (0.05 * np.median(np.diag(gram)) + 1e-6) * np.eye(len(gram))
    slopes = np.linalg.solve(gram + ridge, centred.T)
    overlap = np.linalg.pinv(memberships.T @ memberships, 1e-6, hermitian=True)
    slopes -= (slopes @ memberships) @ overlap @ memberships.T
    return slopes - slopes.mean(axis=1, keepdims=True)


def fit_displacement(query: Array, reference: Array, anchoring: Anchoring) -> Displacement:
    regions, sides = anchoring.regions, (query, reference)
    anchors = np.arange(len(anchoring.pairs))
    ends = [
        sparse.csr_matrix((np.ones(len(anchors)), (anchors, cells)), (len(anchors), len(side)))
        for cells, side in zip(anchoring.pairs.T, sides, strict=True)
    ]
    common, local = ([part @ end for end in ends] for part in (anchoring.common, anchoring.local))
    shift = common[1] @ reference - common[0] @ query
    memberships = [regions.memberships(side).astype(float) for side in (query, reference - shift)]
    residuals = [
        sides[at] - memberships[at] @ regress(memberships[at], sides[at], common[at])
        for at in (0, 1)
    ]
    spreads = [(residuals[at].T * common[at]) @ residuals[at] for at in (0, 1)]
    floor = (1e-3 * np.diag(spreads[0] + spreads[1]).mean() + 1e-9) * np.eye(query.shape[1])
    spreads = [spread + floor for spread in spreads]

    # James-Stein shrinkage of each region's departure from the common shift.
    whitening = _power((spreads[0] + spreads[1]) / 2, -0.5)
    noise = sum(local[at] ** 2 @ ((residuals[at] @ whitening) ** 2).sum(axis=1) for at in (0, 1))
    signal = (((local[1] @ reference - local[0] @ query) @ whitening) ** 2).sum(axis=1)
    kept = np.maximum(0, 1 - _NOISE_MARGIN * noise / (signal + 1e-12))[:, None]
    shifts = np.hstack([-(common[0] + kept * local[0]), common[1] + kept * local[1]])

    change = spread_change(
        spreads[0], spreads[1], np.sqrt(sum(weights @ weights for weights in common))
    )
    region_points = regress(memberships[0], query, np.ones(len(query)))
    slopes = _gene_regression(query - memberships[0] @ region_points, memberships[0])
    stretches = np.pad(change @ slopes, [(0, 0), (0, len(reference))])
    contrast = np.vstack([shifts, stretches]).astype(np.float32)
    return Displacement(regions, region_points.astype(np.float32), contrast)
