"""The merge loop that all methods share: join two groups of cells until one is left."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from .._blocks import Array, Blocks
from .._errors import NoAnchorsError, listing
from .._log import log
from .correction import Corrected, Correction, replay
from .merge_order import InOrder, Planner

State = TypeVar("State")

_FEW_ANCHORS = 20


@dataclass(frozen=True, eq=False)
class Group(Generic[State]):
    """A batch, or the result of a merge. `state` is whatever its method keeps about it."""

    name: str
    batches: tuple[str, ...]
    rows: Array
    state: State

    def describe(self) -> str:
        members = f" ({listing(self.batches, 3)})" if len(self.batches) > 1 else ""
        return repr(self.name) + members


@dataclass(frozen=True)
class Merged(Generic[State]):
    """A method's answer for one pair. Its `state` covers the query's rows, then the reference's."""

    state: State
    correction: Correction
    moves: Array | None  # on the fit's genes, if the method has them at hand
    aligned: Array  # the rows, on either side, that had a counterpart
    n_anchors: int
    details: Mapping[str, Any]  # further columns of the merge table
    shrunk: Mapping[str, int]  # the sizes that had to be less than was asked


class Method(Protocol[State]):
    def start(self, batches: Sequence[Array]) -> Sequence[State]:
        """The state of each batch, given its rows."""

    def planner(self, states: Mapping[str, State]) -> Planner[State]:
        """The method's own order of merging."""

    def merge(self, query: Group[State], reference: Group[State]) -> Merged[State]:
        """Move the query onto the reference, which stays as it is."""


@dataclass(frozen=True)
class Fit:
    corrected: Corrected
    aligned: Array
    merges: list[dict[str, Any]]


def _merge_names(batches: Sequence[str]) -> list[str]:
    stem = "merge_"
    while any(f"{stem}{step}" in batches for step in range(1, len(batches))):
        stem += "_"
    return [f"{stem}{step}" for step in range(1, len(batches))]


def _table_row(
    query: Group[State], reference: Group[State], merged: Merged[State]
) -> dict[str, Any]:
    shrunk = ", ".join(f"{name}={size}" for name, size in merged.shrunk.items())
    notes = [f"shrunk to fit: {shrunk}"] if shrunk else []
    if merged.n_anchors < _FEW_ANCHORS:
        notes.append(f"few anchors: {merged.n_anchors}")
    if notes:
        log.warning("%s onto %s: %s", query.describe(), reference.describe(), "; ".join(notes))
    return {
        "n_query": len(query.rows),
        "n_reference": len(reference.rows),
        "n_anchors": merged.n_anchors,
        "n_aligned": int(np.isin(query.rows, merged.aligned).sum()),
        **merged.details,
        "note": "; ".join(notes),
    }


def merge_batches(
    method: Method[State],
    values: Blocks,
    batches: Mapping[str, Array],
    *,
    fixed: str | None = None,
    order: Sequence[str] | None = None,
    announce: Callable[[str], None] = log.info,
) -> Fit:
    """Merge `batches` (names and rows), in `order` or cheapest first. `fixed` never moves."""
    names = list(order or batches)
    groups = [
        Group(name, (name,), batches[name], state)
        for name, state in zip(
            names, method.start([batches[name] for name in names]), strict=True
        )
    ]
    planner = InOrder(order) if order else method.planner({each.name: each.state for each in groups})
    fixed = planner.root if fixed is None else fixed
    aligned = np.zeros(values.shape[0], dtype=bool)
    corrections, moves, table = [], [], []

    for name in _merge_names(names):
        pair, cost = planner.pick({group.name: group.state for group in groups})
        query, reference = sorted(
            (group for group in groups if group.name in pair),
            key=lambda group: (fixed in group.batches, len(group.rows), group.rows.min()),
        )
        announce(
            f"Moving {query.name!r} ({len(query.rows):,} cells) "
            f"onto {reference.name!r} ({len(reference.rows):,})"
        )
        try:
            merged = method.merge(query, reference)
        except NoAnchorsError as error:
            raise NoAnchorsError(
                f"No anchors between {query.describe()} and {reference.describe()}: {error} "
                "Check that they hold the same kind of data, or leave one out."
            ) from None

        aligned[merged.aligned] = True
        corrections.append(merged.correction)
        moves += [] if merged.moves is None else [merged.moves]
        roles = {"merge": name, "query": query.name, "reference": reference.name, "cost": cost}
        table.append(roles | _table_row(query, reference, merged))
        rows = np.concatenate([query.rows, reference.rows])
        composite = Group(name, query.batches + reference.batches, rows, merged.state)
        groups = [composite, *(group for group in groups if group.name not in pair)]

    corrected = Corrected(values, corrections, moves) if moves else replay(corrections, values)
    return Fit(corrected, aligned, table)
