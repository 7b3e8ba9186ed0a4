import numpy as np
import pytest

import scituna_bridge as stb
from scituna_bridge._simulate.scenarios import SCENARIOS
from tests.support import run_cli


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_any_scenario_at_any_size(scenario):
    adata = stb.simulate(scenario, n_cells=301, n_batches=3, n_genes=150)
    assert adata.shape == (301, 150) and adata.obs["batch"].nunique() == 3
    assert (adata.X.data > 0).all() and (adata.X.data % 1 == 0).all()


def test_the_papers_settings():
    shares = stb.simulate("scituna", n_genes=20).obs["cell_type"].value_counts(True, sort=False)
    np.testing.assert_allclose(shares, [0.2, 0.2, 0.6], atol=0.03)
    unequal = stb.simulate("LB-UB")
    assert unequal.n_vars == 1000 and list(unequal.obs["batch"].value_counts()) == [1000, 200]


def test_library_sizes_and_batch_factors_follow_the_model():
    def measures(scenario):
        values = stb.simulate(scenario, n_cells=600).X.toarray()
        first, second = values[:300].mean(axis=0), values[300:].mean(axis=0)
        strong = (first > 20) & (second > 20)
        return np.log(values.sum(axis=1)), np.log(first[strong] / second[strong])

    libraries, ratios = measures("lb-separated")
    assert (libraries.mean(), libraries.std()) == pytest.approx((11, 0.2), abs=0.06)
    # Each batch's log factor has variance 0.5² + 0.5², less what choosing strong genes removes.
    assert 0.7 < ratios.std() < 1.1


def test_more_dropout_leaves_fewer_counts():
    totals = [stb.simulate(name, n_cells=100).X.sum() for name in ("lb-separated", "lb", "lb-dr")]
    assert totals == sorted(totals, reverse=True)


def test_an_own_type_and_peaks():
    obs = stb.simulate("own-type", n_batches=3, n_genes=20).obs
    assert set(obs["batch"][obs["cell_type"] == "type_5"]) == {"batch_3"}
    peaks = stb.simulate("atac", n_cells=50).X
    assert peaks.max() == 1 and peaks.nnz < 0.1 * np.prod(peaks.shape)


def test_the_streamed_file_is_the_same_data(tmp_path):
    sizes = ["--cells", 3000, "--batches", 4, "--genes", 900, "--random-state", 5]
    assert run_cli("simulate", "-o", tmp_path / "s.h5ad", *sizes).returncode == 0
    written = stb.read(tmp_path / "s.h5ad")
    expected = stb.simulate(n_cells=3000, n_batches=4, n_genes=900, random_state=5)
    assert (written.X != expected.X).nnz == 0 and written.obs.equals(expected.obs)
    assert (written.X != stb.simulate(n_cells=3000, n_batches=4, n_genes=900).X).nnz


def test_bad_sizes():
    with pytest.raises(stb.InputError, match="n_cells must be a whole number from 1"):
        stb.simulate(n_cells=0)
    with pytest.raises(stb.InputError, match="scenario must be one of"):
        stb.simulate("large")
