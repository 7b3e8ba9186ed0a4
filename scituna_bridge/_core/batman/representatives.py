"""A side's clusters, and the parts of them that matched pairs stand for."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..._blocks import Array
from ..kmeans import kmeans
from ..lazy_group import LazyGroup
from ..neighbors import row_norms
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


def clustered(group: LazyGroup, rows: Array, n_clusters: int, seed: int) -> Side:
    """`rows` are the group's, batch after batch, so that interleaving batches changes nothing."""
    rows = rows[sample_rows(len(rows), MAX_CLUSTERED_CELLS, seed)]
    values = group.blocks(np.sort(rows)).to_array()[rows.argsort().argsort()]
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
    members: list[Array] = [np.empty(0)] * len(own)
    for cluster in np.unique(own):
        pairs, cells = np.flatnonzero(own == cluster), np.flatnonzero(clusters == cluster)
        affinity = points[cells] @ partners[pairs].T
        leaning = (affinity - affinity.mean(axis=0)).argmax(axis=1)
        for choice, pair in enumerate(pairs):
            part = cells[leaning == choice]
            members[pair] = part if len(part) >= _MIN_PART else cells
    return members


def noise_of_means(means: sparse.csr_matrix, values: Array) -> Array:
    """The expected squared error of each of the `means`, from the scatter within them all."""
    sizes = np.diff(means.indptr)
    scatter = means @ row_norms(values) ** 2 - row_norms(means @ values) ** 2
    return (sizes @ scatter / max(1, (sizes - 1).sum())).clip(min=1e-12) / sizes


def shrinkage(moves: Array, noise: Array) -> Array:
    """The matrix that draws each move towards the common one, as far as it may be noise."""
    common = (1 / noise) / (1 / noise).sum()
    kept = np.maximum(0, 1 - noise / (row_norms(moves - common @ moves) ** 2 + 1e-12))
    return (np.diag(kept) + np.outer(1 - kept, common)).astype(np.float32)
