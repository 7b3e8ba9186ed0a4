"""Samples of cells that depend on the cells alone: not on a seed, their order or their names."""

import numpy as np

from ..._blocks import Array, Blocks


def cell_keys(values: Blocks) -> Array:
    """Each cell's position along one fixed direction, unrelated to any gene programme."""
    direction = np.random.default_rng(0).standard_normal(values.shape[1])
    return np.concatenate(list(values.map(lambda _, block: block @ direction)))


def by_key(rows: Array, keys: Array) -> Array:
    return rows[np.argsort(keys[rows], kind="stable")]


def every_nth(ordered: Array, limit: int) -> Array:
    """At most `limit` of these rows, at equal steps."""
    count = min(limit, len(ordered))
    return ordered[((np.arange(count) + 0.5) * len(ordered) / count).astype(np.intp)]


def evenly_spread(rows: Array, limit: int, keys: Array) -> Array:
    """At most `limit` of `rows`, at equal steps in the order of their keys, and in that order."""
    return every_nth(by_key(rows, keys), limit)
