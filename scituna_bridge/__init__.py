"""Remove batch effects from single-cell data and return corrected gene expression."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._errors import (
    InputError,
    MissingDependencyError,
    NoAnchorsError,
    NotEnoughMemoryError,
    RError,
    ScitunaError,
)

if TYPE_CHECKING:
    from ._api.integrate import embed, integrate, pairwise
    from ._api.simulate import simulate
    from ._io.formats import read, write

__version__ = "0.1.0"

# Loaded on first use, so that importing the package costs nothing.
_HOMES = {
    "embed": "._api.integrate",
    "integrate": "._api.integrate",
    "pairwise": "._api.integrate",
    "read": "._io.formats",
    "simulate": "._api.simulate",
    "write": "._io.formats",
}

__all__ = [
    "InputError",
    "MissingDependencyError",
    "NoAnchorsError",
    "NotEnoughMemoryError",
    "RError",
    "ScitunaError",
    "embed",
    "integrate",
    "pairwise",
    "read",
    "simulate",
    "write",
]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
