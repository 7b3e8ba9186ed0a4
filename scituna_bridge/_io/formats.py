"""`read` and `write`: the extension chooses the format."""

import os
from pathlib import Path

from anndata import AnnData

from .._errors import InputError, ScitunaError
from .._streamed import Streamed, repeated_names_allowed
from . import h5ad
from .atomic import check_output, whole_or_nothing


def _check_extension(path: Path) -> None:
    if path.suffix.lower() != ".h5ad":
        raise InputError(f"{str(path)!r} is not an .h5ad file.")


def read(path: str | os.PathLike[str], *, backed: bool = False) -> AnnData:
    """Read a file into an AnnData. With `backed`, large matrices stay on disk."""
    file = Path(path).expanduser()
    if not file.exists():
        raise InputError(f"{str(file)!r} does not exist.")
    _check_extension(file)
    try:
        with repeated_names_allowed():
            return h5ad.read(file, backed=backed)
    except (ScitunaError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"Cannot read {str(file)!r}: it is cut short, damaged or of another format ({error})."
        ) from error


def check_writable(path: Path, force: bool) -> None:
    _check_extension(path)
    check_output(path, force)


def write(adata: AnnData | Streamed, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write a file, whole or not at all. An existing one is replaced only with `force`."""
    file = Path(path).expanduser()
    check_writable(file, force)
    with whole_or_nothing(file) as draft:
        h5ad.write(adata if isinstance(adata, Streamed) else Streamed.of(adata), draft)
