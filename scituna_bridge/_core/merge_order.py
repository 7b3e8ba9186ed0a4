"""Which two groups to merge next."""

from collections.abc import Mapping
from itertools import combinations
from typing import Generic, Protocol, TypeVar

from .._parallel import n_threads, parallel_map

State = TypeVar("State", contravariant=True)
Pair = tuple[str, str]

# Each exact transport problem holds a few hundred megabytes.
_MAX_EXACT_AT_ONCE = 2


class Costs(Protocol[State]):
    def cost(self, first: State, second: State) -> float:
        """How unlike two groups are."""

    def cost_bound(self, first: State, second: State) -> float:
        """A quickly found value that is never above the cost."""


class CheapestFirst(Generic[State]):
    """Remembers costs between rounds, and finds one only when its bound leaves it a chance."""

    def __init__(self, costs: Costs[State]) -> None:
        self._costs = costs
        self._known: dict[Pair, float] = {}
        self._exact: set[Pair] = set()

    def pick(self, groups: Mapping[str, State]) -> tuple[Pair, float]:
        # The newest group comes first and the others keep their order, so a pair keeps its key.
        pairs = list(combinations(groups, 2))
        new = [pair for pair in pairs if pair not in self._known]
        bounds = parallel_map(lambda at: self._costs.cost_bound(groups[at[0]], groups[at[1]]), new)
        self._known.update(zip(new, bounds, strict=True))
        while True:
            ranked = sorted(pairs, key=self._known.__getitem__)
            if ranked[0] in self._exact:
                return ranked[0], self._known[ranked[0]]
            leaders = ranked[: min(n_threads(), _MAX_EXACT_AT_ONCE)]
            unsure = [pair for pair in leaders if pair not in self._exact]
            costs = parallel_map(lambda at: self._costs.cost(groups[at[0]], groups[at[1]]), unsure)
            self._known.update(zip(unsure, costs, strict=True))
            self._exact.update(unsure)
