"""A side's clusters, and the parts of them that matched pairs stand for."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._blocks import Array
from ..kmeans import kmeans
from ..lazy_group import LazyGroup
from ..pca import column_means, sample_rows, sketched_axes

MAX_CLUSTERED_CELLS = 10_000

_CLUSTERING_PCS = 10
_RESTARTS = 3
_MIN_PART = 5
_CELLS_PER_CLUSTER = 5


@dataclass(frozen=True)
class Side:
    """All of a group's cells, or a sample of a large one's."""

    rows: Array
    values: Array
    clusters: Array


def clusters_for(n_cells: int, asked: int) -> int:
    """No more than leaves each a few cells: the mean of fewer is mostly noise."""
    return min(asked, n_cells // _CELLS_PER_CLUSTER)


def clustered(group: LazyGroup, n_clusters: int, seed: int) -> Side:
    rows = group.rows[sample_rows(len(group.rows), MAX_CLUSTERED_CELLS, seed)]
    values = group.blocks(rows).to_array()
    centred = values - column_means(values)
    pcs = centred @ sketched_axes(centred, _CLUSTERING_PCS, seed)
    labels = kmeans(pcs, clusters_for(len(rows), n_clusters), seed, _RESTARTS)
    return Side(rows, values, np.unique(labels, return_inverse=True)[1])


def averaging(members: list[Array], n_cells: int) -> sparse.csr_matrix:
    """The matrix that takes the mean of each list of cells."""
    sizes = np.array([len(cells) for cells in members])
    parts = (np.repeat(1 / sizes, sizes), np.concatenate(members), np.r_[0, np.cumsum(sizes)])
    return sparse.csr_matrix(parts, shape=(len(members), n_cells), dtype=np.float32)


def cluster_means(clusters: Array, points: Array) -> Array:
    members = [np.flatnonzero(clusters == which) for which in range(clusters.max() + 1)]
    return averaging(members, len(points)) @ points


def split_by_partner(clusters: Array, points: Array, own: Array, partners: Array) -> list[Array]:
    """For each pair, the cells of its cluster `own` that lean towards its centre in `partners`.

    A part too small to give a steady mean is stood in for by its whole cluster.
    """
    members = [np.empty(0)] * len(own)
    for cluster in np.unique(own):
        pairs, cells = np.flatnonzero(own == cluster), np.flatnonzero(clusters == cluster)
        affinity = points[cells] @ partners[pairs].T
        leaning = (affinity - affinity.mean(axis=0)).argmax(axis=1)
        for choice, pair in enumerate(pairs):
            part = cells[leaning == choice]
            members[pair] = part if len(part) >= _MIN_PART else cells
    return members
