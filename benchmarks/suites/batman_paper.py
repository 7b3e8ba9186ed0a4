"""The BATMAN paper's tables: unscaled LISI and 50-RNN on corrected genes.

Each simulated figure is the mean of 20 seeds, with the interval that holds 95% of them.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

import scituna_bridge as stb
from scituna_bridge._metrics.variance import principal_components

from ..datasets import normalised
from ..harness import SHARED, print_header, print_row, work_file
from ..peers import integration

SCENARIOS = ("lb", "lb-dr", "lb-ub", "sb", "lb-ct")
SEEDS = range(20)
METRICS = ["ilisi_raw", "clisi_raw", "rnn_50"]

Tool = Callable[[Sequence[AnnData]], list[np.ndarray]]


def _batman(**options: object) -> Tool:
    settings = {"method": "batman", "verbose": False, **options}
    return lambda adatas: [stb.integrate(each, **settings).X for each in adatas]


OURS: dict[str, Tool] = {"BATMAN": _batman(), "BATMAN, shrink off": _batman(shrink=False)}
PEERS: dict[str, Tool] = {
    "Uncorrected": lambda adatas: [integration.uncorrected(each) for each in adatas],
    "Seurat": integration.seurat_on_each,
    "Scanorama": lambda adatas: [integration.scanorama(each, genes=True) for each in adatas],
}


def _scores(case: str, name: str, adatas: Sequence[AnnData], on_pcs: bool) -> pd.DataFrame:
    """A row for each data set. The peers' rows are kept in the work folder."""
    path = work_file(f"paper_{case}.{name}.csv")
    if name in PEERS and path.exists():
        return pd.read_csv(path)
    rows = [
        stb.evaluate(
            principal_components(values, 50) if on_pcs else AnnData(values, adata.obs, adata.var),
            adata,
            label_key="cell_type",
            metrics=METRICS,
            verbose=False,
        )
        for adata, values in zip(adatas, (OURS | PEERS)[name](adatas), strict=True)
    ]
    table = pd.concat(rows)[METRICS]
    table.to_csv(path, index=False)
    return table


def _print_case(
    case: str, adatas: Sequence[AnnData], shown: dict[str, str], on_pcs: bool = False
) -> None:
    tables = [_scores(case, name, adatas, on_pcs) for name in OURS | PEERS]
    for title, metric in shown.items():
        print_row(
            case.upper() if case in SCENARIOS else case,
            title,
            *(_summary(table[metric]) for table in tables),
        )


def _summary(values: pd.Series) -> str:
    low, high = values.quantile([0.025, 0.975])
    return f"{values.mean():.2f}" + (f" ({low:.2f}–{high:.2f})" if high > low else "")


def main() -> None:
    print_header("Data", "Metric", *OURS, *PEERS)
    for scenario in SCENARIOS:
        adatas = [normalised(stb.simulate(scenario, random_state=seed)) for seed in SEEDS]
        _print_case(scenario, adatas, {"iLISI": "ilisi_raw", "50-RNN": "rnn_50"})

    pancreas = stb.read(SHARED / "data" / "pancreas_baron1_seg.h5ad")
    held_out = (pancreas.obs["batch"] == "baron_human1") & (pancreas.obs["cell_type"] == "alpha")
    for case, adata in {"Pancreas": pancreas, "Pancreas, no alpha": pancreas[~held_out]}.items():
        shown = {"iLISI": "ilisi_raw", "cLISI": "clisi_raw"}
        _print_case(case, [normalised(adata)], shown)
        _print_case(f"{case}, 50 PCs", [normalised(adata)], shown, on_pcs=True)
