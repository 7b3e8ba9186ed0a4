"""The errors that users see. Each message gives the cause and the remedy."""

from collections.abc import Iterable


class ScitunaError(Exception):
    """Base of every error raised on purpose."""

    exit_status = 2


class InputError(ScitunaError, ValueError):
    """The data, a file or an option cannot be used as given."""


class NoAnchorsError(InputError):
    """Two batches have no cells in common to align."""


class MissingDependencyError(ScitunaError):
    """R, an R package or an optional Python package is missing or broken."""


class NotEnoughMemoryError(ScitunaError, MemoryError):
    """The job needs more memory than it is allowed."""

    exit_status = 3


class RError(ScitunaError):
    """R raised an error or stopped."""

    exit_status = 1


def listing(names: Iterable[object], limit: int = 12) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest if quoted else "none"
