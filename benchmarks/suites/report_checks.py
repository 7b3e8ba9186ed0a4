"""The report's checks on real data, for sound results and for results spoilt on purpose."""

import numpy as np
import pandas as pd
from anndata import AnnData

import scituna_bridge as stb
from scituna_bridge._metrics.variance import principal_components
from scituna_bridge._options import METHODS
from scituna_bridge._report.checks import Check, run_checks
from scituna_bridge._report.run import read_run
from scituna_bridge._report.sample import take_sample

from ..harness import SHARED, print_header, print_row


def checks_of(result: AnnData, original: AnnData | None) -> list[Check]:
    run = read_run(result, "scituna", None, "cell_type")
    return run_checks(take_sample(run, original, result.n_obs, 0))


def spoilt(result: AnnData, original: AnnData) -> dict[str, AnnData]:
    """Copies of a result, each with an embedding that is wrong in its own way."""
    random, points = np.random.default_rng(0), result.obsm["X_scituna"]
    batches, labels = (result.obs[key].to_numpy() for key in ("batch", "cell_type"))
    moved = batches != pd.Series(batches).mode()[0]
    forced = points.copy()
    forced[moved] = random.choice(points[~moved], moved.sum())
    forced[moved] += random.normal(0, 0.3, forced[moved].shape)
    centred = points - pd.DataFrame(points).groupby(labels).transform("mean").to_numpy()
    run = read_run(result, "scituna", None, None)
    embeddings = {
        "uncorrected": take_sample(run, original, result.n_obs, 0).before,
        "random partners": forced,
        "types centred": principal_components(centred, points.shape[1]),
    }
    copies = {name: result.copy() for name in embeddings}
    for name, embedding in embeddings.items():
        copies[name].obsm["X_scituna"] = embedding
    return copies


def _shown(check: Check) -> str:
    return "–" if check.value is None else f"{check.value:.2f}" + " warns" * bool(check.finding)


def main() -> None:
    print_header("Data", "Result", "Batch mixing", "Structure within batches", "Labels kept apart")
    for path in sorted((SHARED / "data").glob("*.h5ad")):
        original = stb.read(path)
        results = {
            method: stb.integrate(original, method=method, anchors="native", verbose=False)
            for method in METHODS
        }
        for name, result in (results | spoilt(results["scituna"], original)).items():
            print_row(path.stem, name, *map(_shown, checks_of(result, original)))
