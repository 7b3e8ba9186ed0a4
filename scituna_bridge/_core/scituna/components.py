"""The paper's principal components."""

import numpy as np
import scipy.linalg

from ..._blocks import Array
from ..._parallel import parallel_map
from ..pca import gram_matrix, product, row_blocks

_OVERSAMPLES = 10


def published_pcs(values: Array, n_pcs: int, seed: int) -> Array:
    """The scores that scikit-learn's `randomized_svd` gives, from the same random numbers.

    The graph correlates across components, so this approximation and its signs are part of the
    method. It runs in float64, on the Gram matrix to keep that cheap: float32 rounding differs
    between processors by enough to change edges.
    """
    count = min(n_pcs, *values.shape)
    mean = values.mean(axis=0, dtype=np.float64)
    is_tall = len(values) >= values.shape[1]
    tall = values if is_tall else values.T

    def centred(rows: slice) -> Array:
        return tall[rows] - (mean if is_tall else mean[rows, None])

    gram = gram_matrix(centred, len(tall))
    basis = np.random.RandomState(seed).normal(size=(len(gram), count + _OVERSAMPLES))
    for _ in range(7 if count < 0.1 * len(gram) else 4):
        basis = scipy.linalg.lu(product(gram, basis), permute_l=True, check_finite=False)[0]
    basis = np.linalg.qr(basis)[0]

    # Rescale the basis so that the data map it to orthonormal vectors, dropping what they lack.
    image = product(gram, basis)
    energies, turn = np.linalg.eigh(basis.T @ image)
    floor = max(1e-12 * energies[-1], 1e-300)
    whitening = turn * np.where(energies > floor, np.maximum(energies, floor) ** -0.5, 0)
    image = image @ whitening
    squares, rotation = (part[..., ::-1][..., :count] for part in np.linalg.eigh(image.T @ image))
    if is_tall:
        axes = basis @ whitening @ rotation * np.sqrt(np.maximum(squares, 0))
        scores = np.vstack(parallel_map(lambda rows: centred(rows) @ axes, row_blocks(len(tall))))
    else:
        scores = image @ rotation
    signs = np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(count)])
    return (scores * signs).astype(np.float32)
