"""What the figures share: colours, plain axes, and labels that stay text."""

from collections.abc import Sequence
from colorsys import hls_to_rgb
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

WIDTH = 10.0  # inches
INK, MUTED, FAINT, ACCENT, ALERT = "#1f2933", "#66727f", "#d5dae0", "#22699c", "#cf5f1d"

# For all of a user's text: matplotlib would read "$...$" as a formula.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

_ROW_HEIGHT = 0.23
_MAX_HEIGHT = 100.0
_LONGEST_LABEL = 32
_DISTINCT = (
    *("#2b78b5", "#f0922b", "#2e9e6b", "#d1453b", "#8a63b8", "#5cc3e0"),
    *("#8c5a3c", "#e585bd", "#b5b82e", "#24406b", "#a3195b", "#93d08a"),
)
_GOLDEN_TURN = 0.381966


def colours(count: int) -> list[str]:
    """A colour for each category. None is grey, which stands for 'no label'."""
    more = [
        to_hex(hls_to_rgb(at * _GOLDEN_TURN % 1, (0.36, 0.7, 0.52)[at % 3], 0.62))
        for at in range(count - len(_DISTINCT))
    ]
    return [*_DISTINCT, *more][:count]


def short(label: str) -> str:
    """A label on one line. It is cut in the middle, because names often differ at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in label)
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def new_figure(height: float) -> Figure:
    return Figure(figsize=(WIDTH, min(height, _MAX_HEIGHT)), layout="constrained")


def figure_of_rows(n_rows: int) -> Figure:
    return new_figure(0.95 + _ROW_HEIGHT * n_rows)


def title(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontsize=10.5, color=INK, **AS_TEXT)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """One named row for each of `names`, from the top."""
    axes.set_yticks(range(len(names)), [short(name) for name in names], **AS_TEXT)
    axes.set_ylim(len(names) - 0.4, -0.6)


def quiet(axes: Axes) -> None:
    """Leave only the bottom axis."""
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(FAINT)
    axes.tick_params("x", color=FAINT, labelcolor=MUTED, labelsize=8.5)
    axes.tick_params("y", length=0, labelcolor=INK, labelsize=9)
