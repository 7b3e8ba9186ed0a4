"""What a run holds from start to end. Light to import, so that R can start before all else."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from .._log import verbosity
from .._options import Options
from .._parallel import use_threads
from .._r.session import RSession, r_session


@dataclass(frozen=True)
class Seurat:
    """A worker that is loading Seurat. Asking for `versions` raises if it is not installed."""

    session: RSession
    versions: "Future[dict[str, str]]"


@contextmanager
def seurat_for(options: Options) -> Iterator[Seurat | None]:
    """Start loading Seurat in the background, if these options need it."""
    if not options.needs_r:
        yield None
        return
    with r_session(options.threads) as session:
        versions = session.submit("embedded.versions", "Seurat")
        # A failure here comes again, and is raised, at the first search for anchors.
        session.submit("embedded.load", "Seurat")
        yield Seurat(session, versions)


@contextmanager
def settings(options: Options) -> Iterator[None]:
    with verbosity(options.verbose), use_threads(options.threads):
        yield
