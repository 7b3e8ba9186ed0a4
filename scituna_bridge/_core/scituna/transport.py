"""The earth mover's distance between two groups' principal components."""

import numpy as np

from ..._blocks import Array
from ..._errors import ScitunaError
from ..neighbors import SquaredDistances
from ..pca import sample_rows

MAX_EXACT_PAIRS = 12_000_000
SAMPLE_SIZE = 3_400

_MAX_PIVOTS = 2**31 - 1  # POT's default stops early, with a wrong cost
_BOUND_SHARPNESS = 60
_BOUND_ROUNDS = 20


def _ground_costs(first: Array, second: Array, seed: int, dtype: type) -> Array:
    sides = [first, second]
    if len(first) * len(second) > MAX_EXACT_PAIRS:
        sides = [side[sample_rows(len(side), SAMPLE_SIZE, seed)] for side in sides]
    # A group with fewer cells than components has no extent along the rest.
    width = max(side.shape[1] for side in sides)
    left, right = (np.pad(side, [(0, 0), (0, width - side.shape[1])]) for side in sides)
    return SquaredDistances.between(left.astype(dtype), right.astype(dtype)).roots()


def transport_cost(first: Array, second: Array, seed: int) -> float:
    import ot

    ground = _ground_costs(first, second, seed, np.float64)
    masses = [np.full(size, 1 / size) for size in ground.shape]
    cost, outcome = ot.emd2(*masses, ground, numItermax=_MAX_PIVOTS, log=True)
    if outcome["warning"] is not None:
        raise ScitunaError(
            f"The transport problem was not solved ({outcome['warning']}). Give merge_order."
        )
    return float(cost)


def transport_bound(first: Array, second: Array, seed: int) -> float:
    """A lower bound, by duality: any prices will do, and Sinkhorn's make it tight."""
    ground = _ground_costs(first, second, seed, np.float32)
    nearest = ground.min(axis=1, keepdims=True)
    ground -= nearest
    lowest = ground.min(axis=0)
    softness = max(float(ground.mean() - lowest.mean()), 1e-6) / _BOUND_SHARPNESS
    kernel = lowest - ground
    kernel /= softness
    np.exp(np.maximum(kernel, -30, out=kernel), out=kernel)
    scales = np.ones(ground.shape[1], np.float32)
    for _ in range(_BOUND_ROUNDS):
        scales = 1 / ((1 / (kernel @ scales)) @ kernel)
        scales = np.maximum(scales / scales.max(), 1e-15)
    ground -= lowest + softness * np.log(scales)
    row_prices = ground.min(axis=1, keepdims=True)
    ground -= row_prices
    prices = (nearest, row_prices, lowest, softness * np.log(scales), ground.min(axis=0))
    return sum(float(part.mean(dtype=np.float64)) for part in prices) * (1 - 1e-4)
