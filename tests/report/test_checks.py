"""The warnings, on real data and against naive computations."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import scituna_bridge as stb
from scituna_bridge._report.checks import batch_mixing, run_checks
from scituna_bridge._report.run import read_run
from scituna_bridge._report.sample import take_sample
from tests.report.pages import NATIVE, made_up
from tests.support import shared

REAL = ["pancreas_panc8_small", "pbmc_10x_3chem", "rnamix_mixology"]


@cache
def real(name):
    original = stb.read(shared("data", f"{name}.h5ad"))
    return stb.integrate(original, n_top_genes=1000, **NATIVE), original


def sample_of(result, original=None, label_key="cell_type"):
    return take_sample(read_run(result, "scituna", None, label_key), original, 10_000, 0)


def findings(result, original=None, label_key="cell_type", embedding=None):
    if embedding is not None:
        result = result.copy()
        result.obsm["X_scituna"] = embedding
    checks = run_checks(sample_of(result, original, label_key))
    return {check.name: check.finding for check in checks if check.finding}


@pytest.mark.parametrize("name", REAL)
def test_a_good_run_has_no_warning(name):
    assert findings(*real(name)) == {}


@pytest.mark.parametrize("name", REAL)
def test_no_correction_is_called_under_corrected(name):
    found = findings(*real(name), embedding=sample_of(*real(name)).before)
    assert list(found) == ["Batch mixing"]
    assert "under-corrected" in found["Batch mixing"].headline


@pytest.mark.parametrize("name", REAL)
def test_cells_forced_onto_random_partners_are_called_over_corrected(name):
    result, original = real(name)
    random, embedding = np.random.default_rng(0), result.obsm["X_scituna"].copy()
    moved = result.obs["scituna_shift"].to_numpy() > 0
    embedding[moved] = random.choice(embedding[~moved], moved.sum())
    embedding += random.normal(0, 0.3, embedding.shape)
    assert list(findings(result, original, None, embedding)) == ["Structure within batches"]
    found = findings(result, original, embedding=embedding)
    assert list(found) == ["Structure within batches", "Labels kept apart"]
    assert all("over-corrected" in finding.headline for finding in found.values())


def test_types_of_one_batch_each_that_were_merged_are_named():
    found = findings(*real("dendritic_villani"))
    assert list(found) == ["Labels kept apart"]
    assert all(name in found["Labels kept apart"].evidence for name in ("'CD1C'", "'CD141'"))


def test_one_batch_left_behind_among_many_is_named():
    result = made_up(1200, [f"donor {number}" for number in range(20)])
    assert findings(result) == {}
    embedding = result.X + 50 * (result.obs[["batch"]] == "donor 7").to_numpy()
    (finding,) = findings(result, embedding=embedding).values()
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
