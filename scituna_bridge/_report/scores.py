"""The scores of the sampled cells, before and after, as `evaluate` gives them."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from anndata import AnnData
from anndata.utils import make_index_unique

from .._data.genes import MIN_GENES
from .._errors import InputError
from .._log import verbosity
from .._metrics.baseline import Baseline
from .._metrics.catalog import METRICS
from .._metrics.results import find_result
from .._metrics.table import WEIGHTS, score_table
from .._options import Options
from .sample import Sample

_NEED_BEFORE = ("pcr", "cell_cycle", "hvg", "rnn_50")
_TOTALS = {"overall": "Overall", "batch": "Batch removal", "bio": "Biology kept"}
_ABOUT = {
    "overall": f"{WEIGHTS['bio']} × biology + {WEIGHTS['batch']} × batch",
    "pcr": "The share of the variance due to batch that was removed",
    "batch_asw": "Batches overlap within each label",
    "graph_connectivity": "Each label's cells hang together",
    "ilisi": "Neighbourhoods hold many batches",
    "nmi": "Clusters agree with the labels",
    "ari": "Pairs of cells cluster as they are labelled",
    "label_asw": "Labels are compact and apart",
    "isolated_f1": "Labels of few batches get a cluster of their own",
    "isolated_asw": "Labels of few batches stay apart",
    "clisi": "Neighbourhoods hold one label",
    "cell_cycle": "The variance due to the cell cycle is kept",
    "hvg": "Each batch's variable genes stay variable",
    "no_overcorrection": "Neighbours on a UMAP share a label",
    "rnn_50": "Cells keep their neighbours within their own batch",
    "transfer": "A cell's nearest cells in other batches share its label",
    "own_types": "Labels of a single batch keep to themselves",
}


@dataclass(frozen=True)
class Row:
    """A heading has `is_total`, and no values if there is no mean to show."""

    name: str
    about: str
    is_total: bool = False
    before: float | None = None
    after: float | None = None


@dataclass(frozen=True)
class Scores:
    """`missing` lists the metrics that have no value, by reason."""

    rows: list[Row] = field(default_factory=list)
    missing: dict[str, list[str]] = field(default_factory=dict)
    on_genes: bool = False


def _evaluate(sample: Sample) -> pd.DataFrame:
    run, before = sample.run, sample.uncorrected
    obs = pd.DataFrame(index=sample.rows.astype(str))
    obs["batch"] = np.array(run.batches.names, object)[run.batches.codes[sample.rows]]
    if run.labels:
        obs["label"] = pd.Series(run.labels.codes[sample.rows], obs.index).replace(-1, np.nan)
    names = [name for name in METRICS if name in _ABOUT]
    given: dict[str, object] = {"after": sample.after}
    if before.data is None:
        original = AnnData(obs=obs, var=pd.DataFrame(index=np.arange(MIN_GENES).astype(str)))
        names = [name for name in names if name not in _NEED_BEFORE]
    else:
        var = before.data.var.set_axis(make_index_unique(before.data.var.index))
        original = AnnData(before.data.values, obs, var)
        given["before"] = sample.before
        if (corrected := sample.corrected()) is not None:
            genes = before.data.genes
            given["before"] = original[:, genes].copy()
            given["after"] = AnnData(corrected, obs, var.iloc[genes])

    options = Options(values="normalized", random_state=sample.seed)
    baseline = Baseline(original, "batch", "label" if run.labels else None, options, len(obs))
    results = [find_result(name, each, None, original, "batch") for name, each in given.items()]
    return score_table(results, baseline, names)


def score(sample: Sample) -> Scores:
    try:
        with verbosity(False):
            table = _evaluate(sample)
    except InputError as error:
        return Scores(missing={str(error): ["any metric"]})

    def row(key: str, name: str, about: str) -> Row:
        return Row(name, about, key in _TOTALS, **table[key].dropna().to_dict())

    shown = [key for key in table if key in METRICS and pd.notna(table.loc["after", key])]
    # Without labels the means rest on one or two metrics, and would pass for the usual ones.
    has_means = sample.run.labels is not None and table["overall"].notna().all()
    rows = [row("overall", "Overall", _ABOUT["overall"])] if has_means else []
    for group in ("batch", "bio", None):
        if keys := [key for key in shown if METRICS[key].group == group]:
            name = _TOTALS.get(group or "", "Further measures")
            is_mean = group and has_means
            rows.append(row(str(group), name, "") if is_mean else Row(name, "", is_total=True))
            rows += [row(key, METRICS[key].title, _ABOUT[key]) for key in keys]

    reasons = {key: "no uncorrected values" for key in _NEED_BEFORE if key not in table}
    missing = defaultdict(list)
    for key, reason in (reasons | table.attrs["missing"]["after"]).items():
        if key in METRICS:
            missing[reason].append(METRICS[key].title)
    return Scores(rows, missing, table.attrs["scored"]["after"] == "X")
