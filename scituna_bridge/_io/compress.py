"""Dense blocks from a file, made sparse."""

import numpy as np
from scipy import sparse

from .._blocks import Array, Matrix


def compressed(block: Array) -> Matrix:
    """As CSR. NumPy searches a flat mask far faster than the 2-D array that SciPy gives it."""
    n_rows, n_columns = block.shape
    flat = block.ravel()
    found = np.flatnonzero(flat != 0)
    starts = np.searchsorted(found, np.arange(n_rows + 1) * n_columns)
    return sparse.csr_matrix((flat[found], found % n_columns, starts), shape=block.shape)
