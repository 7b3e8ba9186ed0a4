"""The field method's stages, put together for the merge loop. They see components, not genes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..._blocks import Array, Blocks
from ..._parallel import parallel_map, split
from ..anchors import count_varying, varies
from ..correction import Correction
from ..merge import Group, Merged
from ..merge_order import InOrder
from ..pca import principal_axes
from .anchoring import USUAL_NEIGHBORS, Landmarks, find_anchoring
from .displacement import fit_displacement
from .landmarks import by_key, cell_keys, evenly_spread, every_nth
from .regions import MAX_REGIONS, Regions

N_PCS = 50
QUERY_LANDMARKS = 3000
REFERENCE_LANDMARKS = 4000
PCA_CELLS = 8000  # by size, and a quarter as many again in equal parts

_MATCHED_SHARE = 0.4


@dataclass(frozen=True)
class Pool:
    """The cells from which a group's landmarks are drawn, and the genes that vary in it."""

    rows: Array
    keys: Array  # of those rows, rising
    varying: Array


@dataclass(frozen=True)
class Field:
    """`points` are every cell's components, which merges move in place."""

    points: Array
    keys: Array
    labels: Array
    batch_of: Array
    varying: Array  # batches by genes
    patches: Array  # a number for each cell that it shares with its neighbours in its batch

    @staticmethod
    def of(values: Blocks, batches: Sequence[Array], labels: Array | None) -> "Field":
        """On the principal components within batches."""
        keys, n_cells = cell_keys(values), values.shape[0]
        quotas = [
            PCA_CELLS * len(rows) // n_cells + PCA_CELLS // (4 * len(batches)) + 5
            for rows in batches
        ]
        drawn = [evenly_spread(*each, keys) for each in zip(batches, quotas, strict=True)]
        rows = np.sort(np.concatenate(drawn))
        sample = values.rows(rows).to_array()
        # In the order of their keys, so that not even rounding depends on the input's order.
        parts = [sample[np.searchsorted(rows, cells)] for cells in drawn]
        varying = np.array([varies(part) for part in parts])
        first = np.argsort([keys[cells[0]] for cells in drawn])
        np.concatenate([parts[at] - parts[at].mean(axis=0) for at in first], out=sample)
        del parts
        axes = principal_axes(sample, N_PCS)
        points = values.transform(lambda _, block: block @ axes, axes.shape[1]).to_array()

        def patches_of(rows: Array) -> Array:
            landmarks = points[evenly_spread(rows, QUERY_LANDMARKS, keys)]
            regions = Regions.of(landmarks, landmarks.mean(axis=0))
            return regions.memberships(points[rows]).argmax(axis=1)

        batch_of, patches = np.zeros((2, n_cells), np.int32)
        found = parallel_map(patches_of, batches)
        for batch, (rows, own) in enumerate(zip(batches, found, strict=True)):
            batch_of[rows], patches[rows] = batch, batch * MAX_REGIONS + own
        known = np.full(n_cells, -1) if labels is None else labels
        return Field(points, keys, known, batch_of, varying, patches)

    def start(self, batches: Sequence[Array]) -> list[Pool]:
        ordered = [by_key(rows, self.keys) for rows in batches]
        return [Pool(at, self.keys[at], self.varying[self.batch_of[at[0]]]) for at in ordered]

    @staticmethod
    def _joined(first: Pool, second: Pool) -> Pool:
        at = second.keys.searchsorted(first.keys)
        rows, keys = np.insert(second.rows, at, first.rows), np.insert(second.keys, at, first.keys)
        return Pool(rows, keys, first.varying | second.varying)

    def planner(self, states: Mapping[str, Pool], fixed: str | None) -> InOrder:
        """`fixed`, then largest first. Ties go by the cells, not by their names or order."""
        order = sorted(
            states,
            key=lambda name: (name != fixed, -len(states[name].rows), states[name].keys[0]),
        )
        return InOrder(order, root=order[0])

    def _with_counterpart(self, rows: Array, landmarks: Array, cells: Array) -> Array:
        """The rows whose patch is anchored nearly as often as the side's landmarks are."""
        anchored = np.zeros(len(landmarks))
        anchored[cells] = 1
        count, patches = len(self.varying) * MAX_REGIONS, self.patches[landmarks]
        usual = np.bincount(patches, minlength=count) * anchored.mean()
        matched = np.bincount(patches, anchored, count) > _MATCHED_SHARE * usual
        return rows[matched[self.patches[rows]]]

    def merge(self, query: Group[Pool], reference: Group[Pool]) -> Merged[Pool]:
        count_varying(query.state.varying, reference.state.varying)
        moving = every_nth(query.state.rows, QUERY_LANDMARKS)
        still = every_nth(reference.state.rows, REFERENCE_LANDMARKS)
        sides = [Landmarks(self.points[rows], self.labels[rows]) for rows in (moving, still)]
        anchoring = find_anchoring(*sides)
        field = fit_displacement(sides[0].points, sides[1].points, anchoring)

        support = np.r_[moving, still]
        moves = field.contrast @ self.points[support]

        def move(span: slice) -> Array:
            weights = field.weights(self.points[query.rows[span]])
            self.points[query.rows[span]] += weights @ moves
            return weights

        weights = np.vstack(parallel_map(move, split(len(query.rows), 4096)))
        trusted = anchoring.pairs[anchoring.trust > 0.5]
        aligned = [
            self._with_counterpart(query.rows, moving, trusted[:, 0]),
            self._with_counterpart(reference.rows, still, trusted[:, 1]),
        ]
        return Merged(
            state=self._joined(query.state, reference.state),
            correction=Correction.of(query.rows, weights, support, field.contrast),
            moves=None,
            aligned=np.concatenate(aligned),
            n_anchors=len(anchoring.pairs),
            details={"n_trusted": len(trusted)},
            sizes={"n_neighbors": (anchoring.n_neighbors, USUAL_NEIGHBORS)},
        )
