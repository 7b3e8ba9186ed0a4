"""Each query cell's partner in the reference, and the weights that it gives its neighbours."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._blocks import Array
from ..neighbors import DistanceRange, paired_distances
from .graph import Graph


@dataclass(frozen=True)
class Alignment:
    """For each query cell, its reference cell (or -1) and the scaled distance between them."""

    partners: Array
    gaps: Array

    @property
    def is_aligned(self) -> Array:
        return self.partners >= 0


def align(anchors: Array, query: Array, reference: Array, extremes: DistanceRange) -> Alignment:
    """Give each anchored cell the nearest of its anchors, in the joint components."""
    distances = paired_distances(query[anchors[:, 0]], reference[anchors[:, 1]])
    order = np.lexsort((anchors[:, 1], distances, anchors[:, 0]))
    cells, first = np.unique(anchors[order, 0], return_index=True)
    partners, gaps = np.full(len(query), -1), np.ones(len(query))
    partners[cells] = anchors[order[first], 1]
    gaps[cells] = extremes.scale(distances[order[first]])
    return Alignment(partners, gaps)


def usual_n_neighbors(query_clusters: Array) -> int:
    return max(20, min(30, int(np.bincount(query_clusters).min()) - 1))


def neighbor_weights(
    edges: tuple[Array, Array, Array], reference: Graph, alignment: Alignment, beta: float
) -> sparse.csr_matrix:
    """A row for each query cell that sums to 1, or to 0 where it has nothing to follow."""
    sources, targets, lengths = edges
    partners, aligned = alignment.partners, alignment.is_aligned
    closeness = (1 - beta) * np.exp(-alignment.gaps)

    across = np.ones(len(sources))
    both = aligned[sources] & aligned[targets]
    across[both] = reference.edge_lengths(partners[sources[both]], partners[targets[both]])
    values = np.where(
        aligned[targets],
        beta * np.exp(-(lengths + across) / 2) + closeness[targets],
        beta * np.exp(-lengths),
    )
    own = np.where(aligned, beta + closeness, 0)
    weights = sparse.csr_matrix((values, (sources, targets)), shape=(len(aligned),) * 2)
    weights = weights + sparse.diags(own)
    totals = np.asarray(weights.sum(axis=1)).ravel()
    weights = (sparse.diags(1 / np.where(totals > 0, totals, 1)) @ weights).tocsr()
    weights.eliminate_zeros()
    return weights
