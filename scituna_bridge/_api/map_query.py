"""`map_query`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._blocks import Array, Blocks, Matrix
from .._core.field.mapping import map_batches, vote
from .._data.batches import Batches, batch_keys, check_sizes, label_batches
from .._data.expression import log_expression
from .._data.finished import labelled_cells, read_finished
from .._data.gene_names import gene_keys
from .._data.job import check_anndata
from .._data.result import describe, kept_matrices
from .._data.subset import carry_over
from .._errors import InputError, listing
from .._log import log, stages
from .._options import MAP_OPTIONS, Options, parse_options
from .._streamed import Panels, Streamed, rebuild
from .engine import settings

_MIN_SHARED = 0.1


def _gene_sources(new: AnnData, result: AnnData, used: Array) -> Array:
    """For each of the result's genes, its position among the new cells' genes, or -1."""
    wanted, present = gene_keys([result.var, new.var])
    sources = present.get_indexer(wanted)
    lacking = sources < 0
    if (used & ~lacking).sum() < max(3, _MIN_SHARED * used.sum()):
        raise InputError(
            f"The new cells have only {(used & ~lacking).sum():,} of the result's {used.sum():,} "
            f"fitted genes. The result has {listing(result.var_names[:3])}; they have "
            f"{listing(new.var_names[:3])}. Name the genes the same way in both."
        )
    if lacking.any():
        log.warning(
            f"The new cells lack {lacking.sum():,} of the result's {len(sources):,} genes "
            f"({listing(result.var_names[lacking], 5)}). These are left out of the fit, and take "
            "the values of like cells in the result."
        )
    return sources


def _on_genes(values: Blocks, sources: Array) -> Blocks:
    """The columns `sources`, with zeros for -1."""

    def blank(_: slice, block: Matrix) -> Matrix:
        if not sparse.issparse(block):
            return block * (sources >= 0)
        block = block.copy()
        block.data *= (sources >= 0)[block.indices]
        block.eliminate_zeros()
        return block

    chosen = values.columns(np.maximum(sources, 0))
    return chosen.transform(blank) if (sources < 0).any() else chosen


def _batches_of(new: AnnData, batch_key: str | Sequence[str] | None) -> Batches:
    if batch_key is None or (batch_keys(batch_key) == ["batch"] and "batch" not in new.obs):
        batches = Batches(["new"], ["new"], np.zeros(new.n_obs, np.intp))
    else:
        batches = label_batches(new.obs, batch_key)
    check_sizes(batches)
    return batches


def mapped(
    new: AnnData, result: AnnData, batch_key: str | Sequence[str] | None, options: Options
) -> Streamed:
    check_anndata(new, "new")
    stem, label_key = options.key_added, options.label_key
    finished = read_finished(result, stem)
    voters = None if label_key is None else labelled_cells(result, finished.scores, label_key)
    batches, sources = _batches_of(new, batch_key), _gene_sources(new, result, finished.used)
    expression = log_expression(new, batches, options.layer, options.values)

    # The result's landmarks go below the new cells, so that corrections can read both.
    own = _on_genes(expression.values, sources)
    values = Blocks.stacked([own, Blocks.of(finished.landmarks)])
    cells, landmarks = np.split(np.arange(values.shape[0]), [new.n_obs])
    shared = values.columns(np.flatnonzero(finished.used & (sources >= 0)))
    with stages(len(batches.names)) as announce:
        fit, familiarity = map_batches(shared, landmarks, batches.rows(), announce)
    fit = fit.weakened(options.strength)
    corrected = fit.corrected if shared is values else fit.correct(values)
    scores = corrected.project(finished.loadings)[cells] - finished.mean @ finished.loadings

    matrices = kept_matrices(new, options.layer, expression.kind)
    raw = {key: matrices.pop(key) for key in ["raw/X"] if key in matrices}
    carried = carry_over(new, raw, None, np.arange(new.n_vars))
    var = result.var.assign(**{f"{stem}_imputed": sources < 0})
    varm = {f"{stem}_loadings": finished.loadings.copy()}
    held = {} if new.raw is None else {"raw/X": carried.adata.raw.X}
    adata = rebuild(carried.adata, held, var=var, varm=varm, varp={})
    adata.obsm[f"X_{stem}"] = scores
    adata.obs[f"{stem}_aligned"] = fit.aligned[cells]
    adata.obs[f"{stem}_shift"] = fit.corrected.distances_moved()[cells]
    if voters is not None:
        rows, codes, labels = voters
        winners, shares = vote(scores, finished.scores[rows], codes)
        adata.obs[f"{stem}_label"] = pd.Categorical.from_codes(winners, labels)
        adata.obs[f"{stem}_confidence"] = (shares * familiarity[cells]).astype(np.float32)
    params = {"method": "field", "mapped": True, "values": expression.kind, "key_added": stem}
    optional: dict[str, Any] = {
        "layer": options.layer,
        "label_key": label_key,
        "strength": options.strength,
    }
    optional["batch_key"] = None if batches.labels == ["new"] else batch_key
    params |= {name: value for name, value in optional.items() if value is not None}
    adata.uns[stem] = describe(params, fit, {})

    layers = {key: _on_genes(Blocks.of(matrix), sources) for key, matrix in matrices.items()}
    panels = Panels(own.shape, [slice(0, own.shape[1])], lambda _: corrected.blocks(cells))
    return Streamed(adata, {**carried.matrices, **layers, "X": panels})


def map_query(
    new: AnnData,
    result: AnnData,
    batch_key: str | Sequence[str] | None = "batch",
    label_key: str | None = None,
    **options: Any,
) -> AnnData:
    """Move new cells onto a finished result with the field method. Neither input is changed.

    Parameters
    ----------
    new
        Counts, or log values on the result's scale. Genes are matched by name.
    result
        What `integrate` returned, by any method.
    batch_key
        The column of `new.obs` that gives its batches, each of which is mapped on its own. With
        None, or if there is no column 'batch', all are one batch.
    label_key
        A column of `result.obs` to transfer.
    layer, values, strength, key_added, n_jobs, verbose
        As for `integrate`. `key_added` is also the stem that the result was made with.

    Returns
    -------
    The new cells alone, on the result's genes, with the slots that `integrate` lists and:

    `obs["scituna_label"]`, `obs["scituna_confidence"]`
        With `label_key`. The confidence is low for a type that the result has never seen.
    `var["scituna_imputed"]`
        The genes that the new cells lack.
    """
    if unknown := options.keys() - set(MAP_OPTIONS):
        raise InputError(
            f"map_query has no option {min(unknown)!r}. The options: {', '.join(MAP_OPTIONS)}."
        )
    chosen = parse_options({**options, "method": "field", "label_key": label_key})
    with settings(chosen):
        return mapped(new, result, batch_key, chosen).load()
