"""The report's plots as matplotlib figures. They take a result of `integrate` or `embed`.

No figure is known to pyplot: save one with its `savefig`, or make it a notebook cell's value.
"""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from ._errors import InputError
from ._log import log
from ._options import DEFAULTS
from ._parallel import n_threads, use_threads
from ._report.charts import groups_figure, scores_figure
from ._report.maps import movement_figure, umap_figure
from ._report.run import read_run
from ._report.sample import MAX_CELLS, take_sample
from ._report.tree import tree_figure

__all__ = ["counterparts", "merge_tree", "movement", "scores", "umap"]

_STEM, _SEED = DEFAULTS["key_added"], DEFAULTS["random_state"]


def umap(
    result: AnnData,
    original: AnnData | None = None,
    *,
    batch_key: str | Sequence[str] | None = None,
    label_key: str | None = None,
    key_added: str = _STEM,
    max_cells: int = MAX_CELLS,
    random_state: int = _SEED,
) -> Figure:
    """UMAPs before and after, coloured by batch, or by `label_key` if it is given.

    The arguments are those of `report`.
    """
    run = read_run(result, key_added, batch_key, label_key)
    with use_threads(n_threads()):
        sample = take_sample(run, original, max_cells, random_state)
        if sample.before is None:
            log.warning("No picture from before: %s. Give original.", sample.uncorrected.origin)
        return umap_figure(sample.layouts, run.labels or run.batches, sample.rows, legend=True)


def movement(
    result: AnnData,
    *,
    batch_key: str | Sequence[str] | None = None,
    key_added: str = _STEM,
    max_cells: int = MAX_CELLS,
    random_state: int = _SEED,
) -> Figure:
    """The UMAP after integration, marking the cells with no counterpart and how far cells moved."""
    run = read_run(result, key_added, batch_key, None)
    with use_threads(n_threads()):
        sample = take_sample(run, None, max_cells, random_state)
        rows = sample.rows
        return movement_figure(sample.layout_after, run.aligned[rows], run.shift[rows])


def counterparts(
    result: AnnData,
    *,
    batch_key: str | Sequence[str] | None = None,
    label_key: str | None = None,
    key_added: str = _STEM,
) -> Figure:
    """The share of cells with no counterpart and the distance moved, by batch or by `label_key`."""
    run = read_run(result, key_added, batch_key, label_key)
    return groups_figure(run.summary(run.labels or run.batches))


def merge_tree(
    result: AnnData, *, batch_key: str | Sequence[str] | None = None, key_added: str = _STEM
) -> Figure:
    """The order of the merges, with the cells moved, the anchors and the cost of each."""
    return tree_figure(read_run(result, key_added, batch_key, None).merges)


def scores(table: pd.DataFrame) -> Figure:
    """The table that `evaluate` returns, with a dot for each result and each metric of 0 to 1."""
    if isinstance(table, pd.DataFrame):
        table = table.drop(columns=["ilisi_raw", "clisi_raw"], errors="ignore")
        table = table.select_dtypes("number").dropna(axis=1, how="all")
    if not isinstance(table, pd.DataFrame) or table.empty:
        raise InputError("There are no scores to draw. Give the table that evaluate returns.")
    return scores_figure(table)
