"""Figures of cells on a UMAP."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._blocks import Array
from .drawing import ALERT, AS_TEXT, FAINT, colours, new_figure, short, title
from .run import NO_LABEL, Groups

MAX_IN_LEGEND = 60

_HEIGHT = 4.3
_LEGEND_COLUMNS = 3


def _scatter(axes: Axes, name: str, points: Array, colour: Array, **style: Any) -> PathCollection:
    # In input order, the last batch would hide the others.
    order = np.random.default_rng(0).permutation(len(points))
    size = np.clip(16_000 / len(points), 2.5, 22)
    axes.set(xticks=[], yticks=[])
    axes.set_aspect("equal", adjustable="datalim")
    axes.spines[:].set_color(FAINT)
    title(axes, name)
    x, y = points[order].T
    return axes.scatter(x, y, size, colour[order], lw=0, rasterized=True, **style)


def legend_of(groups: Groups) -> list[tuple[str, str, int]]:
    """The name, colour and size of each group, and of the cells that are in none."""
    entries = list(zip(groups.names, colours(len(groups.names)), groups.sizes, strict=True))
    unlabelled = int((groups.codes < 0).sum())
    return entries + [(NO_LABEL, FAINT, unlabelled)] * bool(unlabelled)


def umap_figure(
    layouts: Mapping[str, Array], groups: Groups, rows: Array, *, legend: bool
) -> Figure:
    """A panel for each layout of the cells `rows`, coloured by their group."""
    entries = legend_of(groups)[:MAX_IN_LEGEND] if legend else []
    figure = new_figure(_HEIGHT + 0.2 * np.ceil(len(entries) / _LEGEND_COLUMNS))
    palette = to_rgba_array([*colours(len(groups.names)), FAINT])
    panels = figure.subplots(1, len(layouts), squeeze=False)[0]
    for axes, (name, points) in zip(panels, layouts.items(), strict=True):
        _scatter(axes, name, points, palette[groups.codes[rows]])
    if entries:
        drawn = figure.legend(
            [Line2D([], [], marker="o", linestyle="", color=colour) for _, colour, _ in entries],
            ["-"] * len(entries),  # set below: a legend drops names that begin with "_"
            loc="outside lower center",
            ncols=_LEGEND_COLUMNS,
            frameon=False,
            fontsize=9,
        )
        for text, (name, _, _) in zip(drawn.get_texts(), entries, strict=True):
            text.set(text=short(name), **AS_TEXT)
    return figure


def movement_figure(points: Array, aligned: Array, shift: Array) -> Figure:
    figure = new_figure(_HEIGHT)
    left, right = figure.subplots(1, 2)
    marks = to_rgba_array([ALERT, FAINT])[aligned.astype(int)]
    _scatter(left, "Cells with no counterpart (orange)", points, marks)
    # A few far-flung cells would leave all the others one colour.
    top = np.quantile(shift, 0.99) or shift.max() or 1
    dots = _scatter(right, "Distance moved", points, shift, cmap="viridis", vmin=0, vmax=top)
    bar = figure.colorbar(dots, shrink=0.6, aspect=25, pad=0.02)
    bar.ax.spines[:].set_visible(False)
    bar.ax.tick_params(labelsize=8.5, length=0)
    return figure
