"""The warnings, on real data and against naive computations."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import scituna_bridge as stb
from benchmarks.suites.report_checks import checks_of, spoilt
from scituna_bridge._report.checks import batch_mixing
from tests.report.pages import NATIVE, made_up
from tests.support import shared

REAL = ["pancreas_panc8_small", "pbmc_10x_3chem", "rnamix_mixology"]


@cache
def real(name):
    original = stb.read(shared("data", f"{name}.h5ad"))
    return stb.integrate(original, n_top_genes=1000, **NATIVE), original


@cache
def wrong(name):
    return spoilt(*real(name))


def findings(result, original=None):
    return {check.name: check.finding for check in checks_of(result, original) if check.finding}


@pytest.mark.parametrize("name", REAL)
def test_a_good_run_has_no_warning(name):
    assert findings(*real(name)) == {}


@pytest.mark.parametrize("name", REAL)
def test_no_correction_is_called_under_corrected(name):
    found = findings(wrong(name)["uncorrected"], real(name)[1])
    assert list(found) == ["Batch mixing"]
    assert "under-corrected" in found["Batch mixing"].headline


@pytest.mark.parametrize("name", REAL)
def test_lost_biology_is_called_over_corrected(name):
    found = findings(wrong(name)["random partners"], real(name)[1])
    assert list(found) == ["Structure within batches", "Labels kept apart"]
    assert all("over-corrected" in finding.headline for finding in found.values())
    assert "Labels kept apart" in findings(wrong(name)["types centred"], real(name)[1])


def test_types_of_one_batch_each_that_were_merged_are_named():
    found = findings(*real("dendritic_villani"))
    assert list(found) == ["Labels kept apart"]
    assert all(name in found["Labels kept apart"].evidence for name in ("'CD1C'", "'CD141'"))


def test_one_batch_left_behind_among_many_is_named():
    result = made_up(1200, [f"donor {number}" for number in range(20)])
    assert findings(result) == {}
    result.obsm["X_scituna"] = result.X + 50 * (result.obs[["batch"]] == "donor 7").to_numpy()
    (finding,) = findings(result).values()
    assert "one batch" in finding.headline and "'donor 7' have" in finding.evidence


def test_mixing_matches_a_count_of_links():
    random = np.random.default_rng(0)
    batches, judged = random.integers(3, size=90), random.random(90) < 0.7
    points = random.normal(size=(90, 4)) + batches[:, None]
    links = np.zeros((90, 90))
    np.put_along_axis(links, cdist(points, points).argsort()[:, 1:16], 1, axis=1)
    links += links.T
    expected = [
        links[judged & own][:, ~own].sum() / links[judged & own].sum() / (~own).mean()
        for own in (batches == batch for batch in range(3))
    ]
    np.testing.assert_allclose(batch_mixing(points, batches, judged), expected)
