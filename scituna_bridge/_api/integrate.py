"""`integrate`, `embed` and `pairwise`."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from anndata import AnnData

from .._data.job import Job, prepare
from .._data.result import annotate, build_result
from .._data.subset import carry_over
from .._options import parse_options
from .._streamed import matrices_of, repeated_names_allowed
from .documented import takes_options
from .engine import settings, seurat_for
from .fit import largest_pair, pairs_of, run_job
from .memory import check_memory


@takes_options
def integrate(adata: AnnData, batch_key: str | Sequence[str] = "batch", **options: Any) -> AnnData:
    """Remove batch effects and return the corrected expression as a new AnnData.

    Parameters
    ----------
    adata
        Counts or log-normalised values, in memory or backed. It is not changed.
    batch_key
        The column of `obs` that gives each cell's batch, or several to combine.

    Returns
    -------
    The input's cells and annotations, cut to the returned genes, with:

    `X`
        Corrected log expression, float32. It can be negative.
    `layers["counts"]`
        The counts, if they came in X.
    `obsm["X_scituna"]`, `varm["scituna_loadings"]`, `var["scituna_mean"]`
        A PCA of the fit's corrected genes.
    `var["scituna_used"]`
        The fit's genes.
    `obs["scituna_aligned"]`, `obs["scituna_shift"]`
        Whether each cell had a counterpart in another batch, and how far it moved.
    `uns["scituna"]`
        `format_version`, `params`, `versions` and the table of `merges`.
    """
    chosen = parse_options(options)
    with seurat_for(chosen) as seurat, settings(chosen):
        job = prepare(adata, batch_key, chosen)
        check_memory(job, holds_result=True)
        return build_result(job, run_job(job, seurat)).load()


@takes_options
def embed(
    adata: AnnData, batch_key: str | Sequence[str] = "batch", *, copy: bool = False, **options: Any
) -> AnnData | None:
    """Add the embedding of the corrected cells to `adata`, leaving X and its genes alone.

    Writes the `obsm`, `varm`, `var`, `obs` and `uns` slots that `integrate` lists.

    Parameters
    ----------
    adata, batch_key
        As for `integrate`.
    copy
        Write to a copy, and return it.
    """
    chosen = parse_options(options)
    with seurat_for(chosen) as seurat, settings(chosen):
        job = prepare(adata, batch_key, chosen)
        check_memory(job, holds_result=False)
        outcome = run_job(job, seurat)
        genes = np.arange(adata.n_vars)
        target = carry_over(adata, matrices_of(adata), None, genes).load() if copy else adata
        with repeated_names_allowed():
            annotate(target, genes, job, outcome)
    return target if copy else None


@takes_options
def pairwise(
    adata: AnnData, batch_key: str | Sequence[str] = "batch", **options: Any
) -> Iterator[tuple[tuple[Any, Any], AnnData]]:
    """Integrate every pair of batches on its own, yielding `((a, b), result)`.

    The genes are chosen once, over all batches, so that the results can be compared. With
    `reference`, only its pairs are run. The input is checked at once; each pair is computed when
    it is asked for.

    Parameters
    ----------
    adata, batch_key
        As for `integrate`.
    """
    chosen = parse_options(options)
    with settings(chosen):
        job = prepare(adata, batch_key, chosen)
        pairs = pairs_of(job)
        check_memory(largest_pair(job, pairs), holds_result=True)
    return _each_pair(job, pairs)


def _each_pair(
    job: Job, pairs: Sequence[tuple[str, str]]
) -> Iterator[tuple[tuple[Any, Any], AnnData]]:
    labels = dict(zip(job.batches.names, job.batches.labels, strict=True))
    with seurat_for(job.options) as seurat:
        for first, second in pairs:
            # The caller's own code runs between pairs, and under its own settings.
            with settings(job.options):
                pair = job.pair([first, second])
                result = build_result(pair, run_job(pair, seurat)).load()
            yield (labels[first], labels[second]), result
