"""An anchor finder that asks Seurat in the worker, leaving the caller free meanwhile."""

from collections.abc import Callable

from scipy import sparse

from .._blocks import Array
from .._core.anchors import AnchorFinder, AnchorSizes
from .._parallel import parallel_map
from .session import RSession


def seurat_finder(session: RSession) -> AnchorFinder:
    def compress(values: Array) -> tuple[Array, Array, Array]:
        matrix = sparse.csr_matrix(values)
        return matrix.indptr, matrix.indices, matrix.data

    def find(query: Array, reference: Array, sizes: AnchorSizes) -> Callable[[], Array]:
        batches = parallel_map(compress, [query, reference])
        limits = (sizes.dims, sizes.mutual, sizes.scoring)
        return session.submit("seurat.find_anchors", *batches, query.shape[1], *limits).result

    return find
