""".rds and .rda files, which the R worker opens."""

from pathlib import Path

from anndata import AnnData

from .._r.session import r_session
from .._streamed import Streamed
from .kinds import Reading
from .r_parts import from_parts, to_parts


def read(path: Path, reading: Reading, *, is_workspace: bool) -> tuple[AnnData, str]:
    """The data, and the kind of object that held them."""
    with r_session() as session:
        arguments = (str(path.absolute()), is_workspace, reading.object, reading.assay)
        parts = session.call("objects.read", *arguments)
        session.submit("objects.release")
    return from_parts(parts, reading.assay), parts["kind"]


def check(r_class: str) -> None:
    with r_session() as session:
        session.call("objects.check", r_class)


def write(data: Streamed, path: Path, r_class: str) -> None:
    with r_session() as session:
        session.call("objects.write", to_parts(data, r_class), r_class, str(path.absolute()))
