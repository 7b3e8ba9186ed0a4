"""Results to report on, and a reader for the pages."""

import html
import re
from functools import cache

import numpy as np
import pandas as pd
from anndata import AnnData

import scituna_bridge as stb
from tests.support import counts

NATIVE = {"anchors": "native", "verbose": False}
HOSTILE = [
    "<script>window.attacked = true</script>",
    '"><img src=x onerror="window.attacked = true">',
    r"$\frac{$ and $x^$",
    "{{ 7 * 191 }} & =SUM(A1)",
    "_hidden",
    "供体 é \x07\n ]]>",
    "a_very_long_name_" * 12,
]


@cache
def _integrated(n_batches):
    return stb.integrate(counts(120 * n_batches, n_batches), **NATIVE)


def integrated(n_batches=2):
    return _integrated(n_batches).copy()


def made_up(n_cells, batch_names, label_names=("a", "b", "c"), n_genes=6):
    """A result's slots, of any size, without the cost of integrating."""
    random = np.random.default_rng(0)
    batches = np.arange(n_cells) % len(batch_names)
    labels = random.integers(len(label_names), size=n_cells)
    values = random.normal(0, 3, (len(label_names), n_genes))[labels]
    values = (values + random.normal(size=values.shape)).astype(np.float32)
    offsets = random.normal(0, 3, (len(batch_names), n_genes)).astype(np.float32)[batches]
    obs = {
        "batch": pd.Categorical.from_codes(batches, batch_names),
        "cell_type": pd.Categorical.from_codes(labels, label_names),
        "scituna_aligned": random.random(n_cells) < 0.8,
        "scituna_shift": np.linalg.norm(offsets, axis=1),
    }
    names = [f"merge_{step}" for step in range(1, len(batch_names))]
    merges = {"merge": names, "query": batch_names[1:], "reference": [batch_names[0], *names[:-1]]}
    merges |= {"cost": 1.5, "n_query": n_cells // len(batch_names), "n_anchors": 40, "note": ""}
    params = {"method": "field", "batch_key": "batch", "values": "normalized", "layer": "input"}
    return AnnData(
        values,
        obs=pd.DataFrame(obs, index=np.arange(n_cells).astype(str)),
        var={"scituna_used": [True] * n_genes, "scituna_mean": np.zeros(n_genes)},
        obsm={"X_scituna": values},
        varm={"scituna_loadings": np.eye(n_genes)},
        layers={"input": values + offsets},
        uns={"scituna": {"params": params, "versions": {}, "merges": pd.DataFrame(merges)}},
    )


def words(path):
    """What a reader sees, on one line."""
    page = re.sub(r"<style>.*</style>|<[^>]*>", " ", path.read_text("utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(page).split())
