"""The metrics that scib has, computed by scib, under our names.

Usage: python -m benchmarks.peers.scib_scores ORIGINAL RESULT METRIC...
"""

import contextlib
import io
import sys
import warnings
from collections.abc import Iterable

import anndata
from anndata import AnnData

CLUSTERED = ("nmi", "ari", "isolated_f1")
UNCLUSTERED = (
    "label_asw",
    "isolated_asw",
    "cell_cycle",
    "hvg",
    "pcr",
    "batch_asw",
    "graph_connectivity",
)
SHARED_METRICS = (*CLUSTERED, *UNCLUSTERED)


def scib_scores(
    original: AnnData, result: AnnData, names: Iterable[str] = SHARED_METRICS
) -> dict[str, float]:
    """Both hold log expression, `obs["batch"]` and `obs["cell_type"]`, in the same order.

    scib is spared repeated work: it is given one PCA, one graph and one set of clusterings.
    """
    import scanpy
    from scib import metrics

    before = AnnData(original.X, obs=original.obs.copy(), var=original.var[[]])
    after = AnnData(result.X, obs=original.obs.copy(), var=result.var[[]])
    batch, label, names = "batch", "cell_type", list(names)
    calls = {
        "nmi": lambda: metrics.nmi(after, "cluster", label),
        "ari": lambda: metrics.ari(after, "cluster", label),
        "isolated_f1": lambda: metrics.isolated_labels_f1(after, label, batch, "X_pca", "cluster"),
        "label_asw": lambda: metrics.silhouette(after, label, "X_pca"),
        "isolated_asw": lambda: metrics.isolated_labels_asw(after, label, batch, "X_pca"),
        "cell_cycle": lambda: metrics.cell_cycle(before, after, batch, organism="human"),
        "hvg": lambda: metrics.hvg_overlap(before, after, batch),
        "pcr": lambda: metrics.pcr_comparison(before, after, batch),
        "batch_asw": lambda: metrics.silhouette_batch(after, batch, label, "X_pca"),
        "graph_connectivity": lambda: metrics.graph_connectivity(after, label),
    }
    with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
        warnings.simplefilter("ignore")
        scanpy.pp.pca(after, n_comps=50)
        scanpy.pp.neighbors(after, use_rep="X_pca")
        if set(names) & set(CLUSTERED):
            metrics.cluster_optimal_resolution(after, label, "cluster", use_rep="X_pca")
        return {name: float(calls[name]()) for name in names}


if __name__ == "__main__":
    print(scib_scores(*map(anndata.read_h5ad, sys.argv[1:3]), sys.argv[3:]))
