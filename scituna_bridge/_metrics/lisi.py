"""The local inverse Simpson index (Korsunsky 2019): how many groups a neighbourhood holds."""

import numpy as np
from scipy import sparse

from .._blocks import Array
from .graph import Neighbors, decaying_weights

PERPLEXITY = 30
LISI_NEIGHBORS = 3 * PERPLEXITY - 1


def _entropy(weights: Array, exponents: Array) -> Array:
    totals = weights.sum(axis=1)
    return np.log(totals) - np.einsum("ij,ij->i", weights, exponents) / totals


def lisi_weights(neighbors: Neighbors) -> Array:
    """Each neighbour's share. The perplexity shrinks where there are under 90 cells."""
    distances = neighbors.distances
    perplexity = (distances.shape[1] + 1) / 3
    weights = decaying_weights(distances - distances[:, :1], _entropy, np.log(perplexity))
    return weights / weights.sum(axis=1, keepdims=True)


def lisi(neighbors: Neighbors, weights: Array, groups: Array) -> Array:
    """Each cell's index, from 1 to the number of groups."""
    cells = np.repeat(np.arange(len(weights)), weights.shape[1])
    entries = (weights.ravel().astype(np.float64), (cells, groups[neighbors.indices].ravel()))
    return 1 / np.asarray(sparse.csr_matrix(entries).power(2).sum(axis=1)).ravel()
