"""Pearson correlations between cells, and the value at a given rank among all pairs."""

from collections.abc import Sequence

import numpy as np

from ..._blocks import Array
from ..._parallel import parallel_imap
from ..neighbors import pair_blocks, unit_rows

BELOW_ALL = -2.0
_GRID = 2.0**26
_SAMPLED_PAIRS_PER_CELL = 32


def correlation_vectors(pcs: Array) -> Array:
    """Rows whose dot products are the correlations.

    On this grid every product and partial sum is exact in float64. A pair's correlation is thus
    the same to the last bit in whatever block or order it is computed, and can be compared with a
    threshold found in another pass.
    """
    centred = pcs - pcs.mean(axis=1, keepdims=True, dtype=np.float64)
    return np.round(unit_rows(centred) * _GRID) / _GRID


def later_pairs(vectors: Array, rows: slice) -> Array:
    """Correlations of `rows` with the cells from `rows.start` on, each pair once."""
    block = vectors[rows] @ vectors[rows.start :].T
    square = block[:, : len(block)]
    square[np.tri(len(block), dtype=bool)] = BELOW_ALL
    return block


def _sample(vectors: Array) -> Array:
    """Correlations of random pairs, highest first, in which every cell takes an equal part."""
    shuffled = vectors[np.random.default_rng(0).permutation(len(vectors))]
    steps = range(1, min(_SAMPLED_PAIRS_PER_CELL, len(vectors) - 1) + 1)
    values = [np.einsum("ij,ij->i", shuffled[step:], shuffled[:-step]) for step in steps]
    return np.sort(np.concatenate(values))[::-1]


def _bracket(sample: Array, share: float, deviations: float) -> tuple[float, float]:
    centre = share * len(sample)
    reach = deviations * (np.sqrt(centre) + 1)
    top, bottom = int(np.floor(centre - reach)), int(np.ceil(centre + reach))
    return sample[bottom] if bottom < len(sample) else -1.5, sample[top] if top >= 0 else 1.5


def _search(vectors: Array, brackets: Sequence[tuple[float, float]], ranks: Sequence[int]) -> Array:
    """The value at each rank, or NaN where it lies outside its bracket."""

    def tally(rows: slice) -> list[tuple[int, Array, Array]]:
        block = later_pairs(vectors, rows).ravel()
        found = []
        for low, high in brackets:
            above = block > high
            # Counting repeats keeps this small when many cells are identical.
            inside = np.unique(block[(block >= low) ^ above], return_counts=True)
            found.append((int(np.count_nonzero(above)), *inside))
        return found

    tallies = zip(*parallel_imap(tally, pair_blocks(len(vectors), len(vectors))), strict=True)
    results = np.full(len(ranks), np.nan)
    for which, parts in enumerate(tallies):
        above, values, counts = zip(*parts, strict=True)
        inside = np.concatenate(values)
        order = np.argsort(-inside)
        reached = np.cumsum(np.concatenate(counts)[order])
        wanted = ranks[which] - sum(above)
        if len(reached) and 0 < wanted <= reached[-1]:
            results[which] = inside[order[np.searchsorted(reached, wanted)]]
    return results


def correlations_at(vectors: Array, ranks: Sequence[int], deviations: float = 4) -> Array:
    """The exact correlation at each rank (1 is the highest) among all unordered pairs.

    A sample brackets each value, so that one pass need keep only the pairs in the bracket.
    """
    sample = _sample(vectors)
    n_pairs = len(vectors) * (len(vectors) - 1) // 2
    while True:
        brackets = [_bracket(sample, rank / n_pairs, deviations) for rank in ranks]
        values = _search(vectors, brackets, ranks)
        if not np.isnan(values).any():
            return values
        deviations *= 4
