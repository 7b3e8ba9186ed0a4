"""A finished result, as a reference to map onto."""

from dataclasses import dataclass

import numpy as np
from anndata import AnnData

from .._blocks import Array
from .._core.field.landmarks import evenly_spread
from .._core.field.mapping import MAX_VOTERS
from .._core.field.method import REFERENCE_LANDMARKS
from .._errors import InputError
from .._streamed import matrices_of
from .batches import label_codes
from .expression import float_blocks
from .job import check_anndata
from .result import FORMAT_VERSION

_EMBEDDING_TOLERANCE = 0.01


@dataclass(frozen=True)
class Finished:
    landmarks: Array  # their corrected values
    loadings: Array
    mean: Array
    used: Array
    scores: Array


def _spread_over(scores: Array, rows: Array, limit: int) -> Array:
    return np.sort(evenly_spread(rows, limit, scores.sum(axis=1, dtype=np.float64)))


def read_finished(result: AnnData, stem: str) -> Finished:
    check_anndata(result, "result")
    matrix = matrices_of(result).get("X")
    try:
        version = int(result.uns[stem]["format_version"])
        scores = np.asarray(result.obsm[f"X_{stem}"], np.float32)
        loadings = np.asarray(result.varm[f"{stem}_loadings"], np.float32)
        mean = result.var[f"{stem}_mean"].to_numpy(np.float32)
        used = result.var[f"{stem}_used"].to_numpy(bool)
    except KeyError as missing:
        raise InputError(
            f"The result lacks {missing}, so it does not come from integrate. If it was made with "
            "another key_added, give that."
        ) from None
    if version > FORMAT_VERSION:
        raise InputError("The result was made by a newer scituna-bridge. Upgrade to map onto it.")

    rows = _spread_over(scores, np.arange(len(scores)), REFERENCE_LANDMARKS)
    landmarks = None if matrix is None else float_blocks(matrix).rows(rows).to_array()
    limit = _EMBEDDING_TOLERANCE * np.linalg.norm(scores[rows])
    if (
        landmarks is None
        or not np.linalg.norm((landmarks - mean) @ loadings - scores[rows]) <= limit
    ):
        raise InputError(
            "The result's X does not give its embedding, so it is not the corrected expression of "
            "all the fit's genes. Map onto a result of integrate (not embed), with X unchanged."
        )
    return Finished(landmarks, loadings, mean, used, scores)


def labelled_cells(
    result: AnnData, scores: Array, label_key: str
) -> tuple[Array, Array, list[object]]:
    """The cells that vote on new cells' labels: their rows, their codes, and the labels."""
    codes, labels = label_codes(result.obs, label_key)
    rows = np.flatnonzero(codes >= 0)
    if len(rows) < 2:
        raise InputError(f"The result's column {label_key!r} labels {len(rows)} cells.")
    rows = _spread_over(scores, rows, MAX_VOTERS)
    return rows, codes[rows], labels
