"""A batch's graph, held as the rule for its edges, since they can be a third of all pairs."""

from dataclasses import dataclass

import numpy as np

from ..._blocks import Array
from ..._parallel import parallel_imap, parallel_map, split
from ..neighbors import (
    DistanceRange,
    SquaredDistances,
    distance_range,
    pair_blocks,
    paired_distances,
    smallest,
)
from .correlation import BELOW_ALL, correlation_vectors, correlations_at, later_pairs

_MIN_SHARE_CELLS = 20
_PAIRS_PER_LOOKUP = 4096


def edge_budgets(query_clusters: Array, reference_clusters: Array) -> tuple[int, int]:
    """How many of the most correlated pairs each batch's graph considers."""
    n, m = len(query_clusters), len(reference_clusters)
    query_sizes, reference_sizes = np.bincount(query_clusters), np.bincount(reference_clusters)
    query_share = max(_MIN_SHARE_CELLS, int(query_sizes.min()))
    reference_share = max(_MIN_SHARE_CELLS, int(reference_sizes.min()))
    divisor = len(query_sizes) if 2 * query_share * m > 3 * reference_share * n else 1

    def budget(share: int, cells: int, divisor: int) -> int:
        return min(-(-share * (cells - 1) // (2 * divisor)), cells * (cells - 1) // 2)

    return budget(query_share, n, divisor), budget(reference_share, m, 1)


@dataclass(frozen=True)
class Graph:
    """i → j is an edge if their correlation reaches `floors[i]`, or `weak` within a cluster."""

    pcs: Array
    vectors: Array
    clusters: Array
    floors: Array
    weak: float
    lengths: DistanceRange

    def _is_edge(self, correlations: Array, sources: Array, targets: Array | slice) -> Array:
        edges = self.clusters[sources] == self.clusters[targets]
        edges &= correlations >= self.weak
        edges |= correlations >= self.floors[sources]
        return edges

    def degrees(self) -> Array:
        """Each cell's number of edges, while all edges are two-way."""

        def count(rows: slice) -> tuple[slice, Array, Array]:
            sources = np.arange(rows.start, rows.stop)[:, None]
            edges = self._is_edge(later_pairs(self.vectors, rows), sources, np.s_[rows.start :])
            return rows, edges.sum(axis=1, dtype=np.int32), edges.sum(axis=0, dtype=np.int32)

        degrees = np.zeros(len(self.pcs), np.int64)
        for rows, outgoing, incoming in parallel_imap(count, pair_blocks(*[len(self.pcs)] * 2)):
            degrees[rows] += outgoing
            degrees[rows.start :] += incoming
        return degrees

    def correlations(self, cells: Array) -> Array:
        """Of these cells with every other cell."""
        block = self.vectors[cells] @ self.vectors.T
        block[np.arange(len(cells)), cells] = BELOW_ALL
        return block

    def edge_lengths(self, sources: Array, targets: Array) -> Array:
        """The scaled length of each source → target: 0 for a cell itself, 1 if it is no edge."""

        def lookup(span: slice) -> Array:
            start, end = sources[span], targets[span]
            correlations = np.einsum("ij,ij->i", self.vectors[start], self.vectors[end])
            lengths = self.lengths.scale(paired_distances(self.pcs[start], self.pcs[end]))
            return np.where(self._is_edge(correlations, start, end), lengths, 1) * (start != end)

        spans = split(len(sources), _PAIRS_PER_LOOKUP)
        return np.concatenate([np.empty(0), *parallel_imap(lookup, spans)])

    def shortest_edges(self, k: int) -> tuple[Array, Array, Array]:
        """Sources, targets and scaled lengths of each cell's k shortest edges."""
        n_cells = len(self.pcs)
        exact = self.pcs.astype(np.float64)
        distances = SquaredDistances.between(exact, exact)
        beyond = 2 * self.lengths.longest**2 + 1

        def search(rows: slice) -> tuple[Array, Array, Array]:
            cells = np.arange(rows.start, rows.stop)
            edges = self._is_edge(self.correlations(cells), cells[:, None], np.s_[:])
            block = distances.block(rows)
            block += ~edges * beyond
            ends = smallest(block, min(k, n_cells - 1))
            row, rank = np.nonzero(np.take_along_axis(edges, ends, axis=1))
            targets = ends[row, rank]
            return cells[row], targets, np.sqrt(np.abs(block[row, targets]))

        parts = zip(*parallel_imap(search, pair_blocks(n_cells, n_cells)), strict=True)
        sources, targets, lengths = map(np.concatenate, parts)
        return sources, targets, self.lengths.scale(lengths)


def build_graph(pcs: Array, clusters: Array, budget: int) -> Graph:
    """Pairs that tie with the last one in the budget are all taken, whatever the cells' order."""
    vectors = correlation_vectors(pcs)
    strong, weak = correlations_at(vectors, [min(budget // 20 + 1, budget), budget])
    floors = np.full(len(pcs), strong)
    graph = Graph(pcs, vectors, clusters.astype(np.int8), floors, weak, distance_range(pcs))

    degrees = graph.degrees()
    isolated = np.flatnonzero(degrees == 0)
    wanted = min(2 * degrees[degrees > 0].min(), len(pcs) - 1)

    def lower_floors(span: slice) -> None:
        block = graph.correlations(isolated[span])
        floors[isolated[span]] = np.partition(block, -wanted, axis=1)[:, -wanted]

    parallel_map(lower_floors, pair_blocks(len(isolated), len(pcs)))
    return graph
