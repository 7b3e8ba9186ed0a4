"""Seurat's anchor search, on the worker's side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .embedded import call, load, start

# The row starts, column indices and values of a cells-by-genes CSR matrix.
Compressed = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]


def _as_batch(matrix: Compressed, n_genes: int, prefix: str) -> Any:
    r = start()
    starts, genes = (
        r.IntSexpVector.from_memoryview(part.astype(np.int32).data) for part in matrix[:2]
    )
    values = r.FloatSexpVector.from_memoryview(matrix[2].astype(np.float64).data)
    return call("anchors.R", "as_batch", starts, genes, values, n_genes, prefix)


def find_anchors(
    query: Compressed, reference: Compressed, n_genes: int, dims: int, mutual: int, scoring: int
) -> NDArray[Any]:
    load("Seurat")
    batches = _as_batch(query, n_genes, "q"), _as_batch(reference, n_genes, "r")
    cells = call("anchors.R", "find_anchors", *batches, dims, mutual, scoring)
    return np.array(list(cells), dtype=np.intp).reshape(2, -1).T
