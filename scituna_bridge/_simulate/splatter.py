"""Splatter's gamma-Poisson model (Zappia, Phipson and Oshlack 2017), a block of cells at a time."""

import numpy as np
from scipy import sparse

from .._blocks import Array, Blocks, Matrix
from .._parallel import split
from .scenarios import Scenario

_MEAN_SHAPE, _MEAN_RATE = 0.6, 0.3
_OUTLIER_SHARE, _OUTLIER_FACTORS = 0.05, (4, 0.5)
_DIFFERING_SHARE = 0.1
_LIBRARY_LOCATION, _LIBRARY_SCALE = 11, 0.2
_BCV_COMMON, _BCV_FREEDOM = 0.1, 60
_VALUES_PER_BLOCK = 2**20


def _factors(
    random: np.random.Generator, shape: tuple[int, int], share: float, law: tuple[float, float]
) -> Array:
    """Log-normal factors for a `share` of the genes, as often up as down."""
    logs = random.normal(*law, shape) * random.choice([-1, 1], shape)
    return np.exp(logs * (random.random(shape) < share))


def assign_cells(scenario: Scenario, seed: int) -> tuple[Array, Array]:
    """Each cell's batch, in runs, and its type, at random."""
    random = np.random.default_rng([seed, 0])
    ends = np.cumsum(scenario.batch_shares) / sum(scenario.batch_shares) * scenario.n_cells
    batches = np.searchsorted(np.round(ends), np.arange(scenario.n_cells), side="right")
    bounds = np.cumsum(scenario.type_shares)
    lacks_last = scenario.own_type & (batches < len(ends) - 1)
    reach = np.where(lacks_last, bounds[-1] - scenario.type_shares[-1], bounds[-1])
    return batches, np.searchsorted(bounds, random.random(scenario.n_cells) * reach, side="right")


def simulate_counts(scenario: Scenario, batches: Array, types: Array, seed: int) -> Blocks:
    random, n_genes = np.random.default_rng([seed, 1]), scenario.n_genes
    base = random.gamma(_MEAN_SHAPE, 1 / _MEAN_RATE, n_genes)
    outliers = np.median(base) * random.lognormal(*_OUTLIER_FACTORS, n_genes)
    base = np.where(random.random(n_genes) < _OUTLIER_SHARE, outliers, base)
    by_batch = _factors(random, (len(scenario.batch_shares), n_genes), 1, scenario.batch_factors)
    n_types = len(scenario.type_shares)
    share = _DIFFERING_SHARE if n_types > 1 else 0
    by_type = base * _factors(random, (n_types, n_genes), share, scenario.type_factors)
    inflation = np.sqrt(_BCV_FREEDOM / random.chisquare(_BCV_FREEDOM, n_genes))
    depth = scenario.counts_per_gene
    location = _LIBRARY_LOCATION if depth is None else np.log(depth * n_genes)

    def cells(span: slice) -> Matrix:
        own = np.random.default_rng([seed, 2, span.start])
        means = by_type[types[span]] * by_batch[batches[span]]
        libraries = own.lognormal(location, _LIBRARY_SCALE, (len(means), 1))
        means *= libraries / means.sum(axis=1, keepdims=True)
        dispersions = ((_BCV_COMMON + 1 / np.sqrt(means)) * inflation) ** 2
        means = own.gamma(1 / dispersions, means * dispersions)
        counts = own.poisson(means)
        if scenario.dropout_shape is not None:
            with np.errstate(divide="ignore", over="ignore"):
                dropped = 1 / (1 + means**-scenario.dropout_shape)
            counts[own.random(counts.shape) < dropped] = 0
        return sparse.csr_matrix((counts > 0) if scenario.peaks else counts, dtype=np.float32)

    spans = split(scenario.n_cells, _VALUES_PER_BLOCK // n_genes)
    return Blocks((scenario.n_cells, n_genes), spans, cells)
