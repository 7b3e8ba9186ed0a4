"""`read` and `write`: the extension chooses the format.

Light to import, so that R can be reading a file while anndata loads.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from .._errors import InputError, ScitunaError, listing
from . import rds
from .atomic import check_output, whole_or_nothing
from .kinds import R_CLASSES, PathLike, Reading, input_kind, output_kind, worker_for

if TYPE_CHECKING:
    from anndata import AnnData

    from .._streamed import Streamed


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ScitunaError, MemoryError):
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {str(path)!r}: permission is denied.") from error
    except Exception as error:
        raise InputError(
            f"Cannot read {str(path)!r}: it is cut short, damaged or of another format ({error})."
        ) from error


def _read_without_r(path: Path, kind: str, reading: Reading, backed: bool) -> AnnData:
    # Each format's libraries are imported only for a file of that format.
    if kind == "h5ad":
        from . import h5ad

        return h5ad.read(path, backed=backed)
    if kind == "zarr":
        from . import zarr_store

        return zarr_store.read(path, backed=backed)
    if kind == "loom":
        from . import loom

        return loom.read(path)
    if kind == "table":
        from . import table_reader

        return table_reader.read(path, reading)
    from . import tenx

    return (tenx.read_h5 if kind == "10x_h5" else tenx.read_mtx)(path, reading)


def read_file(path: Path, reading: Reading, *, backed: bool) -> tuple[AnnData, str | None]:
    """The data and, if they were a SingleCellExperiment or a Seurat object, which."""
    kind = input_kind(path)
    with _reading(path):
        if kind in ("rds", "rda"):
            adata, r_class = rds.read(path, reading, is_workspace=kind == "rda")
            return adata, r_class if r_class in R_CLASSES else None

        from anndata import OldFormatWarning

        from .._streamed import repeated_names_allowed

        with repeated_names_allowed():
            warnings.simplefilter("ignore", OldFormatWarning)
            warnings.filterwarnings("ignore", "Moving element from", FutureWarning)
            return _read_without_r(path, kind, reading, backed), None


def add_annotations(table: Path, parts: Sequence[AnnData], reading: Reading) -> None:
    from .annotations import annotate_from

    with _reading(table):
        annotate_from(table, parts, reading)


def reading_from(choices: dict[str, str | None]) -> Reading:
    known = [option.name for option in fields(Reading)]
    if unknown := set(choices) - set(known):
        raise InputError(f"There is no option {listing(unknown)}. The options: {listing(known)}.")
    return Reading(**choices)


def read(
    path: PathLike,
    *,
    backed: bool = False,
    annotations: PathLike | None = None,
    **choices: str | None,
) -> AnnData:
    """Read .h5ad, .zarr, 10x .h5 or matrix folders, .loom, .rds, .rda, CSV or TSV.

    Parameters
    ----------
    backed
        Leave the large matrices of an .h5ad or .zarr on disk.
    annotations
        A CSV or TSV file with a column of cell names, whose other columns join `obs`.
    genome, feature_type
        Which to read of a 10x file. The default type is "Gene Expression".
    object, assay
        Which to read of an R file. The default is Seurat's active assay, with its counts as X.
    orientation
        A table's rows by its columns, "genes-by-cells" or "cells-by-genes", if its names do not
        tell.
    decimal, encoding
        A table's decimal mark, "point" or "comma", if its numbers do not tell; and its encoding,
        if that is not UTF-8.
    """
    reading = reading_from(choices)
    adata, _ = read_file(Path(path).expanduser(), reading, backed=backed)
    if annotations is not None:
        add_annotations(Path(annotations).expanduser(), [adata], reading)
    return adata


def check_writable(path: Path, force: bool) -> None:
    output_kind(path)
    check_output(path, force)


def check_r_class(path: Path, r_class: str | None) -> str:
    """The class to write. If `path` is an .rds file, R must be able to make it."""
    r_class = {"singlecellexperiment": "sce"}.get(name := (r_class or "sce").lower(), name)
    if r_class not in R_CLASSES:
        raise InputError(f"r_class must be one of {listing(R_CLASSES)}, not {r_class!r}.")
    if path.suffix.lower() == ".rds":
        rds.check(r_class)
    return r_class


def write(
    adata: AnnData | Streamed,
    path: PathLike,
    *,
    force: bool = False,
    r_class: str | None = None,
    table_of: str = "X",
) -> None:
    """Write .h5ad, .zarr, .rds, CSV or TSV, whole or not at all. `adata` is not changed.

    Parameters
    ----------
    force
        Replace an existing file.
    r_class
        What an .rds file holds: "sce" (the default) or "seurat".
    table_of
        What a table holds: "X", "obs", or the name of a layer or of an `obsm` entry.
    """
    from anndata import AnnData

    from .._streamed import Streamed

    if not isinstance(adata, AnnData | Streamed):
        raise InputError(f"write takes an AnnData and then a path, not {type(adata).__name__}.")
    file = Path(path).expanduser()
    check_writable(file, force)
    kind = output_kind(file)
    data = adata if isinstance(adata, Streamed) else Streamed.of(adata)
    with worker_for(file), whole_or_nothing(file) as draft:
        r_class = check_r_class(file, r_class)
        if kind == "h5ad":
            from . import h5ad

            h5ad.write(data, draft)
        elif kind == "zarr":
            from . import zarr_store

            zarr_store.write(data, draft)
        elif kind == "rds":
            rds.write(data, draft, r_class)
        else:
            from . import table_writer

            table_writer.write(data, draft, table_of)
