"""The nearest neighbours that the metrics share, and scanpy's weighted graph on them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._blocks import Array, Matrix
from .._core.neighbors import SquaredDistances, pair_blocks, smallest
from .._parallel import parallel_map, split

GRAPH_NEIGHBORS = 14  # scanpy's 15 count the cell itself

_WIDE = 256
_OCTAVES = 32
_HALVINGS = 22


@dataclass(frozen=True)
class Neighbors:
    """Each cell's nearest other cells, nearest first."""

    indices: Array
    distances: Array

    def first(self, k: int) -> "Neighbors":
        return Neighbors(self.indices[:, :k], self.distances[:, :k])


def find_neighbors(points: Array, k: int) -> Neighbors:
    """The exact k nearest, or all the others where there are fewer."""
    n_cells = len(points)
    table = SquaredDistances.between(points, points)

    def search(rows: slice) -> tuple[Array, Array]:
        block = table.block(rows)
        np.fill_diagonal(block[:, rows], np.inf)
        found = smallest(block, min(k, n_cells - 1))
        return found, np.sqrt(np.maximum(np.take_along_axis(block, found, axis=1), 0))

    # With many columns the product outweighs the selection, and it runs faster on tall blocks.
    blocks = split(n_cells, _WIDE) if points.shape[1] > _WIDE else pair_blocks(n_cells, n_cells)
    return Neighbors(*map(np.vstack, zip(*parallel_map(search, blocks), strict=True)))


def decaying_weights(gaps: Array, spread: Callable[[Array, Array], Array], target: float) -> Array:
    """exp(-rate * gaps), with each row's rate set so that `spread(weights, exponents)` is `target`.

    `spread` must fall as the rate rises.
    """

    def fit(rows: slice) -> Array:
        means = gaps[rows].mean(axis=1, keepdims=True)
        scaled = gaps[rows] / np.where(means > 0, means, 1)
        octave, step = np.zeros_like(means), _OCTAVES / 2
        for _ in range(_HALVINGS):
            exponents = scaled * -np.exp2(octave)
            # The floor keeps the weights clear of subnormal numbers, which are slow.
            weights = np.exp(np.maximum(exponents, -60, out=exponents))
            octave += np.where(spread(weights, exponents) > target, step, -step)[:, None]
            step /= 2
        return weights

    return np.vstack(parallel_map(fit, split(len(gaps), 1024)))


def connectivities(neighbors: Neighbors) -> Matrix:
    """UMAP's fuzzy union of the neighbourhoods, as `scanpy.pp.neighbors` weights it."""
    distances = neighbors.distances
    n_cells, k = distances.shape
    closest = np.where(distances > 0, distances, np.inf).min(axis=1, keepdims=True)
    gaps = np.maximum(distances - closest, 0)
    weights = decaying_weights(gaps, lambda weights, _: weights.sum(axis=1), np.log2(k + 1))
    parts = (weights.ravel(), neighbors.indices.ravel(), k * np.arange(n_cells + 1))
    one_way = sparse.csr_matrix(parts, shape=(n_cells, n_cells), dtype=np.float64)
    return sparse.csr_matrix(one_way + one_way.T - one_way.multiply(one_way.T))
