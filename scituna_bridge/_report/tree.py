"""The merge tree: a line for each batch, which ends where it joins its reference."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .drawing import ACCENT, INK, MUTED, figure_of_rows, name_rows, quiet, title

_COLUMNS = {
    "n_query": ("Cells moved", ",.0f"),
    "n_anchors": ("Anchors", ",.0f"),
    "cost": ("Cost", "#.4g"),
}


@dataclass(frozen=True)
class Tree:
    """`joins` holds each merge's position in the table, the row that moves and the one it joins."""

    rows: list[str]
    joins: list[tuple[int, int, int]]


def lay_out(merges: pd.DataFrame) -> Tree:
    """Put each query below its reference, so that no lines cross."""
    groups: dict[str, list[str]] = {}  # by any name that a group has had; its head comes first
    joins = []
    names = merges[["merge", "query", "reference"]].astype(str)
    for step, (merge, query, reference) in enumerate(names.itertuples(index=False)):
        still = groups.setdefault(reference, [reference])
        moving = groups.setdefault(query, [query])
        if moving is not still:
            joins.append((step, moving[0], still[0]))
            still += moving
        groups = {name: still if group is moving else group for name, group in groups.items()}
        groups[merge] = still
    rows = list(dict.fromkeys(name for group in groups.values() for name in group))
    return Tree(rows, [(step, rows.index(start), rows.index(end)) for step, start, end in joins])


def tree_figure(merges: pd.DataFrame) -> Figure:
    tree = lay_out(merges)
    columns = [name for name in _COLUMNS if name in merges and merges[name].notna().any()]
    figure = figure_of_rows(len(tree.rows) + 1)
    axes, side = figure.subplots(1, 2, sharey=True, width_ratios=[5.5, max(1, len(columns))])
    last = len(merges) + 0.5
    for row in set(range(len(tree.rows))) - {start for _, start, _ in tree.joins}:
        axes.plot([0, last], [row, row], color=INK, linewidth=2)
    for step, start, end in tree.joins:
        axes.plot([0, step + 1, step + 1], [start, start, end], color=ACCENT, linewidth=1.2)
        axes.plot(step + 1, end, "o", color=ACCENT, markersize=5, zorder=3)
        for at, name in enumerate(columns):
            value = merges[name].iloc[step]
            text = "–" if pd.isna(value) else format(value, _COLUMNS[name][1])
            side.text(at + 1, start, text, ha="right", va="center", fontsize=9, color=INK)
    for at, name in enumerate(columns):
        place = {"transform": side.get_xaxis_transform(), "ha": "right", "va": "bottom"}
        side.text(at + 1, 1, _COLUMNS[name][0], fontsize=9, color=MUTED, **place)  # type: ignore[arg-type]

    name_rows(axes, tree.rows)
    steps = MaxNLocator(12, integer=True).tick_values(0, len(merges))
    axes.set_xticks([step for step in steps if 1 <= step <= len(merges)])
    axes.set_xlim(0, last)
    axes.set_xlabel("Merge", color=MUTED, fontsize=9)
    title(axes, "Order of merging")
    quiet(axes)
    side.set_xlim(0, max(1, len(columns)))
    side.set_axis_off()
    return figure
