"""UMAP by libscran's compiled implementation, which has nothing to compile at start-up."""

import numpy as np

from .._blocks import Array
from .graph import GRAPH_NEIGHBORS, Neighbors, find_neighbors
from .variance import principal_components


def umap(
    points: Array,
    seed: int = 0,
    min_dist: float = 0.1,
    neighbors: Neighbors | None = None,
    epochs: int = 200,
) -> Array:
    """Two float32 coordinates for each point. `neighbors` saves the search, which is exact."""
    import knncolle
    import scranpy

    points = np.asarray(points, np.float32)
    start = np.zeros((len(points), 2))
    leading = principal_components(points, 2)
    start[:, : leading.shape[1]] = 10 * leading / (np.abs(leading).max() or 1)
    if len(points) <= 3:
        return start.astype(np.float32)
    # Identical points would never part.
    start += np.random.default_rng(seed).normal(scale=1e-3, size=start.shape)

    near = (neighbors or find_neighbors(points, GRAPH_NEIGHBORS)).first(GRAPH_NEIGHBORS)
    found = knncolle.FindKnnResults(
        index=np.ascontiguousarray(near.indices, np.uint32),
        distance=np.ascontiguousarray(near.distances, np.float64),
    )
    layout = scranpy.run_umap(
        found,
        min_dist=min_dist,
        initialize_method="none",
        initial_coordinates=start,
        num_epochs=epochs,
        optimize_seed=seed,
    )
    return np.ascontiguousarray(layout, np.float32)
