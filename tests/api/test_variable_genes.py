import numpy as np
import pytest
import scanpy as sc
import scib

import scituna_bridge as stb
from scituna_bridge._data.job import prepare
from scituna_bridge._options import Options
from tests.support import counts, shared


@pytest.mark.parametrize(
    ("load", "count"),
    [
        (lambda: counts(600, 3, 900), 200),
        (lambda: stb.read(shared("data", "rnamix_mixology.h5ad")), 2000),
        (lambda: stb.read(shared("data", "celllines_mixology.h5ad")), 2000),
        (lambda: stb.read(shared("data", "pbmc_kang_5donors.h5ad")), 2000),
    ],
    ids=["simulated", "rnamix", "celllines", "kang"],
)
def test_the_genes_are_those_of_scibs_hvg_batch(load, count):
    adata = load()
    ours = adata.var_names[prepare(adata, "batch", Options(n_top_genes=count)).fit_genes]
    sc.pp.normalize_total(adata, target_sum=10_000)
    sc.pp.log1p(adata)
    assert set(ours) == set(scib.pp.hvg_batch(adata, "batch", target_genes=count))


def test_genes_that_no_cell_expresses_come_last():
    adata = counts()
    adata.X = adata.X.toarray() * (np.arange(200) >= 60)
    chosen = prepare(adata, "batch", Options(n_top_genes=100)).fit_genes
    assert chosen.min() >= 60
