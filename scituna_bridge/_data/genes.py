"""The genes that the fit uses and the genes that are returned."""

from typing import Any

import numpy as np
import pandas as pd

from .._blocks import Array
from .._errors import InputError, listing
from .batches import column_of

MIN_GENES = 3


def _as_mask(values: Any, n_genes: int, option: str) -> Array:
    mask = pd.Series(values) if np.ndim(values) == 1 else pd.Series([], dtype=float)
    if len(mask) != n_genes or pd.api.types.infer_dtype(mask.astype(object)) != "boolean":
        raise InputError(f"{option} must give true or false for each of the {n_genes:,} genes.")
    return np.flatnonzero(mask.astype("boolean").fillna(False).to_numpy(dtype=bool))


def masked_genes(var: pd.DataFrame, mask_var: Any) -> Array:
    """The positions that `mask_var`, a column's name or a mask, selects."""
    mask = column_of(var, mask_var, "gene annotation") if isinstance(mask_var, str) else mask_var
    if isinstance(mask, pd.Series) and not mask.index.equals(var.index):
        if mask.index.is_unique and var.index.isin(mask.index).all():
            mask = mask.reindex(var.index)
    genes = _as_mask(mask, len(var), "mask_var")
    if len(genes) < MIN_GENES:
        raise InputError(f"mask_var selects {len(genes)} genes; at least {MIN_GENES} are needed.")
    return genes


def requested_genes(var: pd.DataFrame, genes: Any) -> Array | None:
    """The positions that `genes` asks for, in input order, or None for the fit's own."""
    if isinstance(genes, str):
        if genes in ("variable", "all"):
            return None if genes == "variable" else np.arange(len(var))
        genes = [genes]
    if pd.api.types.infer_dtype(genes) == "boolean":
        positions = _as_mask(genes, len(var), "genes")
    else:
        wanted = pd.Index([str(gene) for gene in genes], dtype=object)
        unknown = wanted[~wanted.isin(var.index)]
        if len(unknown):
            raise InputError(
                f"genes names {listing(unknown)}, which the data lack. Give 'variable', 'all', "
                f"or names such as {listing(var.index[:3])}."
            )
        positions = np.flatnonzero(var.index.isin(wanted))
    if not len(positions):
        raise InputError("genes selects nothing. Give 'variable', 'all' or a list of names.")
    return positions
