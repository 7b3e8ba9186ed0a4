"""The public figures."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text

import scituna_bridge as stb
from scituna_bridge import plots
from scituna_bridge._report.drawing import colours, short
from scituna_bridge._report.tree import lay_out
from tests.report.pages import HOSTILE, integrated, made_up


def texts(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return {text.get_text() for text in figure.findobj(Text)}


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("plot", [plots.umap, plots.counterparts, plots.merge_tree])
def test_names_are_drawn_as_text(plot):
    assert texts(plot(made_up(140, HOSTILE))) >= {short(name) for name in HOSTILE}
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        assert not pyplot.get_fignums()


def test_umap_colours_each_cell_by_its_label():
    result = integrated()
    figure = plots.umap(result, label_key="cell_type")
    assert [axes.get_title("left") for axes in figure.axes] == ["Before", "After"]
    drawn = np.unique(figure.axes[1].collections[0].get_facecolors(), axis=0, return_counts=True)
    assert sorted(drawn[1]) == sorted(result.obs["cell_type"].value_counts())


def test_the_tree_shows_costs_and_anchors():
    result = integrated(3)
    merges = result.uns["scituna"]["merges"]
    expected = {f"{cost:#.4g}" for cost in merges["cost"]} | {f"{n:,}" for n in merges["n_anchors"]}
    assert texts(plots.merge_tree(result)) >= expected
    assert "Cost" not in texts(plots.merge_tree(integrated(2)))


def test_counterparts_and_movement_show_the_cells_own_figures():
    result = integrated(3)
    by_batch = result.obs.groupby("batch", observed=True)
    left, right = plots.counterparts(result).axes
    shares = [bar.get_width() for bar in left.containers[1]]
    np.testing.assert_allclose(shares, 1 - by_batch["scituna_aligned"].mean())
    np.testing.assert_allclose(right.lines[0].get_xdata(), by_batch["scituna_shift"].median(), 1e-5)
    shifts = plots.movement(result).axes[1].collections[0].get_array()
    assert sorted(shifts) == sorted(result.obs["scituna_shift"])


def test_scores_leaves_out_missing_metrics():
    table = pd.DataFrame({"ilisi": [0.1, 0.8], "nmi": np.nan}, index=["_none", "$x^$"])
    shown = texts(plots.scores(table))
    assert shown >= {"iLISI", "_none", "$x^$"} and "NMI" not in shown
    with pytest.raises(stb.InputError, match="evaluate"):
        plots.scores(table[["nmi"]])


@given(st.integers(2, 12), st.randoms())
def test_no_lines_of_the_tree_cross(n_batches, random):
    groups, table = [f"batch {number}" for number in range(n_batches)], []
    for step in range(1, n_batches):
        random.shuffle(groups)
        table.append((f"merge_{step}", groups.pop(), groups.pop()))
        groups.append(f"merge_{step}")
    tree = lay_out(pd.DataFrame(table, columns=["merge", "query", "reference"]))
    assert sorted(tree.rows) == sorted(f"batch {number}" for number in range(n_batches))
    ended = set()
    for _, start, end in tree.joins:
        assert end < start and ended >= set(range(end + 1, start)) and not ended & {start, end}
        ended.add(start)
    assert len(ended) == n_batches - 1


def test_the_tree_takes_a_row_for_each_batch():
    merges = pd.DataFrame({"merge": ["m1", "m2", "m3"], "query": [*"abc"], "reference": "a"})
    tree = lay_out(merges)
    assert (tree.rows, tree.joins) == (["a", "b", "c"], [(1, 1, 0), (2, 2, 0)])


def test_many_categories_have_distinct_colours():
    assert len(set(colours(200))) == 200
