"""Picking one of the several things that a file holds."""

from ._errors import InputError, listing


def choose(option: str, wanted: str | None, present: list[str], source: object) -> str:
    """The `wanted` one of `present`, or the only one."""
    if wanted in present or (wanted is None and len(present) == 1):
        return wanted or present[0]
    noun, flag = option.replace("_", " "), option.replace("_", "-")
    cause = f"more than one {noun}" if wanted is None else f"no {noun} {wanted!r}"
    raise InputError(
        f"{str(source)!r} has {cause}. Choose with --{flag} ({option}=): {listing(present)}."
    )
