"""The labelled data sets on which quality is judged, and the judging."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from anndata import AnnData

import scituna_bridge as stb
from scituna_bridge._data.expression import holds_counts
from scituna_bridge._log import verbosity
from scituna_bridge._metrics.baseline import Baseline
from scituna_bridge._metrics.catalog import METRICS
from scituna_bridge._metrics.results import find_result
from scituna_bridge._metrics.table import score_table
from scituna_bridge._options import Options
from scituna_bridge._parallel import n_threads, use_threads
from scituna_bridge._simulate.scenarios import SCENARIOS

from .datasets import normalised
from .harness import SHARED, work_file

# No method's settings were chosen on these.
HELD_OUT = ("pancreas_baron_seg", "celllines_mixology", "pbmc_10x_3chem")
# Those that an embedding of any data set can have.
JUDGED = [name for name in METRICS if name not in ("cell_cycle", "hvg")]

_SIZES = {"atlas": {"n_cells": 4000, "n_batches": 4}}


def without_a_type(adata: AnnData) -> AnnData:
    """Take from the largest batch the commonest of its types that most batches have."""
    table = pd.crosstab(adata.obs["cell_type"], adata.obs["batch"])
    batch = table.sum().idxmax()
    spread = (table > 0).sum(axis=1)[table[batch] > 0]
    label = table.loc[spread.index[spread == spread.max()]].sum(axis=1).idxmax()
    return adata[(adata.obs["batch"] != batch) | (adata.obs["cell_type"] != label)].copy()


@dataclass(eq=False)
class Case:
    source: str  # a file in shared/data, or a scenario
    simulated: bool = False
    type_removed: bool = False

    @property
    def name(self) -> str:
        return "sim_" * self.simulated + self.source + "-type" * self.type_removed

    @property
    def held_out(self) -> bool:
        return self.source in HELD_OUT

    @cached_property
    def adata(self) -> AnnData:
        """What every tool is given: log values of 2,000 genes, with any counts in a layer."""
        path = work_file(f"case_{self.name}.h5ad")
        if not path.exists():
            if self.simulated:
                whole = stb.simulate(self.source, **_SIZES.get(self.source, {}))
            else:
                whole = stb.read(SHARED / "data" / f"{self.source}.h5ad")
            whole = without_a_type(whole) if self.type_removed else whole
            adata = normalised(whole)
            if holds_counts(whole.X):
                adata.layers["counts"] = whole[:, adata.var_names].X
            stb.write(adata, path, force=True)
        return stb.read(path)

    @cached_property
    def _baseline(self) -> Baseline:
        return Baseline(self.adata, "batch", "cell_type", Options(values="normalized"))

    def reduced(self, points: np.ndarray) -> np.ndarray:
        """Genes or a wide embedding as 50 principal components."""
        return self._baseline.space(np.asarray(points, np.float32)).components.values

    def score(self, points: np.ndarray, metrics: list[str] = JUDGED) -> pd.Series:
        """`stb.evaluate` on 50 dimensions. The original's side is computed once for all calls."""
        with verbosity(False), use_threads(n_threads()):
            points = self.reduced(points)
            result = find_result(self.name, points, None, self.adata, "batch")
            return score_table([result], self._baseline, metrics).iloc[0]


def real_cases() -> list[Case]:
    files = sorted((SHARED / "data").glob("*.h5ad"))
    if not files:
        raise FileNotFoundError(f"{SHARED / 'data'} holds no data; set SCITUNA_SHARED")
    return [Case(file.stem, type_removed=removed) for file in files for removed in (False, True)]


def simulated_cases() -> list[Case]:
    return [Case(scenario, simulated=True) for scenario in SCENARIOS]
