"""Corrections as linear maps of expression, so that what was fitted on some genes corrects any."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .._blocks import Array, Blocks, Matrix, dense
from .neighbors import row_norms


@dataclass(frozen=True)
class Correction:
    """One merge. The cells `rows` (sorted) move by `weights @ solve(contrast @ values)`.

    `contrast` has a column for every cell of the data set, and reads the values as the earlier
    merges left them. What `solve` returns is called the merge's moves.
    """

    rows: Array
    contrast: sparse.csr_matrix
    solve: Callable[[Array], Array]
    weights: Matrix


@dataclass(frozen=True)
class Corrected:
    """Expression with corrections and their moves on its genes. It is never held whole."""

    values: Blocks
    corrections: Sequence[Correction]
    moves: Sequence[Array]

    def _add_shifts(self, out: Array, cells: Array) -> Array:
        for correction, moves in zip(self.corrections, self.moves, strict=True):
            first, last = np.searchsorted(correction.rows, [cells[0], cells[-1] + 1])
            moved = correction.rows[first:last]
            at = np.searchsorted(cells, moved)
            present = cells[at] == moved
            if present.sum() == len(cells):
                out += correction.weights[first:last][present] @ moves
            elif present.any():
                out[at[present]] += correction.weights[first:last][present] @ moves
        return out

    def blocks(self, rows: Array | None = None) -> Blocks:
        """The corrected values of all cells, or of the sorted `rows`."""
        cells = np.arange(self.values.shape[0]) if rows is None else rows

        def corrected(span: slice, block: Matrix) -> Array:
            copy = block.toarray() if sparse.issparse(block) else block.copy()
            return self._add_shifts(copy, cells[span])

        return (self.values if rows is None else self.values.rows(rows)).transform(corrected)

    def project(self, axes: Array) -> Array:
        """The corrected values times `axes`, without forming them."""
        projected = self.values.transform(lambda _, block: block @ axes, axes.shape[1])
        moves = [moves @ axes for moves in self.moves]
        return Corrected(projected, self.corrections, moves).blocks().to_array()

    def mean(self) -> Array:
        def total(_: slice, block: Matrix) -> Array:
            return np.ones(block.shape[0]) @ block

        sums = sum(self.values.map(total), np.zeros(self.values.shape[1]))
        for correction, moves in zip(self.corrections, self.moves, strict=True):
            usage = np.ones(len(correction.rows)) @ correction.weights
            sums += np.einsum("i,ij->j", usage, moves)
        return (sums / self.values.shape[0]).astype(np.float32)

    def distances_moved(self) -> Array:
        def lengths(span: slice) -> Array:
            zeros = np.zeros((span.stop - span.start, self.values.shape[1]), np.float32)
            return row_norms(self._add_shifts(zeros, np.arange(span.start, span.stop)))[:, None]

        return Blocks((self.values.shape[0], 1), self.values.spans, lengths).to_array()[:, 0]


def _used_rows(matrix: sparse.csc_matrix, first: int = 0) -> tuple[Array, sparse.csr_matrix]:
    by_row = matrix.tocsr()
    used = first + np.flatnonzero(np.diff(by_row.indptr)[first:])
    return used, by_row[used]


def replay(corrections: Sequence[Correction], values: Blocks) -> Corrected:
    """Correct other genes of the same cells, reading their values once."""
    contrasts = sparse.vstack([correction.contrast for correction in corrections]).tocsc()
    differences = np.zeros((contrasts.shape[0], values.shape[1]), np.float32)

    def contribution(span: slice, block: Matrix) -> tuple[Array, Array]:
        used, contrast = _used_rows(contrasts[:, span])
        return used, dense(contrast @ block)

    for used, part in values.map(contribution):
        differences[used] += part

    moves, start = [], 0
    for correction in corrections:
        stop = start + correction.contrast.shape[0]
        moves.append(correction.solve(differences[start:stop]))
        # Later merges saw these cells after they had moved.
        used, contrast = _used_rows(contrasts[:, correction.rows], first=stop)
        differences[used] += (contrast @ correction.weights) @ moves[-1]
        start = stop
    return Corrected(values, corrections, moves)
