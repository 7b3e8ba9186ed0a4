"""Other tools' integrations, on their defaults.

Each takes log expression with `obs["batch"]` and returns a row per cell, in the same order:
corrected genes or an embedding, whichever the tool gives.
"""

import contextlib
import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from anndata import AnnData

from scituna_bridge._blocks import dense
from scituna_bridge._metrics.variance import principal_components

from ..datasets import order_for_r, write_for_r
from ..harness import PEERS

N_COMPS = 50


def uncorrected(adata: AnnData) -> np.ndarray:
    return dense(adata.X)


def seurat(adata: AnnData) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        source, output = write_for_r(adata, Path(folder, "in.bin")), Path(folder, "out.bin")
        command = ["Rscript", PEERS / "seurat.R", "integrate", source, output]
        run = subprocess.run(command, capture_output=True, text=True)
        if run.returncode:
            raise RuntimeError(f"Seurat failed:\n{run.stderr[-2000:]}")
        values = np.fromfile(output, np.float32).reshape(adata.shape)
    return values[np.argsort(order_for_r(adata))]


def harmony(adata: AnnData, scaled: bool = False) -> np.ndarray:
    """On principal components of the genes as they are, or z-scored and capped at 10."""
    import harmonypy

    values = dense(adata.X)
    if scaled:
        spread = values.std(axis=0, ddof=1)
        values = np.clip((values - values.mean(axis=0)) / np.where(spread > 0, spread, 1), -10, 10)
    components = principal_components(values, N_COMPS)
    return np.asarray(harmonypy.run_harmony(components, adata.obs, "batch", verbose=False).Z_corr)


def scanorama(adata: AnnData) -> np.ndarray:
    import scanorama

    groups = list(adata.obs.groupby("batch", observed=True).indices.values())
    genes = [f"g{number}" for number in range(adata.n_vars)]
    with contextlib.redirect_stdout(io.StringIO()):
        parts, _ = scanorama.integrate(
            [adata.X[rows] for rows in groups], [genes] * len(groups), verbose=0
        )
    return np.vstack(parts)[np.argsort(np.concatenate(groups))]


def combat(adata: AnnData) -> np.ndarray:
    import scanpy

    # ComBat divides by each gene's variance, so a constant gene would make every value NaN.
    values = dense(adata.X).copy()
    varied = values.std(axis=0) > 0
    with np.errstate(divide="ignore"):
        values[:, varied] = scanpy.pp.combat(
            AnnData(values[:, varied], obs=adata.obs[["batch"]]), "batch", inplace=False
        )
    return values


def scvi(adata: AnnData) -> np.ndarray:
    """Models `layers["counts"]`. Needs scvi-tools."""
    import scvi

    scvi.settings.seed = 0
    counts = AnnData(adata.layers["counts"].copy(), obs=adata.obs[["batch"]].copy())
    scvi.model.SCVI.setup_anndata(counts, batch_key="batch")
    model = scvi.model.SCVI(counts)
    model.train(enable_progress_bar=False)
    return model.get_latent_representation()
