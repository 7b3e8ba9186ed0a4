"""SCITUNA as its description reads, with full tables and loops."""

import math
from fractions import Fraction

import numpy as np
from scipy.spatial.distance import cdist


def budgets(query_clusters, reference_clusters):
    sides = (query_clusters, reference_clusters)
    shares = [Fraction(max(20, int(np.bincount(side).min())), len(side)) for side in sides]
    if shares[0] > Fraction(3, 2) * shares[1]:
        shares[0] /= len(set(query_clusters))
    pairs = [math.comb(len(side), 2) for side in sides]
    return [
        min(total, math.ceil(share * total)) for share, total in zip(shares, pairs, strict=True)
    ]


def graph(pcs, clusters, budget):
    """A table of scaled edge lengths, NaN where there is no edge."""
    n = len(pcs)
    correlations, distances = np.corrcoef(pcs.astype(float)), cdist(pcs, pcs)
    pairs = sorted(zip(*np.triu_indices(n, 1), strict=True), key=lambda at: -correlations[at])
    edges = np.zeros((n, n), bool)
    for rank, (i, j) in enumerate(pairs[:budget]):
        edges[i, j] = edges[j, i] = rank <= budget // 20 or clusters[i] == clusters[j]
    degrees = edges.sum(axis=1)
    for i in np.flatnonzero(degrees == 0):
        others = [j for j in np.argsort(-correlations[i]) if j != i]
        edges[i, others[: 2 * degrees[degrees > 0].min()]] = True
    apart = distances[~np.eye(n, dtype=bool)]
    return np.where(edges, (distances - apart.min()) / np.ptp(apart), np.nan)


def correction(query, reference, spaces, anchors, beta, k):
    n = len(query)
    sizes = budgets(spaces.query_clusters, spaces.reference_clusters)
    own = graph(spaces.query, spaces.query_clusters, sizes[0])
    other = graph(spaces.reference, spaces.reference_clusters, sizes[1])
    across = cdist(spaces.joint[:n], spaces.joint[n:])
    across = (across - across.min()) / np.ptp(across)
    partner = {
        i: min(anchors[anchors[:, 0] == i, 1], key=lambda j: across[i, j]) for i in anchors[:, 0]
    }

    weights = np.zeros((n, n))
    for i in range(n):
        if i in partner:
            weights[i, i] = beta + (1 - beta) * np.exp(-across[i, partner[i]])
        for j in [j for j in np.argsort(own[i]) if not np.isnan(own[i, j])][:k]:
            if j not in partner:
                weights[i, j] = beta * np.exp(-own[i, j])
                continue
            a = 1
            if i in partner:
                a = 0 if partner[i] == partner[j] else other[partner[i], partner[j]]
                a = 1 if np.isnan(a) else a
            weights[i, j] = beta * np.exp(-(own[i, j] + a) / 2)
            weights[i, j] += (1 - beta) * np.exp(-across[j, partner[j]])
        weights[i] /= weights[i].sum() or 1

    aligned = sorted(partner)
    rest = [i for i in range(n) if i not in partner]
    shifts = np.zeros(query.shape)
    differences = reference[[partner[i] for i in aligned]] - query[aligned]
    shifts[aligned] = weights[np.ix_(aligned, aligned)] @ differences
    for _ in range(3000):
        shifts[rest] = weights[rest] @ shifts
    return shifts
