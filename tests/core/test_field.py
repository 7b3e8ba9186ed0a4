import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import scituna_bridge as stb
from scituna_bridge._api import memory
from scituna_bridge._core.field import displacement, method
from scituna_bridge._core.field.landmarks import evenly_spread
from tests.support import logs, relative_error

seeds = st.integers(0, 2**31)


def shifts(adata, **options):
    return stb.integrate(adata, method="field", **options).X - adata.X


@given(seeds, st.integers(1, 200), st.integers(1, 200))
def test_landmarks_are_distinct_and_do_not_depend_on_the_order(seed, n, limit):
    random = np.random.default_rng(seed)
    keys = random.random(n)
    chosen = evenly_spread(np.arange(n), limit, keys)
    assert len(set(chosen)) == min(n, limit)
    np.testing.assert_array_equal(evenly_spread(random.permutation(n), limit, keys), chosen)


@given(seeds)
def test_the_whole_change_of_spread_maps_one_covariance_to_the_other(monkeypatch, seed):
    monkeypatch.setattr(displacement, "_SPREAD_SHARE", 1)
    monkeypatch.setattr(displacement, "_SPREAD_LIMITS", (0, np.inf))
    own, wanted = map(np.cov, np.random.default_rng(seed).normal(size=(2, 5, 20)))
    change = np.eye(5) + displacement.spread_change(own, wanted, error=0)
    np.testing.assert_allclose(change @ own @ change, wanted, atol=1e-8)
    assert not displacement.spread_change(own, wanted, error=10).any()


def test_a_known_shift_is_undone():
    adata = logs(1600, 1, 400)
    shift = np.random.default_rng(0).normal(scale=0.5, size=400).astype(np.float32)
    adata.obs["batch"] = np.arange(1600) < 600
    adata.X[:600] += shift
    assert (
        relative_error(shifts(adata, values="normalized")[:600], -np.tile(shift, (600, 1))) < 0.25
    )


def test_one_batch_split_at_random_is_left_alone():
    adata = logs(1600, 1, 400)
    adata.obs["batch"] = np.arange(1600) % 2
    scores = stb.evaluate(stb.integrate(adata, method="field"), adata, metrics=["rnn_50"])
    assert scores["rnn_50"].item() >= 0.98


@pytest.mark.parametrize("sampled", [False, True])
def test_the_seed_the_order_and_the_names_change_nothing(monkeypatch, sampled):
    if sampled:
        for name in ("QUERY_LANDMARKS", "REFERENCE_LANDMARKS", "PCA_CELLS"):
            monkeypatch.setattr(method, name, 250)
    adata, order = logs(1200, 3, 300), np.random.default_rng(0).permutation(1200)
    changed = adata[order].copy()
    changed.obs["batch"] = changed.obs["batch"].cat.rename_categories(["z", "y", "x"])
    assert relative_error(shifts(changed, random_state=7), shifts(adata)[order]) < 1e-3


def test_strength_scales_every_cells_shift_in_every_gene():
    adata, options = logs(600, 3), {"n_top_genes": 100, "genes": "all"}
    half, whole = (shifts(adata, strength=each, **options) for each in (0.5, 1))
    np.testing.assert_allclose(half, whole / 2, atol=1e-5)
    assert not shifts(adata, strength=0, **options).any()


def test_a_faint_type_of_the_moved_batch_alone_gets_only_the_common_shift():
    adata = logs(2000, 2, 1000, "own-type")[:1300].copy()
    result, own = stb.integrate(adata, method="field"), adata.obs["cell_type"] == "type_5"
    moved, others = result.X - adata.X, ~own & (adata.obs["batch"] == "batch_2")
    assert not result.obs["scituna_aligned"][own].any()
    assert relative_error(moved[own].mean(axis=0), moved[others].mean(axis=0)) < 0.25


def two_related_types():
    """Each batch has one of two types that differ less than the batches do."""
    adata = logs(1600, 2, 500)
    common = (adata.obs["cell_type"] == "type_1").to_numpy()
    marked = common & (adata.obs["batch"] == "batch_2").to_numpy()
    adata.X[marked, :25] += 1.5
    adata.obs["label"] = adata.obs["cell_type"].astype(object).mask(marked, "marked")
    return adata, marked, common & ~marked


@pytest.mark.parametrize("labelled_share", [1, 0.8])
def test_labels_keep_related_types_apart(labelled_share):
    adata, marked, plain = two_related_types()
    adata.obs["label"] = adata.obs["label"].where(np.arange(1600) % 10 < 10 * labelled_share)

    def gap(**options):
        values = stb.integrate(adata, method="field", **options).X[:, :25]
        return values[marked].mean() - values[plain].mean()

    assert gap(label_key="label") > (1.2 if labelled_share == 1 else gap())


def test_labels_that_never_agree_are_an_error():
    with pytest.raises(stb.NoAnchorsError, match="two different labels"):
        stb.integrate(logs(), method="field", label_key="batch")


def test_values_too_large_to_hold_give_the_same_result(monkeypatch):
    adata = logs(600, 3)
    expected = shifts(adata, n_top_genes=100, genes="all")
    monkeypatch.setattr(memory, "MAX_HELD_BYTES", 0)
    np.testing.assert_array_equal(shifts(adata, n_top_genes=100, genes="all"), expected)
