"""Our methods beside other tools, all given the same 2,000 log genes and judged on 50 dimensions.

A case named `-type` has a cell type removed from its largest batch.
Each mean is over the cases that have that score: with one cell type there is no overall score.
"""

# Settings, each an environment variable that holds names separated by commas:
#   SCITUNA_BENCH_TOOLS  the rows, instead of all but scVI; for example field,Harmony,scVI
#   SCITUNA_BENCH_CASES  the cases, instead of all
#   SCITUNA_BENCH_REDO   what to compute again for the peers: scores, or embeddings and scores

import os
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

import scituna_bridge as stb
from scituna_bridge._io.atomic import whole_or_nothing
from scituna_bridge._metrics.catalog import METRICS
from scituna_bridge._options import METHODS

from ..cases import Case, real_cases, simulated_cases
from ..harness import print_header, print_row, work_file
from ..peers import integration

Tool = Callable[[AnnData], np.ndarray]

# Of a tool's variants, the one that scores best on a case stands for it.
PEERS: dict[str, dict[str, Tool]] = {
    "Uncorrected": {"uncorrected": integration.uncorrected},
    "Seurat CCA": {"seurat": integration.seurat},
    "Harmony": {
        "harmony": integration.harmony,
        "harmony_scaled": partial(integration.harmony, scaled=True),
    },
    "Scanorama": {"scanorama": integration.scanorama},
    "ComBat": {"combat": integration.combat},
    "scVI": {"scvi": integration.scvi},
}
_SHOWN = {name: name.capitalize() for name in ("overall", "bio", "batch")} | {
    name: METRICS[name].title for name in ("ilisi", "transfer", "rnn_50", "own_types")
}


def _setting(name: str) -> list[str]:
    return [word for word in os.environ.get(f"SCITUNA_BENCH_{name}", "").split(",") if word]


def _chosen(setting: str, available: list[str], default: list[str]) -> list[str]:
    names = _setting(setting) or default
    if unknown := set(names) - set(available):
        sys.exit(f"SCITUNA_BENCH_{setting} names {sorted(unknown)}; there are {available}")
    return names


def peer_embedding(case: Case, variant: str, tool: Tool) -> np.ndarray:
    path = work_file(f"peer_{case.name}.{variant}.npy")
    if "embeddings" in _setting("REDO") or not path.exists():
        points = case.reduced(tool(case.adata))
        with whole_or_nothing(path) as draft:
            np.save(draft, points)
    return np.load(path)


def _variant_scores(case: Case, variant: str, tool: Tool) -> pd.Series:
    path = work_file(f"peer_{case.name}.{variant}.json")
    if _setting("REDO") or not path.exists():
        scores = case.score(peer_embedding(case, variant, tool))
        with whole_or_nothing(path) as draft:
            scores.to_json(draft)
    return pd.read_json(path, typ="series", convert_dates=False).astype(float)


def scores_of(case: Case, name: str) -> pd.Series:
    """A method of ours, computed now, or a peer, from the cache if it is there."""
    if name in METHODS:
        options = {"method": name, "anchors": "native", "values": "normalized", "verbose": False}
        return case.score(stb.integrate(case.adata, **options).obsm["X_scituna"])
    variants = [_variant_scores(case, *variant) for variant in PEERS[name].items()]
    return max(variants, key=_headline)


def _headline(scores: pd.Series) -> float:
    # With a single cell type there is no biology to score.
    return scores["batch"] if np.isnan(scores["overall"]) else scores["overall"]


def _number(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.3f}"


def _print_means(title: str, cases: list[Case], scores: dict[str, dict[str, pd.Series]]) -> None:
    """Over the cases that every tool ran on, so that the rows can be compared."""
    names = [case.name for case in cases if all(case.name in own for own in scores.values())]
    if not names:
        return
    left_out = f" ({len(cases) - len(names)} left out, where a tool did not run)"
    print(f"### {title}: means over {len(names)} cases{left_out * (len(names) < len(cases))}\n")
    print_header("Method", *_SHOWN.values())
    for tool, own in scores.items():
        means = pd.DataFrame([own[name] for name in names]).mean()
        print_row(tool, *(_number(means[column]) for column in _SHOWN))
    print()


def main() -> None:
    everything = [*PEERS, *METHODS]
    tools = _chosen("TOOLS", everything, [name for name in everything if name != "scVI"])
    by_name = {case.name: case for case in (*real_cases(), *simulated_cases())}
    cases = [by_name[name] for name in _chosen("CASES", list(by_name), list(by_name))]

    scores: dict[str, dict[str, pd.Series]] = {tool: {} for tool in tools}
    print("### Overall score by case\n\nA starred case has one cell type: its batch score.\n")
    print_header("Case", *tools)
    for case in cases:
        for tool in tools:
            if tool == "scVI" and "counts" not in case.adata.layers:
                continue
            try:
                scores[tool][case.name] = scores_of(case, tool)
            except (RuntimeError, stb.ScitunaError) as error:
                print(f"{tool} failed on {case.name}: {error}", file=sys.stderr)
        row = [scores[tool].get(case.name) for tool in tools]
        marked = any(each is not None and np.isnan(each["overall"]) for each in row)
        cells = ("did not run" if each is None else _number(_headline(each)) for each in row)
        print_row(case.name + " *" * marked, *cells)
    print()
    _print_means("Real data", [case for case in cases if not case.simulated], scores)
    _print_means("Held-out real data", [case for case in cases if case.held_out], scores)
    _print_means("Simulations", [case for case in cases if case.simulated], scores)
