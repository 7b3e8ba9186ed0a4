"""Several files as one data set, their genes matched by name."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

from .._data.gene_names import gene_keys
from .._errors import InputError, listing
from .._log import log
from .._streamed import Streamed, repeated_names_allowed

_MIN_SHARED = 0.1


def names_for(paths: Sequence[Path]) -> list[str]:
    """Each file's name without its extension or, where those clash, the folders that differ."""
    full = [path.absolute() for path in paths]
    stems = [
        Path(path.name.removesuffix(".gz")).stem
        if path.is_file()
        else path.name.removesuffix(".zarr")
        for path in full
    ]
    if len(set(stems)) == len(stems):
        return stems
    common = set.intersection(*(set(path.parts) for path in full))
    names = ["_".join(part for part in path.parts if part not in common) for path in full]
    if len(set(names)) == len(names) and all(names):
        return names
    if len(set(full)) < len(full):
        raise InputError(f"A file is given twice: {listing(paths)}.")
    return [str(path) for path in paths]


def _shared_genes(parts: Sequence[AnnData], names: Sequence[str]) -> list[np.ndarray]:
    """For each file, the positions of the genes that all have, in the first file's order."""
    keys = gene_keys([part.var for part in parts])
    shared = reduce(lambda kept, other: kept[kept.isin(other)], keys)
    if len(shared) < max(1, _MIN_SHARED * min(map(len, keys))):
        examples = "; ".join(
            f"{name!r} has {listing(part.var_names[:3])}"
            for name, part in zip(names, parts, strict=True)
        )
        raise InputError(
            f"The files share only {len(shared):,} genes: {examples}. Name the genes the same way "
            "in all of them (IDs or symbols, and the same letter case)."
        )
    dropped = [
        f"{len(key) - len(shared):,} of {name!r}"
        for name, key in zip(names, keys, strict=True)
        if len(key) > len(shared)
    ]
    if dropped:
        log.warning(
            f"Keeping the {len(shared):,} genes that all files share; dropped {', '.join(dropped)}"
        )
    return [key.get_indexer(shared) for key in keys]


def _drop_partial_slots(parts: Sequence[AnnData]) -> None:
    """Zeros in place of a missing layer or embedding would pass for data."""
    for slot in ("layers", "obsm"):
        keys = [set(getattr(part, slot)) - {None} for part in parts]
        partial = set.union(*keys) - set.intersection(*keys)
        if partial:
            log.warning(f"Left out {slot} {listing(sorted(partial))}, which only some files have")
        for part, own in zip(parts, keys, strict=True):
            for key in partial & own:
                del getattr(part, slot)[key]


def combine(parts: Sequence[AnnData], names: Sequence[str]) -> AnnData:
    """Stack the cells of `parts`, keeping their barcodes as they are."""
    if len(parts) == 1:
        return parts[0]
    positions = _shared_genes(parts, names)
    gene_names = parts[0].var_names[positions[0]]
    with repeated_names_allowed():
        aligned = []
        for part, genes in zip(parts, positions, strict=True):
            part = Streamed.of(part).load()
            if not np.array_equal(genes, np.arange(part.n_vars)):
                part = part[:, genes].copy()
            part.var_names = pd.RangeIndex(len(genes)).astype(str)
            aligned.append(part)
        _drop_partial_slots(aligned)
        whole = anndata.concat(
            aligned, join="outer", merge="unique", uns_merge="unique", pairwise=True
        )
        whole.var_names = gene_names
    # Columns of different types, or that some files lack, come out as objects of any kind.
    for column in whole.obs.columns[whole.obs.dtypes == "object"]:
        values = whole.obs[column]
        is_boolean = pd.api.types.infer_dtype(values) == "boolean"
        as_text = values.map(str, na_action="ignore").astype("category")
        whole.obs[column] = values.astype("boolean") if is_boolean else as_text
    return whole
