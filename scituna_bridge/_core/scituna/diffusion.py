"""Spreading the aligned cells' differences over the whole query."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import LinearOperator, bicgstab

from ..._blocks import Array
from ..._errors import ScitunaError
from ..._parallel import parallel_map, split

_GENES_PER_SOLVE = 32
_TOLERANCE = 1e-7
_RESTARTS = 20


@dataclass(frozen=True)
class Diffusion:
    """The linear map from the aligned cells' differences to every query cell's shift."""

    n_cells: int
    aligned: Array
    followers: Array  # unaligned cells with a path to an aligned one
    smoothing: sparse.csr_matrix  # aligned by aligned
    inflow: sparse.csr_matrix  # followers by aligned
    system: sparse.csr_matrix  # followers by followers: the identity less their weights

    @staticmethod
    def of(weights: sparse.csr_matrix, is_aligned: Array) -> "Diffusion":
        aligned = np.flatnonzero(is_aligned)
        steps = dijkstra(weights.T, indices=aligned, unweighted=True, min_only=True)
        followers = np.flatnonzero(np.isfinite(steps) & ~is_aligned)
        system = sparse.identity(len(followers), format="csr") - weights[followers][:, followers]
        smoothing, inflow = weights[aligned][:, aligned], weights[followers][:, aligned]
        return Diffusion(len(is_aligned), aligned, followers, smoothing, inflow, system)

    @property
    def n_unreached(self) -> int:
        return self.n_cells - len(self.aligned) - len(self.followers)

    def __call__(self, differences: Array) -> Array:
        shifts = np.zeros((self.n_cells, differences.shape[1]), np.float32)

        def fill(genes: slice) -> None:
            smoothed = self.smoothing @ differences[:, genes]
            shifts[self.aligned, genes] = smoothed
            shifts[self.followers, genes] = _solve(self.system, self.inflow @ smoothed)

        parallel_map(fill, split(differences.shape[1], _GENES_PER_SOLVE))
        return shifts


def _solve(system: sparse.csr_matrix, inflow: Array) -> Array:
    """Solve iteratively, since factorising a neighbour graph fills it in to n × n.

    The genes go as one long vector: they share a spectrum, so together they take about as many
    steps as one does.
    """
    if not inflow.any():
        return inflow
    scale = np.abs(inflow).max(axis=0).clip(min=1e-300)
    operator = LinearOperator(
        (inflow.size,) * 2, lambda flat: (system @ flat.reshape(inflow.shape)).ravel(), dtype=float
    )
    target, solution = (inflow / scale).ravel(), None
    for _ in range(_RESTARTS):
        # BiCGSTAB can break down; it then goes on from where it stopped.
        solution, failed = bicgstab(operator, target, solution, rtol=_TOLERANCE, maxiter=1000)
        if not failed:
            return solution.reshape(inflow.shape) * scale
    raise ScitunaError("The correction did not converge. Try a larger n_neighbors.")
