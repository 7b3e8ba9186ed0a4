""".h5ad files."""

from pathlib import Path

import anndata
import h5py
from anndata import AnnData

from .._streamed import Streamed
from .store import read_backed, write_store


def read(path: Path, *, backed: bool = False) -> AnnData:
    if backed:
        # The matrices that stay on disk keep the file open for as long as they live.
        store = h5py.File(path, "r")
        if store.attrs.get("encoding-type") == "anndata":
            return read_backed(store)
    return anndata.read_h5ad(path)


def write(data: Streamed, path: Path) -> None:
    with h5py.File(path, "w") as store:
        write_store(store, data)
