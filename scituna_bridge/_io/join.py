"""Files with the same genes as one data set, whose matrices are read only as it is written."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from .._blocks import Blocks, Matrix
from .._errors import InputError, listing
from .._log import log
from .._streamed import Panels, Streamed, matrices_of, rebuild
from .combine import combine
from .formats import read


def _reopening() -> Callable[[Path, str, slice], Matrix]:
    """Reads a block of a file's matrix, keeping only the latest files open."""
    lock = threading.Lock()

    @lru_cache(maxsize=2)
    def opened(path: Path, key: str) -> Blocks:
        return Blocks.of(matrices_of(read(path, backed=True))[key])

    def read_block(path: Path, key: str, span: slice) -> Matrix:
        with lock:
            blocks = opened(path, key)
        return blocks.read(span)

    return read_block


def _alike(parts: Sequence[Blocks], samples: Sequence[Matrix]) -> Blocks:
    """Stacked in one form and type, which lose nothing of any part."""
    dtype = np.result_type(*(sample.dtype for sample in samples))
    form = sparse.csr_matrix if any(map(sparse.issparse, samples)) else np.asarray
    return Blocks.stacked(parts).transform(lambda _, block: form(block, dtype=dtype))


def _join_descriptions(whole: AnnData, parts: Sequence[AnnData]) -> None:
    """Results keep every part's merges, and flag a gene that any part had imputed."""
    for stem, first in parts[0].uns.items():
        infos = [part.uns.get(stem) for part in parts]
        if all(isinstance(info, dict) and "merges" in info for info in infos):
            merges = pd.concat([info["merges"] for info in infos], ignore_index=True)
            if first["params"].get("mapped"):
                merges["merge"] = [f"map_{number + 1}" for number in range(len(merges))]
            whole.uns[stem] = first | {"merges": merges}
            if all((imputed := f"{stem}_imputed") in part.var for part in parts):
                whole.var[imputed] = np.any([part.var[imputed] for part in parts], axis=0)


def joined(paths: Sequence[Path]) -> Streamed:
    read_block = _reopening()
    parts: list[AnnData] = []
    raws: list[pd.DataFrame] = []
    found: dict[str, list[tuple[Blocks, Matrix]]] = {}
    for path in paths:
        log.info("Reading %s", path)
        adata = read(path, backed=True)
        if parts and not adata.var_names.equals(parts[0].var_names):
            raise InputError(
                f"{str(path)!r} has other genes than {str(paths[0])!r}. Join files that were "
                "mapped onto one result."
            )
        for key, matrix in matrices_of(adata).items():
            blocks = Blocks.of(matrix)
            later = Blocks(blocks.shape, blocks.spans, partial(read_block, path, key))
            found.setdefault(key, []).append((later, blocks.read(blocks.spans[0])[:0].copy()))
        parts.append(rebuild(adata, {}, raw=None))
        raws.append(None if adata.raw is None else adata.raw.var)

    whole = combine(parts, [str(path) for path in paths])
    _join_descriptions(whole, parts)
    kept = {key for key, each in found.items() if len(each) == len(paths)}
    if "raw/X" in kept and all(var.index.equals(raws[0].index) for var in raws):
        empty = sparse.csr_matrix((whole.n_obs, len(raws[0])), dtype=np.float32)
        whole = rebuild(whole, {}, raw={"X": empty, "var": raws[0]})
    else:
        kept.discard("raw/X")
    if found.keys() - kept:
        log.warning(
            f"Left out {listing(sorted(found.keys() - kept))}, which the files do not share"
        )
    matrices: dict[str, Blocks | Panels] = {
        key: _alike(*zip(*found[key], strict=True)) for key in sorted(kept)
    }
    return Streamed(whole, matrices)
