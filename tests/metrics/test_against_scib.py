"""The metrics that scib has, against scib itself, on real data."""

import numpy as np
import pytest

import scituna_bridge as stb
from tests.support import shared, unavailable


@pytest.mark.parametrize("name", ["dendritic_villani", "pancreas_panc8_small", "rnamix_mixology"])
def test_scores_match_scib(name):
    try:
        import scib  # noqa: F401
    except ImportError as error:
        unavailable(f"scib cannot be imported: {error}")
    from benchmarks.datasets import normalised
    from benchmarks.peers.scib_scores import CLUSTERED, SHARED_METRICS, scib_scores

    original = normalised(stb.read(shared("data", f"{name}.h5ad")))
    result = stb.integrate(original, anchors="native")
    names = list(SHARED_METRICS)
    if name == "rnamix_mixology":
        names.remove("cell_cycle")  # scib raises: no marker is among the variable genes
    ours = stb.evaluate(result, original, label_key="cell_type", metrics=names).iloc[0]
    theirs = scib_scores(original, result, names)

    assert np.isfinite(list(theirs.values())).sum() >= 7
    for metric, value in theirs.items():
        tolerance = 0.03 if metric in CLUSTERED else 0.01
        assert ours[metric] == pytest.approx(value, abs=tolerance, nan_ok=True), metric
