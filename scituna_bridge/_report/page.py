"""Filling in the page."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import jinja2
import matplotlib.style
import pandas as pd
from matplotlib.figure import Figure

from .. import __version__
from .charts import groups_figure
from .checks import Check
from .maps import legend_of, movement_figure, umap_figure
from .run import Groups, Run
from .sample import Sample
from .scores import score
from .tree import tree_figure

MAX_CHARTED = 100  # more batches or labels are left to the tables

_DPI = 170
# The browser draws the text, in fonts that know every script. The salt makes the file repeatable.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "report"}
_METHODS = {"scituna": "SCITUNA", "batman": "BATMAN", "field": "the field method"}


def as_text(value: Any) -> str:
    if pd.api.types.is_list_like(value):
        return ", ".join(map(as_text, value))
    if pd.isna(value):
        return "–"
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    whole = isinstance(value, Integral) or abs(float(value)) >= 1000
    return format(value, ",.0f" if whole else ".4g")


def _percent(share: float) -> str:
    return f"{share:.0%}"


def _table(frame: pd.DataFrame, figures: tuple[str, ...] = ()) -> dict[str, Any]:
    """`figures` names the columns of text that are set like numbers."""

    def kind(name: str) -> str:
        if name in figures or pd.api.types.is_numeric_dtype(frame[name]):
            return "number"
        return "word" if frame[name].map(as_text).str.len().max() <= 16 else "text"

    return {
        "columns": [{"name": name, "kind": kind(name)} for name in frame],
        "rows": [[as_text(value) for value in row] for row in frame.itertuples(index=False)],
    }


def _view(run: Run, noun: str, groups: Groups) -> dict[str, Any]:
    summary = run.summary(groups)
    figures = {
        "No counterpart": summary["unaligned"].map(_percent),
        "Median distance moved": summary["median"].map("{:.1f}".format),
        "90th percentile": summary["high"].map("{:.1f}".format),
    }
    frame = pd.DataFrame({noun.title(): summary.index, "Cells": summary["cells"]} | figures)
    table = _table(frame, tuple(figures))
    return {"noun": noun, "key": groups.key, "legend": legend_of(groups), "summary": table}


def _figures(sample: Sample, views: Mapping[str, Groups]) -> Iterator[tuple[str, Figure]]:
    run, rows = sample.run, sample.rows
    for noun, groups in views.items():
        yield f"umap {noun}", umap_figure(sample.layouts, groups, rows, legend=False)
        if len(groups.names) <= MAX_CHARTED:
            yield f"summary {noun}", groups_figure(run.summary(groups))
    yield "movement", movement_figure(sample.layout_after, run.aligned[rows], run.shift[rows])
    if len(run.merges) <= MAX_CHARTED:
        yield "tree", tree_figure(run.merges)


def _pictures(sample: Sample, views: Mapping[str, Groups]) -> dict[str, str]:
    pictures = {}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        for name, figure in _figures(sample, views):
            file = io.BytesIO()
            figure.savefig(file, format="svg", dpi=_DPI, metadata={"Date": None})
            encoded = base64.b64encode(file.getvalue()).decode()
            pictures[name] = f"data:image/svg+xml;base64,{encoded}"
    return pictures


def _facts(run: Run) -> list[str]:
    method = run.params.get("method", "")
    anchors = {"seurat": " with Seurat's anchors", "native": " with native anchors"}
    how = anchors.get(run.params.get("anchors", ""), "") if method == "scituna" else ""
    facts = [f"{run.adata.n_obs:,} cells", f"{len(run.batches.names):,} batches"]
    return [*facts, f"{run.adata.n_vars:,} genes", f"by {_METHODS.get(method, method)}{how}"]


def render(sample: Sample, checks: list[Check], title: str) -> str:
    run = sample.run
    views = {"batch": run.batches} | ({"label": run.labels} if run.labels else {})
    filled = [name for name in run.merges if run.merges[name].replace("", None).notna().any()]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"text": as_text, "percent": _percent}
    return environment.get_template("page.html").render(
        title=title,
        facts=_facts(run),
        checks=checks,
        has_before=sample.before is not None,
        origin=sample.uncorrected.origin,
        sampled=len(sample.rows) if len(sample.rows) < run.adata.n_obs else None,
        seed=sample.seed,
        views=[_view(run, noun, groups) for noun, groups in views.items()],
        pictures=_pictures(sample, views),
        scores=score(sample),
        n_unaligned=(~run.aligned).sum(),
        share_unaligned=(~run.aligned).mean(),
        merges=_table(run.merges[filled]),
        has_costs="cost" in filled,
        params=dict(sorted(run.params.items())),
        versions=dict(sorted(run.versions.items())),
        version=__version__,
    )
